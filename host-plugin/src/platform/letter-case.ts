import { lstatSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { unlessMissing } from './errno.ts'
import { fsPath, listNames } from './paths.ts'
import { IS_LINUX } from './system.ts'

/**
 * Where names ignore case, `a.txt` opens `A.txt`. Gives that other path for one that exists only in this way. It is a
 * property of the disk: Linux mounts such disks too, and macOS has some that tell case apart.
 */
export function otherSpelling(path: string): string | undefined {
  const [folder, name] = [dirname(path), basename(path)]
  const flipped = name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase()
  const stat =
    flipped === name
      ? undefined
      : unlessMissing(() => lstatSync(fsPath(join(folder, flipped)), { throwIfNoEntry: false }))
  if (!stat) return undefined
  // Linux gives back whatever spelling it is asked for, and a symlink would resolve to its target.
  const names = IS_LINUX || stat.isSymbolicLink() ? listNames(folder) : [basename(realpathSync.native(path))]
  const other = names.includes(name) ? undefined : names.find((each) => each.toLowerCase() === name.toLowerCase())
  return other && join(folder, other)
}
