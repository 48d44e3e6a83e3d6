import { chmodSync, mkdirSync, renameSync } from 'node:fs'
import { dirname } from 'node:path'
import { removeIfEmpty, syncPaths, whileLocked } from '../../platform/durable.ts'
import { fsPath } from '../../platform/paths.ts'
import { RewindError } from '../../protocol/index.ts'
import { lookExact } from '../blobs/read-file.ts'
import type { Rename } from '../ledger/records.ts'
import type { Disk } from './disk.ts'
import type { Intent } from './journal.ts'

type Moves = NonNullable<Intent['moves']>

function foldersOf(renames: readonly Rename[]): string[] {
  return renames.flatMap(({ from, to }) => [dirname(from), dirname(to)])
}

/** Makes the folders and the renames that the plan assumed, before any file is swapped. */
export async function makeRenames({ folders, renames }: Moves, disk: Disk): Promise<void> {
  for (const { path, mode } of folders) {
    disk.check(path)
    mkdirSync(fsPath(path))
    chmodSync(fsPath(path), mode)
    disk.made(path)
  }
  for (const { from, to } of renames) {
    await whileLocked(() => {
      for (const folder of foldersOf([{ from, to }])) disk.check(folder)
      if (lookExact(from) === undefined || lookExact(to) !== undefined) throw new RewindError('PLAN_STALE', from)
      renameSync(fsPath(from), fsPath(to))
    })
    disk.linked(to)
  }
  await syncPaths([...foldersOf(renames), ...folders.map(({ path }) => dirname(path))])
}

/** Whether every rename was made. If not, no file was swapped, or the swap has been rolled back already. */
export function areRenamed({ renames }: Moves): boolean {
  return renames.every(({ to }) => lookExact(to) !== undefined)
}

/** Takes back those of the renames and folders that were made. A name that someone has taken since is left alone. */
export async function rollBackRenames({ folders, renames }: Moves): Promise<void> {
  for (const { from, to } of renames.toReversed())
    if (lookExact(to) !== undefined && lookExact(from) === undefined)
      await whileLocked(() => renameSync(fsPath(to), fsPath(from)))
  for (const { path } of folders.toReversed()) removeIfEmpty(path)
  await syncPaths(foldersOf(renames))
}
