import { realpath } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path'
import { isMissing } from '../../host-plugin/src/platform/errno.ts'
import { IS_WINDOWS } from '../../host-plugin/src/platform/system.ts'

/** For `rm`. On Windows a virus scanner may hold a file for a moment. */
export const REMOVE_ALL = { recursive: true, force: true, maxRetries: 5 }

/** The result of `read`, or undefined where its path does not exist. Any other failure stays one. */
export async function unlessMissing<T>(read: Promise<T>): Promise<T | undefined> {
  try {
    return await read
  } catch (error) {
    if (isMissing(error)) return undefined
    throw error
  }
}

/** `path` as the host names it: with symlinks resolved, also where its end does not exist. */
export async function resolveLinks(path: string): Promise<string> {
  const real = await unlessMissing(realpath(path))
  if (real !== undefined) return real
  return dirname(path) === path ? path : join(await resolveLinks(dirname(path)), basename(path))
}

/** Equal for two spellings of one resolved path. The editor lower-cases a Windows drive letter and Node does not. */
export function pathKey(path: string): string {
  return IS_WINDOWS ? path.toLowerCase() : path
}

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}
