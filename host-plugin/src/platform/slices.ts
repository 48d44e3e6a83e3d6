import { setImmediate as nextTurn } from 'node:timers/promises'

const SLICE_MS = 10

/** Long synchronous work, which yields wherever other work may safely come between. */
export type Steps<T = void> = Generator<void, T, void>

export function runAtOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next()
    if (step.done) return step.value
  }
}

/** Gives the event loop a turn after each slice of time. `onResume` may throw to end the work. */
export async function runInSlices<T>(steps: Steps<T>, onResume?: () => void): Promise<T> {
  try {
    for (let deadline = performance.now() + SLICE_MS; ; ) {
      const step = steps.next()
      if (step.done) return step.value
      if (performance.now() < deadline) continue
      await nextTurn()
      onResume?.()
      deadline = performance.now() + SLICE_MS
    }
  } finally {
    steps.return(undefined as T)
  }
}
