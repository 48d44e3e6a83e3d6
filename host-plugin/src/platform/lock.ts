import { randomBytes } from 'node:crypto'
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { namesIn } from './io.ts'
import { isAlive, SELF } from './processes.ts'

/** The tickets of this thread. Any other under this process's name is left from a worker that died. */
const ours = new Set<string>()

/** Frees the locks of this process's worker once it has died. Other processes would wait for them for good. */
export function releaseLocks(folder: string): void {
  for (const ticket of namesIn(folder))
    if (ticket.split('.').at(-2) === SELF) rmSync(join(folder, ticket), { force: true })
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
    rmSync(join(folder, ticket), { force: true })
  }
  const contends = (other: string): boolean => {
    if (other === ticket || !other.startsWith(`${name}.`)) return false
    const owner = other.split('.').at(-2) ?? ''
    if (owner === SELF ? ours.has(other) : isAlive(owner)) return true
    rmSync(join(folder, other), { force: true })
    return false
  }
  for (const deadline = Date.now() + waitMs; ; await sleep(5 + Math.random() * 40)) {
    writeFileSync(join(folder, ticket), '', { mode: 0o600 })
    if (!readdirSync(folder).some(contends)) {
      ours.add(ticket)
      return release
    }
    release()
    if (Date.now() >= deadline) return undefined
  }
}
