import { RewindError, type Scope, type Target } from '../../protocol/index.ts'
import { branches, diverge, undoable } from './branches.ts'
import type { SideState } from './entries.ts'
import { type MoveKind, parseOwnId } from './ids.ts'
import { commonAncestor, isPrompt, isReport, type Move, type Node, promptsTo, surfaceAt } from './nodes.ts'
import type { Timeline } from './timeline.ts'

/** A move, named so that it can be written again after a crash. */
export interface MoveRef {
  readonly kind: MoveKind
  readonly ref: string
}

/** Where a move takes the conversation. */
export interface Journey extends MoveRef {
  /** The message that it is named for. */
  readonly subject: Node | undefined
  /** The surface that it wants. */
  readonly surface: readonly Node[]
  /** The side state to return to, where the conversation goes back or across. */
  readonly side: SideState | undefined
  readonly left: readonly Node[]
  readonly entered: readonly Node[]
  /** The nodes whose file changes are in question. */
  readonly range: readonly Node[]
  /** The files should be as they were before this move; for a recall, less what was changed in `range`. */
  readonly filesBefore: Move | undefined
}

export function findPrompt(timeline: Timeline, messageId: string): Node {
  const node = timeline.node(messageId)
  if (!node || !isPrompt(node)) throw new RewindError('NO_SUCH_MESSAGE', messageId)
  return node
}

/** A message of the present conversation. */
export function findPresentPrompt(timeline: Timeline, messageId: string): Node {
  const node = findPrompt(timeline, messageId)
  if (commonAncestor(node, timeline.head) !== node) throw new RewindError('NO_SUCH_MESSAGE', messageId)
  return node
}

/** The move that a request asks for. Refuses one that the present conversation does not allow. */
export function resolveTarget(timeline: Timeline, target: Target, scope: Scope): MoveRef {
  if (target.kind === 'recall') {
    return { kind: scope === 'files' ? 'files' : 'recall', ref: findPresentPrompt(timeline, target.messageId).key }
  }
  if (scope !== 'both') throw new RewindError('BAD_REQUEST', `only a recall can be limited to the ${scope}`)
  if (target.kind === 'undo') {
    const move = undoable(timeline)
    if (!move) throw new RewindError('NOTHING_TO_UNDO')
    return { kind: 'undo', ref: move.operationId }
  }
  if (target.kind === 'switch') {
    const known = branches(timeline).some((move) => move.operationId === target.branchId)
    if (!known) throw new RewindError('NO_SUCH_BRANCH', target.branchId)
    return { kind: 'switch', ref: target.branchId }
  }
  const folds = surfaceAt(timeline.head).filter(
    (node) => isReport(node) && (target.foldId ? node.key === target.foldId : isFold(node)),
  )
  const latest = folds.sort((a, b) => a.ordinal - b.ordinal).at(-1)
  if (!latest) throw new RewindError('NOTHING_TO_UNFOLD')
  return { kind: 'unfold', ref: latest.key }
}

/** Whether a report is a fold's, and not a compaction's. */
export function isFold(node: Node): boolean {
  return parseOwnId(node.key)?.kind === 'fold'
}

/** `from` is the end of the conversation that the move leaves. */
export function planJourney(timeline: Timeline, { kind, ref }: MoveRef, from: Node | undefined): Journey {
  const move = { kind, ref }
  if (move.kind === 'unfold') {
    const report = timeline.node(move.ref)
    const surface = surfaceAt(from).flatMap((node) => (node === report ? (node.covers ?? []) : node))
    return {
      ...move,
      subject: report,
      surface,
      side: undefined,
      left: [],
      entered: [],
      range: [],
      filesBefore: undefined,
    }
  }
  if (move.kind === 'recall' || move.kind === 'files') {
    const message = timeline.node(move.ref)
    const to = move.kind === 'recall' && message ? message.parent : from
    return {
      ...move,
      ...diverge(from, to),
      subject: message,
      surface: surfaceAt(to),
      side: move.kind === 'recall' ? message?.side : undefined,
      range: message ? timeline.nodes.slice(message.ordinal) : [],
      filesBefore: message && timeline.moves[message.moves],
    }
  }
  const earlier = timeline.move(move.ref)
  if (!earlier) throw new RewindError('NO_SUCH_BRANCH', move.ref)
  const { left, entered } = diverge(from, earlier.from)
  const undone = move.kind === 'undo'
  return {
    ...move,
    left,
    entered,
    subject: (undone && timeline.node(earlier.ref)) || promptsTo(earlier.from)[0],
    surface: surfaceAt(earlier.from),
    side: earlier.side,
    range: undone ? left.filter((node) => node.ordinal >= earlier.ordinal) : [...left, ...entered],
    filesBefore: earlier,
  }
}
