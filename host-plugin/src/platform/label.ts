import { sep } from 'node:path'
import { isInside, prefixOf } from './paths.ts'

/** A path as the user reads it: relative to the session's folder, with forward slashes, where it lies inside. */
export function labelOf(root: string, path: string): string {
  return isInside(root, path) ? path.slice(prefixOf(root).length).replaceAll(sep, '/') || '.' : path
}
