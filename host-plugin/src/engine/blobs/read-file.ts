import { createHash } from 'node:crypto'
import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, realpathSync, type Stats } from 'node:fs'
import { basename, dirname } from 'node:path'
import { codeOf, isMissing } from '../../platform/errno.ts'
import { readAt } from '../../platform/io.ts'
import { fromBytes, fsPath, listNames } from '../../platform/paths.ts'
import type { Pausable } from '../../platform/slices.ts'
import { IS_LINUX } from '../../platform/system.ts'
import { ABSENT, type FileState, type Unheld } from '../../protocol/files.ts'
import { sha256 } from './blobs.ts'
import { CHUNK_BYTES } from './pack.ts'

/** The metadata that a change to a file moves. The ctime is there because the mtime can be put back. */
export type StatKey = Pick<Stats, 'ctimeMs' | 'mtimeMs' | 'size' | 'ino' | 'mode'>

/** `undefined` when nothing is at a path, and the error's code when that cannot be told. */
export type Found = Stats | string | undefined

/** Takes a blob, whose bytes are valid only during the call. */
export type Sink = (hash: string, bytes: Uint8Array, isList?: boolean) => void

/** What was at a path, with the metadata that it had all the while it was read. */
export interface Reading {
  state: FileState
  stat?: Stats
}

export const PERMISSIONS = 0o7777
/** The path may have become a symlink or a FIFO since it was looked at. Windows has neither flag. */
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
const TRIES = 3
const NO_THROW = { throwIfNoEntry: false }
const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES)

export function sameStat(a: StatKey, b: StatKey): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
}

export function unheld(why: Unheld, { ino, mode, size, mtimeMs, ctimeMs }: StatKey): FileState {
  // Traffic through a FIFO or a device moves its times, and changes nothing.
  const stamp = why === 'special' ? `${ino}:${mode}` : `${ino}:${mode}:${size}:${mtimeMs}:${ctimeMs}`
  return { kind: 'unheld', why, stamp }
}

export function look(path: string): Found {
  try {
    return lstatSync(fsPath(path), NO_THROW)
  } catch (error) {
    return isMissing(error) ? undefined : (codeOf(error) ?? 'UNKNOWN')
  }
}

/** Enough of them to show whether a disk tells spellings apart. */
function otherSpellings(name: string): string[] {
  const cases = [name.toUpperCase(), name.toLowerCase()].filter((other) => other !== name)
  if (/^[ -~]*$/.test(name)) return cases.slice(0, 1)
  const asciiUpper = name.replace(/[a-z]+/g, (letters) => letters.toUpperCase())
  return [...new Set([asciiUpper, ...cases, name.normalize(), name.normalize('NFD')])].filter((other) => other !== name)
}

/** Like `look`, but a disk that ignores case or Unicode form does not get to pass another spelling off as this one. */
export function lookExact(path: string): Found {
  const found = look(path)
  if (typeof found !== 'object') return found
  const name = basename(path)
  const prefix = path.slice(0, -name.length)
  if (otherSpellings(name).every((other) => look(prefix + other) === undefined)) return found
  // Windows and macOS give a real path in the disk's own spelling, which spares the listing.
  if (!IS_LINUX && !found.isSymbolicLink() && attempt(() => basename(realpathSync.native(path))) === name) return found
  return attempt(() => listNames(dirname(path)).includes(name)) === false ? undefined : found
}

/** Reads what `look` found, unless `whyUnheld` gives a reason not to. Only the sink's errors are thrown. */
export function* readState(
  path: string,
  found: Found,
  whyUnheld: (stat: Stats) => Unheld | undefined,
  sink: Sink,
): Pausable<Reading> {
  for (let tries = 1, stat = found; ; tries++, stat = look(path)) {
    if (stat === undefined) return { state: ABSENT }
    if (typeof stat === 'string') return { state: { kind: 'unheld', why: 'unreadable', stamp: stat } }
    const mode = stat.mode & PERMISSIONS
    if (stat.isFile()) {
      const why = whyUnheld(stat)
      if (why) return { state: unheld(why, stat), stat }
      const hash = yield* readFile(path, stat, sink)
      if (hash) return { state: { kind: 'file', hash, size: stat.size, mode }, stat }
    } else if (stat.isSymbolicLink()) {
      const target = attempt(() => readlinkSync(fsPath(path), 'buffer'))
      if (target) return { state: { kind: 'link', target: fromBytes(target) }, stat }
    } else {
      return { state: stat.isDirectory() ? { kind: 'folder', mode } : unheld('special', stat), stat }
    }
    if (tries === TRIES) return { state: unheld('unreadable', stat), stat }
  }
}

/** Gives no hash if the file cannot be read, or changes meanwhile: the bytes might then be a mix that never was. */
function* readFile(path: string, stat: Stats, sink: Sink): Pausable<string | undefined> {
  const fd = attempt(() => openSync(fsPath(path), OPEN_FLAGS))
  if (fd === undefined) return undefined
  const readChunk = (position: number): Buffer | undefined => {
    const bytes = chunk.subarray(0, Math.min(CHUNK_BYTES, stat.size - position))
    return attempt(() => readAt(fd, bytes, position) === bytes.length && sameStat(stat, fstatSync(fd)))
      ? bytes
      : undefined
  }
  try {
    return yield* split(stat.size, readChunk, sink)
  } finally {
    closeSync(fd)
  }
}

/** Hands `size` bytes to the sink as one blob, or as chunks and their list, so that a file that grows shares most. */
export function* split(
  size: number,
  readChunk: (position: number) => Uint8Array | undefined,
  sink: Sink,
): Pausable<string | undefined> {
  const whole = size > CHUNK_BYTES ? createHash('sha256') : undefined
  let list = ''
  for (let position = 0; ; position += CHUNK_BYTES) {
    const bytes = readChunk(position)
    if (bytes === undefined) return bytes
    const hash = sha256(bytes)
    sink(hash, bytes)
    if (!whole) return hash
    whole.update(bytes)
    list += hash
    if (position + CHUNK_BYTES >= size) break
    yield
  }
  const hash = whole.digest('hex')
  sink(hash, Buffer.from(list, 'hex'), true)
  return hash
}

/** Gives `undefined` for any failure. */
export function attempt<T>(call: () => T): T | undefined {
  try {
    return call()
  } catch {
    return undefined
  }
}
