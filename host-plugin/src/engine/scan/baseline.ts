import { utimesSync } from 'node:fs'
import { basename, join } from 'node:path'
import { unlessMissing } from '../../platform/errno.ts'
import { isInside } from '../../platform/paths.ts'
import { runAtOnce, runInSlices } from '../../platform/slices.ts'
import { ABSENT, type FileState } from '../../protocol/files.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { look, sameStat } from '../blobs/read-file.ts'
import { Clock } from './clock.ts'
import type { ScanListener } from './difference.ts'
import { Exclusions } from './exclusions.ts'
import { StatCache, savedName, saveStatCache } from './stat-cache.ts'
import { Entry, EXCLUDED, type Folder } from './tree.ts'
import { TreeIndex } from './tree-index.ts'
import { Walk, type WalkOptions, type WalkParts } from './walk.ts'
import { Watcher } from './watcher.ts'

export type { Difference, ScanListener, UncoveredChange } from './difference.ts'

/** A write through a memory map raises no event, so the watcher is relied on only this long after a full scan. */
const WATCHER_TRUST_MS = 60_000

const GAVE_WAY = Symbol('gave way')

interface PassOptions extends WalkOptions {
  /** Asked at each pause. */
  givesWay?: () => boolean
}

export interface BaselineOptions extends ScanListener {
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
  /** The refresh that waits for its turn, which every call made until then can share. */
  #nextRefresh: { isUrgent: boolean; done: Promise<void> } | undefined
  #scansBegun = 0
  /** The last full scan that reached its end: which it was, and when it began. */
  #scanned: { number: number; at: number } | undefined
  #closed = false

  constructor(options: BaselineOptions) {
    const { root, folder, content, maxFiles } = options
    this.#root = root
    this.#savedPath = join(folder, savedName(root))
    this.#savedKey = keyOf(savedName(root))
    this.#clock = new Clock(folder)
    const exclusions = new Exclusions(root, options.exclude, options.dshHome, [folder, content.folder])
    const watcher = new Watcher(folder)
    const survey = new TreeIndex({
      root,
      content,
      exclusions,
      watcher,
      clock: this.#clock,
      onDifference: (difference) => options.onDifference(difference),
      onExcluded: (path) => options.onExcluded(path),
      onUncovered: (change) => options.onUncovered?.(change),
    })
    this.#parts = { survey, content, exclusions, watcher, held: this.#held, maxFiles }
    content.leases.pin(this.#savedKey)
  }

  /** The folders that the last scan could not look into, or not in full. */
  get blindSpots(): readonly string[] {
    return this.#blindSpots
  }

  /** The paths named `.git`, folders or files, in the covered folders as last scanned. */
  get gitEntries(): ReadonlySet<string> {
    return this.#parts.survey.gitEntries
  }

  /** Reports each difference, by a full scan that starts no earlier than this call. The first reports none. */
  async scan(): Promise<void> {
    const begun = this.#scansBegun
    const isDue = (): boolean => (this.#scanned?.number ?? 0) <= begun
    const options = { calledAt: Date.now(), givesWay: () => this.#nextRefresh?.isUrgent === true }
    await this.refresh()
    while (isDue()) await this.#inTurn(async () => isDue() && this.#scanAll(options))
  }

  /**
   * Like `scan`, but looks only at what the watcher named, unless there is any doubt of it. One that `isUrgent` does not
   * wait for a `scan` that is only looking for what the watcher missed, which then starts again.
   */
  refresh(isUrgent = false): Promise<void> {
    this.#nextRefresh ??= {
      isUrgent,
      done: this.#inTurn(() => {
        this.#nextRefresh = undefined
        return this.#refresh()
      }),
    }
    this.#nextRefresh.isUrgent &&= isUrgent
    return this.#nextRefresh.done
  }

  /** Looks at one path now, and reports its difference. It stores a covered file whatever the budgets. */
  observe(path: string): FileState | undefined {
    const { survey, content } = this.#parts
    survey.reports = this.#scanned ? 'all' : 'known'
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
    if (!this.#scanned || this.#closed) return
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

  #inTurn(pass: () => Promise<unknown>): Promise<void> {
    const done = this.#lastPass.then(pass).then(() => {})
    this.#lastPass = done.catch(() => this.#parts.watcher.doubt())
    return done
  }

  async #refresh(): Promise<void> {
    const { survey, watcher } = this.#parts
    const named = await watcher.take()
    this.#checkOpen()
    const isFresh = this.#scanned && Math.abs(Date.now() - this.#scanned.at) < WATCHER_TRUST_MS
    if (isFresh && named && this.#isRootUndisturbed(named)) {
      const untried = this.#blindSpots.filter((path) => !survey.unwatched.has(path))
      this.#blindSpots = [...new Set([...untried, ...(await this.#walk([...named, ...survey.unwatched]))])]
      if (!survey.foundNewLink) return
    }
    await this.#scanAll()
  }

  async #scanAll(options?: PassOptions): Promise<void> {
    const { survey } = this.#parts
    const scan = { number: ++this.#scansBegun, at: Date.now() }
    const unwatched = [...survey.unwatched]
    survey.unwatched.clear()
    try {
      this.#blindSpots = [...(await (this.#scanned ? this.#walk([this.#root], options) : this.#firstWalk()))]
    } catch (error) {
      for (const path of unwatched) survey.unwatched.add(path)
      if (error === GAVE_WAY) return
      throw error
    }
    survey.foundNewLink = false
    this.#scanned = scan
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
      return await this.#walk([this.#root], { cache })
    } finally {
      for (const key of cache.keys()) leases.unpin(key)
    }
  }

  /** Gives the blind spots. */
  async #walk(paths: string[], options: PassOptions = {}): Promise<Set<string>> {
    const { survey, content, exclusions } = this.#parts
    const walk = new Walk(this.#parts, options)
    const resume = (): void => {
      this.#checkOpen()
      if (options.givesWay?.()) throw GAVE_WAY
      survey.reports = options.cache ? 'none' : 'all'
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
      if (!parent || (parent !== survey.top && exclusions.isPrivate(parent.prefix + name))) return undefined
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
