import { relative, sep } from 'node:path'
import { isInside } from '../store/paths.ts'

/** A path as the user reads it: relative to the session's folder, with forward slashes, where it lies inside. */
export function labelOf(root: string, path: string): string {
  return isInside(root, path) ? relative(root, path).split(sep).join('/') || '.' : path
}
