import type { FoldResult } from '../../protocol/index.ts'
import { callKey, newOperationId, ownId } from '../conversation/ids.ts'
import { addCheckpointTool, addFoldTool, addToolSection, remindAtTurnEnd } from '../dsh/model-tools.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { checkpointDescription, foldDescription, nudgeText, promptSection, type ToolNames } from './wording.ts'

/** So that a mark which the model has abandoned does not cost every later turn a step. */
const MAX_NUDGES = 2

/** The call itself, once its result is in the log, is the mark. Gives the disposer. */
export function registerCheckpoint(ctx: Context, names: ToolNames, sessions: Sessions): () => void {
  return addCheckpointTool(ctx, {
    name: names.checkpoint,
    description: checkpointDescription(names),
    run: (agent, callId) => ({ markId: callKey(sessions.logOf(agent).timeline.step?.node.key ?? '', callId) }),
    answer: () => `Checkpoint set. Explore, then call ${names.fold}.`,
  })
}

/** Gives the disposer. */
export function registerFold(
  ctx: Context,
  names: ToolNames,
  fold: (agent: Agent, signal: AbortSignal) => Promise<FoldResult>,
): () => void {
  return addFoldTool(ctx, {
    name: names.fold,
    description: foldDescription(names),
    run: (agent, _, signal) => fold(agent, signal),
    answer: (result) => `Folded into the report above. Go on from it.\n${JSON.stringify(result)}`,
  })
}

/** Tells the model of the two tools, and keeps its turn from ending while a mark is open. */
export function guideFolding(ctx: Context, names: ToolNames, sessions: Sessions): void {
  remindAtTurnEnd(ctx, (agent) => {
    const open = sessions.logOf(agent).timeline.marks.open.at(-1)
    if (!open || open.nudges >= MAX_NUDGES) return undefined
    // The timeline counts the nudges of a mark by this id.
    const id = ownId({ kind: 'nudge', operationId: newOperationId(), ref: open.mark.id })
    return { id, text: nudgeText(names, open.mark.objective), summary: 'A checkpoint is still open' }
  })
  addToolSection(ctx, 'tool:rewind', promptSection(names))
}
