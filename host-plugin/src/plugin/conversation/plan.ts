import { because, type MoveKind, type Operation, RewindError, type Scope, type Target } from '../../protocol/index.ts'
import { branches, diverge, namesakeOf } from './branches.ts'
import type { SideState } from './entries.ts'
import { exchangeOf, findNodes, findPresentPrompt, stepsOf } from './exchanges.ts'
import { changeSurface, isFold, isReport, isStep, type Move, type Node, surfaceAt } from './nodes.ts'
import { describeOperation, findUndoable, titleOf } from './operations.ts'
import type { Timeline } from './timeline.ts'

/** A move, named so that it can be written again after a crash. */
export interface MoveRef {
  readonly kind: MoveKind
  readonly ref: string
}

/** What a move does to the conversation. */
export interface ConversationPlan extends MoveRef {
  readonly title: string
  /** For an undo: what it reverses. */
  readonly undoes?: Operation
  /** The surface that it wants. */
  readonly surface: readonly Node[]
  /** The side state to return to, where the conversation goes back or across. */
  readonly side?: SideState
  readonly left: readonly Node[]
  readonly entered: readonly Node[]
  /** The nodes whose file changes are in question. Missing where no file can change, as in an unfold. */
  readonly range?: readonly Node[]
  /** The files should be as they were before this move; for a recall, less what was changed in `range`. */
  readonly filesBefore?: Move
}

export function findBranch(timeline: Timeline, branchId: string): Move {
  const branch = branches(timeline).find((move) => move.operationId === branchId)
  if (!branch) throw new RewindError('NO_SUCH_BRANCH', branchId)
  return branch
}

/** Without `foldId`, the latest fold. */
function findReport(timeline: Timeline, foldId: string | undefined): Node {
  const reports = surfaceAt(timeline.head).filter(
    (node) => isReport(node) && (foldId ? node.key === foldId : isFold(node)),
  )
  const latest = reports.sort((a, b) => a.ordinal - b.ordinal).at(-1)
  if (!latest) throw new RewindError('NOTHING_TO_UNFOLD')
  return latest
}

/** The move that a request asks for. Refuses one that the present conversation does not allow. */
export function resolveTarget(timeline: Timeline, target: Target, scope: Scope): MoveRef {
  if (scope !== 'both' && target.kind !== 'recall') throw new RewindError('BAD_REQUEST', because('scope-needs-recall'))
  switch (target.kind) {
    case 'recall': {
      const [first] = findNodes(timeline, findPresentPrompt(timeline, target.messageId).key, target.step)
      return { kind: scope === 'files' ? 'files' : 'recall', ref: first.key }
    }
    case 'revert':
      if (target.line !== undefined && target.paths?.length !== 1)
        throw new RewindError('BAD_REQUEST', because('line-needs-path'))
      return { kind: 'revert', ref: findNodes(timeline, target.messageId, target.step)[0].key }
    case 'undo':
      return { kind: 'undo', ref: findUndoable(timeline, target.operationId).operationId }
    case 'switch':
      return { kind: 'switch', ref: findBranch(timeline, target.branchId).operationId }
    case 'unfold':
      return { kind: 'unfold', ref: findReport(timeline, target.foldId).key }
  }
}

/** The nodes of the message, or of the step, that begins with `first`. */
function nodesFrom(timeline: Timeline, first: Node): Node[] {
  const exchange = exchangeOf(timeline, first)
  return isStep(first) ? (stepsOf(exchange)[first.step - 1] ?? []) : exchange
}

/** `from` is the end of the conversation that the move leaves. */
export function planConversation(timeline: Timeline, { kind, ref }: MoveRef, from: Node | undefined): ConversationPlan {
  const goTo = (to: Node | undefined) => ({ kind, ref, surface: surfaceAt(to), ...diverge(from, to) })
  const refold = (report: Node | undefined, change: 'reopens' | 'recloses') => {
    const surface = changeSurface(surfaceAt(from), { [change]: report })
    return { kind, ref, surface, left: [], entered: [], title: titleOf(report) }
  }
  if (kind === 'undo' || kind === 'switch') {
    const earlier = timeline.operation(ref)
    if (!earlier) throw new RewindError('NO_SUCH_BRANCH', ref)
    const undoes = kind === 'undo' ? describeOperation(timeline, earlier) : undefined
    if (earlier.kind === 'fold' || earlier.kind === 'unfold')
      return { ...refold(timeline.node(earlier.ref), earlier.kind === 'fold' ? 'reopens' : 'recloses'), undoes }
    const plan = { ...goTo(earlier.from), side: earlier.side, filesBefore: earlier }
    return undoes
      ? { ...plan, undoes, title: undoes.title, range: plan.left.filter((node) => node.ordinal >= earlier.ordinal) }
      : { ...plan, title: titleOf(namesakeOf(plan.entered)), range: [...plan.left, ...plan.entered] }
  }
  // The log may have lost the node in a crash. The conversation then stays where it is.
  const node = timeline.node(ref)
  if (kind === 'unfold') return refold(node, 'reopens')
  const title = titleOf(node)
  if (!node) return { ...goTo(from), title, range: [] }
  if (kind === 'revert') return { ...goTo(from), title, range: nodesFrom(timeline, node) }
  const files = { title, range: timeline.nodes.slice(node.ordinal), filesBefore: timeline.moves[node.moves] }
  return kind === 'files' ? { ...goTo(from), ...files } : { ...goTo(node.parent), ...files, side: node.side }
}
