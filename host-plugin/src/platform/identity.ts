import { realpathSync, type Stats, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, sep } from 'node:path'

function showsOwnBirthTime(folder: string): boolean {
  try {
    const { birthtimeMs, ctimeMs, mtimeMs } = statSync(folder)
    return birthtimeMs !== ctimeMs && birthtimeMs !== mtimeMs
  } catch {
    return false
  }
}

/**
 * Where the system tells no birth time, as under Wine or a Linux without `statx`, Node gives the time of the last change
 * in its place. Anywhere else, one of these folders has changed since it was made.
 */
const HAS_BIRTH_TIMES = [tmpdir(), sep, dirname(process.execPath), import.meta.dirname].some(showsOwnBirthTime)

function birthOf({ birthtimeMs }: Pick<Stats, 'birthtimeMs'>): number {
  return HAS_BIRTH_TIMES ? birthtimeMs : 0
}

/**
 * Names a file or folder, whatever its path: a rename keeps it, and a copy gets another. File systems hand a freed inode
 * number to the next file, so the birth time is part of it. The device is not, as its number can change at a restart.
 */
export function identityOf(stat: Pick<Stats, 'ino' | 'birthtimeMs'>): string {
  return `${stat.ino}:${birthOf(stat)}`
}

/**
 * Names the folder that a path leads to, across restarts, or is empty if there is none. FAT and some network disks
 * number their files afresh at each mount, so the inode counts only where there is no birth time.
 */
export function folderIdentity(path: string): string {
  try {
    const stat = statSync(path)
    return stat.isDirectory() ? `${birthOf(stat) || stat.ino}:${realpathSync.native(path)}` : ''
  } catch {
    return ''
  }
}
