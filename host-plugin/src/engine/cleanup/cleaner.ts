import { acquireLock } from '../../platform/lock.ts'
import { AGENTS, runInSlices, USERS } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { LOAN_MS } from '../blobs/leases.ts'
import type { Baseline } from '../scan/baseline.ts'
import { cleanUp, sweep } from './clean-up.ts'
import type { BlobUsers } from './live-blobs.ts'

/** Long enough for the turn that started the worker to have the disk to itself. */
const FIRST_CLEAN_UP_MS = 5000
const BACK_OFF_MS = 30_000
const MAX_BACK_OFF_MS = 3_600_000

interface Parts extends BlobUsers {
  readonly content: ContentStore
  readonly retentionDays: number
  /** Those open in this worker. */
  baselines(): Baseline[]
  onError(error: unknown): void
}

/** Decides when this worker cleans up. The first time comes by itself. */
export class Cleaner {
  readonly #parts: Parts
  readonly #first = setTimeout(() => this.run(), FIRST_CLEAN_UP_MS)
  #running: Promise<void> | undefined
  #failures = { count: 0, at: 0 }
  /** The last clean-up, and the size of the store after it. */
  #last: { at: number; bytes: number; wasFull: boolean } | undefined

  constructor(parts: Parts) {
    this.#parts = parts
  }

  /** Does nothing while another process is at it. From the second failure in a row it waits ever longer. */
  run(): Promise<void> {
    const { count, at } = this.#failures
    if (count > 1 && since(at) < Math.min(MAX_BACK_OFF_MS, BACK_OFF_MS * 2 ** (count - 2))) return Promise.resolve()
    this.#running ??= this.#runLocked()
      .catch((error) => {
        this.#failures = { count: count + 1, at: Date.now() }
        this.#parts.onError(error)
      })
      .finally(() => {
        this.#running = undefined
      })
    return this.#running
  }

  async close(): Promise<void> {
    clearTimeout(this.#first)
    await this.#running
  }

  async #runLocked(): Promise<void> {
    const { content, baselines, retentionDays } = this.#parts
    const release = await acquireLock(content.layout.locks, 'clean-up', 0)
    if (!release) return
    try {
      const hadLeftovers = sweep(content)
      content.blobs.refresh()
      content.measureMetadata()
      const isFull = content.overBudget
      if (!hadLeftovers && !this.#isDue(isFull)) return
      if (isFull) for (const baseline of baselines()) baseline.save()
      await runInSlices(cleanUp(content, this.#parts, retentionDays, isFull), () => AGENTS.giveWay() ?? USERS.giveWay())
      content.lacksRoom = false
      content.measureMetadata()
      this.#last = { at: Date.now(), bytes: content.usedBytes, wasFull: content.overBudget }
      this.#failures.count = 0
    } finally {
      release()
    }
  }

  /** Reading who needs what takes seconds in a large store, so a store that stays full is not read at every step. */
  #isDue(isFull: boolean): boolean {
    const { usedBytes, blobs } = this.#parts.content
    const last = this.#last
    if (!last || (isFull && !last.wasFull)) return true
    return since(last.at) > (isFull ? BACK_OFF_MS : LOAN_MS) || usedBytes - last.bytes > blobs.packBytes
  }
}

/** A clock that has stepped back counts as time gone by. */
function since(time: number): number {
  return Math.abs(Date.now() - time)
}
