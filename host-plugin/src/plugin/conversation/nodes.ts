import type { Item, SideState, ToolCall } from './entries.ts'
import type { MoveKind } from './ids.ts'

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
  /** The depth of the earliest message that it stands for. */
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
  /** The side state that it left. */
  readonly side: SideState
  /** The ordinal of the first node written after it. */
  readonly ordinal: number
  /** Whether its control turn ran to the end. */
  complete: boolean
}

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

/** What the model sees at the end of the path to `node`. */
export function surfaceAt(node: Node | undefined): Node[] {
  let surface: Node[] = []
  for (const step of pathTo(node)) {
    const gone = step.reopens ? [step.reopens] : (step.covers ?? [])
    const start = gone[0] ? surface.lastIndexOf(gone[0]) : -1
    if (start < 0) {
      if (!step.reopens) surface.push(step)
    } else if (step.reopens)
      surface = surface.slice(0, start).concat(step.reopens.covers ?? [], surface.slice(start + 1))
    else surface.splice(start, surface.indexOf(gone.at(-1) as Node, start) - start + 1, step)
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

/** The user's messages on the path to `node`, newest first. */
export function promptsTo(node: Node | undefined, ancestor?: Node): Node[] {
  return pathTo(node, ancestor).filter(isPrompt).reverse()
}
