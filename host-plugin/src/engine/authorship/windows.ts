import { setImmediate as nextTurn } from 'node:timers/promises'
import { findStrays } from '../../platform/strays.ts'
import type { CallSite } from '../ledger/records.ts'
import type { ActivityBoard } from './activity-board.ts'
import type { Span, Workspace } from './workspace.ts'

/** A server may be left running all day, and each look outside Linux starts a process. */
const STRAY_POLL_MS = process.platform === 'linux' ? 500 : 3000

interface Window {
  readonly site: CallSite
  readonly workspace: Workspace
  readonly span: Span
  readonly end: () => void
}

/** What a session has left running. */
interface Background {
  readonly workspace: Workspace
  readonly span: Span
  readonly agentIds: Set<string>
  /** DSH knows of a job, so there is no need to look for processes. */
  job: boolean
  strays: string[]
  /** Counts what was added, so that a look for processes that began earlier does not end it. */
  revision: number
  timer?: NodeJS.Timeout
}

/** The windows of tool calls that may write anything, and the life of what they leave running. */
export class Windows {
  private readonly windows = new Map<string, Window>()
  private readonly backgrounds = new Map<string, Background>()
  /** The scans still owed, each with its session. */
  private readonly closing = new Map<Promise<void>, string>()
  /** Those owed since before their session's latest message. */
  private readonly beforeMessage = new WeakSet<Promise<void>>()
  private readonly board: ActivityBoard
  private readonly onError: (error: unknown) => void

  constructor(board: ActivityBoard, onError: (error: unknown) => void) {
    this.board = board
    this.onError = onError
  }

  get idle(): boolean {
    return this.windows.size + this.backgrounds.size + this.closing.size === 0
  }

  /** Gives the window's id once all that came before it is known to be someone else's. */
  async open(workspace: Workspace, site: CallSite): Promise<string> {
    // A write that the watcher missed, and that this window then overwrites, counts for this window. That is harmless
    // only where the scans still owed are for the same session and the same message.
    const follows = [...this.closing].every(
      ([scan, owner]) => owner === site.session.id && !this.beforeMessage.has(scan),
    )
    await workspace.refresh(follows)
    const end = this.board.begin({ sessionId: site.session.id, path: workspace.root }, 'window')
    const span = workspace.open(site.session, 'window', site.tool, site.anchor)
    this.windows.set(span.id, { site, workspace, span, end })
    return span.id
  }

  /** Notes the time and returns; the scan follows. `job` says that the call left one of DSH's jobs running. */
  close(id: string, calls: readonly string[], job: boolean): void {
    const window = this.windows.get(id)
    if (!window) throw new Error('the worker that opened this window has ended')
    this.windows.delete(id)
    void this.track(window.span.sessionId, this.finish(window, calls, job))
  }

  /** The session's jobs have all ended. */
  async jobsEnded(sessionId: string): Promise<void> {
    await this.settled(sessionId)
    const background = this.backgrounds.get(sessionId)
    if (!background) return
    background.job = false
    await this.watch(background)
  }

  /** What the session's background and its subagents' open windows change from now on stands after `anchor`. */
  advance(sessionId: string, anchor: string): void {
    for (const scan of this.owedBy(sessionId)) this.beforeMessage.add(scan)
    for (const { workspace, span } of [...this.windows.values(), ...this.backgrounds.values()])
      if (span.sessionId === sessionId) workspace.moveAnchor(span, anchor)
  }

  /** Takes up what was left running under an earlier worker or DSH process, which nothing has watched since. */
  async resume(workspace: Workspace, site: CallSite, job: boolean): Promise<void> {
    const since = workspace.baseline.now()
    if (this.backgrounds.has(site.session.id)) return
    if (job || (await findStrays(new Set([site.agentId]))).length > 0) this.extend(workspace, site, since, job)
  }

  /** Resolves once each window that the session has closed so far has its record. */
  async settled(sessionId: string): Promise<void> {
    await Promise.all(this.owedBy(sessionId))
  }

  /** Before the thread ends. What is still running stays unclosed in the ledger, as nobody will be watching. */
  async drain(): Promise<void> {
    await Promise.all(this.closing.keys())
    await Promise.all([...this.backgrounds.keys()].map((sessionId) => this.catchUp(sessionId)))
  }

  /** Records all that the session has changed so far. Gives the openings still live, and the processes still running. */
  async catchUp(sessionId: string): Promise<{ live: string[]; strays: string[] }> {
    await this.settled(sessionId)
    const background = this.backgrounds.get(sessionId)
    if (!background) return { live: [], strays: [] }
    await this.watch(background)
    if (background.span.closedAt === undefined) await background.workspace.settle()
    await this.settled(sessionId)
    return { live: background.span.closedAt === undefined ? [background.span.id] : [], strays: background.strays }
  }

  private owedBy(sessionId: string): Promise<void>[] {
    return [...this.closing].flatMap(([scan, owner]) => (owner === sessionId ? scan : []))
  }

  private async finish({ site, workspace, span, end }: Window, calls: readonly string[], job: boolean): Promise<void> {
    const closedAt = workspace.baseline.now()
    Object.assign(span, { closedAt, calls })
    end()
    // The window's answer goes out first: nothing below is for the agent to wait for.
    await nextTurn()
    const anchor = span.anchors.at(-1)?.key ?? site.anchor
    const background = this.backgrounds.get(site.session.id)
    const strays = job || background ? [] : await findStrays(new Set([site.agentId]))
    if (job || background || strays.length > 0) this.extend(workspace, { ...site, anchor }, closedAt, job)
    await workspace.settle()
  }

  private extend(workspace: Workspace, site: CallSite, since: number, job: boolean): void {
    const background = this.backgrounds.get(site.session.id) ?? {
      workspace,
      span: workspace.open(site.session, 'background', site.tool, site.anchor, since),
      agentIds: new Set<string>(),
      job,
      strays: [],
      revision: 0,
    }
    background.agentIds.add(site.agentId)
    background.job ||= job
    background.revision++
    this.backgrounds.set(site.session.id, background)
    this.watchLater(background)
  }

  private watchLater(background: Background): void {
    clearTimeout(background.timer)
    if (!background.job) background.timer = setTimeout(() => this.watch(background).catch(this.onError), STRAY_POLL_MS)
  }

  /** Ends the background span if nothing of it runs any more. */
  private async watch(background: Background): Promise<void> {
    const { span, workspace, revision } = background
    background.strays = await findStrays(background.agentIds)
    if (span.closedAt !== undefined) return
    if (background.job || background.strays.length > 0 || background.revision !== revision)
      return this.watchLater(background)
    clearTimeout(background.timer)
    this.backgrounds.delete(span.sessionId)
    span.closedAt = workspace.baseline.now()
    await this.track(span.sessionId, workspace.settle())
  }

  private track(sessionId: string, work: Promise<void>): Promise<void> {
    const tracked = work.catch(this.onError).finally(() => this.closing.delete(tracked))
    this.closing.set(tracked, sessionId)
    return tracked
  }
}
