import { type FoldResult, type Locale, newOperationId } from '../../protocol/index.ts'
import { callKey, ownId } from '../conversation/ids.ts'
import { addCheckpointTool, addFoldTool, addToolSection, remindAtTurnEnd } from '../dsh/model-tools.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import {
  checkpointAnswer,
  checkpointDescription,
  foldAnswer,
  foldDescription,
  nudge,
  promptSection,
  type ToolNames,
} from './wording.ts'

/** So that a mark which the model has abandoned does not cost every later turn a step. */
const MAX_NUDGES = 2

interface ToolSettings extends ToolNames {
  /** Of what the tools answer. */
  readonly language: Locale
}

/** The call itself, once its result is in the log, is the mark. Gives the disposer. */
export function registerCheckpoint(ctx: Context, names: ToolSettings, sessions: Sessions): () => void {
  return addCheckpointTool(ctx, {
    name: names.checkpoint,
    description: checkpointDescription(names),
    run: (agent, callId) => ({ markId: callKey(sessions.logOf(agent).timeline.step?.node.key ?? '', callId) }),
    answer: () => checkpointAnswer(names.language, names),
  })
}

/** Gives the disposer. */
export function registerFold(
  ctx: Context,
  names: ToolSettings,
  fold: (agent: Agent, signal: AbortSignal) => Promise<FoldResult>,
): () => void {
  return addFoldTool(ctx, {
    name: names.fold,
    description: foldDescription(names),
    run: (agent, _, signal) => fold(agent, signal),
    answer: (result) => `${foldAnswer(names.language)}\n${JSON.stringify(result)}`,
  })
}

/** Tells the model of the two tools, and keeps its turn from ending while a mark is open. */
export function guideFolding(ctx: Context, names: ToolSettings, sessions: Sessions): void {
  remindAtTurnEnd(ctx, (agent) => {
    const open = sessions.logOf(agent).timeline.marks.open.at(-1)
    if (!open || open.nudges >= MAX_NUDGES) return undefined
    // The timeline counts the nudges of a mark by this id.
    const id = ownId({ kind: 'nudge', operationId: newOperationId(), ref: open.mark.id })
    return { id, ...nudge(names.language, names, open.mark.objective) }
  })
  addToolSection(ctx, 'tool:rewind', promptSection(names))
}
