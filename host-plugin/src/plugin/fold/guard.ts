import { newOperationId, ownId } from '../conversation/ids.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { nudgeText, type ToolNames } from './wording.ts'

/** So that a mark which the model has abandoned does not tax every later turn. */
const MAX_NUDGES = 2

/** What to tell a model that is about to end its turn with a mark open. The log counts these by their ids. */
export function nudgeFor(timeline: Timeline, names: ToolNames): { id: string; text: string } | undefined {
  const open = timeline.marks.open.at(-1)
  if (!open || open.nudges >= MAX_NUDGES) return undefined
  const id = ownId({ kind: 'nudge', operationId: newOperationId(), ref: open.mark.id })
  return { id, text: nudgeText(names, open.mark.objective) }
}
