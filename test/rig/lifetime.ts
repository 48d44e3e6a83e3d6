import { randomInt } from 'node:crypto'
import { mkdirSync, realpathSync, rmSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'

// Whatever the rig starts or makes ends with this process, also on Ctrl+C.

export interface Stoppable {
  stop(): Promise<unknown>
  kill(): void
}

export const running = new Set<Stoppable>()
let scratchRoot: string | undefined
/** All numbers have one length, so that no folder's path starts with another's. */
let lastNumber = 10_000_000
let stopping = false

/** Whether a signal has asked this process to end. */
export const isStopping = (): boolean => stopping

/** Named by digits alone: a path goes into model requests, where a random `M2` would pass for a message. */
function newFolder(parent: string, prefix: string, number: number): string {
  const folder = join(parent, `${prefix}-${number}`)
  mkdirSync(folder, { mode: 0o700 })
  return folder
}

/** A new empty folder outside the checkout. Its path is real, and short because it may hold Unix sockets. */
export function scratch(prefix = 't'): string {
  scratchRoot ??= newFolder(realpathSync.native(tmpdir()), 'rw', randomInt(1e8))
  return newFolder(scratchRoot, prefix, ++lastNumber)
}

process.once('exit', () => {
  for (const child of running) child.kill()
  if (scratchRoot) rmSync(scratchRoot, { recursive: true, force: true, maxRetries: 10 })
})

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, async () => {
    if (stopping) return
    stopping = true
    await Promise.all([...running].map((child) => child.stop()))
    process.exit(128 + constants.signals[signal])
  })
}
