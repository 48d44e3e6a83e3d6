import { existsSync, utimesSync } from 'node:fs'
import { basename, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { unlessMissing } from '../../platform/errno.ts'
import { isInside } from '../../platform/paths.ts'
import { type Pausable, runInSlices, runWithoutPause } from '../../platform/slices.ts'
import { ABSENT, type FileState } from '../../protocol/files.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { keyOf } from '../blobs/leases.ts'
import { look, lookExact } from '../blobs/read-file.ts'
import { summarise } from './blind-spots.ts'
import { Clock } from './clock.ts'
import { DeferredCopies } from './deferred-copies.ts'
import type { ScanListener } from './difference.ts'
import { Exclusions } from './exclusions.ts'
import { FirstScan } from './first-scan.ts'
import { KnownFiles } from './known-files.ts'
import { COVERED_SUFFIX, MarkedFolders } from './marked-folders.ts'
import { confirmRacyFiles } from './read-entry.ts'
import { Reporter } from './reporter.ts'
import { type Scope, scopeOf } from './scope.ts'
import { SAVED_SUFFIX, savedName, saveStatCache } from './stat-cache.ts'
import { StorageBudget } from './storage-budget.ts'
import { TouchedPaths } from './touched-paths.ts'
import { EXCLUDED, type Folder, TreeEntry } from './tree.ts'
import { type ScanParts, TreeIndex } from './tree-index.ts'
import { type NamesIn, Walk, type WalkOptions } from './walk.ts'

export type { Difference, ScanListener, UncoveredChange } from './difference.ts'

/** A write through a memory map raises no event, so the watcher is relied on only this long after a full scan. */
const WATCHER_TRUST_MS = 60_000

const GAVE_WAY = Symbol('gave way')

interface PassOptions extends Pick<WalkOptions, 'withoutReading' | 'calledAt'> {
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
  readonly #parts: ScanParts
  readonly #index: TreeIndex
  readonly #maxFiles: number
  readonly #savedPath: string
  /** How many holds each path has. */
  readonly #held = new Map<string, number>()
  #allBlindSpots = new Set<string>()
  #blindSpots: readonly string[] = []
  #lastPass: Promise<unknown> = Promise.resolve()
  /** The refresh that waits for its turn, which every call made until then can share. */
  #nextRefresh: { isUrgent: boolean; done: Promise<void> } | undefined
  #scansBegun = 0
  /** The last full scan that reached its end: which it was, and when it began. */
  #scanned: { number: number; at: number } | undefined
  /** Until every folder that it swept is unpacked. */
  #firstScan: FirstScan | undefined
  #copying: Promise<void> | undefined
  #isWalking = false
  #isClosed = false

  constructor(options: BaselineOptions) {
    const { root, folder, content } = options
    const clock = new Clock(folder)
    const budget = new StorageBudget(content)
    this.#parts = {
      root,
      content,
      clock,
      budget,
      exclusions: new Exclusions(root, options.exclude, options.dshHome, [folder, content.folder]),
      marked: new MarkedFolders(join(folder, savedName(root) + COVERED_SUFFIX), root),
      touched: new TouchedPaths(root, folder),
      deferred: new DeferredCopies(content, budget),
      reporter: new Reporter(options, clock, content.leases),
    }
    this.#index = new TreeIndex(this.#parts)
    this.#maxFiles = options.maxFiles
    this.#savedPath = join(folder, savedName(root) + SAVED_SUFFIX)
    content.leases.pin(keyOf(savedName(root)))
  }

  /** The folders that the last scan could not look into, or not in full. It stays the same array while they do. */
  get blindSpots(): readonly string[] {
    return this.#blindSpots
  }

  /** The paths named `.git`, folders or files, in the covered folders as last scanned. */
  get gitEntries(): ReadonlySet<string> {
    return this.#index.gitEntries
  }

  /** Whether the root, as last scanned, lies on a disk of this machine. */
  get isLocal(): boolean {
    return this.#index.top.entries.get(this.#parts.root)?.folder?.isLocal === true
  }

  /** Resolves once all that the first scan left for later is done, or that has failed. */
  get copied(): Promise<void> {
    return this.#copying ?? Promise.resolve()
  }

  /** Whether a scan would report a change of this real path, which need not exist. */
  scopeOf(path: string): Scope {
    return scopeOf(path, this.#parts, this.#index)
  }

  /** Reports each difference, by a full scan that starts no earlier than this call. The first reports none. */
  async scan(): Promise<void> {
    const begun = this.#scansBegun
    const isDue = (): boolean => (this.#scanned?.number ?? 0) <= begun
    const options = { calledAt: performance.now(), givesWay: () => this.#nextRefresh?.isUrgent === true }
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

  /** Looks at one path now, and reports its difference. It stores a covered file of up to 1 MiB whatever the budgets. */
  observe(path: string): FileState | undefined {
    const { root, reporter, content } = this.#parts
    reporter.level = this.#scanned ? 'all' : 'known'
    const entry = isInside(root, path) && !this.#isClosed ? this.#updateDownTo(path) : undefined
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
    return this.#parts.clock.now()
  }

  /** Saves the stat cache, so that the next instance reads no unchanged file. */
  save(): void {
    const { content, budget, deferred } = this.#parts
    if (!this.#scanned || this.#isClosed) return
    content.sync()
    content.leases.tidy()
    const now = new Date()
    if (!this.#index.hasUnsavedFiles && unlessMissing(() => utimesSync(this.#savedPath, now, now) ?? true)) return
    const isRacyLeft = confirmRacyFiles(content, this.#index.top)
    saveStatCache(this.#savedPath, this.#index.top, budget.files, this.#isWalking)
    this.#index.hasUnsavedFiles = isRacyLeft || deferred.isOpen
  }

  /** An earlier stat cache is mostly still true, and writing it anew would hold up a step. */
  saveIfMissing(): void {
    if (!existsSync(this.#savedPath)) this.save()
  }

  /** A scan that is under way rejects. */
  close(): void {
    if (this.#isClosed) return
    this.#isClosed = true
    const { root, content, touched, clock, deferred } = this.#parts
    touched.close()
    clock.close()
    runWithoutPause(this.#unpackAll())
    this.#index.abandon(this.#index.top)
    deferred.close()
    content.leases.unpin(keyOf(savedName(root)))
    content.leases.flush()
  }

  #inTurn(pass: () => Promise<unknown>): Promise<void> {
    const done = this.#lastPass.then(pass).then(() => {})
    this.#lastPass = done.catch(() => this.#parts.touched.doubt())
    return done
  }

  async #refresh(): Promise<void> {
    const { unwatched } = this.#index
    const touched = await this.#parts.touched.take()
    this.#checkOpen()
    const isFresh = this.#scanned && Math.abs(Date.now() - this.#scanned.at) < WATCHER_TRUST_MS
    if (isFresh && touched && this.#isRootUndisturbed(touched)) {
      const notRevisited = [...this.#allBlindSpots].filter((path) => !unwatched.has(path))
      this.#setBlindSpots(new Set([...notRevisited, ...(await this.#walk([...touched, ...unwatched]))]))
      if (!this.#index.foundNewLink) return
    }
    await this.#scanAll()
  }

  async #scanAll(options?: PassOptions): Promise<void> {
    const { root, clock, marked } = this.#parts
    const { unwatched } = this.#index
    const scan = { number: ++this.#scansBegun, at: Date.now() }
    const endScan = clock.beginScan()
    const wereUnwatched = [...unwatched]
    unwatched.clear()
    try {
      // A file that only git holds is fetched along with all others that have changed, which must have entries by then.
      if (this.#firstScan) await runInSlices(this.#unpackAll(), () => this.#resume(options))
      this.#setBlindSpots(await (this.#scanned ? this.#walk([root], options) : this.#firstWalk()))
    } catch (error) {
      for (const path of wereUnwatched) unwatched.add(path)
      if (error === GAVE_WAY) return
      throw error
    }
    this.#index.foundNewLink = false
    this.#scanned = scan
    endScan()
    if (!this.#firstScan) marked.save()
    this.#finishInBackground()
  }

  #setBlindSpots(all: Set<string>): void {
    if (isDeepStrictEqual(all, this.#allBlindSpots)) return
    this.#allBlindSpots = all
    const summary = summarise(all)
    if (!isDeepStrictEqual(summary, this.#blindSpots)) this.#blindSpots = summary
  }

  /** Nothing watches the root's parent. Node names an event on a watched folder itself like a child of that name. */
  #isRootUndisturbed(touched: Set<string>): boolean {
    const { root } = this.#parts
    const folder = this.#index.top.entries.get(root)?.folder
    const stat = look(root)
    if (!folder || typeof stat !== 'object' || touched.has(join(root, basename(root)))) return false
    return this.#parts.touched.isWatchingRoot && stat.ino === folder.ino && stat.dev === folder.device
  }

  /** Reads no file that the stat cache knows, and leaves those that git holds for later. */
  async #firstWalk(): Promise<Set<string>> {
    const { deferred } = this.#parts
    const known = new KnownFiles(this.#parts, this.#savedPath)
    this.#firstScan = new FirstScan(this.#parts, this.#index, known)
    try {
      this.#resume()
      const left = await this.#firstScan.sweep(this.#maxFiles, () => this.#resume())
      return await this.#walk(left, { withoutReading: known.entryFor })
    } catch (error) {
      runWithoutPause(this.#unpackAll())
      if (this.#isClosed) deferred.close()
      throw error
    }
  }

  *#unpackAll(): Pausable {
    if (!this.#firstScan) return
    yield* this.#firstScan.finish()
    this.#firstScan = undefined
    // Only now has every folder been noted.
    if (this.#scanned) this.#parts.marked.save()
  }

  /**
   * Does what the first scan left, and pauses for each later one. If the store cannot be written, git still has the
   * bytes, and the next scan tries again.
   */
  #finishInBackground(): void {
    const { deferred } = this.#parts
    if (!deferred.isOpen && !this.#firstScan) return
    const isCopyDue = deferred.isOpen
    this.#index.hasUnsavedFiles ||= isCopyDue
    const inBackground = (work: Pausable): Promise<void> => runInSlices(work, () => this.#lastPass)
    this.#copying ??= nextTurn()
      .then(async () => {
        await inBackground(this.#unpackAll())
        await inBackground(deferred.copyAll())
        if (isCopyDue) this.save()
      })
      .catch(() => {})
      .finally(() => {
        this.#copying = undefined
      })
  }

  /** Gives the blind spots. */
  async #walk(paths: (string | NamesIn)[], options: PassOptions = {}): Promise<Set<string>> {
    const { content, exclusions, budget } = this.#parts
    const walk = new Walk(this.#parts, this.#index, { ...options, maxFiles: this.#maxFiles, held: this.#held })
    const resume = (): undefined => {
      this.#resume(options)
      walk.resumed()
    }
    resume()
    budget.forgetStoreSize()
    this.#isWalking = true
    await runInSlices(walk.run(paths), resume).finally(() => {
      this.#isWalking = false
    })
    exclusions.forgetPaths()
    content.leases.flush()
    return walk.blindSpots
  }

  /** To be called as a pass begins, and after each of its pauses. */
  #resume({ givesWay }: PassOptions = {}): undefined {
    this.#checkOpen()
    if (givesWay?.()) throw GAVE_WAY
    this.#parts.reporter.level = this.#scanned ? 'all' : 'none'
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new Error(`The baseline of ${this.#parts.root} was closed during a scan.`)
  }

  #updateDownTo(path: string): TreeEntry | undefined {
    const index = this.#index
    let parent: Folder | undefined = index.top
    let entry: TreeEntry | undefined
    for (const name of index.namesTo(path)) {
      if (!parent || this.#parts.exclusions.isPrivate(parent.prefix + name)) return undefined
      const found = parent === index.top ? look(name) : lookExact(parent.prefix + name)
      if (typeof found === 'string') return undefined
      entry = index.update(parent, name, found)
      if (!entry && !parent.isComplete) index.put(parent, name, TreeEntry.placeholder(ABSENT))
      parent = entry?.folder
    }
    return entry
  }
}
