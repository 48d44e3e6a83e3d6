import { readdirSync } from 'node:fs'
import type { DueMove, EngineClient } from '../../engine/api.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { planJourney } from '../conversation/journey.ts'
import { isPrompt } from '../conversation/nodes.ts'
import type { ControlJob } from '../dsh/control-turn.ts'
import { flush } from '../dsh/lifecycle.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { dropLateNews, resetSideState } from '../dsh/side-state.ts'
import { writeMove, writeNotice, writeTodos } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { noticeFor } from './notice.ts'

/** A move that DSH keeps refusing must not block each of the session's turns. */
const MAX_ATTEMPTS = 3

/** Makes the conversation follow files that are committed: at once, or after a crash. */
export class Completion {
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

  job(agent: Agent, due: DueMove): ControlJob {
    const log = this.sessions.logOf(agent)
    const { timeline } = log
    const begun = timeline.move(due.operationId)
    const journey = planJourney(timeline, due, begun ? begun.from : timeline.head)
    const { todos } = journey.side ?? timeline.side
    return {
      write: (turn) => {
        this.attempts.set(due.operationId, (this.attempts.get(due.operationId) ?? 0) + 1)
        writeMove(this.ctx, agent, log, turn, journey, due.operationId)
        const notice = noticeFor(due)
        if (notice) writeNotice(this.ctx, agent, log, notice, 'Some files do not match the conversation')
        writeTodos(agent, todos)
        if (journey.side) dropLateNews(agent)
      },
      finish: async () => {
        this.attempts.delete(due.operationId)
        const { side } = timeline
        if (journey.side) resetSideState(this.ctx, agent, side, journey.side)
        if (timeline.side !== side) await flush(this.ctx, agent)
        await this.files.call('closeJournal', due.operationId)
      },
    }
  }
}
