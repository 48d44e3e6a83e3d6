import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { isBulkFile } from './exclusions.ts'
import type { TreeEntry } from './tree.ts'

/** The share of `maxStoreBytes` that a baseline may fill, but for changes to source. The rest is for history. */
const BASELINE_SHARE = 0.5
/** Bulk stops here, a little after a clean-up has become due. The last part of the store is for source. */
const BULK_CEILING = 0.9

/** Counts what one baseline holds, pins it against clean-up, and decides what else it may store. */
export class StorageBudget {
  files = 0
  readonly #content: ContentStore
  #bytes = 0
  #bulkBytes = 0
  #storeSizeKnown = false

  constructor(content: ContentStore) {
    this.#content = content
  }

  add(name: string, entry: TreeEntry): void {
    this.#countEntry(name, entry, 1)
    if (typeof entry.value === 'string') this.#content.leases.pin(keyOf(entry.value))
  }

  remove(name: string, entry: TreeEntry): void {
    this.#countEntry(name, entry, -1)
    if (typeof entry.value === 'string') this.#content.leases.unpin(keyOf(entry.value))
  }

  /** Counts a file in or out. `bytes` are those that the store holds of it. */
  count(name: string, bytes: number, sign: 1 | -1): void {
    this.files += sign
    this.#bytes += sign * bytes
    if (bytes > 0 && isBulkFile(name, bytes)) this.#bulkBytes += sign * bytes
  }

  /** Other processes may have stored or cleaned up since. */
  forgetStoreSize(): void {
    this.#storeSizeKnown = false
  }

  /** Whether a scan may store a file. One that is new or was held `isChange`, and comes before those never held. */
  admits(name: string, size: number, old: TreeEntry | undefined, isChange: boolean): boolean {
    const content = this.#content
    const share = content.maxStoreBytes * BASELINE_SHARE
    const isBulk = isBulkFile(name, size)
    if (isBulk && this.#bulkBytes + size - (typeof old?.value === 'string' ? old.size : 0) > share) return false
    if (!this.#storeSizeKnown) content.blobs.refresh()
    this.#storeSizeKnown = true
    const storeBytes = content.usedBytes + size
    // The files' own size and the whole store's each bound what this baseline takes up.
    if (!isChange && Math.min(this.#bytes + size, storeBytes) > share) return false
    const fits = storeBytes <= content.maxStoreBytes * (isBulk ? BULK_CEILING : 1)
    content.lacksRoom ||= !fits
    return fits
  }

  #countEntry(name: string, entry: TreeEntry, sign: 1 | -1): void {
    if (entry.isFile) this.count(name, typeof entry.value === 'string' ? entry.size : 0, sign)
  }
}
