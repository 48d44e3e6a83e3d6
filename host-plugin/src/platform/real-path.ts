import { realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { unlessMissing } from './errno.ts'

/** The path with its symlinks resolved, last, after the folders above it that do not exist yet. */
export function realPathChain(path: string): [...folders: string[], path: string] {
  const real = unlessMissing(() => realpathSync.native(path))
  if (real !== undefined || dirname(path) === path) return [real ?? path]
  const above = realPathChain(dirname(path))
  const parent = above.at(-1) as string
  const exists = above.length === 1 && unlessMissing(() => realpathSync.native(parent)) !== undefined
  return [...(exists ? [] : above), join(parent, basename(path))]
}

export function realPath(path: string): string {
  return realPathChain(path).at(-1) as string
}
