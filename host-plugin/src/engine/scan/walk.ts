import type { Stats } from 'node:fs'
import { isMissing } from '../../platform/errno.ts'
import { listNames } from '../../platform/paths.ts'
import type { Steps } from '../../platform/slices.ts'
import { ABSENT } from '../../protocol/files.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { CHUNK_BYTES } from '../blobs/pack.ts'
import { type Found, look, sameStat } from '../blobs/read-file.ts'
import { type Exclusions, isBulkFile } from './exclusions.ts'
import type { StatCache } from './stat-cache.ts'
import { Entry, type Folder, NOT_SEEN } from './tree.ts'
import type { TreeIndex } from './tree-index.ts'
import type { Watcher } from './watcher.ts'

/** A folder with more names than this is likelier to hold data than source. */
const WIDE = 1000
const LOOKS_PER_STEP = 64

export interface WalkParts {
  survey: TreeIndex
  content: ContentStore
  exclusions: Exclusions
  watcher: Watcher
  held: ReadonlyMap<string, number>
  maxFiles: number
}

export interface WalkOptions {
  /** The hashes that an earlier process saved. */
  cache?: StatCache
  /** A file that was read after this time is not read again just because it had only then been written. */
  calledAt?: number
}

/**
 * One pass over the tree, or over some paths in it. Known folders come first, then new ones breadth first, then
 * those that look generated, and bulky new files last, so that a budget runs out on what matters least.
 */
export class Walk {
  readonly blindSpots = new Set<string>()
  readonly #parts: WalkParts
  readonly #survey: TreeIndex
  readonly #cache: StatCache | undefined
  readonly #calledAt: number
  readonly #known: Folder[] = []
  readonly #fresh: Folder[] = []
  readonly #late: { folder: Folder; names?: string[] }[] = []
  #bulky: { folder: Folder; name: string; size: number }[] = []
  readonly #queued = new Set<Folder>()
  /** The folders whose names were all read. */
  readonly #listed = new Set<Folder>()
  /** The folders that were at their paths since the last pause. */
  readonly #inPlace = new Set<Folder>()
  #spareFiles: Generator<[Folder, string], undefined> | undefined

  constructor(parts: WalkParts, { cache, calledAt = Number.POSITIVE_INFINITY }: WalkOptions) {
    this.#parts = parts
    this.#survey = parts.survey
    this.#cache = cache
    this.#calledAt = calledAt
  }

  /** To be called after each pause. */
  resumed(): void {
    this.#inPlace.clear()
  }

  /** Brings each path, and all below it, up to date. */
  *run(paths: Iterable<string>): Steps {
    let isDone = false
    try {
      for (const path of paths) {
        const names = this.#survey.namesTo(path)
        const name = names.pop() as string
        const parent = this.#reach(names)
        if (parent) yield* this.#compare(parent, [name])
        yield
      }
      yield* this.#drain()
      isDone = true
    } finally {
      // A walk that fails or is ended has listed names that it never compared.
      if (!isDone) for (const folder of this.#listed) folder.listed = false
    }
    this.#survey.top.complete = true
    for (const folder of this.#listed) folder.complete = !folder.crowded
    for (const folder of this.#queued) {
      if (this.#listed.has(folder)) folder.stale = false
      if (folder.listed) folder.arrivedAt = 0
    }
  }

  *#drain(): Steps {
    for (let fresh = 0, late = 0; ; yield) {
      const next = this.#known.pop() ?? (fresh < this.#fresh.length ? this.#fresh[fresh++] : undefined)
      const waiting = this.#late[late]
      if (next) {
        yield* this.#visit(next, false)
      } else if (waiting) {
        if (late++ === 0 && this.#files + this.#bulky.length <= this.#parts.maxFiles / 2)
          yield* this.#adopt(CHUNK_BYTES)
        yield* this.#visit(waiting.folder, true, waiting.names)
      } else if (this.#bulky.length > 0) {
        yield* this.#adopt(Number.POSITIVE_INFINITY)
      } else {
        return
      }
    }
  }

  get #files(): number {
    return this.#survey.holdings.files
  }

  *#visit(folder: Folder, isLate: boolean, listing?: string[]): Steps {
    if (!this.#isInPlace(folder)) return
    const isFull = this.#files + (isLate ? this.#bulky.length : 0) >= this.#parts.maxFiles
    if (folder.crowded && !isFull) folder.listed = false
    if (isFull && !listing && folder.entries.size === 0 && (isLate || !folder.complete)) {
      this.#crowd(folder)
      return
    }
    const names = listing ?? (folder.listed ? [...folder.entries.keys()] : this.#list(folder))
    if (folder.crowded) this.blindSpots.add(folder.path)
    if (!names) return
    if (!isLate && names.length > folder.entries.size + WIDE) this.#late.push({ folder, names })
    else yield* this.#compare(folder, names)
  }

  /** Reads a folder's names, and removes the entries that are not among them. */
  #list(folder: Folder, tries = 3): string[] | undefined {
    // The watch comes first, so that no change falls between the listing and the events.
    this.#parts.watcher.watch(folder, folder.path)
    let names: string[]
    let missing: string[] = []
    try {
      names = listNames(folder.path)
      if (folder.entries.size > 0) missing = missingFrom(names, folder)
      // Either the listing raced a rename, or the name changed case where case does not count.
      if (missing.some((name) => look(folder.prefix + name) !== undefined)) {
        names = listNames(folder.path)
        missing = missingFrom(names, folder)
      }
    } catch (error) {
      if (isMissing(error) && tries > 1) {
        const isBack = this.#reach(this.#survey.namesTo(folder.path), true) === folder
        return isBack ? this.#list(folder, tries - 1) : undefined
      }
      this.#blind(folder)
      return undefined
    }
    folder.listed = true
    folder.crowded = false
    this.#listed.add(folder)
    for (const name of missing) if (!this.#isHeld(folder, name)) this.#survey.remove(folder, name)
    return names
  }

  *#compare(folder: Folder, names: string[], isLastCall = false): Steps {
    const survey = this.#survey
    const { entries, prefix } = folder
    let looks = 0
    for (const name of names) {
      if (++looks >= LOOKS_PER_STEP) {
        looks = 0
        yield
        if (!this.#isInPlace(folder)) return
      }
      const path = prefix + name
      const old = entries.get(name)
      if (!old && folder !== survey.top && this.#parts.exclusions.isPrivate(path)) continue
      if (this.#isHeld(folder, name) && !old?.folder) continue
      const found = look(path)
      if (typeof found === 'object' && old?.isFile && this.#isTrusted(old) && sameStat(old, found)) {
        survey.watchOver(folder, path, found)
        if (!this.#canHoldNow(name, old)) continue
      } else if (found === 'EACCES' && folder !== survey.top) {
        this.#blind(folder)
        return
      } else if (!survey.classify(folder, name, found)) {
        this.#descend(folder, name, found)
        continue
      }
      if (typeof found === 'string') this.blindSpots.add(path)
      else if (!old?.isFile && !this.#isTimeFor(folder, name, found as Stats, isLastCall)) continue
      yield* this.#read(folder, name, found)
      looks = LOOKS_PER_STEP
    }
  }

  #isTrusted({ racySince }: Entry): boolean {
    return racySince === 0 || racySince > this.#calledAt
  }

  /** Whether a file that is watched by its metadata alone may be read after all. */
  #canHoldNow(name: string, entry: Entry): boolean {
    const { value } = entry
    if (typeof value !== 'object' || !('why' in value)) return false
    const isWorthTrying = value.why === 'over-budget' || value.why === 'unreadable'
    return isWorthTrying && this.#survey.holdings.admits(name, entry.size, entry, false)
  }

  /** Whether a file that has no entry is to be read now. If not, it was cached, put off or left out. */
  #isTimeFor(folder: Folder, name: string, stat: Stats, isLastCall: boolean): boolean {
    const { maxFiles } = this.#parts
    const isBulk = isBulkFile(name, stat.size)
    const isNew = (folder.entries.get(name)?.mode ?? 0) === 0
    if (isNew && this.#files >= maxFiles && (isBulk || isSpare(folder) || !this.#makeRoom())) return this.#crowd(folder)
    if (isLastCall) return true
    if (isNew && this.#takeCached(folder, name, stat)) return false
    if (!isBulk || !isNew) return true
    if (this.#bulky.length >= maxFiles) return this.#crowd(folder)
    this.#bulky.push({ folder, name, size: stat.size })
    return false
  }

  /** Takes a file from the stat cache, whose pin on the hash passes to the entry. */
  #takeCached(folder: Folder, name: string, stat: Stats): boolean {
    const { blobs, leases, maxFileBytes } = this.#parts.content
    const hash = stat.isFile() && this.#cache?.take(folder.path, name, stat)
    if (!hash) return false
    const isHeld = stat.size <= maxFileBytes && blobs.lists(hash)
    if (isHeld) {
      this.#survey.put(folder, name, new Entry(stat, hash, 0))
      this.#survey.watchOver(folder, folder.prefix + name, stat)
    }
    leases.unpin(keyOf(hash))
    return isHeld
  }

  *#read(folder: Folder, name: string, found: Found): Steps {
    const survey = this.#survey
    const old = folder.entries.get(name)
    const isChange = folder.before(name).kind !== 'unheld'
    // Confirming the bytes that are held takes no room.
    const mayBeHeld = typeof found === 'object' && typeof old?.value === 'string' && sameStat(old, found)
    let entry = mayBeHeld ? yield* survey.read(folder, name, found, false) : undefined
    if (!mayBeHeld || entry?.value !== old.value) {
      const store = typeof found !== 'object' || survey.holdings.admits(name, found.size, old, isChange)
      entry = yield* survey.read(folder, name, found, store)
    }
    // A long read pauses, and what `observe` saw meanwhile is newer.
    if (folder.gone || folder.entries.get(name) !== old || this.#isHeld(folder, name)) return
    if (entry) survey.set(folder, name, entry)
    else yield* this.#compare(folder, [name], true)
  }

  /** Reads the new files that were put off, smallest first. */
  *#adopt(maxSize: number): Steps {
    const due = this.#bulky.filter(({ size }) => size <= maxSize).sort((a, b) => a.size - b.size)
    this.#bulky = this.#bulky.filter(({ size }) => size > maxSize)
    for (const { folder, name } of due) {
      if (this.#isInPlace(folder)) yield* this.#compare(folder, [name], true)
      yield
    }
  }

  #descend(parent: Folder, name: string, found: Found): void {
    const entry = parent.entries.get(name)
    const folder = entry?.folder
    if (entry?.value === ABSENT && parent.complete) this.#survey.put(parent, name, undefined)
    if (!folder || this.#queued.has(folder)) return
    if (typeof found === 'string') {
      this.#blind(folder)
      return
    }
    this.#queued.add(folder)
    this.#inPlace.add(folder)
    if (folder.complete && folder.entries.size > 0) this.#known.push(folder)
    else if (folder.isBulk) this.#late.push({ folder })
    else this.#fresh.push(folder)
  }

  /** Follows names down from the top, never through a symlink, and brings each up to date on the way. */
  #reach(names: string[], afresh = false): Folder | undefined {
    let folder: Folder | undefined = this.#survey.top
    for (const name of names) {
      const parent: Folder = folder
      folder = parent.entries.get(name)?.folder
      // A folder that is new is named itself, and any other without an entry is not covered.
      if (!folder) return undefined
      if (!afresh && this.#inPlace.has(folder)) continue
      const found = look(folder.path)
      if (this.#survey.classify(parent, name, found)) this.#survey.examine(parent, name)
      if (typeof found === 'string') this.#blind(folder)
      if (folder.gone || typeof found === 'string') return undefined
      this.#inPlace.add(folder)
    }
    return folder
  }

  /** During a pause the folder, or one above it, may have been replaced by a symlink to somewhere else. */
  #isInPlace(folder: Folder): boolean {
    if (folder.gone) return false
    if (this.#inPlace.has(folder) || folder === this.#survey.top) return true
    const found = look(folder.path)
    if (typeof found !== 'object' || found.ino !== folder.ino || !found.isDirectory()) {
      return this.#reach(this.#survey.namesTo(folder.path), true) === folder
    }
    this.#inPlace.add(folder)
    return true
  }

  /** A held path is passed over, and so is looked at again by the next walk. */
  #isHeld(folder: Folder, name: string): boolean {
    const { held, watcher } = this.#parts
    if (held.size === 0 || !held.has(folder.prefix + name)) return false
    folder.listed = false
    watcher.name(folder.prefix + name)
    if (!folder.complete && !folder.entries.has(name)) this.#survey.put(folder, name, Entry.placeholder(NOT_SEEN))
    return true
  }

  #blind(top: Folder): void {
    this.blindSpots.add(top.path)
    for (const folder of top.subtree()) {
      Object.assign(folder, { complete: false, listed: false, stale: true })
      this.#listed.delete(folder)
    }
    // No event tells when a passing fault is over, nor when the root can be read again.
    this.#survey.unwatched.add(top.path)
  }

  #crowd(folder: Folder): false {
    folder.crowded = true
    folder.complete = false
    this.blindSpots.add(folder.path)
    return false
  }

  /** Stops covering one file that is not source. */
  #makeRoom(): boolean {
    this.#spareFiles ??= spareFiles(this.#survey.top)
    const spare = this.#spareFiles.next().value
    if (!spare) return false
    this.#survey.put(...spare, undefined)
    this.#crowd(spare[0])
    return true
  }
}

function missingFrom(names: string[], folder: Folder): string[] {
  const present = new Set(names)
  return [...folder.entries.keys()].filter((name) => !present.has(name))
}

function isSpare(folder: Folder): boolean {
  return folder.isBulk || folder.entries.size > WIDE
}

function* spareFiles(top: Folder): Generator<[Folder, string], undefined> {
  for (const folder of top.subtree()) {
    for (const [name, entry] of folder.entries) {
      if (entry.isFile && (isSpare(folder) || isBulkFile(name, entry.size))) yield [folder, name]
    }
  }
}
