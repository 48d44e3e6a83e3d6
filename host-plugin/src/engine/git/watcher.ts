import type { Stats } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { isInside, statOf } from '../../platform/paths.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import type { Delta, RepositoryChange } from './change.ts'
import { isEmpty } from './compare.ts'
import { gitFoldersOf, ifReadable, isGitDir, workTreeAround } from './locate.ts'
import { type Observed, observe } from './observe.ts'
import { isUnreadable } from './read.ts'
import { Snapshot, tickOf } from './snapshot.ts'
import { isPointer, type Location, type RepositoryState } from './state.ts'

interface Watched {
  snapshot: Snapshot
  /** When the snapshot was last known to be right, in ms. */
  checkedAt: number
  /** The linked worktrees outside the workspace that were added while someone was being watched. */
  readonly added: Set<string>
}

interface Found {
  readonly location: Location
  readonly folder: Stats
}

function rootOf({ gitDir, main, tops }: Location): string {
  return main ?? tops[0] ?? gitDir
}

/** Watches the repository around a workspace and those inside it. It starts no process. */
export class RepositoryWatcher {
  readonly #workspace: string
  readonly #content: Pick<ContentStore, 'put'>
  /** By git folder. */
  #watched = new Map<string, Watched>()
  #skippedAt: number | undefined

  constructor(workspace: string, content: Pick<ContentStore, 'put'>) {
    this.#workspace = workspace
    this.#content = content
  }

  /** Takes the present as the state to compare with. `gitEntries` are the paths named `.git` that the scans know. */
  skip(gitEntries: Iterable<string>): void {
    const now = Date.now()
    const watched = new Map<string, Watched>()
    for (const [gitDir, found] of this.#find(gitEntries)) {
      const known = this.#watched.get(gitDir)
      const snapshot =
        known && this.#isCurrent(known, found) ? known.snapshot : new Snapshot(found.location, found.folder)
      watched.set(gitDir, { snapshot, checkedAt: now, added: known?.added ?? new Set() })
    }
    this.#watched = watched
    this.#skippedAt = now
  }

  /** What changed since the last call of any method. */
  look(gitEntries: Iterable<string>): RepositoryChange[] {
    return this.#look(new Set(gitEntries), false)
  }

  /** The same, but only what it takes a scan to find: the repositories and `.git` files that came, moved or went. */
  lookForNew(gitEntries: Iterable<string>): RepositoryChange[] {
    return this.#look(new Set(gitEntries), true)
  }

  #look(gitEntries: ReadonlySet<string>, onlyNew: boolean): RepositoryChange[] {
    if (this.#skippedAt === undefined) this.skip(gitEntries)
    const now = Date.now()
    const found = this.#find(gitEntries)
    const watched = new Map(this.#watched)
    const missing = [...watched].filter(([gitDir, { snapshot }]) => {
      const folder = found.get(gitDir)?.folder
      return !folder || identityOf(folder) !== snapshot.identity
    })
    const deleted: RepositoryChange[] = []
    const changes: RepositoryChange[] = []
    const identities = new Set([...found.values()].map(({ folder }) => identityOf(folder)))
    for (const [gitDir, { snapshot, checkedAt }] of missing) {
      const { identity, location } = snapshot
      // Until a scan has seen it go, it may only have moved to a place that the scans do not know yet.
      const awaitsScan = !onlyNew && !found.has(gitDir) && gitEntries.has(join(rootOf(location), '.git'))
      if (awaitsScan && !identities.has(identity)) continue
      watched.delete(gitDir)
      if (!identities.has(identity))
        deleted.push({
          gitDir,
          root: rootOf(location),
          identity,
          since: checkedAt,
          gap: 'deleted',
          place: [gitDir, null],
        })
    }
    for (const [gitDir, each] of found) {
      const identity = identityOf(each.folder)
      const known = watched.get(gitDir) ?? missing.find(([, { snapshot }]) => snapshot.identity === identity)?.[1]
      if (known && onlyNew && this.#isInPlace(known, each)) continue
      const snapshot = known && this.#isCurrent(known, each) ? known.snapshot : new Snapshot(each.location, each.folder)
      const added = known?.added ?? new Set()
      const since = known?.checkedAt ?? (this.#skippedAt as number)
      watched.set(gitDir, { snapshot, checkedAt: now, added })
      if (snapshot === known?.snapshot) continue
      const observed = this.#describe(known?.snapshot, snapshot, { gitDir, since, ours: added })
      if (isEmpty(observed)) continue
      for (const dir of Object.keys(observed.outside ?? {})) added.add(dir)
      for (const value of Object.values(observed.files ?? {}).flat()) {
        const bytes = value && (snapshot.state?.contents.get(value) ?? known?.snapshot.state?.contents.get(value))
        if (bytes) this.#content.put(bytes)
      }
      changes.push({ gitDir, root: rootOf(each.location), identity, since, ...observed })
    }
    // Only now, so that a failure of the store leaves the changes to be found again.
    this.#watched = watched
    return [...deleted, ...changes]
  }

  #find(gitEntries: Iterable<string>): Map<string, Found> {
    const workspace = this.#workspace
    const locations = new Map<string, Location>()
    // A submodule's folder outlives its `.git` file, so a known repository is looked for where it was.
    for (const [gitDir, { snapshot }] of this.#watched) if (isGitDir(gitDir)) locations.set(gitDir, snapshot.location)
    const around = workTreeAround(workspace)
    for (const top of new Set([...(around ? [around] : []), ...[...gitEntries].map((entry) => dirname(entry))])) {
      const folders = gitFoldersOf(top)
      if (!folders) continue
      const { gitDir, checkoutDir } = folders
      const { main, tops = [] } = locations.get(gitDir) ?? {}
      const all = tops.includes(top) ? tops : [...tops, top]
      locations.set(gitDir, { gitDir, workspace, main: checkoutDir === gitDir ? top : main, tops: all })
    }
    return new Map(
      [...locations].flatMap(([gitDir, location]) => {
        const folder = ifReadable(() => statOf(gitDir))
        return folder ? [[gitDir, { location, folder }]] : []
      }),
    )
  }

  #isInPlace({ snapshot }: Watched, { location, folder }: Found): boolean {
    const { gitDir, main, tops } = snapshot.location
    const isSame = gitDir === location.gitDir && main === location.main && tops.length === location.tops.length
    return isSame && snapshot.identity === identityOf(folder)
  }

  #isCurrent(known: Watched, found: Found): boolean {
    return this.#isInPlace(known, found) && !known.snapshot.mayBeStale
  }

  #describe(
    before: Snapshot | undefined,
    after: Snapshot,
    context: Parameters<typeof observe>[2],
  ): Observed & { place?: Delta } {
    const from = before?.location.gitDir
    const moved = from !== undefined && from !== context.gitDir && { place: [from, context.gitDir] as const }
    try {
      if (!before) return this.#describeNew(after, context)
      if (before.state && after.state)
        return { ...moved, ...observe({ state: before.state, logs: before.logs }, after.state, context) }
      if (!before.state && !after.state && !before.hasMoved) return {}
    } catch (error) {
      if (!isUnreadable(error)) throw error
    }
    return { ...moved, gap: 'unreadable' }
  }

  /** A recall moves a repository that was made to the quarantine, so one that was merely found must never pass for made. */
  #describeNew({ state, location }: Snapshot, context: Parameters<typeof observe>[2]): Observed & { place?: Delta } {
    const { gitDir, since } = context
    const happened = (path: string, time: 'birthtimeMs' | 'ctimeMs'): boolean => {
      const stat = statOf(path)
      return stat !== undefined && stat[time] > since - tickOf(stat)
    }
    const isOurs = [this.#workspace, ...this.#watched.keys()].some((folder) => isInside(folder, gitDir))
    if (state && isOurs && happened(gitDir, 'birthtimeMs'))
      return { place: [null, gitDir], ...observe(undefined, state, context) }

    // An older repository gained a work tree here, as when a submodule is checked out again.
    const pointers = [...(state?.files.keys() ?? [])].filter(isPointer)
    if (state && pointers.length > 0 && pointers.every((key) => happened(resolve(gitDir, key), 'birthtimeMs'))) {
      const newDirs = [...state.checkouts.keys()].filter((dir) => dir && happened(join(gitDir, dir), 'birthtimeMs'))
      const isNew = (key: string): boolean => isPointer(key) || newDirs.some((dir) => `${key}/`.startsWith(`${dir}/`))
      const earlier: RepositoryState = {
        ...state,
        files: new Map([...state.files].filter(([key]) => !isNew(key))),
        checkouts: new Map([...state.checkouts].filter(([dir]) => !isNew(dir))),
      }
      const logs = new Map([...state.checkouts.keys()].map((dir) => [dir, statOf(join(gitDir, dir, 'logs', 'HEAD'))]))
      return observe({ state: earlier, logs }, state, context)
    }
    return [gitDir, rootOf(location)].some((path) => happened(path, 'ctimeMs')) ? { gap: 'not-seen' } : {}
  }
}
