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
