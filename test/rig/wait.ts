import { setTimeout as sleep } from 'node:timers/promises'

/** Generous, since it only bounds a wait that has already failed. */
export const PATIENCE_MS = 90_000
/** How long a click or a key has to take effect, before it is tried again. */
export const RETRY_MS = 10_000

/** Asks until the answer is truthy, and returns it. */
export async function until<T>(what: string, ask: () => T | Promise<T>): Promise<Exclude<NonNullable<T>, false>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    const answer = await ask()
    if (answer) return answer as Exclude<NonNullable<T>, false>
  }
  throw new Error(`Gave up waiting for ${what}.`)
}

export function succeeds(step: Promise<void>): Promise<boolean> {
  return step.then(
    () => true,
    () => false,
  )
}

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined
  return () => {
    made ??= { value: make() }
    return made.value
  }
}
