import { randomBytes } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { removeFile } from './durable.ts'
import { type OwnedFile, SELF, sweep } from './processes.ts'

/** A ticket is named `<lock>.<owner>.<random>`. */
const OWNER_AT = -2

/** The tickets of this thread. Any other under this process's name is left from a worker that died. */
const ours = new Set<string>()

/** Frees the locks of this process's worker once it has died. Other processes would wait for them for good. */
export function releaseLocks(folder: string): void {
  sweep(folder, OWNER_AT, ({ owner }) => owner === SELF)
}

/**
 * Takes the lock `name` among all processes that share `folder`, and gives its release, or `undefined` after `waitMs`.
 * Each contender writes a ticket and then looks for others, so no lock is ever broken by a timeout.
 */
export async function acquireLock(folder: string, name: string, waitMs: number): Promise<(() => void) | undefined> {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const ticket = `${name}.${SELF}.${randomBytes(4).toString('hex')}`
  const release = (): void => {
    ours.delete(ticket)
    removeFile(join(folder, ticket))
  }
  const isRival = (other: OwnedFile): boolean => other.name !== ticket && other.name.startsWith(`${name}.`)
  const isLeftover = (other: OwnedFile): boolean =>
    isRival(other) && (other.owner === SELF ? !ours.has(other.name) : !other.alive)
  for (const deadline = Date.now() + waitMs; ; await sleep(5 + Math.random() * 40)) {
    writeFileSync(join(folder, ticket), '', { mode: 0o600 })
    if (!sweep(folder, OWNER_AT, isLeftover).some(isRival)) {
      ours.add(ticket)
      return release
    }
    release()
    if (Date.now() >= deadline) return undefined
  }
}
