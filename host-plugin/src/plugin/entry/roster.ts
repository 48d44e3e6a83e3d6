import { EventEmitter } from 'node:events'
import { holdSession, otherHolders } from '../../platform/holders.ts'
import { fileNameOf, type Layout } from '../../platform/layout.ts'
import { isInside } from '../../platform/paths.ts'
import { realPath } from '../../platform/real-path.ts'
import { type Notification, RewindError, type SessionSummary } from '../../protocol/index.ts'
import { isLocal } from '../dsh/agent-files.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import type { RootListener } from '../dsh/lifecycle.ts'
import { isSubagent, type SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { Completion } from '../rewind/completion.ts'
import type { Tracker } from '../tracking/tracker.ts'

/** A step appends several events at once, and one push serves them all. */
const PUSH_DELAY_MS = 25

interface Parts {
  readonly ctx: Context
  /** Missing where the store cannot be used. */
  readonly layout: Layout | undefined
  readonly sessions: Sessions
  readonly turns: ControlTurns
  readonly completion: Completion
  readonly tracker: Tracker
  /** What Rewind itself is doing to the agent. */
  stateOf(agent: Agent): 'rewinding' | 'folding' | undefined
  onError(error: unknown): void
}

export type Pushes = EventEmitter<{ [N in 'sessionChanged' | 'quarantineChanged']: [Notification<N>] }>

/** The sessions that this process serves: opens them, keeps two processes from writing one, and tells of changes. */
export class Roster implements RootListener {
  readonly pushes: Pushes = new EventEmitter()
  private readonly parts: Parts
  private readonly held = new Map<Agent, () => void>()
  private readonly recovering = new WeakMap<Agent, Promise<void>>()
  private readonly pushing = new Map<Agent, NodeJS.Timeout>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  opened(agent: Agent): void {
    const { ctx, layout, sessions, tracker, onError } = this.parts
    if (this.recovering.has(agent)) return
    const { ref } = sessions.logOf(agent)
    this.statusChanged(agent)
    if (!layout) return
    void isLocal(ctx, agent).then((local) => local && tracker.prepare(ref))
    // DSH is still announcing the agent. A prompt that comes first settles the same in its own turn.
    this.recovering.set(agent, new Promise(setImmediate).then(() => this.recover(agent)).catch(onError))
    this.held.set(agent, holdSession(layout, agent.id))
  }

  closed(agent: Agent): void {
    this.held.get(agent)?.()
    this.held.delete(agent)
    this.statusChanged(agent)
  }

  statusChanged(agent: Agent): void {
    if (
      this.pushing.has(agent) ||
      isSubagent(agent.session.header) ||
      this.pushes.listenerCount('sessionChanged') === 0
    )
      return
    const push = (): void => {
      this.pushing.delete(agent)
      try {
        this.pushes.emit('sessionChanged', this.withState(this.parts.sessions.summaryOf(agent)))
      } catch (error) {
        this.parts.onError(error)
      }
    }
    this.pushing.set(agent, setTimeout(push, PUSH_DELAY_MS).unref())
  }

  dispose(): void {
    for (const timer of this.pushing.values()) clearTimeout(timer)
    for (const release of this.held.values()) release()
  }

  async list(folders: readonly string[] | undefined): Promise<SessionSummary[]> {
    const roots = folders?.map(realPath)
    const verdicts = new Map<string, boolean>()
    const related = (cwd: string): boolean =>
      roots?.some((root) => isInside(root, realPath(cwd)) || isInside(realPath(cwd), root)) ?? true
    const { found, late } = await this.parts.sessions.list(
      (cwd) => verdicts.get(cwd) ?? verdicts.set(cwd, related(cwd)).get(cwd) === true,
    )
    late
      .then((summaries) => {
        for (const summary of summaries) this.pushes.emit('sessionChanged', this.withState(summary))
      })
      .catch(this.parts.onError)
    return found.map((summary) => this.withState(summary))
  }

  /** The log of a root session, to read. */
  async log(sessionId: string): Promise<SessionLog> {
    const agent = this.parts.sessions.agent(sessionId)
    if (agent) await this.recovering.get(agent)
    const log = await this.parts.sessions.read(sessionId)
    if (isSubagent(log.header)) throw new RewindError('NO_SUCH_SESSION', sessionId)
    return log
  }

  /** The agent of a root session, to write with: resumed if it is cold, with nothing left over from a crash. */
  async claim(sessionId: string): Promise<Agent> {
    const { layout, sessions } = this.parts
    await this.log(sessionId)
    const holder = layout && otherHolders(layout).get(fileNameOf(sessionId))
    if (holder) throw new RewindError('SESSION_HELD', `pid ${holder}`)
    const agent = sessions.agent(sessionId) ?? (await sessions.resume(sessionId))
    await this.recovering.get(agent)
    await this.recover(agent)
    return agent
  }

  /** Completes or rolls back what a crash, or a failure, left of this session's moves. */
  async recover(agent: Agent): Promise<void> {
    const { turns, completion, stateOf } = this.parts
    if (completion.anyJournal && agent.status === 'idle' && !stateOf(agent))
      await turns.run(agent, () => completion.overdue(agent))
  }

  private withState(summary: SessionSummary): SessionSummary {
    const agent = this.parts.sessions.agent(summary.id)
    return { ...summary, state: agent ? (this.parts.stateOf(agent) ?? agent.status) : 'cold' }
  }
}
