import { constants, cpSync } from 'node:fs'

/** Copies a folder with its times, and its symlinks as they are. */
export function copyTree(from: string, to: string): void {
  cpSync(from, to, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    // Without a filter Node walks the tree in native code, which on Windows garbles paths that are not ASCII.
    filter: () => true,
  })
}
