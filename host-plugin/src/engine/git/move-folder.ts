import { mkdirSync, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { copyTree } from '../../platform/copy.ts'
import { removeTree, renamePath, syncPaths } from '../../platform/durable.ts'
import { codeOf } from '../../platform/errno.ts'

/** Where a git folder lies while it is half copied or half deleted, so that none is ever seen in part. */
export function temporaryFolderOf(path: string, operationId: string): string {
  return `${path}.${operationId}.tmp`
}

export function copyFolder(from: string, to: string): void {
  removeTree(to)
  copyTree(from, to)
}

export function deleteFolder(path: string, operationId: string): void {
  const temporary = temporaryFolderOf(path, operationId)
  renamePath(path, temporary)
  removeTree(temporary)
}

/** Makes a copy outlast a power cut. A file is synced in the same way as a folder. */
export async function syncTree(folder: string): Promise<void> {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isDirectory() || entry.isFile(),
  )
  await syncPaths([folder, ...entries.map(({ parentPath, name }) => join(parentPath, name))])
}

/** Moves a folder, also to another file system. At every moment at least one of the two paths holds all of it. */
export async function moveFolder(from: string, to: string, operationId: string): Promise<void> {
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 })
  try {
    renamePath(from, to)
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error
    const temporary = temporaryFolderOf(to, operationId)
    copyFolder(from, temporary)
    await syncTree(temporary)
    renamePath(temporary, to)
    await syncPaths([dirname(to)])
    deleteFolder(from, operationId)
  }
  await syncPaths([dirname(from), dirname(to), dirname(dirname(to))])
}
