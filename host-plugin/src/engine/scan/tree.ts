import { identityOf } from '../../platform/identity.ts'
import { ABSENT, type FileState } from '../../protocol/files.ts'
import { PERMISSIONS, type StatKey } from '../blobs/read-file.ts'

export const NOT_SEEN: FileState = { kind: 'unheld', why: 'not-seen', stamp: 'not-seen' }
export const EXCLUDED = Symbol('excluded')

/** What the baseline knows of one name. There is one for each file, so it holds no more than it must. */
export class Entry implements StatKey {
  readonly ctimeMs: number
  readonly mtimeMs: number
  readonly size: number
  readonly ino: number
  readonly mode: number
  readonly birthtimeMs: number
  /** A file whose bytes are held is just its hash. */
  readonly value: string | FileState | Folder | typeof EXCLUDED
  /** When this metadata was first seen, while a change could still hide behind it. Then 0. */
  racySince: number

  constructor(stat: StatKey & { birthtimeMs: number }, value: Entry['value'], racySince: number) {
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
  static placeholder(state: FileState): Entry {
    return new Entry({ ctimeMs: 0, mtimeMs: 0, size: 0, ino: 0, mode: 0, birthtimeMs: 0 }, state, 0)
  }

  get state(): FileState {
    const { value } = this
    const mode = this.mode & PERMISSIONS
    if (typeof value === 'string') return { kind: 'file', hash: value, size: this.size, mode }
    if (value === EXCLUDED) return NOT_SEEN
    return value instanceof Folder ? { kind: 'folder', mode } : value
  }

  get id(): string | undefined {
    return this.mode === 0 ? undefined : identityOf(this)
  }

  get folder(): Folder | undefined {
    return this.value instanceof Folder ? this.value : undefined
  }

  /** Whether it counts towards `maxFiles`. */
  get isFile(): boolean {
    return this.mode !== 0 && this.value !== EXCLUDED && !(this.value instanceof Folder)
  }
}

export class Folder {
  readonly path: string
  readonly prefix: string
  /** Whether it lies in a folder whose name suggests generated files or data. */
  readonly isBulk: boolean
  readonly entries = new Map<string, Entry>()
  ino = 0
  device = 0
  isLocal = false
  /** Whether a name without an entry is known to have been absent. */
  complete = false
  /** Whether the names were read since the folder last changed. */
  listed = false
  /** Whether the entries have been out of sight, so that they may not be what a change started from. */
  stale = false
  /** Whether some of its files were left out for `maxFiles`. */
  crowded = false
  /** Whether it has left the tree. */
  gone = false
  /** The ctime with which it, or a folder above it, came to this path, until its contents have been compared. */
  arrivedAt = 0

  constructor(path: string, prefix: string, isBulk: boolean) {
    this.path = path
    this.prefix = prefix
    this.isBulk = isBulk
  }

  /** What a change to `name` starts from. */
  before(name: string): FileState {
    const entry = this.entries.get(name)
    if (!entry) return this.complete ? ABSENT : NOT_SEEN
    return this.stale && !entry.folder ? NOT_SEEN : entry.state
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
