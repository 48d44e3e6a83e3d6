import type { UserMessage } from '@deepseek-ai/dsh-llm'
import type { LostFeature } from '../../protocol/index.ts'
import { loseFeature } from './features.ts'
import { ownMessage } from './messages.ts'
import { formatOf } from './support.ts'
import type { Agent, Context } from './types.ts'

export interface Notice {
  readonly id: string
  /** For the model. */
  readonly text: string
  /** For the row in DSH's page. */
  readonly summary: string
}

/** Asks `noticeFor` before each step that will call the model with these new messages. A fault costs `feature`, and never the step. */
export function noticeBeforeStep(
  ctx: Context,
  feature: LostFeature,
  noticeFor: (agent: Agent, signal: AbortSignal, messages: readonly UserMessage[]) => Promise<Notice | undefined>,
): void {
  ctx.on('agent/pre-step', async ({ agent, step, signal }, next) => {
    const decision = await next()
    // A first step without messages ends its turn, and a notice would make it run.
    if (decision.kind !== 'enter' || (step === 1 && decision.messages.length === 0)) return decision
    const notice = await noticeFor(agent, signal, decision.messages).catch(
      (error) => void (signal.aborted || loseFeature(feature, error)),
    )
    if (!notice) return decision
    const message = ownMessage(formatOf(agent.session.header), notice.id, notice.text, notice.summary)
    return { ...decision, messages: [message, ...decision.messages] }
  })
}
