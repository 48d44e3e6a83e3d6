// Loaded into DSH. While the file `crash` in its home names a path, DSH is killed just before a file is renamed to that
// path, if nothing is there.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'

const order = join(process.env.DSH_HOME, 'crash')
const { renameSync } = fs
fs.renameSync = (from, to) => {
  if (fs.existsSync(order) && fs.readFileSync(order, 'utf8') === to && !fs.existsSync(to)) {
    fs.unlinkSync(order)
    process.kill(process.pid, 'SIGKILL')
    // Other threads end a moment after the call returns.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
  }
  renameSync(from, to)
}
syncBuiltinESMExports()
