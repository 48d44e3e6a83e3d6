import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

// Loaded into each of DSH's threads. It lists in `BENCH_READS` the files under `BENCH_TREE` that the thread opens.
const { BENCH_TREE = '', BENCH_READS = '' } = process.env
const { openSync } = fs
const list = openSync(BENCH_READS, 'a')

fs.openSync = (path, ...rest) => {
  if (String(path).startsWith(BENCH_TREE)) fs.writeSync(list, `${path}\n`)
  return openSync(path, ...rest)
}
syncBuiltinESMExports()
