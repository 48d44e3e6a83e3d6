import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { type FoldResult, RewindError } from '../../protocol/index.ts'
import { dsh } from './library.ts'
import { ownMessage } from './messages.ts'
import type { Notice } from './step-notice.ts'
import { formatOf, isKnownFormat } from './support.ts'
import type { Agent, Context } from './types.ts'

// How Rewind's two tools, and what goes with them, are registered in DSH. `fold/tools.ts` says what they do.

export interface ModelTool<Result> {
  readonly name: string
  readonly description: string
  run(agent: Agent, callId: string, signal: AbortSignal): Result | Promise<Result>
  /** What the model reads of a result. */
  answer(result: Result): string
}

const text = { type: 'string', required: true } as const
const count = { type: 'integer', required: true } as const

async function runFor<Result>(tool: ModelTool<Result>, { agent, callId, signal }: ToolExecution): Promise<Result> {
  if (!agent) throw new RewindError('NO_CHECKPOINT')
  return tool.run(agent, callId, signal)
}

/** Gives the disposer. */
export function addCheckpointTool(ctx: Context, tool: ModelTool<{ markId: string }>): () => void {
  return ctx.tools.register(
    dsh.defineTool({
      name: tool.name,
      description: tool.description,
      parameters: { objective: { type: 'string', description: 'What you want to find out, in one sentence.' } },
      output: {
        schema: { type: 'object', additionalProperties: false, properties: { markId: text } },
        render: (_, result) => [{ type: 'text', text: tool.answer(result) }],
      },
      presentCall: ({ objective }) => ({
        card: 'generic',
        title: objective ? `Checkpoint: ${objective}` : 'Checkpoint',
      }),
      execute: (_, exec) => runFor(tool, exec),
    }),
  )
}

/** Gives the disposer. */
export function addFoldTool(ctx: Context, tool: ModelTool<FoldResult>): () => void {
  return ctx.tools.register(
    dsh.defineTool({
      name: tool.name,
      description: tool.description,
      parameters: {},
      output: {
        schema: {
          type: 'object',
          additionalProperties: false,
          properties: {
            markId: text,
            foldedNodes: count,
            start: count,
            end: count,
            foldedChars: count,
            reportChars: count,
          },
        },
        render: (_, result) => [{ type: 'text', text: tool.answer(result) }],
      },
      presentCall: () => ({ card: 'generic', title: 'Fold the exploration into a report' }),
      execute: (_, exec) => runFor(tool, exec),
    }),
  )
}

/** Puts it among the sections of DSH's own tools. Those lie from 100 on, and from 1000 on in a DSH that names its places. */
export function addToolSection({ systemPrompt }: Context, name: string, section: string): void {
  systemPrompt.section({ name, order: 'getSectionOrder' in systemPrompt ? 2950 : 118, text: section })
}

/** Asks `reminderFor` whenever a turn is about to end. A reminder adds a step to that turn. */
export function remindAtTurnEnd(ctx: Context, reminderFor: (agent: Agent) => Notice | undefined): void {
  ctx.on('agent/turn-stopping', ({ agent }) => {
    const { header } = agent.session
    const reminder = isKnownFormat(header) ? reminderFor(agent) : undefined
    if (reminder) agent.steer(ownMessage(formatOf(header), reminder.id, reminder.text, reminder.summary))
  })
}
