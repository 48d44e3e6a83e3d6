import { randomBytes } from 'node:crypto'
import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  futimesSync,
  lstatSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, isMissing, unlessMissing } from './errno.ts'
import { fsPath, listNames, statOf } from './paths.ts'
import { IS_WINDOWS } from './system.ts'

/** Enough at once for the file system to share one commit among them, and too few to run out of descriptors. */
const SYNCS_AT_ONCE = 32
/** Node has four threads for file calls, which DSH needs too. A sync that nobody waits for leaves it one. */
export const SYNCS_IN_BACKGROUND = 3
const LOCKED_RETRY_MS = [20, 50, 100, 200, 400, 800, 1600]

export const TEMPORARY = /\.[0-9a-f]{8}\.tmp$/

/** Replaces one of the store's files whole, with its bytes on disk before its name is. */
export function replaceFile(path: string, data: string | Iterable<Uint8Array>): void {
  const temporary = `${path}.${randomBytes(4).toString('hex')}.tmp`
  try {
    const descriptor = openSync(temporary, 'w', 0o600)
    try {
      for (const part of typeof data === 'string' ? [data] : data) writeFileSync(descriptor, part)
      fsyncSync(descriptor)
    } finally {
      closeSync(descriptor)
    }
    renamePath(temporary, path)
  } catch (error) {
    removeFile(temporary)
    throw error
  }
}

/** Windows refuses to move or remove a file while a virus scanner or an indexer has it open, which is for a moment. */
function isLocked(error: unknown): boolean {
  return IS_WINDOWS && ['EPERM', 'EBUSY', 'EACCES'].includes(codeOf(error) ?? '')
}

/** Makes attempts at `move`, and yields how long to wait before each further one. */
function* attempts(move: () => void): Generator<number> {
  for (const wait of LOCKED_RETRY_MS) {
    try {
      return move()
    } catch (error) {
      if (!isLocked(error)) throw error
    }
    yield wait
  }
  move()
}

/** Runs `move`, and again for three seconds while Windows says that a file is locked. */
export async function whileLocked(move: () => void): Promise<void> {
  for (const wait of attempts(move)) await sleep(wait)
}

function whileLockedSync(move: () => void): void {
  for (const wait of attempts(move)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait)
}

/** Renames a file or a folder, and waits out a lock. */
export function renamePath(from: string, to: string): void {
  whileLockedSync(() => renameSync(fsPath(from), fsPath(to)))
}

/**
 * Renames `from` over `to`. Windows refuses that while `to` is open, read-only or a junction, but mostly lets it be
 * renamed away. It then lies aside for a moment, so after a crash the caller must call `settleAside`.
 */
export function renameOver(from: string, to: string, nameAside: () => string): void {
  try {
    renameSync(fsPath(from), fsPath(to))
    return
  } catch (error) {
    if (!isLocked(error) || !exists(to)) throw error
  }
  const aside = nameAside()
  renameSync(to, aside)
  try {
    renamePath(from, to)
    removeFile(aside)
  } catch (cause) {
    // A running program can be renamed but not removed. The error gets no code, as the lock has been waited for.
    renamePath(aside, to)
    throw new Error(`${to} is in use (${codeOf(cause)})`, { cause })
  }
}

/** Clears up after a `renameOver` that was cut short, so that `path` is the old file or the new one. */
export function settleAside(path: string, aside: string): void {
  if (!IS_WINDOWS || !exists(aside)) return
  if (exists(path)) removeFile(aside)
  else renamePath(aside, path)
}

/** Some Windows disks keep the name of a removed file until its last reader closes it, and refuse any look at it. */
function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined
  } catch (error) {
    if (isMissing(error) || isLocked(error)) return false
    throw error
  }
}

// Nothing here uses Node's own call for removing: on Windows, in Node 23 to 24.13, it deletes nothing or ends the
// process when a path is not ASCII, as under a Chinese user name.

/** Removes a file or a link, which need not exist. */
export function removeFile(path: string): void {
  whileLockedSync(() => unlessMissing(() => unlinkSync(fsPath(path))))
}

/** Removes whatever is at a path, with all below it. It follows no link. */
export function removeTree(path: string): void {
  const stat = statOf(path)
  if (stat?.isDirectory()) {
    for (const name of unlessMissing(() => listNames(path)) ?? []) removeTree(join(path, name))
    whileLockedSync(() => unlessMissing(() => rmdirSync(fsPath(path))))
  } else if (stat) removeFile(path)
}

/** Removes a folder unless something is in it, and tells whether it is gone. */
export function removeIfEmpty(folder: string): boolean {
  try {
    unlessMissing(() => rmdirSync(fsPath(folder)))
    return true
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) return false
    throw error
  }
}

/** Runs `task` on each item, several at once. After a failure it starts no more, and waits for those under way. */
export async function eachOverlapped<T>(
  items: Iterable<T>,
  task: (item: T) => Promise<void>,
  atOnce = SYNCS_AT_ONCE,
): Promise<void> {
  const queue = [...items].reverse()
  const lane = async (): Promise<void> => {
    try {
      while (queue.length > 0) await task(queue.pop() as T)
    } finally {
      queue.length = 0
    }
  }
  const lanes = await Promise.allSettled(Array.from({ length: Math.min(atOnce, queue.length) }, lane))
  for (const lane of lanes) if (lane.status === 'rejected') throw lane.reason
}

function synced(descriptor: number): Promise<void> {
  return new Promise((resolve, reject) => fsync(descriptor, (error) => (error ? reject(error) : resolve())))
}

/** A folder that is gone needs no sync, and some network file systems have none. */
function throwUnlessUnsyncable(error: unknown): void {
  if (!isMissing(error) && !['EINVAL', 'EACCES'].includes(codeOf(error) ?? '')) throw error
}

/** Makes the names in a folder durable. Windows cannot, and need not. */
export function syncFolder(folder: string): void {
  if (IS_WINDOWS) return
  let descriptor: number | undefined
  try {
    descriptor = openSync(fsPath(folder), 'r')
    fsyncSync(descriptor)
  } catch (error) {
    throwUnlessUnsyncable(error)
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}

/** Windows syncs no folder, and a file only through a handle that may write to it. */
export const CAN_SYNC_BY_NAME: boolean = !IS_WINDOWS

/** Syncs files and folders. Each sync waits for the disk to empty its cache, and those that overlap share the wait. */
export async function syncPaths(paths: Iterable<string>, atOnce?: number): Promise<void> {
  if (!CAN_SYNC_BY_NAME) return
  const sync = async (path: string): Promise<void> => {
    const descriptor = openSync(fsPath(path), constants.O_RDONLY | constants.O_NONBLOCK)
    await synced(descriptor).finally(() => closeSync(descriptor))
  }
  await eachOverlapped(new Set(paths), (path) => sync(path).catch(throwUnlessUnsyncable), atOnce)
}

export interface NewFile {
  readonly mode: number
  /** Given to the file where the process may. */
  readonly owner?: { uid: number; gid: number }
  /** In ms. Without it, the present time. */
  readonly mtime?: number
  /** The caller syncs it. */
  readonly syncsLater?: boolean
}

/** Makes a new file, whole on disk, of the bytes that `fill` hands over. */
export async function createFile(
  path: string,
  fill: (write: (bytes: Uint8Array) => void) => void,
  { mode, owner, mtime, syncsLater }: NewFile,
): Promise<void> {
  const descriptor = openSync(fsPath(path), 'wx', 0o600)
  try {
    fill((bytes) => writeFileSync(descriptor, bytes))
    if (mtime !== undefined) futimesSync(descriptor, new Date(), mtime / 1000)
    try {
      if (owner) fchownSync(descriptor, owner.uid, owner.gid)
    } catch (error) {
      if (codeOf(error) !== 'EPERM') throw error
    }
    fchmodSync(descriptor, mode)
    if (!syncsLater) await synced(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
