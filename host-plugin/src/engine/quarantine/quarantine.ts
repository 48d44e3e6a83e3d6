import { readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod/mini'
import { removeIfEmpty, removeTree, replaceFile } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { folderBytes, namesIn } from '../../platform/io.ts'
import { fileNameOf } from '../../platform/layout.ts'
import { fsPath, isInside } from '../../platform/paths.ts'
import { assertSendable, type QuarantinedFile, QuarantineSlot, RewindError } from '../../protocol/index.ts'
import type { SessionRef } from '../ledger/records.ts'

const MANIFEST = 'manifest.json'

/** In a slot, the folder for what git's state displaced. The manifest does not list what is in it. */
const GIT = 'git'

const Manifest = z.extend(QuarantineSlot, { format: z.literal(1) })

export interface SlotId {
  readonly sessionId: string
  readonly slot: string
}

function lineOf({ id, fork }: SessionRef): string[] {
  return fork?.parentId ? [id, fork.parentId] : [id]
}

/** The bundles and the whole repositories in a slot are one entry, since an undo needs all of them. */
function gitEntryIn(folder: string, cwd: string): QuarantinedFile[] {
  const size = folderBytes(join(folder, GIT))
  return size > 0
    ? [{ name: GIT, path: cwd, label: '.git', kind: 'repository', size, mode: 0o700, whose: 'agent' }]
    : []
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
    const text = JSON.stringify(
      { format: 1, ...slot, files: slot.files.filter(({ name }) => name !== GIT) },
      undefined,
      2,
    )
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

  /** The hash and the place of each file that the session, or the one that it was forked from, has displaced. */
  contentsOf(session: SessionRef): [hash: string, path: string][] {
    return lineOf(session)
      .flatMap((id) => this.list(id))
      .flatMap((slot) =>
        slot.files.flatMap(({ hash, name }) => (hash ? [[hash, this.pathOf(slot, name)] as [string, string]] : [])),
      )
  }

  gitFolderOf({ sessionId, slot }: SlotId): string {
    return join(this.folderOf(sessionId, slot), GIT)
  }

  /** Newest first. */
  gitFoldersOf(session: SessionRef): string[] {
    const slotsOf = (id: string): string[] => namesIn(this.folderOf(id)).sort().reverse()
    return lineOf(session).flatMap((id) => slotsOf(id).map((slot) => join(this.folderOf(id), slot, GIT)))
  }

  /** Only a file that the manifest names is served. */
  find(id: SlotId, name: string): { slot: QuarantineSlot; file: QuarantinedFile; path: string } {
    const slot = this.slot(id)
    const file = slot?.files.find((each) => each.name === name)
    if (!slot || !file) throw new RewindError('NO_SUCH_FILE', name)
    return { slot, file, path: this.pathOf(id, name) }
  }

  bytes(id: SlotId, name: string): Buffer {
    const { file, path } = this.find(id, name)
    if (file.kind === 'repository') throw new RewindError('NO_SUCH_FILE', name)
    assertSendable(statSync(fsPath(path)).size)
    return readFileSync(fsPath(path))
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
    removeTree(folder)
    removeIfEmpty(this.folderOf(sessionId))
  }

  /** Deletes these files of a slot, and the slot if nothing else is in it. What a damaged manifest hides stays. */
  remove(id: SlotId, names: readonly string[]): void {
    const folder = this.folderOf(id.sessionId, id.slot)
    for (const name of names) {
      const path = this.pathOf(id, name)
      removeTree(path)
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
      return { ...slot, files: [...slot.files.filter(exists), ...gitEntryIn(folder, slot.cwd)] }
    } catch {
      // Its files stay on disk, where they need no manifest to be read, and it hides no other slot.
      return undefined
    }
  }
}
