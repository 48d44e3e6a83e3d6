import { argumentOf, type ToolCall } from './entries.ts'
import { callKey, type OwnId } from './ids.ts'
import type { Marks, Node } from './nodes.ts'

export const NO_MARKS: Marks = { open: [], anyFolded: false }

/** The marks once these calls of the checkpoint tool have succeeded. */
export function withMarks(marks: Marks, step: Node, calls: readonly ToolCall[]): Marks {
  if (calls.length === 0) return marks
  const added = calls.map((call) => ({
    mark: { id: callKey(step.key, call.id), objective: argumentOf(call, 'objective') ?? '', step },
    nudges: 0,
  }))
  return { ...marks, open: [...marks.open, ...added] }
}

/** The marks after a nudge or a fold. A fold closes its own mark, and any set at depth `since` or later, which it covers. */
export function afterOwnMessage(marks: Marks, own: OwnId, since: number): Marks {
  if (own.kind === 'nudge') {
    const open = marks.open.map((entry) => (entry.mark.id === own.ref ? { ...entry, nudges: entry.nudges + 1 } : entry))
    return { ...marks, open }
  }
  if (own.kind !== 'fold') return marks
  const open = marks.open.filter(({ mark }) => mark.id !== own.ref && mark.step.depth < since)
  return open.length === marks.open.length ? marks : { open, anyFolded: true }
}
