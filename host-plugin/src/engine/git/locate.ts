import { readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { codeOf } from '../../platform/errno.ts'
import { fsPath } from '../../platform/paths.ts'

const MAX_POINTER_BYTES = 8192

export interface GitFolders {
  /** The real path of the folder that holds the objects and the branches. */
  readonly gitDir: string
  /** Holds this work tree's `HEAD` and index. It is `gitDir`, except for a linked worktree. */
  readonly checkoutDir: string
}

/** Gives `undefined` for any failure of the file system. Git takes a folder that it cannot read for no repository. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (codeOf(error)) return undefined
    throw error
  }
}

/** The one line of a file in which git names another path. */
export function readPointer(path: string): string | undefined {
  return ifReadable(() => {
    const stat = statSync(fsPath(path), { throwIfNoEntry: false })
    return stat?.isFile() && stat.size < MAX_POINTER_BYTES ? readFileSync(fsPath(path), 'utf8').trimEnd() : undefined
  })
}

export function isGitDir(path: string): boolean {
  const has = (name: string): unknown => statSync(fsPath(join(path, name)), { throwIfNoEntry: false })
  return Boolean(ifReadable(() => has('HEAD') && has('objects')))
}

/** Where the `.git` in `folder` leads, if to a repository. */
export function gitFoldersOf(folder: string): GitFolders | undefined {
  return ifReadable(() => {
    const entry = join(folder, '.git')
    const stat = statSync(fsPath(entry), { throwIfNoEntry: false })
    const target = stat?.isDirectory() ? entry : stat && readPointer(entry)?.match(/^gitdir: (.+)$/)?.[1]
    if (!target) return undefined
    const checkoutDir = realpathSync.native(resolve(folder, target))
    const gitDir = resolve(checkoutDir, readPointer(join(checkoutDir, 'commondir')) ?? '.')
    return isGitDir(gitDir) ? { gitDir, checkoutDir } : undefined
  })
}

/** The top of the innermost work tree that contains `folder`. */
export function workTreeAround(folder: string): string | undefined {
  if (gitFoldersOf(folder)) return folder
  return dirname(folder) === folder ? undefined : workTreeAround(dirname(folder))
}
