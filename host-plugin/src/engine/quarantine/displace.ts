import { chmodSync, linkSync, lstatSync, mkdirSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { createFile, eachOverlapped } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { chunksOf } from '../../platform/io.ts'
import { labelOf } from '../../platform/label.ts'
import { fsPath, isInside } from '../../platform/paths.ts'
import { type FileState, type QuarantinedFile, type QuarantineSlot, RewindError } from '../../protocol/index.ts'
import { isModeOnly, type Write } from '../ledger/records.ts'
import type { Quarantine, SlotId } from './quarantine.ts'

function entryOf(root: string, path: string, name: string, state: FileState): QuarantinedFile[] {
  const place = { name, path, label: labelOf(root, path) }
  if (state.kind === 'link')
    return [{ ...place, kind: 'link', size: Buffer.byteLength(fsPath(state.target)), mode: 0o777 }]
  return state.kind === 'file' ? [{ ...place, ...state }] : []
}

/** The manifest's entries for the files and symlinks that these writes replace or remove. */
export function displacedBy(root: string, writes: readonly Write[]): QuarantinedFile[] {
  return writes.flatMap((write, index) => {
    const { path, before } = write
    const name = isInside(root, path) ? `files/${labelOf(root, path)}` : `outside/${index}/${basename(path)}`
    return isModeOnly(write) ? [] : entryOf(root, path, name, before)
  })
}

/** A version of a path that is on no disk any more. */
export interface Rescued {
  readonly path: string
  readonly state: FileState
}

export function rescuedFiles(root: string, rescued: readonly Rescued[] = []): QuarantinedFile[] {
  return rescued.flatMap(({ path, state }, index) =>
    entryOf(root, path, `earlier/${index}/${basename(path)}`, state).map((file) => ({
      ...file,
      whose: 'earlier' as const,
    })),
  )
}

/**
 * Gives the file at `from` the second name `to`, if it can. A link costs no bytes, works on a full disk, and keeps what
 * a program that still has the file open writes to it later.
 */
export function tryLink(from: string, to: string): boolean {
  try {
    // A file that has another name already could be changed through that one.
    if (lstatSync(fsPath(from)).nlink > 1) return false
    linkSync(fsPath(from), fsPath(to))
    return true
  } catch {
    // Another volume, or a file system without links. Any other cause fails a copy too.
    return false
  }
}

export interface Source {
  /** Throws unless the path is as planned. */
  check(path: string): void
  linked(path: string): void
  /** Hands over stored bytes, and tells whether they were whole. */
  copy(hash: string, take: (bytes: Buffer) => void): boolean
}

export function copyOf(path: string): (write: (bytes: Uint8Array) => void) => void {
  return (write) => {
    for (const chunk of chunksOf(path)) write(chunk)
  }
}

function assertCopied(isWhole: boolean, path: string): void {
  if (!isWhole) throw new RewindError('NO_SUCH_FILE', path)
}

/**
 * Puts a slot's files in the quarantine, and leaves the originals in place. `states` gives the state of each.
 * Gives the folders that are yet to be synced.
 */
export async function displace(
  quarantine: Quarantine,
  slot: QuarantineSlot,
  states: (file: QuarantinedFile) => FileState | undefined,
  source: Source,
): Promise<Set<string>> {
  mkdirSync(quarantine.folderOf(slot.sessionId, slot.slot), { recursive: true, mode: 0o700 })
  const top = dirname(quarantine.folderOf(slot.sessionId))
  const places = new Map(slot.files.map((file) => [file, quarantine.pathOf(slot, file.name)]))
  const folders = new Set<string>()
  for (const kept of places.values())
    for (let folder = dirname(kept); !folders.has(folder) && isInside(top, folder); folder = dirname(folder))
      folders.add(folder)
  quarantine.writeManifest(slot)
  // Node's pool of threads makes the folders, parents first, while this thread is free for the caller's other work.
  const making = [...folders].sort().map((folder) => mkdir(fsPath(folder), { recursive: true, mode: 0o700 }))
  await Promise.allSettled(making)
  await Promise.all(making)
  await eachOverlapped(places, async ([file, kept]) => {
    const { path, whose } = file
    const state = states(file)
    const create = (fill: Parameters<typeof createFile>[1]): Promise<void> => createFile(kept, fill, { mode: 0o600 })
    if (whose !== 'earlier') source.check(path)
    if (state?.kind === 'link') await create((write) => write(Buffer.from(fsPath(state.target))))
    else if (whose === 'earlier') await create((write) => assertCopied(source.copy(file.hash ?? '', write), path))
    else if (tryLink(path, kept)) source.linked(path)
    else await create(copyOf(path))
  })
  return folders
}

/** Once the originals are gone, their bytes are for the owner alone to read. The manifest keeps the modes. */
export function restrict(quarantine: Quarantine, slot: SlotId, files: readonly QuarantinedFile[]): void {
  for (const { name } of files) unlessMissing(() => chmodSync(fsPath(quarantine.pathOf(slot, name)), 0o600))
}
