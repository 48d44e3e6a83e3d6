import { type CancellationToken, Disposable, EventEmitter, workspace } from 'vscode'
import { contains, resolveLinks } from '../paths.ts'
import {
  type MethodName,
  messageOf,
  type Params,
  type Result,
  type SessionSummary,
  type SessionView,
} from '../protocol.ts'
import { atMost, batch } from '../timing.ts'
import { log } from '../ui/log.ts'
import type { Host } from './connection.ts'
import { type Hosts, PATIENCE_MS } from './hosts.ts'

/** What commands take as their argument. Each row of the Sessions view has these fields. */
export interface SessionRef {
  sessionId: string
}
export interface MessageRef extends SessionRef {
  messageId: string
  /** Narrows it to one step of the message. */
  step?: number
}

type SessionMethod = { [M in MethodName]: Params<M> extends { sessionId: string } ? M : never }[MethodName]

/** What one process says of the sessions. */
interface Listing {
  summaries: Map<string, SessionSummary>
  /** Pushes that arrived while a list was on its way, and may be newer than it. */
  pushed?: Map<string, SessionSummary>
}

/** This workspace's sessions across all DSH processes, and the way to the process that holds each. */
export class Sessions implements Disposable {
  private readonly changed = new EventEmitter<ReadonlySet<string>>()
  /** Names the sessions whose summary or view may differ. Also fires, with none, when a list has arrived. */
  readonly onDidChange = this.changed.event

  private readonly hosts: Hosts
  private readonly listings = new Map<Host, Listing>()
  private readonly views = new Map<string, Promise<SessionView>>()
  private readonly subscriptions: Disposable
  private folders: string[] = []
  private listed: Promise<void> = Promise.resolve()
  private touched = new Set<string>()
  private readonly announce = batch(40, () => {
    const touched = this.touched
    this.touched = new Set()
    this.changed.fire(touched)
  })

  constructor(hosts: Hosts) {
    this.hosts = hosts
    this.subscriptions = Disposable.from(
      this.changed,
      this.announce,
      hosts.onDidChange(() => this.refresh()),
      hosts.onDidChangeSession(({ host, summary }) => this.receive(host, summary)),
      workspace.onDidChangeWorkspaceFolders(() => this.refresh()),
    )
  }

  /** Settles once the processes that are there now have listed their sessions. */
  async ready(): Promise<void> {
    await this.hosts.ready
    await this.listed
  }

  /** Newest first. */
  list(): SessionSummary[] {
    return this.ids()
      .flatMap((id) => this.get(id) ?? [])
      .sort((a, b) => b.updatedAt - a.updatedAt)
  }

  /** The word of the process that holds the session, else the latest word. */
  get(sessionId: string): SessionSummary | undefined {
    const summaries = [...this.listings.values()].flatMap(({ summaries }) => summaries.get(sessionId) ?? [])
    return summaries.find(({ state }) => state !== 'cold') ?? summaries.sort((a, b) => b.updatedAt - a.updatedAt)[0]
  }

  holder(sessionId: string): Host | undefined {
    return this.hosts.connected.find(
      (host) => (this.listings.get(host)?.summaries.get(sessionId)?.state ?? 'cold') !== 'cold',
    )
  }

  async request<M extends SessionMethod>(
    method: M,
    params: Params<M> & { sessionId: string },
    token?: CancellationToken,
  ): Promise<Result<M>> {
    if (!this.holder(params.sessionId)) await this.ready()
    return (this.holder(params.sessionId) ?? this.hosts.primary()).request(method, params, token)
  }

  /** Makes the host load the session's log. The answer is kept until the session changes. */
  view(sessionId: string): Promise<SessionView> {
    const kept = this.views.get(sessionId)
    if (kept) return kept
    log.debug(`Loading session ${sessionId}`)
    const view = this.request('view', { sessionId })
    this.views.set(sessionId, view)
    view.catch(() => this.views.get(sessionId) === view && this.views.delete(sessionId))
    return view
  }

  /** Asks every process again: one that has ended may have held sessions that the others have not listed. */
  refresh(): Promise<void> {
    this.touch(this.ids())
    for (const host of this.listings.keys()) if (!this.hosts.connected.includes(host)) this.listings.delete(host)
    this.listed = atMost(PATIENCE_MS, Promise.all(this.hosts.connected.map((host) => this.load(host))))
    return this.listed
  }

  private async load(host: Host): Promise<void> {
    const listing: Listing = this.listings.get(host) ?? { summaries: new Map() }
    const pushed = new Map<string, SessionSummary>()
    listing.pushed = pushed
    this.listings.set(host, listing)
    try {
      this.folders = await workspaceFolders()
      const summaries = await host.request('sessions', this.folders.length > 0 ? { folders: this.folders } : {})
      if (listing.pushed !== pushed) return
      listing.summaries = new Map([...summaries.map((each) => [each.id, each] as const), ...pushed])
      listing.pushed = undefined
      this.touch(listing.summaries.keys())
    } catch (error) {
      log.error(`DSH process ${host.announcement.pid} did not list its sessions: ${messageOf(error)}`)
    }
  }

  private receive(host: Host, summary: SessionSummary): void {
    const listing = this.listings.get(host)
    const { id, cwd } = summary
    const related = (folder: string) => contains(folder, cwd) || contains(cwd, folder)
    if (!listing || !(listing.summaries.has(id) || this.folders.length === 0 || this.folders.some(related))) return
    listing.summaries.set(id, summary)
    listing.pushed?.set(id, summary)
    this.touch([id])
  }

  private ids(): string[] {
    return [...new Set([...this.listings.values()].flatMap(({ summaries }) => [...summaries.keys()]))]
  }

  private touch(sessionIds: Iterable<string>): void {
    for (const id of sessionIds) {
      this.views.delete(id)
      this.touched.add(id)
    }
    this.announce.schedule()
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}

/** Each folder as it was opened and with its symlinks resolved: DSH may have been started by either name. */
async function workspaceFolders(): Promise<string[]> {
  const opened = (workspace.workspaceFolders ?? [])
    .filter(({ uri }) => uri.scheme === 'file')
    .map(({ uri }) => uri.fsPath)
  return [...new Set([...opened, ...(await Promise.all(opened.map(resolveLinks)))])]
}
