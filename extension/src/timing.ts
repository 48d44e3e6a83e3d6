/** Resolves when `work` settles or after `ms`, whichever is first. Never rejects. */
export function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms)
    const finish = () => {
      clearTimeout(timer)
      resolve()
    }
    work.then(finish, finish)
  })
}

export interface Batch {
  schedule(): void
  dispose(): void
}

/** Runs `action` once for all the calls of `schedule` within `ms`. A steady stream of calls does not starve it. */
export function batch(ms: number, action: () => void): Batch {
  let timer: NodeJS.Timeout | undefined
  return {
    schedule() {
      timer ??= setTimeout(() => {
        timer = undefined
        action()
      }, ms)
    },
    dispose: () => clearTimeout(timer),
  }
}
