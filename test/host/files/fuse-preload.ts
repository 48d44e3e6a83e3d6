import fs, { existsSync, readdirSync, statSync, truncateSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { isMainThread } from 'node:worker_threads'
import { errno, interceptWrites } from '../../unit/engine/writes.ts'

// Loaded into each thread of DSH. A fuse is a file in DSH's home that each write shortens by a byte.

const home = process.env.DSH_HOME ?? ''

function isSpent(fuse: string): boolean {
  const size = statSync(join(home, fuse), { throwIfNoEntry: false })?.size
  if (size) truncateSync(join(home, fuse), size - 1)
  return size === 1
}

function isCleaning(): boolean {
  if (!statSync(join(home, 'kill-in-clean-up'), { throwIfNoEntry: false })) return false
  return readdirSync(join(home, 'storages/dsh-rewind/locks')).some((name) =>
    name.startsWith(`clean-up.${process.pid}-`),
  )
}

const kill = () => process.kill(process.pid, 'SIGKILL')

if (isMainThread) {
  // DSH writes its log through file handles.
  const handle = await open(import.meta.filename)
  const methods = Object.getPrototypeOf(handle)
  await handle.close()
  for (const name of ['write', 'writeFile', 'appendFile', 'sync']) {
    const method = methods[name]
    methods[name] = function (...args: unknown[]) {
      if (isSpent('kill')) kill()
      return method.apply(this, args)
    }
  }
} else {
  const { openSync, appendFileSync: append } = fs
  fs.openSync = (path, ...rest) => {
    // A workspace's files are opened with numeric flags, and the store's with letters.
    if (typeof rest[0] === 'number' && existsSync(join(home, 'reads'))) {
      append(join(home, 'reads'), `${path}\n`)
      while (existsSync(join(home, 'stall'))) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
    }
    return openSync(path, ...rest)
  }
  interceptWrites(({ tear }) => {
    if (isSpent('deny')) throw errno('EACCES')
    const end = isSpent('end-worker')
      ? process.exit
      : (isSpent('kill') || (isCleaning() && isSpent('kill-in-clean-up'))) && kill
    if (!end) return
    tear()
    end()
  })
}
