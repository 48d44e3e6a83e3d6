import type { Stats } from 'node:fs'
import { isMissing } from '../../platform/errno.ts'
import { listNames } from '../../platform/paths.ts'
import type { Pausable } from '../../platform/slices.ts'
import { ABSENT } from '../../protocol/files.ts'
import { type Found, look, lookExact, sameStat } from '../blobs/read-file.ts'
import { isBulkFile, SOURCE_BYTES } from './exclusions.ts'
import { FileLimit, WIDE_FOLDER } from './file-limit.ts'
import { readEntry } from './read-entry.ts'
import { type Folder, NOT_COPIED, NOT_SEEN, TreeEntry } from './tree.ts'
import type { ScanParts, TreeIndex } from './tree-index.ts'

const LOOKS_PER_PAUSE = 64

export interface WalkOptions {
  maxFiles: number
  /** The paths that someone else is about to write, and that the walk leaves alone. */
  held: ReadonlyMap<string, number>
  /** Gives a new file's entry without reading the file, where its bytes are known some other way. */
  withoutReading?(folder: Folder, name: string, stat: Stats): TreeEntry | undefined
  /** By `performance.now()`. A file that was read since is not read again just because it had only then been written. */
  calledAt?: number
}

/** Some names that a listing of the folder at this path has given. */
export interface NamesIn {
  readonly folder: string
  readonly names: string[]
}

/** A bulk file, or else a folder that looks generated, with its names if they were read. The smallest goes first. */
type PutOff = { folder: Folder; size: number } & ({ file: string } | { names?: string[] })

/**
 * One pass over the tree, or over some paths in it. Source comes first, breadth first. Then come small bulk files,
 * folders that look generated, and large files, so that a budget runs out on what matters least.
 */
export class Walk {
  readonly blindSpots = new Set<string>()
  readonly #parts: ScanParts
  readonly #index: TreeIndex
  readonly #options: WalkOptions
  readonly #limit: FileLimit
  readonly #folders: Folder[] = []
  readonly #putOff: PutOff[] = []
  #isSourceDone = false
  readonly #queued = new Set<Folder>()
  /** The folders whose names were all read. */
  readonly #listed = new Set<Folder>()
  /** The folders that were found at their paths since the last pause. */
  readonly #inPlace = new Set<Folder>()

  constructor(parts: ScanParts, index: TreeIndex, options: WalkOptions) {
    this.#parts = parts
    this.#index = index
    this.#options = options
    this.#limit = new FileLimit(options.maxFiles, index, parts.budget, this.blindSpots)
  }

  /** To be called after each pause. */
  resumed(): void {
    this.#inPlace.clear()
  }

  /** Brings each path, and all below it, up to date. */
  *run(paths: Iterable<string | NamesIn>): Pausable {
    let isDone = false
    try {
      for (const path of paths) {
        yield* typeof path === 'string' ? this.#comparePath(path) : this.#compareListed(path)
        yield
      }
      yield* this.#visitQueued()
      this.#isSourceDone = true
      while (this.#putOff.length > 0) {
        for (const item of this.#putOff.splice(0).sort((a, b) => a.size - b.size)) {
          if (!('file' in item)) yield* this.#visit(item.folder, item.names)
          else if (this.#isInPlace(item.folder)) yield* this.#compare(item.folder, [item.file], look, false)
          yield* this.#visitQueued()
        }
      }
      isDone = true
    } finally {
      // A walk that fails or is ended has listed names that it never compared.
      if (!isDone) for (const folder of this.#listed) folder.isListed = false
    }
    this.#index.top.isComplete = true
    for (const folder of this.#listed) {
      folder.isComplete = !folder.isOverLimit
      folder.isStale = false
    }
    for (const folder of this.#queued) {
      if (!folder.isListed) continue
      folder.arrivedAt = 0
      folder.isNewlyMarked = false
    }
  }

  *#comparePath(path: string): Pausable {
    const names = this.#index.namesTo(path)
    const name = names.pop() as string
    const parent = this.#follow(names)
    if (parent) yield* this.#compare(parent, [name], parent === this.#index.top ? look : lookExact)
  }

  *#compareListed({ folder: path, names }: NamesIn): Pausable {
    const folder = this.#follow(this.#index.namesTo(path))
    if (folder && (folder.isBulk || names.length > WIDE_FOLDER))
      this.#putOff.push({ folder, names, size: SOURCE_BYTES })
    else if (folder) yield* this.#compare(folder, names)
  }

  *#visitQueued(): Pausable {
    // Each visit adds the folders that it finds to the end.
    for (const folder of this.#folders) {
      yield* this.#visit(folder)
      yield
    }
    this.#folders.length = 0
    yield
  }

  *#visit(folder: Folder, listing?: string[]): Pausable {
    const { isReached } = this.#limit
    if (!this.#isInPlace(folder)) return
    if (folder.isOverLimit && !isReached) folder.isListed = false
    if (isReached && !listing && folder.entries.size === 0 && (this.#isSourceDone || !folder.isComplete)) {
      this.#limit.markOver(folder)
      return
    }
    const names = listing ?? (folder.isListed ? [...folder.entries.keys()] : this.#list(folder))
    if (folder.isOverLimit) this.blindSpots.add(folder.path)
    if (!names) return
    if (this.#isSourceDone || names.length <= folder.entries.size + WIDE_FOLDER) yield* this.#compare(folder, names)
    else this.#putOff.push({ folder, names, size: SOURCE_BYTES })
  }

  /** Reads a folder's names, and removes the entries that are not among them. */
  #list(folder: Folder, tries = 3): string[] | undefined {
    // The watch comes first, so that no change falls between the listing and the events.
    this.#parts.touched.watch(folder)
    let names: string[]
    let missing: string[]
    try {
      names = listNames(folder.path)
      missing = missingFrom(names, folder)
      // Either the listing raced a rename, or the name changed case on a disk that ignores case.
      if (missing.some((name) => look(folder.prefix + name) !== undefined)) {
        names = listNames(folder.path)
        missing = missingFrom(names, folder)
      }
    } catch (error) {
      if (isMissing(error) && tries > 1) return this.#isStillThere(folder) ? this.#list(folder, tries - 1) : undefined
      this.#markUnreadable(folder)
      return undefined
    }
    folder.isListed = true
    folder.isOverLimit = false
    this.#listed.add(folder)
    for (const name of missing) if (!this.#passOverIfHeld(folder, name)) this.#index.remove(folder, name)
    return names
  }

  *#compare(folder: Folder, names: string[], lookAt = look, mayPutOff = true): Pausable {
    const index = this.#index
    const { entries, prefix } = folder
    let looks = 0
    for (const name of names) {
      if (++looks >= LOOKS_PER_PAUSE) {
        looks = 0
        yield
        if (!this.#isInPlace(folder)) return
      }
      const path = prefix + name
      const old = entries.get(name)
      if (!old && folder !== index.top && this.#parts.exclusions.isPrivate(path)) continue
      if (this.#passOverIfHeld(folder, name) && !old?.folder) continue
      const found = lookAt(path)
      if (typeof found === 'object' && old?.isFile && sameStat(old, found) && this.#isTrusted(old)) {
        index.keepInSight(folder, path, found)
        if (!this.#mayHoldNow(name, old)) continue
      } else if (found === 'EACCES' && folder !== index.top) {
        this.#markUnreadable(folder)
        return
      } else if (!index.updateUnlessFile(folder, name, found)) {
        this.#queue(folder, name, found)
        continue
      }
      if (typeof found === 'string') this.blindSpots.add(path)
      else if (found && (!old || old.isPlaceholder) && !this.#isNewFileDue(folder, name, found, mayPutOff)) continue
      yield* this.#read(folder, name, found)
      looks = LOOKS_PER_PAUSE
    }
  }

  /** Whether unchanged metadata proves unchanged bytes. */
  #isTrusted({ racySince, ctimeMs }: TreeEntry): boolean {
    const { calledAt = Number.POSITIVE_INFINITY } = this.#options
    return (racySince === 0 || racySince > calledAt) && !this.#parts.clock.mayRepeat(ctimeMs)
  }

  /** Whether a file that is watched by its metadata alone may be read after all. */
  #mayHoldNow(name: string, entry: TreeEntry): boolean {
    const { value } = entry
    if (typeof value !== 'object' || !('why' in value)) return false
    const isWorthTrying = value.why === 'over-budget' || value.why === 'unreadable'
    return isWorthTrying && this.#parts.budget.admits(name, entry.size, entry, false)
  }

  /** Whether a file that has no entry is to be read now. If not, it was left out, known already, or put off. */
  #isNewFileDue(folder: Folder, name: string, stat: Stats, mayPutOff: boolean): boolean {
    if (!this.#limit.admits(folder, name, stat.size)) return false
    const known = this.#options.withoutReading?.(folder, name, stat)
    if (known) {
      this.#index.put(folder, name, known)
      this.#index.keepInSight(folder, folder.prefix + name, stat)
      return false
    }
    if (!mayPutOff || (this.#isSourceDone ? stat.size <= SOURCE_BYTES : !isBulkFile(name, stat.size))) return true
    if (this.#putOff.length < this.#limit.maxFiles) this.#putOff.push({ folder, file: name, size: stat.size })
    else this.#limit.markOver(folder)
    return false
  }

  *#read(folder: Folder, name: string, found: Found): Pausable {
    const { content, budget } = this.#parts
    const old = folder.entries.get(name)
    const isChange = folder.before(name).kind !== 'unheld' || old?.value === NOT_COPIED
    // Confirming the bytes that are held takes no room.
    const mayBeHeld = typeof found === 'object' && typeof old?.value === 'string' && sameStat(old, found)
    let entry = mayBeHeld ? yield* readEntry(content, folder, name, found, false) : undefined
    if (!mayBeHeld || entry?.value !== old.value) {
      const mayStore = typeof found !== 'object' || budget.admits(name, found.size, old, isChange)
      entry = yield* readEntry(content, folder, name, found, mayStore)
    }
    // A long read pauses, and what `observe` saw meanwhile is newer.
    if (folder.isGone || folder.entries.get(name) !== old || this.#passOverIfHeld(folder, name)) return
    if (entry) this.#index.setFile(folder, name, entry, found)
    else yield* this.#compare(folder, [name], look, false)
  }

  /** Queues the name for a visit, if it is a covered folder. */
  #queue(parent: Folder, name: string, found: Found): void {
    const entry = parent.entries.get(name)
    const folder = entry?.folder
    if (entry?.value === ABSENT && parent.isComplete) this.#index.put(parent, name, undefined)
    if (!folder || this.#queued.has(folder)) return
    if (typeof found === 'string') {
      this.#markUnreadable(folder)
      return
    }
    this.#queued.add(folder)
    this.#inPlace.add(folder)
    if (folder.isBulk && !this.#isSourceDone) this.#putOff.push({ folder, size: SOURCE_BYTES })
    else this.#folders.push(folder)
  }

  /** Follows names down from the top, never through a symlink, and brings each up to date on the way. */
  #follow(names: string[], looksAgain = false): Folder | undefined {
    const index = this.#index
    let folder: Folder | undefined = index.top
    for (const name of names) {
      const parent: Folder = folder
      folder = parent.entries.get(name)?.folder
      // The watcher names a new folder itself, and any other without an entry is not covered.
      if (!folder) return undefined
      if (!looksAgain && this.#inPlace.has(folder)) continue
      const found = look(folder.path)
      index.update(parent, name, found)
      if (typeof found === 'string') this.#markUnreadable(folder)
      if (folder.isGone || typeof found === 'string') return undefined
      this.#inPlace.add(folder)
    }
    return folder
  }

  /** During a pause the folder, or one above it, may have been replaced by a symlink to somewhere else. */
  #isInPlace(folder: Folder): boolean {
    if (folder.isGone) return false
    if (this.#inPlace.has(folder) || folder === this.#index.top) return true
    const found = look(folder.path)
    if (typeof found !== 'object' || found.ino !== folder.ino || !found.isDirectory()) return this.#isStillThere(folder)
    this.#inPlace.add(folder)
    return true
  }

  #isStillThere(folder: Folder): boolean {
    return this.#follow(this.#index.namesTo(folder.path), true) === folder
  }

  /** Tells whether the path is held. If so, it sees to it that the next walk looks there. */
  #passOverIfHeld(folder: Folder, name: string): boolean {
    const { held } = this.#options
    if (held.size === 0 || !held.has(folder.prefix + name)) return false
    folder.isListed = false
    this.#parts.touched.add(folder.prefix + name)
    if (!folder.isComplete && !folder.entries.has(name)) this.#index.put(folder, name, TreeEntry.placeholder(NOT_SEEN))
    return true
  }

  #markUnreadable(top: Folder): void {
    this.blindSpots.add(top.path)
    for (const folder of top.subtree()) {
      Object.assign(folder, { isComplete: false, isListed: false, isStale: true })
      this.#listed.delete(folder)
    }
    // No event tells when a passing fault is over, nor when the root can be read again.
    this.#index.unwatched.add(top.path)
  }
}

function missingFrom(names: string[], folder: Folder): string[] {
  if (folder.entries.size === 0) return []
  const present = new Set(names)
  return [...folder.entries.keys()].filter((name) => !present.has(name))
}
