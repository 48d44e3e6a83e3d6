import { hash } from 'node:crypto'
import { chmodSync, mkdirSync, rmdirSync, unlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as yieldToEvents } from 'node:timers/promises'
import {
  createFile,
  eachOverlapped,
  removeFile,
  renameOver,
  settleAside,
  syncPaths,
  whileLocked,
} from '../../platform/durable.ts'
import { makeLink } from '../../platform/links.ts'
import { fsPath, statOf } from '../../platform/paths.ts'
import { RewindError } from '../../protocol/index.ts'
import { isModeOnly, type Write } from '../ledger/records.ts'
import type { Disk } from './disk.ts'

const OWNER_ALL = 0o700
const WRITES_PER_TURN = 200

export interface SwapOptions {
  readonly operationId: string
  /** Has looked at every path. */
  readonly disk: Disk
  /** Makes the file `temporary`, with the bytes and the mode that `write` wants. */
  stage(write: Write, temporary: string): Promise<void>
  /** Runs while the files are staged, and ends before any path is removed or replaced. */
  keepOriginals?(): Promise<void>
  /** The caller syncs the folders that the writes change. */
  readonly syncsLater?: boolean
  /** Called between writes. It may throw, to stop. */
  onProgress?(done: number): void
}

/** A name beside `path` that recovery can work out again, and that is short whatever the file's own name. */
function temporaryOf(path: string, operationId: string): string {
  const name = hash('sha256', Buffer.concat([Buffer.from(operationId), Buffer.from(path, 'utf16le')])).slice(0, 16)
  return join(dirname(path), `.dsh-rewind-${name}.tmp`)
}

/** Where the file at `path` waits while Windows lets it be renamed away but not replaced. */
function asideOf(path: string, operationId: string): string {
  return temporaryOf(path, `${operationId} aside`)
}

/** Removes what an operation that was cut short had staged, and puts back what it had set aside. */
export function removeTemporaries(writes: readonly Write[], operationId: string): void {
  for (const { path } of writes) {
    const temporary = temporaryOf(path, operationId)
    if (statOf(temporary)) removeFile(temporary)
    settleAside(path, asideOf(path, operationId))
  }
}

/** Stages a file's bytes. It belongs to whoever owns the file that it replaces, or else its folder. */
export async function stageFile(
  { path, before, after, earlierMtime }: Write,
  temporary: string,
  disk: Disk,
  syncsLater = false,
): Promise<void> {
  if (after.kind !== 'file') throw new RewindError('NO_SUCH_FILE', path)
  const fill = (write: (bytes: Buffer) => void): void => {
    if (!disk.copy(after.hash, write)) throw new RewindError('NO_SUCH_FILE', path)
  }
  const owner = before.kind === 'file' ? disk.stat(path) : process.getuid?.() === 0 ? statOf(dirname(path)) : undefined
  await createFile(temporary, fill, { mode: after.mode, owner, mtime: earlierMtime, syncsLater })
}

/** Makes the writes, which are sorted by path, checking each path just before. A file is replaced by one rename. */
export async function swap(
  writes: readonly Write[],
  { operationId, disk, stage, keepOriginals = async () => {}, syncsLater, onProgress }: SwapOptions,
): Promise<void> {
  let done = 0
  const step = async (path: string, move: () => void): Promise<void> => {
    await whileLocked(() => {
      disk.check(path)
      move()
    })
    if (++done % WRITES_PER_TURN !== 0) return
    await yieldToEvents()
    onProgress?.(done)
  }
  const reshaped = writes.filter((write) => !isModeOnly(write))
  for (const { path, before } of writes) {
    if (before.kind !== 'folder' || (before.mode & OWNER_ALL) === OWNER_ALL) continue
    disk.check(path)
    chmodSync(fsPath(path), before.mode | OWNER_ALL)
  }
  const placed = reshaped.filter(({ after }) => after.kind === 'file' || after.kind === 'link')
  const temporaries = new Map(placed.map(({ path }) => [path, temporaryOf(path, operationId)]))
  const planned = new Map(writes.map(({ path, after }) => [path, after]))
  const stageAll = (folderIsThere: boolean): Promise<void> =>
    eachOverlapped(
      placed.filter(({ path }) => (disk.look(dirname(path)).kind === 'folder') === folderIsThere),
      async (write) => {
        const temporary = temporaries.get(write.path) as string
        disk.checkName(dirname(write.path))
        if (write.after.kind === 'link') makeLink(write.after.target, temporary, (path) => planned.get(path))
        else await stage(write, temporary)
      },
    )
  // Staging keeps this thread busy, and keeping the originals mostly the disk.
  await eachOverlapped([keepOriginals, () => stageAll(true)], (task) => task())
  for (const { path, before, after } of reshaped.toReversed()) {
    if (before.kind === 'absent' || (before.kind !== 'folder' && after.kind !== 'absent' && after.kind !== 'folder'))
      continue
    await step(path, () => (before.kind === 'folder' ? rmdirSync : unlinkSync)(fsPath(path)))
    disk.removed(path)
  }
  for (const { path, after } of reshaped) {
    if (after.kind !== 'folder') continue
    await step(path, () => {
      mkdirSync(fsPath(path), after.mode | OWNER_ALL)
      disk.made(path)
    })
  }
  await stageAll(false)
  for (const [path, temporary] of temporaries)
    await step(path, () => renameOver(temporary, path, () => asideOf(path, operationId)))
  for (const write of writes.toReversed()) {
    const { path, after } = write
    if (after.kind === 'folder' || (after.kind === 'file' && isModeOnly(write)))
      await step(path, () => chmodSync(fsPath(path), after.mode))
  }
  if (!syncsLater) await syncPaths(reshaped.map(({ path }) => dirname(path)))
}
