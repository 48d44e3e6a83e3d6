import type { Stats } from 'node:fs'
import { basename, dirname, sep } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { prefixOf } from '../../platform/paths.ts'
import { runAtOnce, type Steps } from '../../platform/slices.ts'
import { ABSENT, type FileState, sameState } from '../../protocol/files.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { type Found, look, PERMISSIONS, type Sighting, sameStat, sight, unheld } from '../blobs/read-file.ts'
import { type Clock, isCoarse, isSettled } from './clock.ts'
import type { ScanListener } from './difference.ts'
import { type Exclusions, isBulkFolder, isVersionControl } from './exclusions.ts'
import { StorageBudget } from './storage-budget.ts'
import { Entry, EXCLUDED, Folder, NOT_SEEN } from './tree.ts'
import type { Watcher } from './watcher.ts'

export interface TreeIndexParts extends ScanListener {
  root: string
  content: ContentStore
  exclusions: Exclusions
  clock: Clock
  watcher: Watcher
}

/** The tree as last seen, and the rules for bringing one name in it up to date. What to look at is the caller's job. */
export class TreeIndex {
  /** Holds the root as its one entry, named by its whole path, so that a root can come and go like any folder. */
  readonly top = new Folder('', '', false)
  readonly holdings: StorageBudget
  /** Paths that can change with no event from the watcher. */
  readonly unwatched = new Set<string>()
  /** The paths named `.git`. */
  readonly gitEntries = new Set<string>()
  /** Whether a file has gained a second name, which may lie anywhere in the tree and know nothing of it. */
  foundNewLink = false
  /** Which differences are reported. Before the first scan is over, most paths have no known past. */
  reports: 'none' | 'known' | 'all' = 'known'
  /** Whether a file was read since the stat cache was loaded or saved. */
  unsaved = false
  readonly #parts: TreeIndexParts

  constructor(parts: TreeIndexParts) {
    this.#parts = parts
    this.holdings = new StorageBudget(parts.content)
  }

  /** The names that lead from `top` to a path in the root. */
  namesTo(path: string): string[] {
    const { root } = this.#parts
    return path === root ? [root] : [root, ...path.slice(prefixOf(root).length).split(sep)]
  }

  /** Brings a name up to date, unless it is a covered file or link: it then gives true, and `read` is to follow. */
  classify(parent: Folder, name: string, found: Found): boolean {
    const path = parent.prefix + name
    const old = parent.entries.get(name)
    if (found === undefined) this.remove(parent, name)
    else if (typeof found === 'string') return !old?.folder && old?.value !== EXCLUDED
    else if (this.#isUnchangedFolder(old, found)) this.#keepInSight(parent, path, found, old)
    else if (this.#parts.exclusions.isExcluded(path, name, found.isDirectory())) this.#exclude(parent, name, found)
    else if (found.isDirectory()) this.#enter(parent, name, found)
    else return true
    return false
  }

  /** Reads a file, link or special file. Without `store`, it can only confirm the bytes that are already held. */
  *read(parent: Folder, name: string, found: Found, store: boolean): Steps<Entry | undefined> {
    const { content } = this.#parts
    const old = parent.entries.get(name)
    const now = Date.now()
    const path = parent.prefix + name
    let seen: Sighting
    if (store || typeof found !== 'object' || !found.isFile() || found.size > content.maxFileBytes) {
      seen = yield* sight(path, found, content.maxFileBytes, content.sink)
    } else {
      const mayBeHeld = typeof old?.value === 'string' && old.size === found.size
      seen = mayBeHeld ? yield* sight(path, found, found.size, () => {}) : { state: NOT_SEEN, stat: found }
      const isHeld = seen.state.kind === 'file' && seen.state.hash === old?.value
      if (!isHeld && seen.stat?.isFile()) seen.state = unheld('over-budget', seen.stat)
    }
    const { state, stat } = seen
    if (state.kind === 'absent' || state.kind === 'folder') return undefined
    if (!stat) return Entry.placeholder(state)
    // A file that is locked for a moment is still the file that is held.
    if (
      state.kind === 'unheld' &&
      typeof old?.value === 'string' &&
      sameStat(old, stat) &&
      state.why === 'unreadable'
    ) {
      return old
    }
    this.unsaved = true
    this.#keepInSight(parent, path, stat)
    return this.#entry(stat, state.kind === 'file' ? state.hash : state, parent.isLocal, old, now)
  }

  /** Looks at a name and brings it up to date at once, whatever the budgets. */
  examine(parent: Folder, name: string, found = look(parent.prefix + name)): Entry | undefined {
    if (this.classify(parent, name, found)) {
      const entry = runAtOnce(this.read(parent, name, found, true))
      if (!entry) return this.examine(parent, name)
      this.set(parent, name, entry)
    }
    return parent.entries.get(name)
  }

  /** Puts in what `read` gave, and reports the difference. */
  set(parent: Folder, name: string, entry: Entry): void {
    const old = parent.entries.get(name)
    if (old?.folder || old?.value === EXCLUDED) this.#clearOut(parent.prefix + name, old)
    const before = parent.before(name)
    this.put(parent, name, entry)
    if (this.reports === 'none') return
    const after = entry.state
    const sameFile = old && entry.isFile && sameStat(old, entry) && [old.state.kind, after.kind].includes('unheld')
    if (sameFile || (old && sameState(old.state, after))) return
    this.#report(parent.prefix + name, before, after, this.#changedAt(parent, entry.ctimeMs), old, entry)
  }

  /** Changes an entry and reports nothing. */
  put(parent: Folder, name: string, entry: Entry | undefined): void {
    const old = parent.entries.get(name)
    if (entry) {
      parent.entries.set(name, entry)
      this.holdings.add(name, entry)
    } else {
      parent.entries.delete(name)
    }
    if (old) this.holdings.remove(name, old)
    if (name === '.git') this.gitEntries[entry?.value === EXCLUDED ? 'add' : 'delete'](parent.prefix + name)
  }

  remove(parent: Folder, name: string, changedAt?: () => number | undefined): void {
    const old = parent.entries.get(name)
    if (!old || old.value === ABSENT) return
    const path = parent.prefix + name
    const when = changedAt ?? this.#removalTime(path)
    this.#clearOut(path, old, when)
    const before = parent.before(name)
    this.put(parent, name, parent.complete ? undefined : Entry.placeholder(ABSENT))
    if (old.value !== EXCLUDED) this.#report(path, before, ABSENT, when(), old, undefined)
  }

  /** Notes a file whose writes the watch on its folder can miss: one with a second name, or one mounted there. */
  watchOver(parent: Folder, path: string, stat: Stats): void {
    if (stat.nlink <= 1 && stat.dev === parent.device) return
    if (!this.unwatched.has(path) && stat.nlink > 1) this.foundNewLink = true
    this.unwatched.add(path)
  }

  #keepInSight(parent: Folder, path: string, stat: Stats, entry?: Entry): void {
    if (!stat.isDirectory()) this.watchOver(parent, path, stat)
    else if (entry?.value === EXCLUDED && !isVersionControl(basename(path))) this.unwatched.add(path)
  }

  #isUnchangedFolder(old: Entry | undefined, stat: Stats): boolean {
    if (!old || old.racySince || !sameStat(old, stat)) return false
    return old.value === EXCLUDED || (old.folder?.isLocal === true && old.folder.device === stat.dev)
  }

  #enter(parent: Folder, name: string, stat: Stats): void {
    const { clock, watcher } = this.#parts
    const path = parent.prefix + name
    const known = parent.entries.get(name)
    if (known?.value === EXCLUDED && known.id !== identityOf(stat)) this.remove(parent, name)
    const old = parent.entries.get(name)
    const before = parent.before(name)
    const wasExcluded = old?.value === EXCLUDED
    const isFirstSight = before.kind === 'unheld' && (before.why === 'not-seen' || old?.mode === 0)
    let folder = old?.folder
    if (!folder) {
      folder = new Folder(path, prefixOf(path), parent.isBulk || isBulkFolder(name))
      folder.complete = !isFirstSight
    }
    if (folder.ino !== stat.ino || folder.device !== stat.dev) {
      const hasArrived = !isFirstSight
      folder.arrivedAt = Math.max(parent.arrivedAt, hasArrived ? stat.ctimeMs : 0)
      folder.ino = stat.ino
      folder.device = stat.dev
      folder.isLocal = clock.isLocal(path, stat.dev)
      if (!folder.isLocal) watcher.close()
      watcher.unwatch(folder)
    }
    folder.listed = false
    const entry = this.#entry(stat, folder, folder.isLocal, old, Date.now())
    this.put(parent, name, entry)
    const after: FileState = { kind: 'folder', mode: stat.mode & PERMISSIONS }
    if (wasExcluded) this.#mention(path)
    else if (!sameState(before, after)) {
      this.#report(path, before, after, this.#changedAt(folder, Math.max(stat.ctimeMs, parent.arrivedAt)), old, entry)
    }
  }

  #exclude(parent: Folder, name: string, stat: Stats): void {
    const path = parent.prefix + name
    const old = parent.entries.get(name)
    const wasSeen = old !== undefined || parent.complete
    if (old?.folder && stat.isDirectory()) {
      // What happened to its files before it became a cache is still reported.
      this.#enter(parent, name, stat)
      for (const folder of old.folder.subtree())
        for (const child of [...folder.entries.keys()]) this.examine(folder, child)
      this.abandon(old.folder)
    } else if (old && old.value !== EXCLUDED) {
      this.remove(parent, name)
    }
    const entry = this.#entry(stat, EXCLUDED, parent.isLocal, old, Date.now())
    this.put(parent, name, entry)
    this.#keepInSight(parent, path, stat, entry)
    if (wasSeen && !(old?.value === EXCLUDED && sameStat(old, stat))) this.#mention(path)
    const beforeId = old?.value === EXCLUDED ? old.id : undefined
    if (wasSeen && old?.id !== entry.id)
      this.#reportUncovered(path, beforeId, entry.id, this.#changedAt(parent, stat.ctimeMs))
  }

  /** Stops covering a folder, and reports nothing. */
  abandon(top: Folder): void {
    for (const folder of [...top.subtree()]) {
      for (const name of folder.entries.keys()) this.put(folder, name, undefined)
      folder.gone = true
      this.#parts.watcher.unwatch(folder)
    }
  }

  /** Reports the end of all that a folder, or an excluded path, held. */
  #clearOut(path: string, old: Entry, when = this.#removalTime(path)): void {
    const { folder } = old
    if (old.value === EXCLUDED) {
      this.#mention(path)
      this.#reportUncovered(path, old.id, undefined, when())
    }
    if (!folder) return
    for (const name of [...folder.entries.keys()]) this.remove(folder, name, when)
    this.abandon(folder)
  }

  #entry(stat: Stats, value: Entry['value'], isLocal: boolean, old: Entry | undefined, now: number): Entry {
    const firstSeen = old && sameStat(old, stat) ? old.racySince : now
    return new Entry(stat, value, isSettled(stat, isLocal, firstSeen, now) ? 0 : firstSeen)
  }

  #changedAt(folder: Folder, ctimeMs: number): number | undefined {
    return folder.isLocal && !isCoarse(ctimeMs) ? Math.max(ctimeMs, folder.arrivedAt) : undefined
  }

  #removalTime(path: string): () => number | undefined {
    let time: { value: number | undefined } | undefined
    return () => {
      time ??= { value: this.#nearestFolderTime(dirname(path)) }
      return time.value
    }
  }

  #nearestFolderTime(path: string): number | undefined {
    const stat = look(path)
    if (typeof stat !== 'object' || !stat.isDirectory()) {
      return dirname(path) === path ? undefined : this.#nearestFolderTime(dirname(path))
    }
    return this.#parts.clock.isLocal(path, stat.dev) && !isCoarse(stat.ctimeMs) ? stat.ctimeMs : undefined
  }

  #mention(path: string): void {
    if (this.reports !== 'none' && !isVersionControl(basename(path))) this.#parts.onExcluded(path)
  }

  #reportUncovered(path: string, beforeId?: string, afterId?: string, changedAt?: number): void {
    const kind = isVersionControl(basename(path)) ? 'version-control' : 'excluded'
    if (this.reports !== 'none') this.#parts.onUncovered?.({ path, kind, beforeId, afterId, changedAt })
  }

  #report(path: string, before: FileState, after: FileState, changedAt?: number, old?: Entry, entry?: Entry): void {
    if (this.reports === 'none' || (this.reports === 'known' && before === NOT_SEEN)) return
    if (before.kind === 'file') this.#parts.content.leases.lend(keyOf(before.hash))
    const beforeMtimeMs = old?.isFile ? old.mtimeMs : undefined
    const beforeId = old?.value === EXCLUDED ? undefined : old?.id
    this.#parts.onDifference({ path, before, after, changedAt, beforeMtimeMs, beforeId, afterId: entry?.id })
  }
}
