import type { Stats } from 'node:fs'
import { join } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { statOf } from '../../platform/paths.ts'
import { isUnreadable } from './read.ts'
import { type Location, type RepositoryState, readState } from './state.ts'

/** How far a file's time can lag behind the clock: one tick of the kernel, or of a file system that counts seconds. */
export function tickOf({ ctimeMs }: Stats): number {
  return ctimeMs % 1000 === 0 ? 2000 : 20
}

function stampOf(stat: Stats | undefined): string {
  return stat ? `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}` : ''
}

/** A repository as it was read at one time, with the stats that tell whether it must be read again. */
export class Snapshot {
  readonly location: Location
  readonly identity: string
  /** Missing if the repository could not be read. */
  readonly state: RepositoryState | undefined
  /** The stat of each work tree's `HEAD` log, by its folder in the git folder. */
  readonly logs = new Map<string, Stats | undefined>()
  readonly #stamps = new Map<string, string>()
  /** A write in the same tick as the last one can leave a stat unchanged. */
  #isFresh = false

  constructor(location: Location, folder: Stats) {
    this.location = location
    this.identity = identityOf(folder)
    const now = Date.now()
    try {
      const state = readState(location, (path) => {
        const stat = statOf(path)
        if (!this.#stamps.has(path)) this.#stamps.set(path, stampOf(stat))
        this.#isFresh ||= stat !== undefined && stat.ctimeMs > now - tickOf(stat)
        return stat
      })
      for (const dir of state.checkouts.keys()) this.logs.set(dir, statOf(join(location.gitDir, dir, 'logs', 'HEAD')))
      this.state = state
    } catch (error) {
      if (!isUnreadable(error)) throw error
    }
  }

  get mayBeStale(): boolean {
    return this.#isFresh || this.hasMoved
  }

  get hasMoved(): boolean {
    try {
      for (const [path, stamp] of this.#stamps) if (stampOf(statOf(path)) !== stamp) return true
      return false
    } catch (error) {
      if (isUnreadable(error)) return true
      throw error
    }
  }
}
