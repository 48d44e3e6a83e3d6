import type { Stats } from 'node:fs'

/**
 * Names a file or folder, whatever its path: a rename keeps it, and a copy gets another. File systems hand a freed inode
 * number to the next file, so the birth time is part of it. The device is not, as its number can change at a restart.
 */
export function identityOf({ ino, birthtimeMs }: Pick<Stats, 'ino' | 'birthtimeMs'>): string {
  return `${ino}:${birthtimeMs}`
}
