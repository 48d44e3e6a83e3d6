import { realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { codeOf } from '../../platform/errno.ts'
import { listNames } from '../../platform/paths.ts'
import { ABSENT, type FileState, RewindError, sameState } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { type Found, look, unheld } from '../blobs/read-file.ts'
import type { Present } from '../plan/path.ts'

/** A plan reads each stored file to verify it and to count its lines, and apply then wants it again. */
const MAX_CACHED_BYTES = 32 * 1024 * 1024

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

/** Where names ignore case, `a.txt` opens `A.txt`. After such a rename the old name is nevertheless gone. */
function isOtherSpelling(path: string): boolean {
  if (process.platform === 'linux') return false
  const [name, real] = [basename(path), basename(realpathSync.native(path))]
  return name !== real && name.toLowerCase() === real.toLowerCase()
}

/** The files as one plan found them. It looks at each path once, so that apply can tell whether it has changed since. */
export class Disk implements Present {
  private readonly content: ContentStore
  private readonly states = new Map<string, FileState>()
  private readonly stamps = new Map<string, Stamp>()
  private readonly cache = new Map<string, Buffer>()
  private cachedBytes = 0
  private readonly cachedEarlier: ReadonlyMap<string, Buffer> | undefined

  /** What an `earlier` plan has read from the store is not unpacked again. */
  constructor(content: ContentStore, earlier?: Disk) {
    this.content = content
    this.cachedEarlier = earlier?.cache
  }

  look(path: string): FileState {
    let state = this.states.get(path)
    if (!state) {
      state = this.capture(path)
      this.states.set(path, state)
    }
    return state
  }

  isStill(path: string, state: FileState): boolean {
    if (state.kind !== 'unheld' || this.look(path).kind !== 'file') return false
    const stat = look(path)
    return typeof stat === 'object' && sameState(state, unheld(state.why, stat))
  }

  list(folder: string): string[] | undefined {
    try {
      return listNames(folder).map((name) => join(folder, name))
    } catch (error) {
      if (codeOf(error) === 'EACCES' || codeOf(error) === 'EPERM') return undefined
      throw error
    }
  }

  read(hash: string): Buffer | undefined {
    const cached = this.cache.get(hash)
    const bytes = cached ?? this.cachedEarlier?.get(hash) ?? this.content.read(hash)
    if (bytes && !cached && this.cachedBytes + bytes.length <= MAX_CACHED_BYTES) {
      this.cachedBytes += bytes.length
      this.cache.set(hash, bytes)
    }
    return bytes
  }

  keep(bytes: Buffer): string {
    return this.content.put(bytes)
  }

  /** Refuses with `PLAN_STALE` unless the path is as it was looked at, and in the same folder: not beyond a new symlink. */
  check(path: string): void {
    for (const each of [dirname(path), path])
      if (!sameStamp(this.stamps.get(each) ?? 'absent', stampOf(look(each)))) throw new RewindError('PLAN_STALE', each)
  }

  // These three tell of our own changes. None takes a file's stamp afresh, which would accept a write just before.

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

  private capture(path: string): FileState {
    const folder = dirname(path)
    const above = folder === path ? 'folder' : this.look(folder).kind
    if (above !== 'folder' && above !== 'unheld') return ABSENT
    // Stamped first: a write in between then fails the check, where the other order would hide it.
    const found = look(path)
    const state = this.content.capture(path, found)
    if ((state.kind === 'file' || state.kind === 'folder') && isOtherSpelling(path)) return ABSENT
    this.stamps.set(path, stampOf(found))
    return state
  }
}
