import { type Pausable, runInSlices } from '../../platform/slices.ts'
import { look } from '../blobs/read-file.ts'
import type { KnownFiles } from './known-files.ts'
import { Sweep } from './sweep.ts'
import type { SweptFolder } from './swept-folder.ts'
import { Folder, NOT_SEEN, TreeEntry } from './tree.ts'
import type { ScanParts, TreeIndex } from './tree-index.ts'
import type { NamesIn } from './walk.ts'

/**
 * Fills an empty index from a `Sweep`. A folder is unpacked, which makes its entries, only when they are first asked for.
 * They are the same whenever that is, as unpacking does not look at the disk.
 */
export class FirstScan {
  readonly #parts: ScanParts
  readonly #index: TreeIndex
  readonly #known: KnownFiles

  constructor(parts: ScanParts, index: TreeIndex, known: KnownFiles) {
    this.#parts = parts
    this.#index = index
    this.#known = known
  }

  /** Gives what is left for a walk. `onResume` is called after each pause. */
  async sweep(maxFiles: number, onResume: () => undefined): Promise<(string | NamesIn)[]> {
    const { root, deferred } = this.#parts
    const folder = this.#known.open() ? this.#enterRoot() : undefined
    const ino = folder?.ino
    const swept = folder && (await runInSlices(new Sweep(this.#parts, this.#known, maxFiles).run(folder), onResume))
    await deferred.proved
    onResume()
    return swept?.isSwept && folder?.ino === ino && folder?.isGone === false ? this.#adopt(folder, swept) : [root]
  }

  /** Unpacks every folder. */
  *finish(): Pausable {
    for (const _ of this.#index.top.subtree()) yield
    this.#known.close()
  }

  /** Gives the root if it can be swept: it lies on a local disk, and nothing in it has been looked at. */
  #enterRoot(): Folder | undefined {
    const { root } = this.#parts
    const found = look(root)
    if (typeof found !== 'object' || !found.isDirectory()) return undefined
    const folder = this.#index.update(this.#index.top, root, found)?.folder
    return folder?.isLocal && folder.entries.size === 0 ? folder : undefined
  }

  /** Gives the names that are left to a walk. Until then, their past counts as unseen. */
  #adopt(root: Folder, top: SweptFolder): NamesIn[] {
    const left: NamesIn[] = []
    const folders = [top]
    for (const swept of folders) {
      const { contents, names = [] } = swept
      const unknown = names.filter((name, at) => {
        const content = contents[at]
        // An edit tool may have looked at a path during the sweep, and what it saw may be older or newer.
        const isUsable =
          !(swept === top && root.entries.has(name)) &&
          (typeof content === 'object' ? content.isSwept : content !== undefined && this.#known.isProven(content))
        if (!isUsable) contents[at] = undefined
        else if (typeof content === 'object') folders.push(content)
        else this.#reserve(swept, at, 1)
        return !isUsable
      })
      if (unknown.length > 0) left.push({ folder: swept.path, names: unknown })
    }
    root.isComplete = true
    this.#unpack(root, top)
    return left
  }

  /** A file counts toward the limits before it has its entry. */
  #reserve(swept: SweptFolder, at: number, sign: 1 | -1): void {
    const isStored = (swept.contents[at] as number) >= 0
    this.#parts.budget.count(swept.names?.[at] as string, isStored ? swept.sizeAt(at) : 0, sign)
  }

  #unpack(folder: Folder, swept: SweptFolder): void {
    for (const [at, name] of (swept.names ?? []).entries()) {
      const content = swept.contents[at]
      if (typeof content === 'object') this.#index.put(folder, name, this.#entryOf(content, swept, at))
      else if (content !== undefined) {
        this.#reserve(swept, at, -1)
        this.#index.put(folder, name, this.#known.take(content, folder, name, swept.statAt(at)))
      } else if (!folder.entries.has(name)) this.#index.put(folder, name, TreeEntry.placeholder(NOT_SEEN))
    }
  }

  #entryOf(swept: SweptFolder, parent: SweptFolder, at: number): TreeEntry {
    const stat = parent.statAt(at)
    const folder: Folder = new Folder(swept.path, swept.prefix, swept.isBulk, () => this.#unpack(folder, swept))
    Object.assign(folder, { ino: stat.ino, device: swept.device, isLocal: true, isComplete: true, isListed: true })
    this.#parts.marked.noteCovered(folder, stat, undefined)
    return new TreeEntry(stat, folder, 0)
  }
}
