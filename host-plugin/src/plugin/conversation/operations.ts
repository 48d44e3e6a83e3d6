import { type Operation, RewindError } from '../../protocol/index.ts'
import { diverge, namesakeOf } from './branches.ts'
import { typedText } from './entries.ts'
import { SHORT_CHARS } from './exchanges.ts'
import { parseOwnId } from './ids.ts'
import { isPrompt, isStep, type Node, originals, surfaceAt, type UserOperation } from './nodes.ts'
import type { Timeline } from './timeline.ts'

/** The operations that have not been undone, oldest first. An undo also drops any that came after its own. */
function standing({ operations }: Timeline): UserOperation[] {
  const stack: UserOperation[] = []
  for (const operation of operations) {
    if (operation.kind !== 'undo') stack.push(operation)
    else {
      const undone = stack.findLastIndex(({ operationId }) => operationId === operation.ref)
      if (undone >= 0) stack.length = undone
    }
  }
  return stack
}

/** A fold is undone where it stands, and so is an unfold. Neither can be once DSH has compacted that place. */
function isInPlace(timeline: Timeline, { kind, ref }: UserOperation): boolean {
  if (kind !== 'fold' && kind !== 'unfold') return true
  const report = timeline.node(ref)
  const needed = kind === 'fold' ? [report] : [report?.covers?.[0], report?.covers?.at(-1)]
  const surface = surfaceAt(timeline.head)
  return needed.every((node) => node && surface.includes(node))
}

function lookUpUndo(timeline: Timeline, operationId: string | undefined): UserOperation | RewindError {
  // An unfold changes no file and takes no message away, so it does not stand in the way of a named undo.
  const operation = standing(timeline).findLast(
    (each) => operationId === undefined || each.operationId === operationId || each.kind !== 'unfold',
  )
  if (operationId !== undefined && operation?.operationId !== operationId) return new RewindError('NOT_LATEST')
  if (!operation) return new RewindError('NOTHING_TO_UNDO')
  if (isInPlace(timeline, operation)) return operation
  return new RewindError(operation.kind === 'fold' ? 'NOTHING_TO_UNFOLD' : 'NOTHING_TO_UNDO')
}

/** What an undo would reverse, if anything: the user's latest operation, which must be `operationId` if that is given. */
export function undoable(timeline: Timeline, operationId?: string): UserOperation | undefined {
  const found = lookUpUndo(timeline, operationId)
  return found instanceof RewindError ? undefined : found
}

/** The same, but refuses with the cause. */
export function findUndoable(timeline: Timeline, operationId: string | undefined): UserOperation {
  const found = lookUpUndo(timeline, operationId)
  if (found instanceof RewindError) throw found
  return found
}

/** A message goes by its start, and a step by its message. A report goes by its mark, or by the message that it began in. */
export function titleOf(node: Node | undefined): string {
  if (!node) return ''
  if (isPrompt(node)) return typedText(node.item).slice(0, SHORT_CHARS)
  if (!node.covers) return titleOf(node.prompt)
  const ref = parseOwnId(node.key)?.ref
  const mark = node.parent?.marks.open.find((open) => open.mark.id === ref)?.mark
  return mark?.objective.slice(0, SHORT_CHARS) || titleOf(originals([node])[0])
}

export function describeOperation(timeline: Timeline, operation: UserOperation): Operation {
  const { operationId, kind, ref } = operation
  const undone = operation.kind === 'undo' && timeline.operation(ref)
  if (undone) return { ...describeOperation(timeline, undone), operationId, kind }
  if (operation.kind === 'switch')
    return { operationId, kind, title: titleOf(namesakeOf(diverge(operation.from, operation.to).entered)) }
  const node = timeline.node(ref)
  return { operationId, kind, title: titleOf(node), step: node && isStep(node) ? node.step : undefined }
}
