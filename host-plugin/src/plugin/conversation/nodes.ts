import type { MoveKind } from '../../protocol/index.ts'
import type { Item, SideState, ToolCall, TurnEnding } from './entries.ts'
import { parseOwnId } from './ids.ts'

export interface Mark {
  readonly id: string
  readonly objective: string
  /** The assistant message that made the call. */
  readonly step: Node
}

/** The marks as they stand at one node. Immutable, so a branch keeps its own. */
export interface Marks {
  /** Outermost first, each with how often the guard has asked for its fold. */
  readonly open: readonly { readonly mark: Mark; readonly nudges: number }[]
  readonly anyFolded: boolean
}

/** One change of the surface that is not a move. The nodes form a tree, and a conversation is a path from its root. */
export interface Node {
  /** The id of the original message, which its copies share. */
  readonly key: string
  readonly parent: Node | undefined
  readonly depth: number
  /** Its place among all nodes, in the order written. */
  readonly ordinal: number
  /** How many moves were made before it. */
  readonly moves: number
  readonly item: Item
  /** For a fold, a compaction or a pruned result: what it replaced. */
  readonly covers?: readonly Node[]
  /** For an unfold, which is not itself on the surface: the report that it took away. */
  readonly reopens?: Node
  /** For the undo of an unfold, which is not on the surface either: the report that it put back. */
  readonly recloses?: Node
  /** The user's latest message before it. */
  readonly prompt: Node | undefined
  /** The number of the step that it is part of or follows; 0 for a message of the user's. */
  readonly step: number
  /** How the turn ended, for the last node of a turn. */
  ending?: TurnEnding
  /** Its own depth; for a report, that of the earliest message that it replaced. */
  readonly since: number
  readonly marks: Marks
  /** The side state just before it, or before its turn where it opens one. */
  readonly side: SideState
  /** For a result: the calls that a code-mode script made. */
  readonly innerCalls: readonly ToolCall[]
}

/** A change of the present path. `undefined` is the empty conversation. */
export interface Move {
  readonly kind: MoveKind
  readonly operationId: string
  readonly ref: string
  readonly time: number
  readonly from: Node | undefined
  readonly to: Node | undefined
  /** The side state just before it, to which an undo or a switch returns. */
  readonly side: SideState
  /** The ordinal of the first node written after it. */
  readonly ordinal: number
  /** Whether its control turn ran to the end. */
  complete: boolean
}

/** A fold that the user asked for. `ref` is the key of its report. */
export interface UserFold extends Pick<Move, 'operationId' | 'ref' | 'time'> {
  readonly kind: 'fold'
}

export type UserOperation = Move | UserFold

/** The nodes after `ancestor`, down to `node`. */
export function pathTo(node: Node | undefined, ancestor?: Node): Node[] {
  const path: Node[] = []
  for (let at = node; at && at !== ancestor; at = at.parent) path.push(at)
  return path.reverse()
}

export function commonAncestor(a: Node | undefined, b: Node | undefined): Node | undefined {
  while (a && b && a !== b) {
    if (a.depth > b.depth) a = a.parent
    else b = b.parent
  }
  return a && b
}

/** Puts `nodes` in the place of the run of `surface` from the first to the last of `run`, if that is there. */
function replaceRun(surface: Node[], run: readonly Node[], nodes: readonly Node[]): boolean {
  const start = run[0] ? surface.lastIndexOf(run[0]) : -1
  if (start < 0) return false
  const rest = surface.splice(start)
  for (const node of nodes.concat(rest.slice(rest.indexOf(run.at(-1) as Node) + 1))) surface.push(node)
  return true
}

/** Unfolds a report in `surface`, or folds it again. */
export function changeSurface(surface: Node[], { reopens, recloses }: Pick<Node, 'reopens' | 'recloses'>): Node[] {
  if (reopens) replaceRun(surface, [reopens], reopens.covers ?? [])
  if (recloses) replaceRun(surface, recloses.covers ?? [], [recloses])
  return surface
}

/** What the model sees at the end of the path to `node`. */
export function surfaceAt(node: Node | undefined): Node[] {
  const surface: Node[] = []
  for (const change of pathTo(node)) {
    if (change.reopens || change.recloses) changeSurface(surface, change)
    else if (!change.covers || !replaceRun(surface, change.covers, [change])) surface.push(change)
  }
  return surface
}

/** The messages as first written, with every report, summary and pruned result opened. */
export function originals(nodes: readonly Node[]): Node[] {
  return nodes.flatMap((node) => (node.covers ? originals(node.covers) : node))
}

export function isPrompt(node: Node): boolean {
  return node.item.role === 'prompt' && !node.covers
}

/** Whether the node is a fold's report or a compaction's summary. */
export function isReport(node: Node): boolean {
  return node.covers !== undefined && node.item.role !== 'result'
}

/** Whether a report is a fold's, and not a compaction's. */
export function isFold(node: Node): boolean {
  return parseOwnId(node.key)?.kind === 'fold'
}

/** Whether the node is one reply of the model. */
export function isStep(node: Node): boolean {
  return node.item.role === 'assistant'
}

/** Whether the node is a message as first written, and no report, pruned result or unfold. */
export function isOriginal(node: Node): boolean {
  return !node.covers && !node.reopens && !node.recloses
}

/** The user's messages on the path to `node`, newest first. */
export function promptsTo(node: Node | undefined, ancestor?: Node): Node[] {
  return pathTo(node, ancestor).filter(isPrompt).reverse()
}
