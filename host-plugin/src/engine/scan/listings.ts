import type { Stats } from 'node:fs'
import { listNames } from '../../platform/paths.ts'
import { attempt } from '../blobs/read-file.ts'
import { showsLaterChanges } from './clock.ts'
import type { StatCache } from './stat-cache.ts'
import type { Folder } from './tree.ts'

/** A larger folder has so many names that the scan may never want them. */
const MAX_FOLDER_BYTES = 64 << 10

/** A folder's names. They hold for as long as it has this ctime. */
export interface Listing {
  readonly names: string[]
  readonly ctimeMs: number
}

/**
 * Gets a folder's names as soon as the first scan comes upon it: from the stat cache, or else from the disk. They spare
 * the search for markers, and serve again when the folder's turn comes.
 */
export class Listings {
  readonly #cache: StatCache
  readonly #waiting = new Map<string, Listing>()

  constructor(cache: StatCache) {
    this.#cache = cache
  }

  /** `undefined` where the folder's ctime would not show a later change. */
  namesIn(parent: Folder, path: string, stat: Stats): string[] | undefined {
    const { ctimeMs } = stat
    if (!parent.isLocal || stat.dev !== parent.device || !showsLaterChanges(stat)) return undefined
    const names =
      this.#cache.namesIn(path, ctimeMs) ?? (stat.size > MAX_FOLDER_BYTES ? undefined : attempt(() => listNames(path)))
    if (names) this.#waiting.set(path, { names, ctimeMs })
    return names
  }

  take(path: string): Listing | undefined {
    const listing = this.#waiting.get(path)
    this.#waiting.delete(path)
    return listing
  }
}
