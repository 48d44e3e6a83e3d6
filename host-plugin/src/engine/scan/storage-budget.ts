import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { isBulkFile } from './exclusions.ts'
import type { Entry } from './tree.ts'

/** Shares of `maxStoreBytes`. What a baseline leaves is for history, and the last part is for source files alone. */
const BASELINE_SHARE = 0.6
const BULK_SHARE = 0.4
const BULK_CEILING = 0.9
const SOURCE_CEILING = 0.97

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

  add(name: string, entry: Entry): void {
    this.#count(name, entry, 1)
    if (typeof entry.value === 'string') this.#content.leases.pin(keyOf(entry.value))
  }

  remove(name: string, entry: Entry): void {
    this.#count(name, entry, -1)
    if (typeof entry.value === 'string') this.#content.leases.unpin(keyOf(entry.value))
  }

  /** Other processes may have stored or cleaned up since. */
  forgetStoreSize(): void {
    this.#storeSizeKnown = false
  }

  /** Whether a scan may store a file. One that is new or was held `isChange`, and comes before any backlog. */
  admits(name: string, size: number, old: Entry | undefined, isChange: boolean): boolean {
    const { blobs, maxStoreBytes } = this.#content
    const isBulk = isBulkFile(name, size)
    const growth = size - (typeof old?.value === 'string' ? old.size : 0)
    if (isBulk && this.#bulkBytes + growth > maxStoreBytes * BULK_SHARE) return false
    if (!this.#storeSizeKnown) blobs.refresh()
    this.#storeSizeKnown = true
    const storeBytes = blobs.bytes + size
    // The files' own size and the whole store's each bound what this baseline takes up.
    if (!isChange && Math.min(this.#bytes + size, storeBytes) > maxStoreBytes * BASELINE_SHARE) return false
    const fits = storeBytes <= maxStoreBytes * (isBulk ? BULK_CEILING : SOURCE_CEILING)
    this.#content.lacksRoom ||= !fits
    return fits
  }

  #count(name: string, entry: Entry, sign: 1 | -1): void {
    if (entry.isFile) this.files += sign
    if (typeof entry.value !== 'string') return
    this.#bytes += sign * entry.size
    if (isBulkFile(name, entry.size)) this.#bulkBytes += sign * entry.size
  }
}
