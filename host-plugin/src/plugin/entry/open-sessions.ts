import { holdSession, otherHolders } from '../../platform/holders.ts'
import { fileNameOf, type Layout } from '../../platform/layout.ts'
import { RewindError } from '../../protocol/index.ts'
import { isLocal } from '../dsh/agent-files.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import type { AgentListener } from '../dsh/lifecycle.ts'
import { isSubagent, type SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { Recovery } from '../rewind/recovery.ts'
import type { Tracker } from '../tracking/tracker.ts'

interface Parts {
  readonly ctx: Context
  /** Missing where the store cannot be used. */
  readonly layout: Layout | undefined
  readonly sessions: Sessions
  readonly turns: ControlTurns
  readonly recovery: Recovery
  readonly tracker: Tracker
  /** What Rewind itself is doing to the agent. */
  stateOf(agent: Agent): 'rewinding' | 'folding' | undefined
  onError(error: unknown): void
}

/** Opens root sessions for a request, settles what a crash left in them, and keeps two processes from writing one. */
export class OpenSessions implements AgentListener {
  private readonly parts: Parts
  private readonly held = new Map<Agent, () => void>()
  private readonly recovering = new WeakMap<Agent, Promise<void>>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  opened(agent: Agent): void {
    const { ctx, layout, sessions, tracker, onError } = this.parts
    if (isSubagent(agent.session.header) || this.recovering.has(agent)) return
    const { ref } = sessions.logOf(agent)
    if (!layout) return
    void isLocal(ctx, agent).then((local) => local && tracker.prepare(ref))
    // DSH is still announcing the agent. A prompt that comes first settles the same in its own turn.
    this.recovering.set(agent, new Promise(setImmediate).then(() => this.recover(agent)).catch(onError))
    this.held.set(agent, holdSession(layout, agent.id))
  }

  closed(agent: Agent): void {
    this.held.get(agent)?.()
    this.held.delete(agent)
  }

  dispose(): void {
    for (const release of this.held.values()) release()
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
    const { turns, recovery, stateOf } = this.parts
    if (recovery.anyJournal && agent.status === 'idle' && !stateOf(agent))
      await turns.run(agent, () => recovery.overdue(agent))
  }
}
