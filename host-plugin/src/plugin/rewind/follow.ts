import type { DueMove } from '../../engine/api.ts'
import { type ConversationPlan, planConversation } from '../conversation/plan.ts'
import { flush } from '../dsh/lifecycle.ts'
import { queuedPrompts, unqueue } from '../dsh/prompts.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import { dropLateNews, resetSideState } from '../dsh/side-state.ts'
import { writeMove, writeNotice, writeTodos } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { moveNotice } from './notice.ts'

/** Makes an agent follow a move whose files are committed. A move does this at once, and recovery after a crash. */
export class FollowUp {
  private readonly ctx: Context
  private readonly agent: Agent
  private readonly log: SessionLog
  private readonly due: DueMove
  private readonly plan: ConversationPlan
  /** Read now, since the control turn clears the list as it starts. */
  private readonly todos: unknown

  constructor(ctx: Context, agent: Agent, log: SessionLog, due: DueMove) {
    const { timeline } = log
    const begun = timeline.move(due.operationId)
    this.ctx = ctx
    this.agent = agent
    this.log = log
    this.due = due
    this.plan = planConversation(timeline, due, begun ? begun.from : timeline.head)
    this.todos = (this.plan.side ?? timeline.side).todos
  }

  /**
   * Moves the conversation, and tells the model where the files differ from it. The prompts `queuedIds` were written to
   * follow the old conversation, and must not run on the new. Needs a control turn.
   */
  writeConversation(turn: number, queuedIds: readonly string[]): void {
    const { ctx, agent, log, due, plan } = this
    writeMove(ctx, agent, log, turn, plan, due.operationId)
    const notice = moveNotice(due, log.timeline.node(due.ref))
    if (notice) writeNotice(ctx, agent, log, notice.text, notice.summary)
    writeTodos(agent, this.todos)
    if (plan.side) dropLateNews(agent)
    unqueue(
      agent,
      queuedPrompts(agent).filter(({ id }) => queuedIds.includes(id)),
    )
  }

  /** Returns what DSH keeps beside the conversation, such as plan mode and the goal. Call it after that turn. */
  async resetAgent(): Promise<void> {
    const { ctx, agent, log, plan } = this
    const { side } = log.timeline
    if (plan.side) resetSideState(ctx, agent, side, plan.side)
    if (log.timeline.side !== side) await flush(ctx, agent)
  }
}
