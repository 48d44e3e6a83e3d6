import { randomBytes } from 'node:crypto'
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { codeOf, isMissing } from './errno.ts'
import { fsPath } from './paths.ts'

/** Enough at once for the file system to share one commit among them, and too few to run out of descriptors. */
const SYNCS_AT_ONCE = 32

export const TEMPORARY = /\.[0-9a-f]{8}\.tmp$/

/** Replaces one of the store's small files whole, with its bytes on disk before its name is. */
export function replaceFile(path: string, data: string): void {
  const temporary = `${path}.${randomBytes(4).toString('hex')}.tmp`
  try {
    writeFileSync(temporary, data, { mode: 0o600, flush: true })
    renameSync(temporary, path)
  } catch (error) {
    rmSync(temporary, { force: true })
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
  if (process.platform === 'win32') return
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

/** Each sync waits for the disk to empty its cache, and those that overlap share the wait. */
export async function syncFolders(folders: Iterable<string>): Promise<void> {
  if (process.platform === 'win32') return
  const sync = async (folder: string): Promise<void> => {
    const descriptor = openSync(fsPath(folder), 'r')
    await synced(descriptor).finally(() => closeSync(descriptor))
  }
  await eachOverlapped(new Set(folders), (folder) => sync(folder).catch(throwUnlessUnsyncable))
}

/** Makes a new file, whole on disk, with exactly this mode. `owner` is given to it where the process may. */
export async function createFile(
  path: string,
  bytes: Uint8Array,
  mode: number,
  owner?: { uid: number; gid: number },
): Promise<void> {
  const descriptor = openSync(fsPath(path), 'wx', 0o600)
  try {
    writeFileSync(descriptor, bytes)
    try {
      if (owner) fchownSync(descriptor, owner.uid, owner.gid)
    } catch (error) {
      if (codeOf(error) !== 'EPERM') throw error
    }
    fchmodSync(descriptor, mode)
    await synced(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
