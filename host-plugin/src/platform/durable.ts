import { randomBytes } from 'node:crypto'
import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  futimesSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, isMissing, unlessMissing } from './errno.ts'
import { fsPath } from './paths.ts'
import { IS_WINDOWS } from './system.ts'

/** Enough at once for the file system to share one commit among them, and too few to run out of descriptors. */
const SYNCS_AT_ONCE = 32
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
    renameSync(temporary, path)
  } catch (error) {
    rmSync(temporary, { force: true })
    throw error
  }
}

/** Windows refuses to move a file while a scanner or an indexer has it open. */
export async function whileLocked(move: () => void): Promise<void> {
  for (const wait of IS_WINDOWS ? LOCKED_RETRY_MS : []) {
    try {
      return move()
    } catch (error) {
      if (!['EPERM', 'EBUSY', 'EACCES'].includes(codeOf(error) ?? '')) throw error
      await sleep(wait)
    }
  }
  move()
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
export async function eachOverlapped<T>(items: Iterable<T>, task: (item: T) => Promise<void>): Promise<void> {
  const queue = [...items].reverse()
  const lane = async (): Promise<void> => {
    try {
      while (queue.length > 0) await task(queue.pop() as T)
    } finally {
      queue.length = 0
    }
  }
  const lanes = await Promise.allSettled(Array.from({ length: Math.min(SYNCS_AT_ONCE, queue.length) }, lane))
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
export async function syncPaths(paths: Iterable<string>): Promise<void> {
  if (!CAN_SYNC_BY_NAME) return
  const sync = async (path: string): Promise<void> => {
    const descriptor = openSync(fsPath(path), constants.O_RDONLY | constants.O_NONBLOCK)
    await synced(descriptor).finally(() => closeSync(descriptor))
  }
  await eachOverlapped(new Set(paths), (path) => sync(path).catch(throwUnlessUnsyncable))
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
