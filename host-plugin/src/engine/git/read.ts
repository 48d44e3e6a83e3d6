import { readFileSync, readlinkSync, type Stats } from 'node:fs'
import { join } from 'node:path'
import { codeOf, unlessMissing } from '../../platform/errno.ts'
import { fsPath, listNames, statOf } from '../../platform/paths.ts'
import { sha256 } from '../blobs/blobs.ts'

export const MAX_FILE_BYTES = 32 << 20

/** Stands in the place of the mode in the value of a symlink. */
export const LINK = 'link'

/** Something in a git folder is not what git would have put there. */
export class UnreadableError extends Error {
  override readonly name = 'UnreadableError'
}

/** Whether the error is the repository's fault, and not a mistake in this program. */
export function isUnreadable(error: unknown): boolean {
  return error instanceof UnreadableError || codeOf(error) !== undefined
}

/** An `lstat`. The watcher passes its own, to learn which paths it must check for a change. */
export type Stat = (path: string) => Stats | undefined

/** Follows no symlink and opens no pipe, since the agent can plant either. */
export function readRegular(path: string, stat: Stat = statOf): Buffer | undefined {
  const found = stat(path)
  if (found && !found.isFile()) throw new UnreadableError(`${path} is not a regular file`)
  return found && unlessMissing(() => readFileSync(fsPath(path)))
}

/** The names in a folder, sorted, without git's lock files. */
export function namesOf(folder: string, stat: Stat = statOf): string[] {
  const found = stat(folder)
  if (found?.isSymbolicLink()) throw new UnreadableError(`${folder} is a symlink`)
  const names = found?.isDirectory() ? (unlessMissing(() => listNames(folder)) ?? []) : []
  return names.filter((name) => !name.endsWith('.lock')).sort()
}

/** The files and symlinks at or below `name`, as paths from `folder` with forward slashes. */
export function filesAt(folder: string, name: string, stat: Stat = statOf): string[] {
  const path = join(folder, name)
  const found = statOf(path)
  if (!found?.isDirectory()) return found ? [name] : []
  return namesOf(path, stat).flatMap((child) => filesAt(folder, `${name}/${child}`, stat))
}

export function fileValue(mode: string, bytes: Buffer): string {
  return `${mode} ${sha256(bytes)}`
}

/** A small file or a symlink, with its value as in `RepositoryChange.files`. */
export function readSmallFile(path: string, stat: Stat = statOf): { value: string; bytes: Buffer } | undefined {
  const found = stat(path)
  if (!found) return undefined
  if (found.size > MAX_FILE_BYTES) throw new UnreadableError(`${path} is too large`)
  const isLink = found.isSymbolicLink()
  const bytes = isLink ? readlinkSync(fsPath(path), 'buffer') : readRegular(path)
  return bytes && { value: fileValue(isLink ? LINK : (found.mode & 0o777).toString(8), bytes), bytes }
}
