import type { Layout } from '../../platform/layout.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { Baseline } from '../scan/baseline.ts'
import { cleanUp } from './retention.ts'

/** Long enough for the turn that started the worker to have the disk to itself. */
const FIRST_CLEAN_UP_MS = 5000

interface Parts {
  readonly layout: Layout
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly maxStoreBytes: number
  readonly retentionDays: number
  /** The stored bytes that operations under way need. */
  journalHashes(): string[]
  /** Those open in this worker. */
  baselines(): Baseline[]
  onError(error: unknown): void
}

/** Runs this worker's clean-ups, one at a time. The first starts by itself. */
export class Cleaner {
  private readonly parts: Parts
  private readonly first = setTimeout(() => this.run(), FIRST_CLEAN_UP_MS)
  private running: Promise<void> | undefined

  constructor(parts: Parts) {
    this.parts = parts
  }

  run(): Promise<void> {
    const { layout, ledgers, journalHashes, baselines, onError } = this.parts
    const archive = {
      // A hash passes from a journal to a ledger, so reading in that order cannot miss it.
      *inventory() {
        yield { time: Date.now(), hashes: journalHashes(), pinned: true }
        yield* ledgers.inventory()
      },
      trim: (before: number) => ledgers.trim(before),
    }
    const folders = { baselineFolder: layout.baselines, lockFolder: layout.locks }
    this.running ??= cleanUp({ ...this.parts, ...folders, baselines: baselines(), archive })
      .catch(onError)
      .finally(() => {
        this.running = undefined
      })
    return this.running
  }

  async close(): Promise<void> {
    clearTimeout(this.first)
    await this.running
  }
}
