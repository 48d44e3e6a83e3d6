import { statSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from '../../platform/io.ts'
import type { Steps } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf, readClaims } from '../blobs/leases.ts'
import type { Pack } from '../blobs/pack.ts'
import { SAVED_SUFFIX, StatCache } from '../scan/stat-cache.ts'

export interface RecordArchive {
  inventory(): Iterable<{ time: number; hashes: readonly string[]; pinned: boolean }>
  /** Removes the records whose time is earlier than `before`, except the pinned ones. */
  trim(before: number): void
}

/** The rank of what must stay. A record ranks by its time, and a saved baseline below every record. */
export const PINNED = Number.POSITIVE_INFINITY
const SAVED_OFFSET = 2 ** 50

export interface SavedBaseline {
  path: string
  savedAt: number
  rank: number
  bytes: number
}

/** The saved baselines of roots that no process has open. */
export function closedBaselines(folder: string, pins: ReadonlyMap<number, number>): SavedBaseline[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name)
    if (!name.endsWith(SAVED_SUFFIX) || pins.has(keyOf(name))) return []
    const stat = statSync(path, { throwIfNoEntry: false })
    return stat ? [{ path, savedAt: stat.mtimeMs, rank: stat.mtimeMs - SAVED_OFFSET, bytes: stat.size }] : []
  })
}

/** Who needs each blob, as of one reading of the leases, the records and the saved baselines. */
export class LiveBlobs {
  /** The highest rank among those who need each key. */
  readonly ranks = new Map<number, number>()
  /** The time of the newest record that names each key. */
  readonly #recorded: Map<number, number>
  #loans = new Map<number, number>()
  #pins = new Map<number, number>()
  saved: SavedBaseline[] = []

  /** A loan that had entered a record at the `earlier` reading stays ended, though that record is now trimmed. */
  constructor(earlier?: LiveBlobs) {
    this.#recorded = earlier ? earlier.#recorded : new Map()
  }

  /** A hash passes from a lease to a record or a saved baseline, so reading in that order cannot miss it. */
  *gather(content: ContentStore, archive: RecordArchive, baselineFolder: string): Steps<this> {
    content.leases.flush()
    const claims = readClaims(content.folder)
    this.#loans = claims.loans
    this.#pins = claims.pins
    yield
    for (const key of claims.pins.keys()) this.ranks.set(key, PINNED)
    for (const { time, hashes, pinned } of archive.inventory()) {
      for (const key of hashes.map(keyOf)) {
        raise(this.ranks, key, pinned ? PINNED : time)
        if (!pinned) raise(this.#recorded, key, time)
      }
      yield
    }
    this.saved = closedBaselines(baselineFolder, claims.pins)
    for (const { path, rank } of this.saved) {
      for (const key of new StatCache(path).keys()) raise(this.ranks, key, rank)
      yield
    }
    content.blobs.refresh()
    for (const pack of content.blobs.packs) {
      for (let row = 0; row < pack.count; row++) {
        if (pack.isList(row)) this.#passOn(pack.key(row), content.blobs.chunksOf({ pack, row }))
      }
      yield
    }
    return this
  }

  has(key: number): boolean {
    return this.ranks.has(key) || (this.#loans.get(key) ?? 0) > (this.#recorded.get(key) ?? 0)
  }

  isBeingWritten(pack: Pack): boolean {
    return this.#pins.has(keyOf(pack.name))
  }

  #passOn(list: number, chunks: string[]): void {
    for (const map of [this.ranks, this.#recorded, this.#loans]) {
      const value = map.get(list)
      if (value !== undefined) for (const chunk of chunks) raise(map, keyOf(chunk), value)
    }
  }
}

function raise(map: Map<number, number>, key: number, value: number): void {
  if (value > (map.get(key) ?? Number.NEGATIVE_INFINITY)) map.set(key, value)
}
