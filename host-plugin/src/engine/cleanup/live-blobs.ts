import { statSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from '../../platform/io.ts'
import type { Pausable } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf, readClaims } from '../blobs/leases.ts'
import type { Pack } from '../blobs/pack.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { hashesOf } from '../ledger/records.ts'
import { SAVED_SUFFIX, StatCache } from '../scan/stat-cache.ts'

/** Whatever names blobs, besides baselines. */
export interface BlobUsers {
  ledgers: Pick<Ledgers, 'usage' | 'trimFirst'>
  /** The stored bytes that operations under way need. */
  journalHashes(): string[]
}

export interface LedgerSummary {
  readonly name: string
  /** Another process has its session open, so it cannot be trimmed. */
  readonly isHeld: boolean
  readonly entries: EntrySummary[]
  newestOperation?: EntrySummary
}

export interface EntrySummary {
  readonly ledger: LedgerSummary
  /** Never earlier than that of the entry before it, even if the clock stepped back. */
  readonly time: number
  readonly lineBytes: number
  readonly blobCount: number
}

/** The saved baseline of a root that no process has open. */
export interface ClosedBaseline {
  readonly path: string
  readonly savedAt: number
  readonly bytes: number
  /** Those of the files that are still there. */
  readonly keys: Float64Array
}

/** Who needs each blob, by its key, as of one reading of the leases, journals, ledgers and saved baselines. */
export class LiveBlobs {
  /** What open baselines and operations under way need. */
  readonly pinned = new Set<number>()
  /** The entry that each blob is charged to. */
  readonly owners = new Map<number, EntrySummary>()
  /** The keys of each ledger's newest operation. */
  readonly operationKeys = new Map<LedgerSummary, number[]>()
  readonly ledgers: LedgerSummary[] = []
  readonly closedBaselines: ClosedBaseline[] = []
  /** The chunks of each file of over 1 MiB. */
  readonly chunks = new Map<number, number[]>()
  /** The time of the newest entry that names, or has named, each key. */
  readonly #recordedAt: Map<number, number>
  /** The blobs that were given up, each with its `#recordedAt` then. A newer entry needs it again. */
  readonly #evicted: Map<number, number>
  #loans = new Map<number, number>()
  /** What closed baselines need, and the chunks of each file that anyone needs. */
  readonly #needed = new Set<number>()

  /** It carries on from an `earlier` reading in the same clean-up. */
  constructor(earlier?: LiveBlobs) {
    this.#recordedAt = earlier ? earlier.#recordedAt : new Map()
    this.#evicted = earlier ? earlier.#evicted : new Map()
  }

  /** A hash passes from a lease to a journal, a ledger or a saved baseline, so reading in that order cannot miss it. */
  *gather(content: ContentStore, { ledgers, journalHashes }: BlobUsers): Pausable<this> {
    content.leases.flush()
    const { pins, loans } = readClaims(content.folder)
    this.#loans = loans
    for (const key of [...pins.keys(), ...journalHashes().map(keyOf)]) this.pinned.add(key)
    yield
    for (const { name, isHeld, entries } of ledgers.usage()) {
      const ledger: LedgerSummary = { name, isHeld, entries: [] }
      this.ledgers.push(ledger)
      for (const { time, bytes, isOperation, writes, hashes } of entries) {
        // The first release stored credentials, and its entries may name them.
        const stored = hashesOf(writes.filter(({ path }) => !content.credentials.has(path)))
        this.#addEntry(ledger, time, bytes, [...stored, ...hashes].map(keyOf), isOperation)
        yield
      }
    }
    yield* this.#addClosedBaselines(content)
    content.blobs.refresh()
    for (const pack of content.blobs.packs) {
      for (let row = 0; row < pack.count; row++) {
        const chunks = pack.isList(row) ? content.blobs.chunksOf({ pack, row }) : []
        if (chunks.length > 0) this.chunks.set(pack.key(row), chunks.map(keyOf))
      }
      yield
    }
    for (const { keys } of this.closedBaselines) for (const key of keys) this.#needed.add(key)
    const files = [...this.chunks].filter(([key]) => this.has(key))
    for (const [, chunks] of files) for (const chunk of chunks) this.#needed.add(chunk)
    return this
  }

  has(key: number): boolean {
    if (this.pinned.has(key) || this.#needed.has(key)) return true
    const recordedAt = this.#recordedAt.get(key) ?? Number.NEGATIVE_INFINITY
    if (this.owners.has(key) && this.#evicted.get(key) !== recordedAt) return true
    // A loan ends once an entry names its blob.
    return (this.#loans.get(key) ?? Number.NEGATIVE_INFINITY) > recordedAt
  }

  /** Gives up a blob although entries name it, from the next reading on. */
  evict(key: number): void {
    this.#evicted.set(key, this.#recordedAt.get(key) ?? 0)
  }

  isBeingWritten(pack: Pack): boolean {
    return this.pinned.has(keyOf(pack.name))
  }

  #addEntry(ledger: LedgerSummary, time: number, lineBytes: number, keys: number[], isOperation: boolean): void {
    const entry = { ledger, time: Math.max(time, ledger.entries.at(-1)?.time ?? 0), lineBytes, blobCount: keys.length }
    ledger.entries.push(entry)
    if (isOperation) {
      ledger.newestOperation = entry
      this.operationKeys.set(ledger, keys)
    }
    for (const key of keys) {
      // Of two sessions that share a blob, the one with the smaller change keeps it from the other's bulk.
      const other = this.owners.get(key)
      if (!other || other.ledger === ledger || other.blobCount > keys.length) this.owners.set(key, entry)
      this.#recordedAt.set(key, Math.max(time, this.#recordedAt.get(key) ?? 0))
    }
  }

  *#addClosedBaselines({ layout, credentials }: ContentStore): Pausable {
    for (const name of namesIn(layout.baselines)) {
      const path = join(layout.baselines, name)
      const isClosed = name.endsWith(SAVED_SUFFIX) && !this.pinned.has(keyOf(name))
      const stat = isClosed ? statSync(path, { throwIfNoEntry: false }) : undefined
      if (!stat) continue
      const cache = new StatCache(path, credentials)
      yield* cache.dropGoneFiles()
      this.closedBaselines.push({
        path,
        savedAt: stat.mtimeMs,
        bytes: stat.size,
        keys: Float64Array.from(cache.keys()),
      })
      yield
    }
  }
}
