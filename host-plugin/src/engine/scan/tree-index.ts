import type { Stats } from 'node:fs'
import { sep } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { prefixOf } from '../../platform/paths.ts'
import { runWithoutPause } from '../../platform/slices.ts'
import { ABSENT, sameState } from '../../protocol/files.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { type Found, look, sameStat } from '../blobs/read-file.ts'
import type { Clock } from './clock.ts'
import type { DeferredCopies } from './deferred-copies.ts'
import { type Exclusions, isBulkFolder, isVersionControl, SOURCE_BYTES } from './exclusions.ts'
import { type MarkedFolders, markerIn } from './marked-folders.ts'
import { nextEntry, readEntry } from './read-entry.ts'
import type { Reporter } from './reporter.ts'
import type { StorageBudget } from './storage-budget.ts'
import type { TouchedPaths } from './touched-paths.ts'
import { EXCLUDED, Folder, NOT_COPIED, TreeEntry } from './tree.ts'

/** What the parts of one baseline share. */
export interface ScanParts {
  readonly root: string
  readonly content: ContentStore
  readonly budget: StorageBudget
  readonly exclusions: Exclusions
  readonly marked: MarkedFolders
  readonly clock: Clock
  readonly touched: TouchedPaths
  readonly deferred: DeferredCopies
  readonly reporter: Reporter
}

/** The tree as last seen, and the rules for bringing one name in it up to date. What to look at is the caller's job. */
export class TreeIndex {
  /** Holds the root as its one entry, named by its whole path, so that a root can come and go like any folder. */
  readonly top = new Folder('', '', false)
  /** Paths that can change with no event from the watcher. */
  readonly unwatched = new Set<string>()
  /** The paths named `.git`. */
  readonly gitEntries = new Set<string>()
  /** Whether a file has gained a second name, which may lie anywhere in the tree and gets no event. */
  foundNewLink = false
  /** Whether the stat cache on disk may lack a file that is held. */
  hasUnsavedFiles = false
  readonly #parts: ScanParts

  constructor(parts: ScanParts) {
    this.#parts = parts
  }

  /** The names that lead from `top` to a path in the root. */
  namesTo(path: string): string[] {
    const { root } = this.#parts
    return path === root ? [root] : [root, ...path.slice(prefixOf(root).length).split(sep)]
  }

  /** Brings a name up to date, unless it is a covered file or link: it then gives true, and the caller reads it. */
  updateUnlessFile(parent: Folder, name: string, found: Found): boolean {
    const { exclusions, marked } = this.#parts
    const path = parent.prefix + name
    const old = parent.entries.get(name)
    if (typeof found === 'string') return !old?.folder && old?.value !== EXCLUDED
    if (found === undefined) {
      this.remove(parent, name)
    } else if (old && this.#isUnchanged(old, found)) {
      if (old.value === EXCLUDED) this.#keepExcludedInSight(parent, name, found)
    } else {
      const byName = exclusions.isExcluded(path, name, found.isDirectory())
      if (!byName && !found.isDirectory()) return true
      const marker = byName === undefined ? markerIn(path) : undefined
      if (byName ?? marked.excludes(parent, name, found, marker)) this.#exclude(parent, name, found)
      else this.#enter(parent, name, found, marker)
    }
    return false
  }

  /** Brings a name up to date at once. Only a large file has to fit the budget. */
  update(parent: Folder, name: string, found: Found): TreeEntry | undefined {
    const { content, budget } = this.#parts
    if (this.updateUnlessFile(parent, name, found)) {
      const old = parent.entries.get(name)
      const mayStore =
        typeof found !== 'object' || found.size <= SOURCE_BYTES || budget.admits(name, found.size, old, true)
      const entry = runWithoutPause(readEntry(content, parent, name, found, mayStore))
      if (!entry) return this.update(parent, name, look(parent.prefix + name))
      // The listener recognises a write whose author it knows by the hash, so it gets that even if the bytes are not held.
      const isHashDue = !mayStore && typeof entry.value !== 'string' && !(old && sameStat(old, entry))
      this.setFile(parent, name, entry, found, isHashDue ? content.identify(parent.prefix + name, found) : undefined)
    }
    return parent.entries.get(name)
  }

  /** Puts in what `readEntry` gave, and reports the difference. */
  setFile(parent: Folder, name: string, entry: TreeEntry, found: Found, after = entry.state): void {
    const { reporter } = this.#parts
    const path = parent.prefix + name
    const old = parent.entries.get(name)
    const isSameFile = old !== undefined && entry.isFile && sameStat(old, entry)
    if (!isSameFile) this.#prepareToReplace(parent, name, () => reporter.removalDate(parent))
    const before = parent.before(name)
    this.put(parent, name, entry)
    this.hasUnsavedFiles = true
    if (typeof found === 'object') this.keepInSight(parent, path, found)
    // A file whose bytes could be read only now has not changed.
    if (old && ((isSameFile && old.state.kind === 'unheld') || sameState(old.state, after))) return
    // A truncation shows in the size a moment before it moves the ctime, which is then still that of the write before.
    const isUnstamped = old?.ino === entry.ino && old.ctimeMs === entry.ctimeMs && old.size !== entry.size
    const date = entry.isPlaceholder || isUnstamped ? undefined : reporter.dateIn(parent, entry.ctimeMs)
    reporter.difference(path, before, after, date, old, entry)
  }

  /** Changes an entry and reports nothing. */
  put(parent: Folder, name: string, entry: TreeEntry | undefined): void {
    const { budget, deferred } = this.#parts
    const old = parent.entries.get(name)
    if (entry) {
      parent.entries.set(name, entry)
      budget.add(name, entry)
    } else {
      parent.entries.delete(name)
    }
    if (old) budget.remove(name, old)
    if (old?.value === NOT_COPIED) deferred.forget(old)
    if (name === '.git') this.gitEntries[entry?.value === EXCLUDED ? 'add' : 'delete'](parent.prefix + name)
  }

  /** Reports that a name is gone, after all that was below it. */
  remove(parent: Folder, name: string, dateOfFolder?: () => number | undefined): void {
    const { reporter } = this.#parts
    const old = parent.entries.get(name)
    if (!old || old.value === ABSENT) return
    const date = dateOfFolder ? dateOfFolder() : reporter.removalDate(parent)
    this.#prepareToReplace(parent, name, () => date)
    const before = parent.before(name)
    this.put(parent, name, parent.isComplete ? undefined : TreeEntry.placeholder(ABSENT))
    if (old.value !== EXCLUDED) reporter.difference(parent.prefix + name, before, ABSENT, date, old)
  }

  /** Notes a file whose writes the watch on its folder can miss: one with a second name, or one mounted there. */
  keepInSight(parent: Folder, path: string, stat: Stats): void {
    if (stat.nlink <= 1 && stat.dev === parent.device) return
    if (!this.unwatched.has(path) && stat.nlink > 1) this.foundNewLink = true
    this.unwatched.add(path)
  }

  /** Stops covering a folder, and reports nothing. */
  abandon(top: Folder): void {
    for (const folder of [...top.subtree()]) {
      for (const name of folder.entries.keys()) this.put(folder, name, undefined)
      folder.isGone = true
      this.#parts.touched.unwatch(folder)
    }
  }

  /** Whether the metadata proves that a folder has the same names, or that an excluded path has not changed. */
  #isUnchanged(old: TreeEntry, stat: Stats): boolean {
    if (old.racySince || !sameStat(old, stat) || this.#parts.clock.mayRepeat(old.ctimeMs)) return false
    return old.value === EXCLUDED || (old.folder?.isLocal === true && old.folder.device === stat.dev)
  }

  #enter(parent: Folder, name: string, stat: Stats, marker: string | undefined): void {
    const { clock, touched, marked, reporter } = this.#parts
    const path = parent.prefix + name
    const known = parent.entries.get(name)
    if (known?.value === EXCLUDED && known.id !== identityOf(stat)) this.remove(parent, name)
    if (known?.value === NOT_COPIED) this.#parts.deferred.fetch(known)
    const old = parent.entries.get(name)
    const before = parent.before(name)
    const isFirstSight = before.kind === 'unheld' && (before.why === 'not-seen' || old?.isPlaceholder === true)
    const folder = old?.folder ?? new Folder(path, prefixOf(path), parent.isBulk || isBulkFolder(name))
    if (!old?.folder) folder.isComplete = !isFirstSight
    if (folder.ino !== stat.ino || folder.device !== stat.dev) {
      // A mount stamps nothing, and neither does the move of a folder above the root.
      const isStamped =
        parent !== this.top && stat.dev === parent.device && (!old?.folder || folder.device === stat.dev)
      const arrivedAt = isStamped ? stat.ctimeMs : Number.POSITIVE_INFINITY
      folder.arrivedAt = Math.max(parent.arrivedAt, isFirstSight ? 0 : arrivedAt)
      folder.ino = stat.ino
      folder.device = stat.dev
      folder.isLocal = clock.isLocal(path, stat.dev)
      if (!folder.isLocal) touched.close()
      touched.unwatch(folder)
    }
    folder.isListed = false
    marked.noteCovered(folder, stat, marker)
    const entry = nextEntry(stat, folder, folder.isLocal, old)
    this.put(parent, name, entry)
    if (old?.value === EXCLUDED) reporter.excluded(path)
    else if (!sameState(before, entry.state))
      reporter.difference(path, before, entry.state, reporter.dateIn(folder, stat.ctimeMs), old, entry)
  }

  #exclude(parent: Folder, name: string, stat: Stats): void {
    const { reporter } = this.#parts
    const known = parent.entries.get(name)
    const old = known?.value === EXCLUDED ? known : undefined
    if (!old) this.remove(parent, name)
    const entry = nextEntry(stat, EXCLUDED, parent.isLocal, old)
    this.put(parent, name, entry)
    this.#keepExcludedInSight(parent, name, stat)
    if (old ? !sameStat(old, stat) : known || parent.isComplete)
      reporter.excluded(parent.prefix + name, old?.id, entry.id, reporter.dateIn(parent, stat.ctimeMs))
  }

  /** Nothing watches inside an excluded folder, so each refresh looks at its ctime. That of a repository tells nothing. */
  #keepExcludedInSight(parent: Folder, name: string, stat: Stats): void {
    if (!stat.isDirectory()) this.keepInSight(parent, parent.prefix + name, stat)
    else if (!isVersionControl(name)) this.unwatched.add(parent.prefix + name)
  }

  /** Reports the end of a folder's contents or of an excluded path, and gets the bytes of a file that only git holds. */
  #prepareToReplace(parent: Folder, name: string, date: () => number | undefined): void {
    const old = parent.entries.get(name)
    if (old?.value === NOT_COPIED) this.#parts.deferred.fetch(old)
    if (old?.value === EXCLUDED) this.#parts.reporter.excluded(parent.prefix + name, old.id, undefined, date())
    if (!old?.folder) return
    for (const child of [...old.folder.entries.keys()]) this.remove(old.folder, child, date)
    this.abandon(old.folder)
  }
}
