import { readdirSync, readFileSync, rmdirSync, rmSync, statSync, unlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod/mini'
import { replaceFile } from '../../platform/durable.ts'
import { codeOf, unlessMissing } from '../../platform/errno.ts'
import { fileNameOf } from '../../platform/layout.ts'
import { fsPath, isInside } from '../../platform/paths.ts'
import { assertSendable, type QuarantinedFile, QuarantineSlot, RewindError } from '../../protocol/index.ts'

const MANIFEST = 'manifest.json'

const Manifest = z.extend(QuarantineSlot, { format: z.literal(1) })

export interface SlotId {
  readonly sessionId: string
  readonly slot: string
}

/** Whether the folder is gone. */
function removeIfEmpty(folder: string): boolean {
  try {
    unlessMissing(() => rmdirSync(fsPath(folder)))
    return true
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) return false
    throw error
  }
}

/** The displaced files, as plain files: `<session>/<slot>/` holds one operation's, with their manifest. */
export class Quarantine {
  private readonly root: string

  constructor(root: string) {
    this.root = root
  }

  folderOf(sessionId: string, slot?: string): string {
    return join(this.root, fileNameOf(sessionId), slot === undefined ? '' : fileNameOf(slot))
  }

  /** Where a file of a slot lies. A manifest is the user's to edit, so its names are not trusted. */
  pathOf({ sessionId, slot }: SlotId, name: string): string {
    const folder = this.folderOf(sessionId, slot)
    const path = join(folder, name)
    if (path === folder || !isInside(folder, path)) throw new RewindError('NO_SUCH_FILE', name)
    return path
  }

  writeManifest(slot: QuarantineSlot): void {
    const text = JSON.stringify({ format: 1, ...slot }, undefined, 2)
    replaceFile(join(this.folderOf(slot.sessionId, slot.slot), MANIFEST), `${text}\n`)
  }

  /** The manifest, less the files that someone has deleted by hand. */
  slot(id: SlotId): QuarantineSlot | undefined {
    return this.read(this.folderOf(id.sessionId, id.slot))
  }

  /** Newest first. */
  list(sessionId?: string): QuarantineSlot[] {
    const within = (folder: string): string[] =>
      unlessMissing(() => readdirSync(folder).map((name) => join(folder, name))) ?? []
    const sessions = sessionId === undefined ? within(this.root) : [this.folderOf(sessionId)]
    const slots = sessions.flatMap(within).flatMap((folder) => this.read(folder) ?? [])
    return slots.filter((slot) => slot.files.length > 0).sort((a, b) => b.time - a.time)
  }

  /** Only a file that the manifest names is served. */
  find(id: SlotId, name: string): { slot: QuarantineSlot; file: QuarantinedFile; path: string } {
    const slot = this.slot(id)
    const file = slot?.files.find((each) => each.name === name)
    if (!slot || !file) throw new RewindError('NO_SUCH_FILE', name)
    return { slot, file, path: this.pathOf(id, name) }
  }

  bytes(id: SlotId, name: string): Buffer {
    const path = fsPath(this.find(id, name).path)
    assertSendable(statSync(path).size)
    return readFileSync(path)
  }

  /** Deletes a whole session's files, one slot's, or one file. */
  discard(sessionId: string, slot?: string, name?: string): void {
    if (name !== undefined) {
      const id = { sessionId, slot: slot ?? '' }
      this.find(id, name)
      this.remove(id, [name])
      return
    }
    const folder = this.folderOf(sessionId, slot)
    if (!statSync(folder, { throwIfNoEntry: false })) throw new RewindError('NO_SUCH_FILE', slot ?? sessionId)
    rmSync(folder, { recursive: true, force: true })
    removeIfEmpty(this.folderOf(sessionId))
  }

  /** Deletes these files of a slot, and the slot if nothing else is in it. What a damaged manifest hides stays. */
  remove(id: SlotId, names: readonly string[]): void {
    const folder = this.folderOf(id.sessionId, id.slot)
    for (const name of names) {
      const path = this.pathOf(id, name)
      unlessMissing(() => unlinkSync(fsPath(path)))
      for (let above = dirname(path); above !== folder && removeIfEmpty(above); ) above = dirname(above)
    }
    const left = unlessMissing(() => readdirSync(folder))
    const slot = this.slot(id)
    if (left?.every((name) => name.startsWith(MANIFEST))) this.discard(id.sessionId, id.slot)
    else if (slot) this.writeManifest(slot)
    else removeIfEmpty(dirname(folder))
  }

  private read(folder: string): QuarantineSlot | undefined {
    try {
      const { format: _, ...slot } = Manifest.parse(JSON.parse(readFileSync(join(folder, MANIFEST), 'utf8')))
      const exists = ({ name }: QuarantinedFile): unknown =>
        statSync(fsPath(join(folder, name)), { throwIfNoEntry: false })
      return { ...slot, files: slot.files.filter(exists) }
    } catch {
      // Its files stay on disk, where they need no manifest to be read, and it hides no other slot.
      return undefined
    }
  }
}
