import { basename, dirname } from 'node:path'
import type { FileState } from '../../protocol/files.ts'
import { keyOf, type Leases } from '../blobs/leases.ts'
import { look } from '../blobs/read-file.ts'
import { type Clock, isCoarse } from './clock.ts'
import type { ScanListener } from './difference.ts'
import { isVersionControl } from './exclusions.ts'
import { EXCLUDED, type Folder, NOT_SEEN, type TreeEntry } from './tree.ts'

/** Dates what a scan finds, and tells the listener. */
export class Reporter {
  /** Which differences are reported. Before the first scan is over, most paths have no known past. */
  level: 'none' | 'known' | 'all' = 'known'
  readonly #listener: ScanListener
  readonly #clock: Clock
  readonly #leases: Leases

  constructor(listener: ScanListener, clock: Clock, leases: Leases) {
    this.#listener = listener
    this.#clock = clock
    this.#leases = leases
  }

  /** When a change with this ctime took effect in `folder`. Moving a folder leaves the ctimes below it as they were. */
  dateIn(folder: Folder, ctimeMs: number): number | undefined {
    const date = Math.max(ctimeMs, folder.arrivedAt)
    const isComparable = this.level !== 'none' && folder.isLocal && !isCoarse(ctimeMs) && this.#clock.isSteady()
    return isComparable && Number.isFinite(date) ? date : undefined
  }

  /** A removal has no ctime of its own, so it takes that of the folder that it left. */
  removalDate(parent: Folder): number | undefined {
    let stat = parent.path ? look(parent.path) : undefined
    // Another folder has taken the parent's place since the scan entered it, and nothing tells when.
    if (typeof stat === 'object' && stat.ino !== parent.ino) return undefined
    for (let path = parent.path; stat === undefined && dirname(path) !== path; stat = look(path)) path = dirname(path)
    return parent.path && typeof stat === 'object' ? this.dateIn(parent, stat.ctimeMs) : undefined
  }

  difference(
    path: string,
    before: FileState,
    after: FileState,
    changedAt?: number,
    old?: TreeEntry,
    entry?: TreeEntry,
  ) {
    if (this.level === 'none' || (this.level === 'known' && before === NOT_SEEN)) return
    // The baseline has let go of these bytes, and no record names them yet.
    if (before.kind === 'file') this.#leases.lend(keyOf(before.hash))
    const beforeMtimeMs = old?.isFile ? old.mtimeMs : undefined
    const beforeId = old?.value === EXCLUDED ? undefined : old?.id
    this.#listener.onDifference({ path, before, after, changedAt, beforeMtimeMs, beforeId, afterId: entry?.id })
  }

  /** Tells that an excluded path has changed. With two identities that differ, it came, went or was replaced. */
  excluded(path: string, beforeId?: string, afterId?: string, changedAt?: number): void {
    if (this.level === 'none') return
    const kind = isVersionControl(basename(path)) ? 'version-control' : 'excluded'
    if (kind === 'excluded') this.#listener.onExcluded(path)
    if (beforeId !== afterId) this.#listener.onUncovered?.({ path, kind, beforeId, afterId, changedAt })
  }
}
