import { basename, dirname, join } from 'node:path'
import type { Rename } from '../ledger/records.ts'

/** Pairs what vanished in a window with what appeared in it, by the identity that a rename keeps. */
export class Renames {
  readonly #vanished = new Map<string, string>()
  readonly #appeared = new Map<string, string>()

  /** A scan may run in the middle of a command, so one file can be seen to move several times. */
  note({ path, beforeId, afterId }: { path: string; beforeId?: string; afterId?: string }): void {
    if (beforeId === afterId) return
    const wasNew = beforeId !== undefined && this.#appeared.get(path) === beforeId
    const wasTaken = beforeId !== undefined && !wasNew
    this.#appeared.delete(path)
    if (afterId === undefined) {
      if (wasTaken) this.#vanished.set(path, beforeId)
    } else if (!this.#vanished.delete(path) && !wasTaken) this.#appeared.set(path, afterId)
  }

  /** Leaves out what only moved with its folder. */
  outermost(): Rename[] {
    const arrivals = new Map([...this.#appeared].map(([path, id]) => [id, path]))
    const moved = new Map<string, string>()
    for (const [from, id] of this.#vanished) {
      const to = arrivals.get(id)
      // Hard links share an identity.
      if (to !== undefined && arrivals.delete(id)) moved.set(from, to)
    }
    return [...moved].flatMap(([from, to]) => {
      const folder = moved.get(dirname(from))
      return folder !== undefined && join(folder, basename(from)) === to ? [] : { from, to }
    })
  }
}
