import { realpathSync, type Stats, statSync } from 'node:fs'

/**
 * Names a file or folder, whatever its path: a rename keeps it, and a copy gets another. File systems hand a freed inode
 * number to the next file, so the birth time is part of it. The device is not, as its number can change at a restart.
 */
export function identityOf({ ino, birthtimeMs }: Pick<Stats, 'ino' | 'birthtimeMs'>): string {
  return `${ino}:${birthtimeMs}`
}

/**
 * Names the folder that a path leads to, across restarts, or is empty if there is none. FAT and some network disks
 * number their files afresh at each mount, so the inode counts only where there is no birth time.
 */
export function folderIdentity(path: string): string {
  try {
    const stat = statSync(path)
    return stat.isDirectory() ? `${stat.birthtimeMs || stat.ino}:${realpathSync.native(path)}` : ''
  } catch {
    return ''
  }
}
