import { BlockAssembler, type ReasoningEffortId } from '@deepseek-ai/dsh-llm'
import { deriveEventMessage } from '@deepseek-ai/dsh-session'
import { RewindError } from '../protocol/index.ts'
import type { Item } from '../timeline/entries.ts'
import { eventOf } from './events.ts'
import { ownMessage } from './messages.ts'
import type { SessionLog } from './session-log.ts'
import type { Agent, Context } from './types.ts'

export interface ReportRequest {
  /** The surface as the last request had it. */
  readonly history: readonly Item[]
  readonly instruction: string
  readonly route: { readonly provider?: string; readonly model?: string }
  readonly maxTokens: number
  readonly signal: AbortSignal
  onText(chars: number): void
}

/** `failed` may succeed at another attempt; `refused` will not. */
export type ReportAnswer =
  { kind: 'text'; text: string } | { kind: 'cut-off' } | { kind: 'failed' | 'refused'; cause: string }

const HOPELESS = /AUTH|CREDENTIAL|QUOTA|CONTEXT_WINDOW|NO_ADAPTER|UNSUPPORTED|INVALID/

/** Asks for a report. System prompt, tools and history repeat the last request's, so the provider's cache serves them. */
export async function askForReport(
  ctx: Context,
  agent: Agent,
  log: SessionLog,
  request: ReportRequest,
): Promise<ReportAnswer> {
  const { route, maxTokens, signal } = request
  const provider = route.provider ?? log.request?.config.provider ?? agent.options.provider
  const model = route.model ?? log.request?.config.model ?? agent.options.model
  if (!provider || !model)
    throw new RewindError('REPORT_FAILED', 'no model is set; set summarizationProvider and summarizationModel')
  const info = await ctx.llm.resolveModelInfo(provider, model, signal).catch(() => undefined)
  const off = info?.reasoning?.efforts.find(({ id }) => id === ('off' as ReasoningEffortId))?.id
  const history = request.history.flatMap((item) => deriveEventMessage(eventOf(item)) ?? [])
  const messages = [...history, ownMessage(crypto.randomUUID(), request.instruction)]
  const { system, tools } = log.request ?? {}
  const assembler = new BlockAssembler()
  let chars = 0
  for await (const chunk of ctx.llm.stream({
    provider,
    model,
    system,
    tools,
    messages,
    reasoningEffort: off,
    maxTokens,
    sessionId: agent.id,
    signal,
  })) {
    assembler.push(chunk)
    if (chunk.type !== 'text-delta') continue
    chars += chunk.text.length
    request.onText(chars)
  }
  const { finish } = assembler
  if (finish.kind === 'max-tokens') return { kind: 'cut-off' }
  if (finish.kind === 'tool-calls') return { kind: 'failed', cause: 'the model called a tool instead' }
  if (finish.kind !== 'stop')
    return { kind: HOPELESS.test(finish.failure.code) ? 'refused' : 'failed', cause: finish.failure.message }
  const text = assembler
    .blocks()
    .map((block) => (block.type === 'text' ? block.text : ''))
    .join('')
    .trim()
  return text ? { kind: 'text', text } : { kind: 'failed', cause: 'the report was empty' }
}
