import { utimesSync } from 'node:fs'
import { basename, join } from 'node:path'
import { ABSENT, type FileState } from '../protocol/files.ts'
import { Clock } from './clock.ts'
import type { ContentStore } from './content-store.ts'
import { unlessMissing } from './errno.ts'
import { Exclusions } from './exclusions.ts'
import { keyOf } from './leases.ts'
import { isInside } from './paths.ts'
import { look, sameStat } from './sighting.ts'
import { StatCache, savedName, saveStatCache } from './stat-cache.ts'
import { runAtOnce, runInSlices } from './steps.ts'
import { type Listener, Survey } from './survey.ts'
import { Entry, EXCLUDED, type Folder } from './tree.ts'
import { Walk, type WalkParts } from './walk.ts'
import { Watcher } from './watcher.ts'

export type { Difference } from './survey.ts'

/** A write through a memory map raises no event, so the watcher is relied on only this long after a full scan. */
const WATCHER_TRUST_MS = 60_000

export interface BaselineOptions extends Listener {
  root: string
  /** For the saved baselines of all roots. */
  folder: string
  content: ContentStore
  /** Gitignore patterns. One that starts with `!` takes back a default. */
  exclude: string[]
  dshHome: string
  maxFiles: number
}

/** What a workspace held when it was last looked at, with the bytes in the content store. */
export class Baseline {
  readonly #root: string
  readonly #savedPath: string
  readonly #savedKey: number
  readonly #clock: Clock
  readonly #held = new Map<string, number>()
  readonly #parts: WalkParts
  #blindSpots: string[] = []
  #lastPass: Promise<unknown> = Promise.resolve()
  /** The pass that waits for its turn, which every call made until then can share. */
  #nextPass: { isFull: boolean; done: Promise<void> } | undefined
  /** When the last full scan began. */
  #scannedAt: number | undefined
  #closed = false

  constructor(options: BaselineOptions) {
    const { root, folder, content, maxFiles } = options
    this.#root = root
    this.#savedPath = join(folder, savedName(root))
    this.#savedKey = keyOf(savedName(root))
    this.#clock = new Clock(folder)
    const exclusions = new Exclusions(root, options.exclude, options.dshHome, [folder, content.folder])
    const watcher = new Watcher(folder)
    const survey = new Survey({
      root,
      content,
      exclusions,
      watcher,
      clock: this.#clock,
      onDifference: (difference) => options.onDifference(difference),
      onExcluded: (path) => options.onExcluded(path),
    })
    this.#parts = { survey, content, exclusions, watcher, held: this.#held, maxFiles }
    content.leases.pin(this.#savedKey)
  }

  /** The folders that the last scan could not look into, or not in full. */
  get blindSpots(): readonly string[] {
    return this.#blindSpots
  }

  /** Reports each difference, by a full scan that starts no earlier than this call. The first reports none. */
  scan(): Promise<void> {
    return this.#request(true)
  }

  /** Like `scan`, but looks only at what the watcher named, unless there is any doubt of it. */
  refresh(): Promise<void> {
    return this.#request(false)
  }

  /** Looks at one path now, and reports its difference. It stores a covered file whatever the budgets. */
  observe(path: string): FileState | undefined {
    const { survey, content } = this.#parts
    survey.reports = this.#scannedAt === undefined ? 'known' : 'all'
    const entry = isInside(this.#root, path) && !this.#closed ? this.#examineDownTo(path) : undefined
    content.leases.flush()
    return entry && entry.value !== EXCLUDED ? entry.state : undefined
  }

  /** Until the release, scans leave this path's entry alone. */
  hold(path: string): () => void {
    const held = this.#held
    held.set(path, (held.get(path) ?? 0) + 1)
    let isHeld = true
    return () => {
      const others = (held.get(path) ?? 0) - 1
      if (isHeld && others > 0) held.set(path, others)
      else if (isHeld) held.delete(path)
      isHeld = false
    }
  }

  /** The file system's clock: a change made after the call has no earlier `changedAt`, one made before no later. */
  now(): number {
    return this.#clock.now()
  }

  /** Saves the stat cache, so that the next instance reads no unchanged file. */
  save(): void {
    const { survey, content } = this.#parts
    if (this.#scannedAt === undefined || this.#closed) return
    content.sync()
    content.leases.tidy()
    const now = new Date()
    if (!survey.unsaved && unlessMissing(() => utimesSync(this.#savedPath, now, now) ?? true)) return
    const allSettled = this.#settle()
    saveStatCache(this.#savedPath, survey.top, survey.holdings.files)
    survey.unsaved = !allSettled
  }

  /** A scan that is under way rejects. */
  close(): void {
    if (this.#closed) return
    this.#closed = true
    const { survey, content, watcher } = this.#parts
    watcher.close()
    this.#clock.close()
    survey.abandon(survey.top)
    content.leases.unpin(this.#savedKey)
    content.leases.flush()
  }

  #request(isFull: boolean): Promise<void> {
    if (this.#nextPass) {
      this.#nextPass.isFull ||= isFull
      return this.#nextPass.done
    }
    const done: Promise<void> = this.#lastPass.then(() => {
      this.#nextPass = undefined
      return this.#pass(pass.isFull)
    })
    const pass = { isFull, done }
    this.#nextPass = pass
    this.#lastPass = done.catch(() => this.#parts.watcher.doubt())
    return done
  }

  async #pass(isFull: boolean): Promise<void> {
    const { survey, watcher } = this.#parts
    const named = await watcher.take()
    this.#checkOpen()
    const isFresh = this.#scannedAt !== undefined && Math.abs(Date.now() - this.#scannedAt) < WATCHER_TRUST_MS
    if (!isFull && isFresh && named && this.#isRootUndisturbed(named)) {
      const untried = this.#blindSpots.filter((path) => !survey.unwatched.has(path))
      this.#blindSpots = [...new Set([...untried, ...(await this.#walk([...named, ...survey.unwatched]))])]
      if (!survey.foundNewLink) return
    }
    const startedAt = Date.now()
    survey.unwatched.clear()
    this.#blindSpots = [...(await (this.#scannedAt === undefined ? this.#firstWalk() : this.#walk([this.#root])))]
    survey.foundNewLink = false
    this.#scannedAt = startedAt
  }

  /** Nothing watches the root's parent. Node names an event on a watched folder itself like a child of that name. */
  #isRootUndisturbed(named: Set<string>): boolean {
    const folder = this.#parts.survey.top.entries.get(this.#root)?.folder
    const stat = look(this.#root)
    if (!folder || typeof stat !== 'object' || named.has(join(this.#root, basename(this.#root)))) return false
    return this.#parts.watcher.isWatching(folder) && stat.ino === folder.ino && stat.dev === folder.device
  }

  async #firstWalk(): Promise<Set<string>> {
    const { leases, blobs } = this.#parts.content
    const cache = new StatCache(this.#savedPath)
    // Pinning comes before looking at the packs, for the reason that `Blobs` gives.
    for (const key of cache.keys()) leases.pin(key)
    try {
      leases.flush()
      blobs.refresh()
      return await this.#walk([this.#root], cache)
    } finally {
      for (const key of cache.keys()) leases.unpin(key)
    }
  }

  async #walk(paths: string[], cache?: StatCache): Promise<Set<string>> {
    const { survey, content, exclusions } = this.#parts
    const walk = new Walk(this.#parts, cache)
    const resume = (): void => {
      this.#checkOpen()
      survey.reports = cache ? 'none' : 'all'
      walk.resumed()
    }
    resume()
    survey.holdings.forgetStoreSize()
    await runInSlices(walk.run(paths), resume)
    exclusions.trim()
    content.leases.flush()
    return walk.blindSpots
  }

  #checkOpen(): void {
    if (this.#closed) throw new Error(`The baseline of ${this.#root} was closed during a scan.`)
  }

  #examineDownTo(path: string): Entry | undefined {
    const { survey, exclusions } = this.#parts
    let parent: Folder | undefined = survey.top
    let entry: Entry | undefined
    for (const name of survey.namesTo(path)) {
      if (!parent || (parent !== survey.top && exclusions.isPrivate(parent.prefix + name, name))) return undefined
      const found = look(parent.prefix + name)
      if (typeof found === 'string') return undefined
      entry = survey.examine(parent, name, found)
      if (!entry && !parent.complete) survey.put(parent, name, Entry.placeholder(ABSENT))
      parent = entry?.folder
    }
    return entry
  }

  /** Confirms the files that were read too soon after a write to be trusted, and tells whether none is left. */
  #settle(): boolean {
    const { survey } = this.#parts
    let allSettled = true
    for (const folder of survey.top.subtree()) {
      for (const [name, old] of folder.entries) {
        if (!old.racySince || typeof old.value !== 'string') continue
        const found = look(folder.prefix + name)
        if (typeof found !== 'object' || !sameStat(old, found)) continue
        const entry = runAtOnce(survey.read(folder, name, found, false))
        if (entry?.value === old.value && sameStat(old, entry)) old.racySince = entry.racySince
        allSettled &&= old.racySince === 0
      }
    }
    return allSettled
  }
}
