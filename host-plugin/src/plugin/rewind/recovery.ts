import { readdirSync } from 'node:fs'
import type { DueMove, EngineClient } from '../../engine/api.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { isPrompt } from '../conversation/nodes.ts'
import type { ControlJob } from '../dsh/control-turn.ts'
import { flush } from '../dsh/lifecycle.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { FollowUp } from './follow.ts'

/** A move that DSH keeps refusing must not block each of the session's turns. */
const MAX_ATTEMPTS = 3

/** Settles the moves that a crash or a failure interrupted. */
export class Recovery {
  private readonly ctx: Context
  private readonly sessions: Sessions
  private readonly files: EngineClient
  private readonly journalFolder: string
  private readonly attempts = new Map<string, number>()

  constructor(ctx: Context, sessions: Sessions, files: EngineClient, journalFolder: string) {
    this.ctx = ctx
    this.sessions = sessions
    this.files = files
    this.journalFolder = journalFolder
  }

  /** Cheap enough to ask at each turn, and needs no worker. */
  get anyJournal(): boolean {
    return (unlessMissing(() => readdirSync(this.journalFolder))?.length ?? 0) > 0
  }

  /** Rolls back what a crash left uncommitted, and gives the job that completes what it left committed. */
  async overdue(agent: Agent): Promise<ControlJob | undefined> {
    if (!this.anyJournal) return undefined
    const { timeline } = this.sessions.logOf(agent)
    for (const due of await this.files.call('recover', agent.id)) {
      const begun = timeline.move(due.operationId)
      // If DSH went on without this plugin, the conversation that the user has had since is not cut.
      const overtaken = begun
        ? timeline.nodes.slice(begun.ordinal).some(isPrompt)
        : (timeline.head?.key ?? '') !== due.from
      if (begun && (begun.complete || overtaken)) {
        await flush(this.ctx, agent)
        await this.files.call('closeJournal', due.operationId)
      } else if ((this.attempts.get(due.operationId) ?? 0) < MAX_ATTEMPTS) {
        return this.job(agent, overtaken ? { ...due, kind: 'files', disagreeing: due.written } : due)
      }
    }
    return undefined
  }

  private job(agent: Agent, due: DueMove): ControlJob {
    const followUp = new FollowUp(this.ctx, agent, this.sessions.logOf(agent), due)
    return {
      write: (turn) => {
        this.attempts.set(due.operationId, (this.attempts.get(due.operationId) ?? 0) + 1)
        followUp.writeConversation(turn)
      },
      finish: async () => {
        this.attempts.delete(due.operationId)
        await followUp.resetAgent()
        await this.files.call('closeJournal', due.operationId)
      },
    }
  }
}
