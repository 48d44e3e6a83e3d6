import type { Session, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import { messageOf, RewindError, type SessionSummary } from '../../protocol/index.ts'
import { eventsOf, readStored, storedHeaders, storedSummary } from './api/storage.ts'
import { sessionApi } from './api/web-app.ts'
import { isSubagent, SessionLog } from './session-log.ts'
import { hostRefusal } from './support.ts'
import type { Agent, Context } from './types.ts'

type RootHeader = SessionHeader & { readonly cwd: string }

/** DSH's sessions, live and cold. */
export class Sessions {
  private readonly ctx: Context
  /** Asked at most events, and each look-up on the context goes through a proxy. */
  private readonly agents: Context['agents']
  private readonly checkpointTool: () => string
  private readonly logs = new WeakMap<Session, SessionLog>()
  /** DSH gives the same events for as long as a cold log is unchanged and in its own cache. */
  private readonly coldLogs = new WeakMap<object, SessionLog>()

  /** `onChange` hears of each change to a live session that a client would show. */
  constructor(ctx: Context, checkpointTool: () => string, onChange: (agent: Agent) => void) {
    this.ctx = ctx
    this.agents = ctx.agents
    this.checkpointTool = checkpointTool
    ctx.on('session/event', (session, event) => {
      const agent = this.logs.get(session)?.read(event) && this.agent(session.id)
      if (agent) onChange(agent)
    })
  }

  /** Reads the log at the first call, and follows it from then on. */
  logOf({ session }: Pick<Agent, 'session'>): SessionLog {
    let log = this.logs.get(session)
    if (!log) {
      if (hostRefusal) throw hostRefusal
      log = new SessionLog(session.header, eventsOf(session), this.checkpointTool())
      this.logs.set(session, log)
    }
    return log
  }

  agent(sessionId: string): Agent | undefined {
    return this.agents.get(sessionId as SessionId)
  }

  /** Starts no agent. */
  async read(sessionId: string): Promise<SessionLog> {
    const agent = this.agent(sessionId)
    if (agent) return this.logOf(agent)
    if (hostRefusal) throw hostRefusal
    const stored = await readStored(this.ctx, sessionId as SessionId).catch(async (cause: unknown) => {
      const exists = (await storedHeaders(this.ctx)).some((header) => header.id === sessionId)
      if (exists) throw new RewindError('CANNOT_RESUME', messageOf(cause), { cause })
    })
    if (!stored) throw new RewindError('NO_SUCH_SESSION', sessionId)
    const last = stored.events.at(-1) ?? stored.meta
    const log = this.coldLogs.get(last) ?? new SessionLog(stored.meta, stored.events, this.checkpointTool())
    this.coldLogs.set(last, log)
    return log
  }

  get canResume(): boolean {
    return !hostRefusal && sessionApi(this.ctx) !== undefined
  }

  /** Opens a cold session as DSH's own page would, with the tools of its preset. */
  async resume(sessionId: string): Promise<Agent> {
    const { cwd } = (await this.read(sessionId)).ref
    await sessionApi(this.ctx)?.resume(sessionId as SessionId, cwd)
    const agent = this.agent(sessionId)
    if (!agent) throw new RewindError('CANNOT_RESUME', sessionId)
    return agent
  }

  summaryOf(agent: Agent): SessionSummary {
    const { ref, title, updatedAt } = this.logOf(agent)
    return { id: ref.id, title, cwd: ref.cwd, updatedAt, state: agent.status }
  }

  /** The headers of the root sessions, stored and live. */
  async headers(): Promise<RootHeader[]> {
    if (hostRefusal) throw hostRefusal
    const all = [...(await storedHeaders(this.ctx)), ...this.agents.list().map(({ session }) => session.header)]
    return [...new Map(all.map((header) => [header.id, header])).values()].filter(
      (header): header is RootHeader => !isSubagent(header) && header.cwd !== undefined,
    )
  }

  /** Reads DSH's cache of titles, and no log. */
  glance(header: RootHeader): SessionSummary {
    const agent = this.agent(header.id)
    if (agent && this.logs.has(agent.session)) return this.summaryOf(agent)
    return { id: header.id, ...storedSummary(this.ctx, header), cwd: header.cwd, state: agent?.status ?? 'cold' }
  }
}
