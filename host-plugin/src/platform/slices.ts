import { setImmediate as nextTurn } from 'node:timers/promises'

const SLICE_MS = 4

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
  readonly #calls = new Set<Promise<void>>()
  readonly #longestMs: number

  /** A call that takes longer than `longestMs`, such as a first scan, takes turns after all. */
  constructor(longestMs: number) {
    this.#longestMs = longestMs
  }

  /** Gives the same function, whose calls count here. */
  on<Args extends unknown[], T>(call: (...args: Args) => Promise<T>): (...args: Args) => Promise<T> {
    return async (...args) => {
      const { promise, resolve } = Promise.withResolvers<void>()
      const end = (): void => {
        clearTimeout(timer)
        this.#calls.delete(promise)
        resolve()
      }
      const timer = setTimeout(end, this.#longestMs)
      this.#calls.add(promise)
      try {
        return await call(...args)
      } finally {
        end()
      }
    }
  }

  /** As `onResume`, has work wait for those calls. */
  readonly giveWay = (): Promise<unknown> | undefined => (this.#calls.size > 0 ? Promise.all(this.#calls) : undefined)
}

/** On this thread. A preview gives way to an agent, and a clean-up to the user too. */
export const AGENTS = new Waiting(200)
export const USERS = new Waiting(10_000)
