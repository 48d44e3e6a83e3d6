import type { ReasoningEffortId } from '@deepseek-ai/dsh-llm'
import { because, RewindError } from '../../protocol/index.ts'
import type { Item } from '../conversation/entries.ts'
import { eventOf } from './events.ts'
import type * as Later from './later.ts'
import { asLater } from './later.ts'
import { dsh } from './library.ts'
import { ownMessage, textIn } from './messages.ts'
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
  if (!provider || !model) throw new RewindError('REPORT_FAILED', because('no-model'))
  const info = await ctx.llm.resolveModelInfo(provider, model, signal).catch(() => undefined)
  const off = info?.reasoning?.efforts.find(({ id }) => id === ('off' as ReasoningEffortId))?.id
  // The session's own view of a message leaves out the images that DSH has offloaded since.
  const history = request.history.flatMap((item) => agent.session.deriveEventMessage(eventOf(item)) ?? [])
  const messages = [...history, ownMessage(log.format, crypto.randomUUID(), request.instruction)]
  // From format 3 on, the system prompt is among the messages. From 0.1.7 on, tools that came or went are too.
  const { system, tools } = log.request ?? {}
  const toolHistory = asLater<Later.Session>(agent.session, 'toolHistory')?.toolHistory()
  const assembler = new dsh.BlockAssembler()
  let chars = 0
  for await (const chunk of ctx.llm.stream({
    provider,
    model,
    system,
    tools,
    ...(toolHistory && ({ toolHistory } satisfies Partial<Later.GenerateOptions>)),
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
  if (finish.kind === 'tool-calls') return { kind: 'failed', cause: because('tool-call') }
  if (finish.kind !== 'stop')
    return { kind: HOPELESS.test(finish.failure.code) ? 'refused' : 'failed', cause: finish.failure.message }
  return { kind: 'text', text: textIn(assembler.blocks()).trim() }
}
