import { lstatSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { unlessMissing } from './errno.ts'
import { listNames } from './paths.ts'
import { IS_LINUX } from './system.ts'

/** The path with its last name as the folder lists it. The two differ only on a disk that ignores case. */
export function withListedName(path: string): string {
  const [folder, name] = [dirname(path), basename(path)]
  const other = name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase()
  try {
    const answersTo = (each: string) => lstatSync(join(folder, each), { throwIfNoEntry: false })
    const names = other !== name && answersTo(other) && answersTo(name) ? listNames(folder) : [name]
    const listed = names.includes(name) ? name : names.find((each) => each.toLowerCase() === name.toLowerCase())
    return listed === undefined || listed === name ? path : join(folder, listed)
  } catch {
    return path // The folder may be passed through but not listed.
  }
}

/** Windows and macOS spell a real path as the disk does. Linux keeps the caller's spelling, as on WSL's `/mnt/c`. */
function asListed(real: string): string {
  const folder = dirname(real)
  return !IS_LINUX || folder === real ? real : withListedName(join(asListed(folder), basename(real)))
}

/** The path with its symlinks resolved and in the disk's spelling, last, after the folders above it that do not exist yet. */
export function realPathChain(path: string): [...folders: string[], path: string] {
  const real = unlessMissing(() => asListed(realpathSync.native(path)))
  if (real !== undefined || dirname(path) === path) return [real ?? path]
  const above = realPathChain(dirname(path))
  const parent = above.at(-1) as string
  const exists = above.length === 1 && unlessMissing(() => realpathSync.native(parent)) !== undefined
  return [...(exists ? [] : above), join(parent, basename(path))]
}

export function realPath(path: string): string {
  return realPathChain(path).at(-1) as string
}
