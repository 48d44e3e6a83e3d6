import { isInside } from '../../platform/paths.ts'
import { ABSENT } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { RepositoryWatcher } from '../git/watcher.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { type CallSite, recordId } from '../ledger/records.ts'
import type { Baseline, Difference, ScanListener } from '../scan/baseline.ts'
import type { ActivityBoard } from './activity-board.ts'
import { attribute, type Evidence } from './attribution.ts'
import { CommandPaths } from './command.ts'
import { Findings } from './findings.ts'
import { NamedFiles } from './named-files.ts'
import { Renames } from './renames.ts'
import { grows, RepeatedChanges } from './repeated-changes.ts'
import { Repositories } from './repositories.ts'
import { isCall, isOpen, type StepPlace, type Window } from './window.ts'

/** Accepts a difference whose author is known, so that it counts for no window. */
export type Explained = (difference: Difference) => boolean

export interface WorkspaceParts {
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly board: ActivityBoard
  makeBaseline(root: string, listener: ScanListener): Baseline
  onError(error: unknown): void
}

interface Seen {
  readonly difference: Difference
  readonly windows: readonly Window[]
  /** `identity`: something that scans do not look into came or went, which matters only as half of a rename. */
  readonly source: 'scan' | 'named' | 'identity'
}

/** One folder that sessions work in. Turns what changes there into the records of their windows. */
export class Workspace {
  readonly root: string
  readonly baseline: Baseline
  readonly repeated: RepeatedChanges
  readonly repositories: Repositories
  /** Open, or closed with no full scan since. Oldest first. */
  windows: readonly Window[] = []

  readonly #parts: WorkspaceParts
  readonly #named: NamedFiles
  /** Not in the ledgers yet. */
  #seen: Seen[] = []
  #explained: Explained | undefined
  readonly #holds = new Set<Promise<void>>()
  #scanning: Promise<void> | undefined

  constructor(root: string, parts: WorkspaceParts) {
    this.root = root
    this.#parts = parts
    this.#named = new NamedFiles(parts.content)
    this.repositories = new Repositories({
      ...parts,
      watcher: new RepositoryWatcher(root, parts.content),
      gitEntries: () => this.baseline.gitEntries,
      windows: () => this.windows,
    })
    this.repeated = new RepeatedChanges(root, parts.content)
    this.baseline = parts.makeBaseline(root, {
      onDifference: (difference) => this.#see({ difference, windows: this.windows, source: 'scan' }),
      onUncovered: (change) =>
        this.#see({
          difference: { ...change, before: ABSENT, after: ABSENT },
          windows: this.windows,
          source: 'identity',
        }),
      onExcluded: (path) => {
        for (const window of this.windows) window.excluded.add(path)
      },
    })
  }

  get openWindows(): Window[] {
    return this.windows.filter(isOpen)
  }

  /** Opens a call's window, or with `openFiles` that of what a call left running. Refresh first. */
  open(site: CallSite & StepPlace, openFiles?: Window['openFiles']): Window {
    const { session, anchor, agentId, tool, message, order } = site
    this.repositories.look()
    const window: Window = {
      ...{ session, anchor, agentId, tool, message, order },
      id: recordId(),
      openedAt: this.baseline.now(),
      isReady: false,
      command: new CommandPaths(),
      unwritten: new Map(),
      excluded: new Set(),
      renames: new Renames(),
      blind: new Set(this.baseline.blindSpots),
      openFiles,
    }
    const kind = isCall(window) ? 'call' : 'background'
    this.#parts.ledgers.add(session, { type: 'open', id: window.id, time: Date.now(), anchor, tool, kind })
    this.windows = [...this.windows, window]
    this.repositories.watch(window)
    return window
  }

  /** Has a window watch those of these paths that no scan covers. */
  watch(window: Window, paths: Iterable<string>): void {
    // A credential is never read, but a change to one is still named.
    const isOutsideCredential = (path: string): boolean =>
      !isInside(this.root, path) && this.#parts.content.credentials.has(path)
    const uncovered = [...paths].filter(
      (path) => this.baseline.scopeOf(path) === 'uncovered' || isOutsideCredential(path),
    )
    this.#lookAtNamed(uncovered)
    this.#named.watch(window, uncovered)
  }

  /** Notes the time. The named files cannot be dated, so they are looked at now. `afterClose` is to follow at once. */
  close(window: Window): void {
    window.closedAt = this.baseline.now()
    this.#lookFor(window, () => this.#lookAtNamed(this.#named.pathsOf(window)))
  }

  /** Nor can a repository's change be dated, and the user's next commit must not be taken for the window's. */
  afterClose(window: Window): void {
    this.#lookFor(window, () => this.repositories.look())
  }

  /** Scans after a window that has closed, and writes its last record. */
  finish(window: Window): Promise<void> {
    this.#named.release(window)
    window.isReady = true
    return this.#settle()
  }

  /** Brings the baseline up to now, as it must be before anyone writes. */
  async refresh(isUrgent = false): Promise<void> {
    try {
      await this.baseline.refresh(isUrgent)
    } finally {
      this.record()
    }
  }

  /** Records what the windows that are still open have changed so far. */
  async catchUp(): Promise<void> {
    for (const window of this.openWindows) this.#lookAtNamed(this.#named.pathsOf(window))
    this.repositories.look()
    await this.#settle()
  }

  /** Looks at one path now. `record` is to follow. */
  observe(path: string, explained?: Explained): void {
    this.#explained = explained
    try {
      this.#lookAtNamed([path])
      if (isInside(this.root, path)) this.baseline.observe(path)
    } finally {
      this.#explained = undefined
    }
  }

  /** Has scans pass over a path until the release. */
  hold(path: string): () => void {
    const release = this.baseline.hold(path)
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#holds.add(promise)
    return () => {
      release()
      this.#holds.delete(promise)
      resolve()
    }
  }

  /** Writes what has been seen to the ledgers, and closes `finished`. */
  record(finished: readonly Window[] = []): void {
    const { board, ledgers } = this.#parts
    const findings = new Findings()
    const earliest = this.#seen.reduce((time, { windows }) => Math.min(time, windows[0]?.openedAt ?? time), Infinity)
    const activities = earliest < Infinity ? board.since(earliest) : []
    const openFiles = new Map<Window, ReadonlySet<string> | undefined>()
    const hasOpen: Evidence['hasOpen'] = (background, path) => {
      if (!openFiles.has(background)) openFiles.set(background, background.openFiles?.())
      return openFiles.get(background)?.has(path) ?? false
    }
    const paths = this.#seen.map((seen) => this.#credit(seen, { activities, hasOpen }, findings))
    this.#seen = []
    for (const window of this.windows) for (const path of this.baseline.blindSpots) window.blind.add(path)
    findings.write(ledgers, finished)
    for (const path of paths) this.#correctSuspects(path)
  }

  #lookFor(window: Window, look: () => void): void {
    try {
      look()
    } catch (error) {
      window.isFaulty = true
      this.#parts.onError(error)
    }
  }

  #see(seen: Seen): void {
    if (this.#explained?.(seen.difference)) this.repeated.forget(seen.difference.path)
    else this.#seen.push(seen)
  }

  #lookAtNamed(paths: readonly string[]): void {
    for (const { difference, windows } of this.#named.look(paths)) {
      const { path, before } = difference
      const isExcludedFolder = before.kind === 'unheld' && before.why === 'not-seen' && isInside(this.root, path)
      if (isExcludedFolder) for (const window of windows) window.excluded.add(path)
      else this.#see({ difference, windows, source: 'named' })
    }
  }

  /** Hands one difference to the windows that may have made it, and gives its path. */
  #credit(seen: Seen, known: Pick<Evidence, 'activities' | 'hasOpen'>, findings: Findings): string {
    const { difference, windows, source } = seen
    const { path, before, after, beforeMtimeMs } = difference
    const run = source === 'scan' ? this.repeated.add(difference, windows) : undefined
    const isAppend = (each: Difference): boolean => this.repeated.isAppend(each)
    for (const found of attribute(difference, { ...known, windows, run, isAppend })) {
      const { window, rivals } = found
      const { named, targets } = window.command
      const doubt =
        found.doubt ?? (source === 'named' && this.#mayBeOthers(difference, window) ? 'background' : undefined)
      if (!doubt && !rivals && source !== 'named') window.renames.note(difference)
      if (source === 'identity') continue
      const changeId = findings.addChange({ ...found, doubt }, { path, before, after, mtime: beforeMtimeMs })
      if (!(run?.appends || run?.isRestless) || !isCall(window) || before.kind !== 'file' || targets.has(path)) continue
      const isOwn = run.background?.session.id === window.session.id
      const background = isOwn && !named.has(path) ? run.background : undefined
      if (background || !doubt) run.suspects.push({ call: window, changeId, background })
    }
    for (const window of windows) window.unwritten.delete(path)
    return path
  }

  /** A command also names files that it only reads, such as a log or another program's file in `/tmp`. */
  #mayBeOthers(difference: Difference, { command }: Window): boolean {
    const { path, before, after } = difference
    const isWritten = (each: string): boolean => each === path || (after.kind === 'folder' && isInside(path, each))
    if ([...command.written].some(isWritten)) return false
    return !isInside(this.root, path) || (before.kind === 'file' && grows(difference))
  }

  /** A log shows itself only by going on growing, by which time some of its lines are in a call's record. */
  #correctSuspects(path: string): void {
    for (const { call, changeId, background } of this.repeated.takeSuspects(path)) {
      const correction = { changeIds: [changeId], doubt: 'background', anchor: background?.anchor } as const
      this.#parts.ledgers.add(call.session, { type: 'save', time: Date.now(), ...correction })
    }
  }

  /** Scans in full, and writes the last record of each window that is ready. Watchers lose events, so no less will do. */
  async #settle(): Promise<void> {
    // The failure of a scan that began earlier is for its own callers.
    if (this.#scanning) await this.#scanning.catch(() => {})
    this.#scanning ??= this.#scan()
    await this.#scanning
  }

  /** One scan serves all who wait. If it fails, its windows stay unclosed in the ledger. */
  async #scan(): Promise<void> {
    const ready = this.windows.filter(({ isReady }) => isReady)
    try {
      // A window may have written a path that is held, and its record is not whole until that is looked at.
      await Promise.all(this.#holds)
      await this.baseline.scan()
      this.repositories.lookAfterScan()
      this.record(ready)
    } finally {
      this.windows = this.windows.filter((window) => !ready.includes(window))
      this.#scanning = undefined
    }
  }
}
