import type { Stats } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { codeOf } from '../../platform/errno.ts'
import { isInUse } from '../../platform/in-use.ts'
import { chunksOf } from '../../platform/io.ts'
import { ancestorsOf, listNames } from '../../platform/paths.ts'
import { ABSENT, type FileState, RewindError } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { attempt, type Found, look, lookExact, unheld } from '../blobs/read-file.ts'
import { ignoredByGit } from '../git/ignored.ts'
import type { Rename } from '../ledger/records.ts'
import type { Present } from '../plan/present.ts'
import { Contents } from './contents.ts'

/** Of the files that a move displaces, the quarantine has all. The store gets the small ones too, to merge them later. */
const MAX_STORED_FILE = 1024 * 1024
const MAX_STORED_BYTES = 64 * 1024 * 1024

/** A file's identity and times, or a word for anything else. */
type Stamp =
  | string
  | { ino: number; mode: number; size: number; mtimeMs: number; ctimeMs: number; linked: boolean; shared: boolean }

function sameStamp(was: Stamp, now: Stamp): boolean {
  if (typeof was === 'string' || typeof now === 'string') return was === now
  // Giving a file a name, or taking one away, moves its ctime. A mode is shared by all the names that it had.
  return (
    was.ino === now.ino &&
    was.size === now.size &&
    (was.mode === now.mode || was.shared) &&
    was.mtimeMs === now.mtimeMs &&
    (was.linked || was.ctimeMs === now.ctimeMs)
  )
}

function stampOf(stat: Found): Stamp {
  if (typeof stat !== 'object') return stat ? 'unreadable' : 'absent'
  if (stat.isDirectory()) return `folder:${stat.ino}`
  const { ino, mode, size, mtimeMs, ctimeMs } = stat
  return { ino, mode, size, mtimeMs, ctimeMs, linked: stat.nlink > 1, shared: stat.nlink > 1 }
}

/** A network or FUSE disk that ignores case may, for a moment, still answer for another spelling of what we removed. */
function isListed(path: string): boolean {
  return lookExact(path) !== undefined && attempt(() => listNames(dirname(path)).includes(basename(path))) !== false
}

/** The files as one plan found them. It looks at each path once, so that apply can tell whether it has changed since. */
export class Disk implements Present {
  readonly contents: Contents
  private readonly store: ContentStore
  private readonly stats = new Map<string, Found>()
  private readonly states = new Map<string, FileState>()
  private readonly stamps = new Map<string, Stamp>()
  private readonly stored = new Set<string>()
  private storedBytes = 0
  /** For the renames that are assumed and not yet made: where each name's file still is, or `undefined` if it is to leave. */
  private readonly renamed = new Map<string, string | undefined>()
  private assumedFolders: ReadonlyMap<string, FileState> = new Map()

  constructor(store: ContentStore, contents = new Contents(store)) {
    this.store = store
    this.contents = contents
  }

  read = (hash: string): Buffer | undefined => this.contents.read(hash)
  has = (hash: string, size?: number): boolean => this.contents.has(hash, size)
  copy = (hash: string, take: (bytes: Buffer) => void): boolean => this.contents.copy(hash, take)
  keep = (bytes: Buffer): string => this.contents.keep(bytes)
  ignored = ignoredByGit

  look(path: string): FileState {
    let state = this.assumedFolders.get(path) ?? this.states.get(path)
    if (!state) {
      state = this.identify(path)
      this.states.set(path, state)
    }
    return state
  }

  stat(path: string): Stats | undefined {
    const found = this.found(path)
    return typeof found === 'object' ? found : undefined
  }

  /** Whether looking at a file has put these bytes in the store. */
  isStored(hash: string): boolean {
    return this.stored.has(hash)
  }

  isStill(path: string, state: FileState): boolean {
    const stat = this.stat(path)
    if (state.kind !== 'unheld' || !stat) return false
    const now = unheld(state.why, stat)
    // The stamp of a file that a rename carries has lost its last field, the ctime.
    return now.kind === 'unheld' && `${now.stamp}:`.startsWith(`${state.stamp}:`)
  }

  list(folder: string): string[] | undefined {
    try {
      const names = this.stat(folder)?.isDirectory() ? listNames(this.actual(folder) as string) : []
      const arriving = [...this.renamed.keys(), ...this.assumedFolders.keys()].filter(
        (path) => dirname(path) === folder,
      )
      return [...names.map((name) => join(folder, name)), ...arriving].filter((path) => this.actual(path))
    } catch (error) {
      if (codeOf(error) === 'EACCES' || codeOf(error) === 'EPERM') return undefined
      throw error
    }
  }

  startsWith(path: string, text: string): boolean {
    if (this.look(path).kind === 'absent' || !this.stat(path)?.isFile()) return false
    try {
      const [first] = chunksOf(this.actual(path) as string)
      return first?.toString('latin1', 0, text.length) === text
    } catch {
      return false // Its own plan names it as unreadable.
    }
  }

  twinOf(path: string): string | undefined {
    if (typeof look(path) !== 'object' || lookExact(path) !== undefined) return undefined
    const fold = (name: string): string => name.normalize().toLowerCase()
    return listNames(dirname(path))
      .map((name) => join(dirname(path), name))
      .find((other) => fold(other) === fold(path))
  }

  isOpen(paths: readonly string[]): boolean {
    return isInUse(paths.flatMap((path) => this.actual(path) ?? []))
  }

  assume(folders: ReadonlyMap<string, FileState>, renames: readonly Rename[]): void {
    this.assumedFolders = folders
    for (const { from, to } of renames) this.renamed.set(from, undefined).set(to, from)
    const isAffected = (path: string): boolean => this.actual(path) !== path || folders.has(dirname(path))
    for (const known of [this.stats, this.states, this.stamps])
      for (const path of known.keys()) if (isAffected(path)) known.delete(path)
  }

  /** Refuses with `PLAN_STALE` unless the path is as it was looked at, and in the same folder: not beyond a new symlink. */
  check(path: string): void {
    this.checkName(dirname(path))
    this.checkName(path)
  }

  /** Like `check`, but passes over the folder above. */
  checkName(path: string): void {
    const was = this.stamps.get(path) ?? 'absent'
    if (was === 'absent' ? isListed(path) : !sameStamp(was, stampOf(look(path))))
      throw new RewindError('PLAN_STALE', path)
  }

  // These tell of our own changes. None takes a file's stamp afresh, which would accept a write just before.

  linked(path: string): void {
    const stamp = this.stamps.get(path)
    if (typeof stamp === 'object') stamp.linked = true
  }

  removed(path: string): void {
    this.stamps.delete(path)
  }

  made(folder: string): void {
    this.stamps.set(folder, stampOf(look(folder)))
  }

  /** Where the path's file is while the renames are only assumed. */
  private actual(path: string): string | undefined {
    const name = this.renamed.size > 0 ? [path, ...ancestorsOf(path)].find((each) => this.renamed.has(each)) : undefined
    const source = name && this.renamed.get(name)
    return name === undefined ? path : source && source + path.slice(name.length)
  }

  private found(path: string): Found {
    if (!this.stats.has(path)) {
      const folder = dirname(path)
      const above = folder === path ? 'folder' : this.look(folder).kind
      const actual = above === 'folder' || above === 'unheld' ? this.actual(path) : undefined
      // Stamped before it is read: a write in between then fails the check, where the other order would hide it.
      const found = actual === undefined ? undefined : lookExact(actual)
      this.stats.set(path, found)
      this.stamps.set(path, stampOf(found))
    }
    return this.stats.get(path)
  }

  private identify(path: string): FileState {
    const [found, actual] = [this.found(path), this.actual(path)]
    if (found === undefined || actual === undefined) return ABSENT
    const size = typeof found === 'object' && found.isFile() ? found.size : 0
    const stores = size <= MAX_STORED_FILE && this.storedBytes + size <= MAX_STORED_BYTES
    if (stores) this.storedBytes += size
    const state = stores ? this.store.capture(actual, found) : this.store.identify(actual, found)
    if (state.kind === 'file') this.contents.foundAt(state.hash, actual)
    if (state.kind === 'file' && stores) this.stored.add(state.hash)
    return state
  }
}
