import { readdirSync } from 'node:fs'
import type { DueMove, EngineClient } from '../../engine/api.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { isPrompt } from '../conversation/nodes.ts'
import type { ControlJob } from '../dsh/control-turn.ts'
import { flush } from '../dsh/lifecycle.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { FollowUp } from './follow.ts'
import type { Outcomes } from './outcomes.ts'

/** A move that DSH keeps refusing must not block each of the session's turns. */
const MAX_ATTEMPTS = 3

interface Parts {
  readonly ctx: Context
  readonly sessions: Sessions
  readonly files: EngineClient
  readonly outcomes: Outcomes
  readonly journalFolder: string
}

/** Settles the moves that a crash or a failure interrupted. */
export class Recovery {
  private readonly parts: Parts
  private readonly attempts = new Map<string, number>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  /** Cheap enough to ask at each turn, and needs no worker. */
  get anyJournal(): boolean {
    return (unlessMissing(() => readdirSync(this.parts.journalFolder))?.length ?? 0) > 0
  }

  /** Rolls back what a crash left uncommitted, and gives the job that completes what it left committed. */
  async overdue(agent: Agent): Promise<ControlJob | undefined> {
    if (!this.anyJournal) return undefined
    const { ctx, sessions, files } = this.parts
    const { timeline } = sessions.logOf(agent)
    for (const due of await files.call('recover', agent.id)) {
      const begun = timeline.move(due.operationId)
      // The user may have gone on in a DSH without this plugin. Those messages stay, and the model is told of the files.
      const overtaken = begun
        ? timeline.nodes.slice(begun.ordinal).some(isPrompt)
        : (timeline.head?.key ?? '') !== due.from
      if (begun && (begun.complete || overtaken)) {
        await flush(ctx, agent)
        await files.call('closeJournal', due.operationId)
      } else if ((this.attempts.get(due.operationId) ?? 0) < MAX_ATTEMPTS) {
        return this.job(agent, overtaken ? { ...due, kind: 'files', disagreeing: due.written } : due)
      }
    }
    return undefined
  }

  private async job(agent: Agent, due: DueMove): Promise<ControlJob> {
    const { ctx, sessions, files, outcomes } = this.parts
    const { queuedIds = [] } = (await outcomes.read(due.operationId)) ?? {}
    const followUp = new FollowUp(ctx, agent, sessions.logOf(agent), due)
    return {
      write: (turn) => {
        this.attempts.set(due.operationId, (this.attempts.get(due.operationId) ?? 0) + 1)
        followUp.writeConversation(turn, queuedIds)
      },
      finish: async () => {
        this.attempts.delete(due.operationId)
        await followUp.resetAgent()
        await files.call('closeJournal', due.operationId)
      },
    }
  }
}
