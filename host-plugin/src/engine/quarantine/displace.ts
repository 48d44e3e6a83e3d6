import { chmodSync, linkSync, lstatSync, mkdirSync, readFileSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { createFile, eachOverlapped } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { labelOf } from '../../platform/label.ts'
import { fsPath, isInside } from '../../platform/paths.ts'
import type { QuarantinedFile, QuarantineSlot } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import type { Quarantine, SlotId } from './quarantine.ts'

/** The manifest's entries for the files and symlinks that these writes replace or remove. */
export function displacedBy(root: string, writes: readonly Write[]): QuarantinedFile[] {
  return writes.flatMap(({ path, before, after }, index): QuarantinedFile[] => {
    const label = labelOf(root, path)
    const name = isInside(root, path) ? `files/${label}` : `outside/${index}/${basename(path)}`
    if (before.kind === 'link')
      return [{ name, path, label, kind: 'link', size: Buffer.byteLength(fsPath(before.target)), mode: 0o777 }]
    if (before.kind !== 'file' || (after.kind === 'file' && after.hash === before.hash)) return []
    return [{ name, path, label, kind: 'file', size: before.size, mode: before.mode }]
  })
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

export interface Guard {
  /** Throws unless the path is as planned. */
  check(path: string): void
  linked(path: string): void
}

/** Puts a slot's files in the quarantine, and leaves the originals in place. Gives the folders that are yet to be synced. */
export async function displace(
  quarantine: Quarantine,
  slot: QuarantineSlot,
  writes: readonly Write[],
  guard: Guard,
): Promise<Set<string>> {
  const top = dirname(quarantine.folderOf(slot.sessionId))
  const folders = new Set<string>()
  for (const { name } of slot.files) {
    let folder = dirname(quarantine.pathOf(slot, name))
    if (!folders.has(folder)) mkdirSync(fsPath(folder), { recursive: true, mode: 0o700 })
    for (; !folders.has(folder) && isInside(top, folder); folder = dirname(folder)) folders.add(folder)
  }
  quarantine.writeManifest(slot)
  const states = new Map(writes.map(({ path, before }) => [path, before]))
  await eachOverlapped(slot.files, async ({ name, path }) => {
    const [state, kept] = [states.get(path), quarantine.pathOf(slot, name)]
    guard.check(path)
    if (state?.kind === 'link') await createFile(kept, Buffer.from(fsPath(state.target)), 0o600)
    else if (tryLink(path, kept)) guard.linked(path)
    else await createFile(kept, readFileSync(fsPath(path)), 0o600)
  })
  return folders
}

/** Once the originals are gone, their bytes are for the owner alone to read. The manifest keeps the modes. */
export function restrict(quarantine: Quarantine, slot: SlotId, files: readonly QuarantinedFile[]): void {
  for (const { name } of files) unlessMissing(() => chmodSync(fsPath(quarantine.pathOf(slot, name)), 0o600))
}
