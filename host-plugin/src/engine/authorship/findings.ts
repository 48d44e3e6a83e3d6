import { isDeepStrictEqual } from 'node:util'
import type { RepositoryChange } from '../git/change.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { type Change, type ChangeRecord, type RecordedRepositoryChange, recordId } from '../ledger/records.ts'
import type { Attribution } from './attribution.ts'
import type { Window } from './window.ts'

interface Found {
  readonly id: string
  readonly changes: Change[]
  readonly repositories: RecordedRepositoryChange[]
}

/** What one look found for each window, on its way into the ledgers as one record each. */
export class Findings {
  readonly #found = new Map<Window, Found>()

  /** Gives the id that the change will have. */
  addChange({ window, ...authorship }: Attribution, change: Change): string {
    const { id, changes } = this.#of(window)
    return `${id}:${changes.push({ ...change, ...authorship }) - 1}`
  }

  addRepository({ window, ...authorship }: Attribution, change: RepositoryChange): void {
    this.#of(window).repositories.push({ ...change, ...authorship })
  }

  /** The records of the `finished` windows close them. */
  write(ledgers: Ledgers, finished: readonly Window[] = []): void {
    for (const window of finished) this.#of(window)
    for (const [window, { id, changes, repositories }] of this.#found) {
      const { session, anchor, tool } = window
      ledgers.add(session, {
        type: 'record',
        id,
        time: Date.now(),
        anchor,
        tool,
        window: window.id,
        changes,
        rivals: unlessEmpty([...new Set([...changes, ...repositories].flatMap(({ rivals = [] }) => rivals))]),
        repositories: unlessEmpty(repositories),
        ...(finished.includes(window) && closing(window, ledgers)),
      })
    }
  }

  #of(window: Window): Found {
    const found = this.#found.get(window) ?? { id: recordId(), changes: [], repositories: [] }
    this.#found.set(window, found)
    return found
  }
}

function closing(window: Window, ledgers: Ledgers): Partial<ChangeRecord> {
  const blind = unlessEmpty([...window.blind].sort())
  // A tree over `maxFiles` has the same list at every step.
  const isRepeated = blind && isDeepStrictEqual(blind, ledgers.history(window.session).lastBlind)
  return {
    closes: window.isFaulty ? undefined : window.id,
    calls: window.calls,
    excluded: unlessEmpty([...window.excluded]),
    renames: unlessEmpty(window.renames.outermost()),
    unsandboxed: window.unsandboxed,
    ...(isRepeated ? { stillBlind: true } : { blind }),
  }
}

function unlessEmpty<T>(list: T[]): T[] | undefined {
  return list.length > 0 ? list : undefined
}
