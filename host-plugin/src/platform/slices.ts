import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'

const SLICE_MS = 4
/** So that work which gives way still moves on beside a long call, such as a first scan. */
const LONGEST_WAIT_MS = 40

/** Long synchronous work, which yields wherever other work may safely come between. */
export type Pausable<T = void> = Generator<void, T, void>

export function runWithoutPause<T>(work: Pausable<T>): T {
  for (;;) {
    const next = work.next()
    if (next.done) return next.value
  }
}

/** Gives the event loop a turn after each slice of time. `onResume` may throw to end the work, or delay it by a promise. */
export async function runInSlices<T>(work: Pausable<T>, onResume?: () => Promise<unknown> | undefined): Promise<T> {
  try {
    for (let deadline = performance.now() + SLICE_MS; ; ) {
      const next = work.next()
      if (next.done) return next.value
      if (performance.now() < deadline) continue
      await nextTurn()
      const delay = onResume?.()
      if (delay) await delay
      deadline = performance.now() + SLICE_MS
    }
  } finally {
    work.return(undefined as T)
  }
}

/** The calls under way that someone waits for. Taking turns with them, slice by slice, would slow each of their steps. */
export class Waiting {
  readonly #calls = new Set<Promise<unknown>>()

  /** Gives the same function, whose calls count here. */
  on<Args extends unknown[], T>(call: (...args: Args) => Promise<T>): (...args: Args) => Promise<T> {
    return (...args) => {
      const result = call(...args).finally(() => this.#calls.delete(result))
      this.#calls.add(result)
      return result
    }
  }

  /** As `onResume`, has work wait until those calls are over. */
  readonly giveWay = (): Promise<unknown> | undefined => {
    if (this.#calls.size === 0) return undefined
    return Promise.race([Promise.allSettled(this.#calls), sleep(LONGEST_WAIT_MS)])
  }
}

/** On this thread. A preview gives way to an agent, and a clean-up to the user too. */
export const AGENTS = new Waiting()
export const USERS = new Waiting()
