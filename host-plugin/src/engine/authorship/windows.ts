import { setImmediate as nextTurn } from 'node:timers/promises'
import { endProcesses } from '../../platform/strays.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { CallSite, SessionRef } from '../ledger/records.ts'
import type { ActivityBoard } from './activity-board.ts'
import { Backgrounds, type Stray } from './backgrounds.ts'
import type { Command } from './command.ts'
import type { KnownWrites } from './known-writes.ts'
import { changeTimeOf, isRebuilt, keepsChanging } from './repeated-changes.ts'
import { isCall, type StepPlace, type Window } from './window.ts'
import type { Workspace } from './workspace.ts'
import type { Workspaces } from './workspaces.ts'

interface Parts {
  readonly workspaces: Workspaces
  readonly knownWrites: KnownWrites
  readonly ledgers: Ledgers
  readonly board: ActivityBoard
  onError(error: unknown): void
}

/** A step that is given no place is a message of its own. */
type PlacedSite = CallSite & Partial<StepPlace>

function placed(site: PlacedSite): CallSite & StepPlace {
  return { message: site.anchor, order: 0, ...site }
}

/** The life of a call that may write anything: `open`, the call itself, `close`, and `finish`. */
export class Windows {
  readonly #open = new Map<string, { workspace: Workspace; window: Window; postEnd: () => void }>()
  /** The closed windows that do not have their last record yet. */
  readonly #owed = new Map<Window, Promise<void>>()
  readonly #backgrounds: Backgrounds
  readonly #parts: Parts

  constructor(parts: Parts) {
    this.#parts = parts
    this.#backgrounds = new Backgrounds(
      (workspace, window) => this.#owe(window, workspace.finish(window)),
      parts.onError,
    )
  }

  get idle(): boolean {
    return this.#parts.workspaces.all.every(({ windows }) => windows.length === 0)
  }

  /**
   * A session has opened, or has the new message `anchor`: takes in what the user changed, while the model thinks.
   * `jobs` are the steps whose jobs are running.
   */
  async prepare(
    session: SessionRef,
    anchor?: string,
    jobs: readonly (StepPlace & { anchor: string })[] = [],
  ): Promise<void> {
    const { workspaces, ledgers } = this.#parts
    const site = { session, agentId: session.id, tool: 'background' }
    for (const job of jobs) this.#backgrounds.addJob({ ...site, ...job })
    const workspace = workspaces.of(session)
    await workspace.refresh()
    if (anchor === undefined) return

    // What an earlier worker or DSH process left running has had no window since.
    await this.settled(session.id)
    const live = workspace.windows.filter((window) => window.session.id === session.id)
    for (const job of jobs.filter((each) => !live.some((window) => window.anchor === each.anchor)))
      await this.#backgrounds.look({ workspace, site: { ...site, ...job }, hasJob: true })
    if (live.length > 0) return
    const { openings, closed } = ledgers.history(session)
    const start = openings.findLast(({ id }) => !closed.has(id))?.anchor ?? anchor
    await this.#backgrounds.look({ workspace, site: placed({ ...site, anchor: start }), hasJob: false })
  }

  /** Gives the window's id once all that came before it is known to be someone else's. */
  async open(call: PlacedSite, commands: readonly Command[] = []): Promise<string> {
    const { workspaces, knownWrites, ledgers, board } = this.#parts
    const site = placed(call)
    const workspace = workspaces.of(site.session)
    // A write that the watcher missed, and that this window then overwrites, counts for this window. That is harmless
    // only where the scans still owed are for the same session and the same message.
    const isFollowUp = [...this.#owed.keys()].every(
      ({ session, message }) => session.id === site.session.id && message === site.message,
    )
    // Before the refresh too, which passes over a folder that a move has renamed and so over the user's files in it.
    knownWrites.flush()
    await workspace.refresh(isFollowUp)
    knownWrites.flush()
    const window = workspace.open(site)
    const postEnd = board.begin({ sessionId: site.session.id, path: workspace.root }, 'window')
    this.#open.set(window.id, { workspace, window, postEnd })
    try {
      for (const command of commands) this.addCommand(window.id, command)
    } catch (error) {
      this.close(window.id, [], false)
      throw error
    }
    // DSH's log shows a root's call after a crash, but nothing shows a subagent's unless its opening is on disk.
    if (site.agentId !== site.session.id) ledgers.tryFlush()
    return window.id
  }

  /** A shell command is about to run in the window. */
  addCommand(id: string, command: Command): void {
    const { workspace, window } = this.#opened(id)
    window.command.add(command)
    for (const path of window.command.targets) window.unwritten.set(path, changeTimeOf(path))
    workspace.watch(window, window.command.named)
  }

  /** Notes the time and returns; the scan follows. `hasJob` says that the call left one of DSH's jobs running. */
  close(id: string, calls: readonly string[], hasJob: boolean, isUnsandboxed = false): void {
    const { workspace, window, postEnd } = this.#opened(id)
    this.#open.delete(id)
    if (hasJob) this.#backgrounds.addJob(window)
    if (isUnsandboxed) window.unsandboxed = true
    window.calls = calls
    workspace.close(window)
    postEnd()
    this.#owe(window, this.#finish(workspace, window, hasJob))
  }

  /** Some of the session's jobs have ended. `running` are the anchors of the steps that still have one. */
  async jobsEnded(sessionId: string, running: readonly string[] = []): Promise<void> {
    this.#backgrounds.keepJobs(sessionId, running)
    await this.#lookAtProcesses(sessionId)
  }

  /** The processes that these steps left running, and that are surely the agent's. */
  async strays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    await this.#lookAtProcesses(sessionId)
    return this.#backgrounds.strays(sessionId, anchors).filter(({ isProven }) => isProven)
  }

  /** Ends those processes, and gives them. */
  async stopStrays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    const strays = await this.strays(sessionId, anchors)
    if (strays.length > 0) await endProcesses(() => this.strays(sessionId, anchors))
    return strays
  }

  /** Resolves once each window that the session has closed so far has its last record. */
  async settled(sessionId: string): Promise<void> {
    const owed = (): Promise<void>[] =>
      [...this.#owed].flatMap(([{ session }, work]) => (session.id === sessionId ? work : []))
    await Promise.all(owed())
    // A job that was over before its call's scan began has left a window of its own by now.
    await Promise.all(owed())
  }

  /**
   * Records all that the steps `anchors`, or any, have changed so far. Gives the ids of the session's windows that are
   * still open, and the names of the processes that those steps left running.
   */
  async catchUp(sessionId: string, anchors?: readonly string[]): Promise<{ live: string[]; strays: string[] }> {
    const { workspaces } = this.#parts
    await this.#lookAtProcesses(sessionId)
    const own = (windows: readonly Window[]): Window[] => windows.filter(({ session }) => session.id === sessionId)
    for (const workspace of workspaces.all)
      if (own(workspace.openWindows).some(({ anchor }) => anchors?.includes(anchor) ?? true)) await workspace.catchUp()
    await this.settled(sessionId)
    workspaces.checkSuspects()
    return {
      live: workspaces.all.flatMap(({ windows }) => own(windows).map(({ id }) => id)),
      strays: this.#backgrounds.strays(sessionId, anchors).map(({ name, pid }) => `${name} ${pid}`),
    }
  }

  /** Who last changed a path, where that is known to be neither the user nor one of this session's calls. */
  changedBy(session: SessionRef, path: string): 'session' | 'process' | undefined {
    const { workspaces, board } = this.#parts
    const workspace = workspaces.find(session)
    const run = workspace?.repeated.get(path)
    const writes = ({ command, openFiles }: Window): boolean => command.repeated.has(path) || !!openFiles?.().has(path)
    if (
      (run && (keepsChanging(run) || isRebuilt(run))) ||
      workspace?.windows.some((each) => !isCall(each) && writes(each))
    )
      return 'process'
    const sessions = board.sessionsAt(path, changeTimeOf(path))
    return sessions.length > 0 && !sessions.includes(session.id) ? 'session' : undefined
  }

  /** Before the thread ends. What is still running stays unclosed in the ledger, as nobody will be watching. */
  async drain(): Promise<void> {
    const { workspaces, knownWrites } = this.#parts
    knownWrites.flush()
    await Promise.all(this.#owed.values())
    await this.#backgrounds.look()
    await this.#backgrounds.stopLooking()
    await Promise.all(this.#owed.values())
    for (const workspace of workspaces.all) if (workspace.windows.length > 0) await workspace.catchUp()
    workspaces.checkSuspects()
  }

  async #finish(workspace: Workspace, window: Window, hasJob: boolean): Promise<void> {
    // The window's answer goes out first: nothing below is for the agent to wait for.
    await nextTurn()
    workspace.afterClose(window)
    try {
      await this.#backgrounds.look({ workspace, site: window, call: window, hasJob })
    } catch (error) {
      // It may have left something running that nobody watches.
      window.isFaulty = true
      this.#parts.onError(error)
    }
    await workspace.repeated.probe(window, () => workspace.windows)
    await workspace.finish(window)
  }

  async #lookAtProcesses(sessionId: string): Promise<void> {
    await this.settled(sessionId)
    if (this.#backgrounds.has(sessionId)) await this.#backgrounds.look()
    await this.settled(sessionId)
  }

  #opened(id: string) {
    const open = this.#open.get(id)
    if (!open) throw new Error('the worker that opened this window has ended')
    return open
  }

  #owe(window: Window, work: Promise<void>): void {
    this.#owed.set(
      window,
      work.catch(this.#parts.onError).finally(() => this.#owed.delete(window)),
    )
  }
}
