import type { Stats } from 'node:fs'
import { StatCache } from './stat-cache.ts'
import { type EntryStat, type Folder, NOT_COPIED, TreeEntry } from './tree.ts'
import type { ScanParts } from './tree-index.ts'

/** Where a file's bytes are known from: its row in the stat cache, or below 0 its number in git's index, inverted. */
export type Source = number

/** The files that a first scan need not read, as the store still has their bytes or git has. */
export class KnownFiles {
  readonly cache: StatCache
  readonly #parts: ScanParts
  #isClosed = false

  constructor(parts: ScanParts, savedPath: string) {
    this.#parts = parts
    this.cache = new StatCache(savedPath, parts.content.credentials)
    for (const key of this.cache.keys()) parts.content.leases.pin(key)
  }

  /** Tells whether any file can be known. */
  open(): boolean {
    const { root, content, deferred } = this.#parts
    // Pinning comes before looking at the packs, for the reason that `Blobs` gives.
    content.leases.flush()
    content.blobs.refresh()
    deferred.open(root, this.cache.size)
    return this.cache.size > 0 || deferred.isOpen
  }

  /** For a plain file that is no credential. It changes nothing, and the source is of use only if it `isProven`. */
  find(folder: Pick<Folder, 'path' | 'isLocal'>, name: string, stat: Stats): Source | undefined {
    const { content, deferred } = this.#parts
    const row = stat.size <= content.maxFileBytes ? this.cache.find(folder.path, name, stat) : undefined
    if (row !== undefined && content.blobs.lists(this.cache.keyOf(row))) return row
    const file = folder.isLocal ? deferred.find(stat) : undefined
    return file === undefined ? undefined : ~file
  }

  /** Git has its answer once `DeferredCopies.proved` has resolved. */
  isProven(source: Source): boolean {
    return source >= 0 || this.#parts.deferred.holds(~source)
  }

  /** Makes the entry, which the caller must put in the index. */
  take(source: Source, folder: Folder, name: string, stat: EntryStat): TreeEntry {
    const { content, deferred } = this.#parts
    if (source >= 0) content.leases.unpin(this.cache.keyOf(source))
    const entry = new TreeEntry(stat, source >= 0 ? this.cache.take(source) : NOT_COPIED, 0)
    if (source < 0) deferred.add(entry, { folder, name, file: ~source })
    return entry
  }

  /** The three steps above in one, for any file. */
  readonly entryFor = (folder: Folder, name: string, stat: Stats): TreeEntry | undefined => {
    const source = this.#parts.content.isStorable(folder.prefix + name, stat)
      ? this.find(folder, name, stat)
      : undefined
    return source !== undefined && this.isProven(source) ? this.take(source, folder, name, stat) : undefined
  }

  /** Lets go of the stored bytes that were not taken. */
  close(): void {
    if (!this.#isClosed) for (const key of this.cache.keys()) this.#parts.content.leases.unpin(key)
    this.#isClosed = true
  }
}
