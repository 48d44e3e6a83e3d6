import { because, RewindError } from '../../protocol/index.ts'
import { askForReport, type ReportAnswer, type ReportRequest } from '../dsh/report-call.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { isToolCall } from './markup.ts'

function judged(answer: ReportAnswer): ReportAnswer {
  const empty = answer.kind === 'text' && (!answer.text || isToolCall(answer.text))
  return empty ? { kind: 'failed', cause: because('empty-report') } : answer
}

/** Asks the model for a report. After an empty one it asks again, and after a cut-off one with twice the room. */
export async function writeReport(
  ctx: Context,
  agent: Agent,
  log: SessionLog,
  retries: number,
  request: ReportRequest,
): Promise<string> {
  const { signal, maxTokens } = request
  if (signal.aborted) throw new RewindError('CANCELLED')
  const answer = judged(await askForReport(ctx, agent, log, request))
  if (answer.kind === 'text') return answer.text
  if (signal.aborted) throw new RewindError('CANCELLED')
  const cutOff = answer.kind === 'cut-off'
  if (retries <= 0 || answer.kind === 'refused')
    throw new RewindError('REPORT_FAILED', cutOff ? because('cut-off', maxTokens) : answer.cause)
  return writeReport(ctx, agent, log, retries - 1, { ...request, maxTokens: cutOff ? maxTokens * 2 : maxTokens })
}
