import { lstatSync, readdirSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ABSENT, type FileState, RewindError } from '../protocol/index.ts'
import type { ContentStore } from '../store/content-store.ts'
import { unlessMissing } from '../store/errno.ts'
import { fromBytes, fsPath } from '../store/paths.ts'
import type { Present } from './plan-path.ts'

/** A plan reads each stored file to verify it and to count its lines, and apply then wants it again. */
const MAX_CACHED_BYTES = 32 * 1024 * 1024

/** A file's identity and times, or a word for anything else. */
type Stamp = string | { ino: number; size: number; mtimeMs: number; ctimeMs: number; linked: boolean }

function sameStamp(was: Stamp, now: Stamp): boolean {
  if (typeof was === 'string' || typeof now === 'string') return was === now
  // Replacing one name of a hard-linked file moves the ctime of its other names.
  return (
    was.ino === now.ino &&
    was.size === now.size &&
    was.mtimeMs === now.mtimeMs &&
    (was.linked || was.ctimeMs === now.ctimeMs)
  )
}

function stampOf(path: string): Stamp {
  try {
    const stat = unlessMissing(() => lstatSync(fsPath(path)))
    if (!stat) return 'absent'
    if (stat.isDirectory()) return `folder:${stat.ino}`
    return { ino: stat.ino, size: stat.size, mtimeMs: stat.mtimeMs, ctimeMs: stat.ctimeMs, linked: stat.nlink > 1 }
  } catch {
    return 'unreadable'
  }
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

  constructor(content: ContentStore) {
    this.content = content
  }

  look(path: string): FileState {
    let state = this.states.get(path)
    if (!state) {
      state = this.capture(path)
      this.states.set(path, state)
    }
    return state
  }

  list(folder: string): string[] {
    return readdirSync(fsPath(folder), 'buffer').map((name) => join(folder, fromBytes(name)))
  }

  read(hash: string): Buffer | undefined {
    const cached = this.cache.get(hash)
    const bytes = cached ?? this.content.read(hash)
    if (bytes && !cached && this.cachedBytes + bytes.length <= MAX_CACHED_BYTES) {
      this.cachedBytes += bytes.length
      this.cache.set(hash, bytes)
    }
    return bytes
  }

  keep(bytes: Buffer): string {
    return this.content.put(bytes)
  }

  /** Refuses with `PLAN_STALE` unless the path is as it was looked at, or as it was last `accept`ed. */
  check(path: string): void {
    if (!sameStamp(this.stamps.get(path) ?? 'absent', stampOf(path))) throw new RewindError('PLAN_STALE', path)
  }

  /** The path has changed by our own hand. */
  accept(path: string): void {
    this.stamps.set(path, stampOf(path))
  }

  private capture(path: string): FileState {
    const folder = dirname(path)
    const above = folder === path ? 'folder' : this.look(folder).kind
    if (above !== 'folder' && above !== 'unheld') return ABSENT
    // Stamped first: a write in between then fails the check, where the other order would hide it.
    const stamp = stampOf(path)
    const state = this.content.capture(path)
    if ((state.kind === 'file' || state.kind === 'folder') && isOtherSpelling(path)) return ABSENT
    this.stamps.set(path, stamp)
    return state
  }
}
