import { isInside } from '../../platform/paths.ts'
import type { RepositoryChange } from '../git/change.ts'
import type { RepositoryWatcher } from '../git/watcher.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { Activity, ActivityBoard } from './activity-board.ts'
import { type Attribution, oneOf } from './attribution.ts'
import { Findings } from './findings.ts'
import { isCall, isOpen, type Window } from './window.ts'

interface Parts {
  readonly watcher: RepositoryWatcher
  readonly ledgers: Ledgers
  readonly board: ActivityBoard
  /** The paths named `.git` that the scans know. */
  gitEntries(): Iterable<string>
  windows(): readonly Window[]
}

/** Credits windows with the changes of a workspace's repositories. Those have no dates, so each opening and close looks. */
export class Repositories {
  readonly #parts: Parts
  #seenAt = 0
  /** The windows that were open at the last look. */
  #watched: readonly Window[] = []

  constructor(parts: Parts) {
    this.#parts = parts
  }

  /** Has the looks count for a window that has just opened, up to the first one after its close. */
  watch(window: Window): void {
    this.#watched = [...this.#watched, window]
  }

  /** Credits the windows that have been open since the last look with what has happened since. */
  look(): void {
    const windows = this.#parts.windows()
    const watched = this.#watched.filter((window) => windows.includes(window))
    if (watched.length < windows.length) this.lookAfterScan()
    if (watched.length > 0) this.#record(this.take(), watched, this.#seenAt)
    else this.skip()
    this.#watched = watched.filter(isOpen)
    this.#seenAt = Date.now()
  }

  /** Only a scan finds a repository that came, moved or went, so that may be the work of a window that has closed. */
  lookAfterScan(): void {
    const { watcher, gitEntries, windows } = this.#parts
    this.#record(watcher.lookForNew(gitEntries()), windows(), windows()[0]?.openedAt ?? 0)
  }

  /** What has happened since the last look is no window's. */
  skip(): void {
    const { watcher, gitEntries, windows } = this.#parts
    // The watcher's own `skip` would forget a repository that has vanished, before a closed window's scan reports it.
    if (windows().every(isOpen)) watcher.skip(gitEntries())
    else this.take()
  }

  /** What has happened since the last look, for a caller that records it itself. */
  take(): RepositoryChange[] {
    return this.#parts.watcher.look(this.#parts.gitEntries())
  }

  #record(changes: readonly RepositoryChange[], windows: readonly Window[], since: number): void {
    if (changes.length === 0) return
    const findings = new Findings()
    const activities = this.#parts.board.since(since)
    for (const change of changes)
      for (const own of Map.groupBy(windows, ({ session }) => session.id).values())
        findings.addRepository(attribute(change, own, activities), change)
    findings.write(this.#parts.ledgers)
  }
}

/** Chooses among the windows of one session. */
function attribute(
  { root, place }: RepositoryChange,
  own: readonly Window[],
  activities: readonly Activity[],
): Attribution {
  const calls = own.filter(isCall)
  // The user may commit in a terminal while the agent runs the tests. Any command may move or make a whole repository.
  const likely = calls.filter(({ command }) => command.runsGit || !command.isKnown || place)
  const found = oneOf(likely)
  if (!found) return { ...(oneOf(calls.length > 0 ? calls : own) as Attribution), doubt: 'background' }
  const isRival = ({ sessionId, path, writes }: Activity): boolean =>
    sessionId !== found.window.session.id && !writes && (isInside(root, path) || isInside(path, root))
  return activities.some(isRival) ? { ...found, doubt: 'overlap' } : found
}
