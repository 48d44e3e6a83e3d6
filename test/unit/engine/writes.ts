import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

const WRITERS =
  `openSync writeSync writeFileSync appendFileSync truncateSync ftruncateSync mkdirSync renameSync linkSync
  symlinkSync unlinkSync rmSync rmdirSync chmodSync fchmodSync fsyncSync fdatasyncSync fsync`.split(/\s+/)

export interface Attempt {
  readonly name: string
  readonly args: readonly unknown[]
  /** Writes the first half of the bytes, where the call has any. */
  tear(): void
}

type Call = (...args: unknown[]) => unknown

function isRead(name: string, [, flags = 'r']: unknown[]): boolean {
  const { O_WRONLY, O_RDWR } = fs.constants
  return name === 'openSync' && (typeof flags === 'number' ? !(flags & (O_WRONLY | O_RDWR)) : flags === 'r')
}

function tear(name: string, call: Call, [target, data, ...rest]: unknown[]): void {
  if (!/^(write|append)/.test(name)) return
  const bytes = Buffer.from(data as Uint8Array)
  const [offset, length, position] = rest
  if (typeof length === 'number') call(target, bytes, offset, length >> 1, position)
  else call(target, bytes.subarray(0, bytes.length >> 1), ...rest)
}

/** Shows `before` each call by which this thread's code writes through `node:fs`. It may throw. Gives the undoing. */
export function interceptWrites(before: (attempt: Attempt) => void): () => void {
  const module = fs as unknown as Record<string, Call>
  const originals = Object.fromEntries(WRITERS.map((name) => [name, module[name] as Call]))
  // Node builds some of these from the others, and `before` may write too.
  let inside = false
  for (const [name, call] of Object.entries(originals)) {
    module[name] = (...args) => {
      if (inside || isRead(name, args)) return call(...args)
      inside = true
      try {
        before({ name, args, tear: () => tear(name, call, args) })
        return call(...args)
      } finally {
        inside = false
      }
    }
  }
  syncBuiltinESMExports()
  return () => {
    Object.assign(module, originals)
    syncBuiltinESMExports()
  }
}

export function errno(code: string): Error {
  return Object.assign(new Error(`${code}: injected`), { code })
}
