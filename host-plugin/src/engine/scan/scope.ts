import { join } from 'node:path'
import { isInside } from '../../platform/paths.ts'
import { isVersionControl } from './exclusions.ts'
import { EXCLUDED, type Folder, type TreeEntry } from './tree.ts'
import type { ScanParts, TreeIndex } from './tree-index.ts'

/** Credentials, version control and DSH's own files are `off-limits`, also outside the root. */
export type Scope = 'covered' | 'uncovered' | 'off-limits'

export function scopeOf(path: string, { root, content, exclusions }: ScanParts, index: TreeIndex): Scope {
  const names = isInside(root, path) ? index.namesTo(path) : undefined
  if (content.credentials.has(path) || exclusions.isInsidePrivate(path)) return 'off-limits'
  if ((names?.slice(1) ?? path.split(/[\\/]/)).some(isVersionControl)) return 'off-limits'
  if (!names) return 'uncovered'
  let folder: Folder | undefined = index.top
  for (const [depth, name] of names.entries()) {
    const entry: TreeEntry | undefined = folder?.entries.get(name)
    if (entry?.value === EXCLUDED || (!entry && folder?.isOverLimit)) return 'uncovered'
    if (!entry?.folder && exclusions.isExcluded(join(...names.slice(0, depth + 1)), name, depth < names.length - 1))
      return 'uncovered'
    folder = entry?.folder
  }
  return 'covered'
}
