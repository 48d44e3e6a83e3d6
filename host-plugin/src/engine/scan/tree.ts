import { identityOf } from '../../platform/identity.ts'
import { ABSENT, type FileState } from '../../protocol/files.ts'
import { PERMISSIONS, type StatKey } from '../blobs/read-file.ts'

export const NOT_SEEN: FileState = { kind: 'unheld', why: 'not-seen', stamp: 'not-seen' }
/** A file whose bytes git holds, and that is still to be copied. */
export const NOT_COPIED: FileState = { kind: 'unheld', why: 'not-seen', stamp: 'not-copied' }
export const EXCLUDED = Symbol('excluded')

export type EntryStat = StatKey & { birthtimeMs: number }

/** What the baseline knows of one name. There is one for each file, so it holds no more than it must. */
export class TreeEntry implements StatKey {
  readonly ctimeMs: number
  readonly mtimeMs: number
  readonly size: number
  readonly ino: number
  readonly mode: number
  readonly birthtimeMs: number
  /** A file whose bytes are held is just its hash. */
  value: string | FileState | Folder | typeof EXCLUDED
  /**
   * A second write within one tick of the file system's clock leaves the metadata as it was. While that may have
   * happened, this is the `performance.now()` at which the metadata was first seen. Then it is 0.
   */
  racySince: number

  constructor(stat: EntryStat, value: TreeEntry['value'], racySince: number) {
    this.ctimeMs = stat.ctimeMs
    this.mtimeMs = stat.mtimeMs
    this.size = stat.size
    this.ino = stat.ino
    this.mode = stat.mode
    this.birthtimeMs = stat.birthtimeMs
    this.value = value
    this.racySince = racySince
  }

  /** Stands for a name that has no metadata. */
  static placeholder(state: FileState): TreeEntry {
    return new TreeEntry({ ctimeMs: 0, mtimeMs: 0, size: 0, ino: 0, mode: 0, birthtimeMs: 0 }, state, 0)
  }

  get isPlaceholder(): boolean {
    return this.mode === 0
  }

  get state(): FileState {
    const { value } = this
    const mode = this.mode & PERMISSIONS
    if (typeof value === 'string') return { kind: 'file', hash: value, size: this.size, mode }
    if (value === EXCLUDED) return NOT_SEEN
    return value instanceof Folder ? { kind: 'folder', mode } : value
  }

  get id(): string | undefined {
    return this.isPlaceholder ? undefined : identityOf(this)
  }

  get folder(): Folder | undefined {
    return this.value instanceof Folder ? this.value : undefined
  }

  /** Whether it counts towards `maxFiles`. */
  get isFile(): boolean {
    return !this.isPlaceholder && this.value !== EXCLUDED && !(this.value instanceof Folder)
  }
}

export class Folder {
  readonly path: string
  readonly prefix: string
  /** Whether it is, or lies in, a folder whose name suggests generated files or data. */
  readonly isBulk: boolean
  ino = 0
  device = 0
  isLocal = false
  /** Whether a name without an entry is known to have been absent. */
  isComplete = false
  /** Whether the names were read since the folder last changed. */
  isListed = false
  /** Whether it has been unreadable, so that its entries may not be what a change started from. */
  isStale = false
  /** Whether some of its files were left out for `maxFiles`. */
  isOverLimit = false
  /** Whether it has left the tree. */
  isGone = false
  /**
   * The ctime with which it, or a folder above it, came to this path, until its contents have been compared. It is
   * infinite where no ctime tells.
   */
  arrivedAt = 0
  /** The file that marks it as an environment or a cache, though it is covered. */
  marker: string | undefined
  /** Whether the marker came since the names were last compared. */
  isNewlyMarked = false
  readonly #entries = new Map<string, TreeEntry>()
  #unpack: (() => void) | undefined

  /** `unpack` puts in the entries, when they are first asked for. */
  constructor(path: string, prefix: string, isBulk: boolean, unpack?: () => void) {
    this.path = path
    this.prefix = prefix
    this.isBulk = isBulk
    this.#unpack = unpack
  }

  get entries(): Map<string, TreeEntry> {
    const unpack = this.#unpack
    if (unpack) {
      this.#unpack = undefined
      unpack()
    }
    return this.#entries
  }

  /** What a change to `name` starts from. */
  before(name: string): FileState {
    const entry = this.entries.get(name)
    if (!entry) return this.isComplete ? ABSENT : NOT_SEEN
    return this.isStale && !entry.folder ? NOT_SEEN : entry.state
  }

  /** This folder and all below it, parents first. */
  *subtree(): Generator<Folder> {
    const folders: Folder[] = [this]
    for (const folder of folders) {
      yield folder
      for (const entry of folder.entries.values()) if (entry.folder) folders.push(entry.folder)
    }
  }
}
