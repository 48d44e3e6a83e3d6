import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { type FoldResult, RewindError } from '../../protocol/index.ts'
import { callKey } from '../conversation/ids.ts'
import { nudgeFor } from '../fold/guard.ts'
import { checkpointDescription, foldDescription, promptSection, type ToolNames } from '../fold/wording.ts'
import { dsh } from './library.ts'
import { ownMessage } from './messages.ts'
import type { Sessions } from './sessions.ts'
import { formatOf, isKnownFormat } from './support.ts'
import type { Agent, Context } from './types.ts'

/** Among the sections of DSH's own tools. */
const SECTION_ORDER = 118

const count = { type: 'integer', required: true } as const

function agentOf(exec: ToolExecution): Agent {
  if (!exec.agent) throw new RewindError('NO_CHECKPOINT')
  return exec.agent
}

/** The call itself, once its result is in the log, is the mark. Gives the disposer. */
export function registerCheckpoint(ctx: Context, names: ToolNames, sessions: Sessions): () => void {
  return ctx.tools.register(
    dsh.defineTool({
      name: names.checkpoint,
      description: checkpointDescription(names),
      parameters: { objective: { type: 'string', description: 'What you want to find out, in one sentence.' } },
      output: {
        schema: {
          type: 'object',
          additionalProperties: false,
          properties: { markId: { type: 'string', required: true } },
        },
        render: () => [{ type: 'text', text: `Checkpoint set. Explore, then call ${names.fold}.` }],
      },
      presentCall: ({ objective }) => ({
        card: 'generic',
        title: objective ? `Checkpoint: ${objective}` : 'Checkpoint',
      }),
      execute: async (_, exec) => ({
        markId: callKey(sessions.logOf(agentOf(exec)).timeline.step?.node.key ?? '', exec.callId),
      }),
    }),
  )
}

export function registerFold(
  ctx: Context,
  names: ToolNames,
  fold: (agent: Agent, signal: AbortSignal) => Promise<FoldResult>,
): () => void {
  return ctx.tools.register(
    dsh.defineTool({
      name: names.fold,
      description: foldDescription(names),
      parameters: {},
      output: {
        schema: {
          type: 'object',
          additionalProperties: false,
          properties: {
            markId: { type: 'string', required: true },
            foldedNodes: count,
            start: count,
            end: count,
            foldedChars: count,
            reportChars: count,
          },
        },
        render: (_, result) => [
          { type: 'text', text: `Folded into the report above. Go on from it.\n${JSON.stringify(result)}` },
        ],
      },
      presentCall: () => ({ card: 'generic', title: 'Fold the exploration into a report' }),
      execute: (_, exec) => fold(agentOf(exec), exec.signal),
    }),
  )
}

/** Tells the model of the two tools, and keeps its turn from ending while a mark is open. */
export function guideFolding(ctx: Context, names: ToolNames, sessions: Sessions): void {
  ctx.on('agent/turn-stopping', ({ agent }) => {
    const nudge = isKnownFormat(agent.session.header) && nudgeFor(sessions.logOf(agent).timeline, names)
    if (nudge)
      agent.steer(ownMessage(formatOf(agent.session.header), nudge.id, nudge.text, 'A checkpoint is still open'))
  })
  ctx.systemPrompt.section({ name: 'tool:rewind', order: SECTION_ORDER, text: promptSection(names) })
}
