import type { Try } from '../../protocol/index.ts'
import { commonAncestor, isPrompt, isStep, type Move, type Node, pathTo } from './nodes.ts'
import type { Timeline } from './timeline.ts'

/** Whether the user or the model said it. A notice or a report at the end of a path does not make that a branch. */
function isSpoken(node: Node): boolean {
  return isPrompt(node) || isStep(node)
}

function lastSpoken(node: Node | undefined): Node | undefined {
  while (node && !isSpoken(node)) node = node.parent
  return node
}

/**
 * The branches, most recently left first, each as the move that left it. A path that the conversation or another branch
 * goes on from is no branch: a recall reaches it.
 */
export function branches(timeline: Timeline): Move[] {
  const left = timeline.moves.filter((move) => move.from && move.kind !== 'unfold').reverse()
  if (left.length === 0) return []
  const taken = new Set<Node | undefined>([undefined, ...pathTo(timeline.head)])
  for (const move of left) {
    for (let at = lastSpoken(move.from)?.parent; !taken.has(at); at = at?.parent) taken.add(at)
  }
  return left.filter((move) => {
    const end = lastSpoken(move.from)
    return !taken.has(end) && taken.add(end)
  })
}

/** The nodes that each of two paths has alone. */
export function diverge(from: Node | undefined, to: Node | undefined): { left: Node[]; entered: Node[] } {
  const fork = commonAncestor(from, to)
  return { left: pathTo(from, fork), entered: pathTo(to, fork) }
}

/** The first message or step among a branch's own nodes: the place where it parts from the conversation. */
export function partingOf(own: readonly Node[]): Node | undefined {
  return own.find(isSpoken)
}

/** The message that a branch with these own nodes is named for. */
export function namesakeOf(own: readonly Node[]): Node | undefined {
  return own.find(isPrompt) ?? partingOf(own)?.prompt
}

/** Numbers the messages and steps that go on from the same point, in the conversation and in these branches. */
export function triesOf(timeline: Timeline, left: readonly Move[]): Map<Node, Try> {
  const tries = new Map<Node, Try>()
  if (left.length === 0) return tries
  /** The branch through which each message and step is reached. Those of the conversation have none. */
  const holders = new Map<Node, string | undefined>()
  for (const { from, operationId } of [{ from: timeline.head, operationId: undefined }, ...left]) {
    for (let at = lastSpoken(from); at && !holders.has(at); at = lastSpoken(at.parent)) holders.set(at, operationId)
  }
  for (const siblings of Map.groupBy(holders.keys(), (node) => lastSpoken(node.parent)).values()) {
    if (siblings.length < 2) continue
    const ids = siblings.sort((a, b) => a.ordinal - b.ordinal).map((node) => holders.get(node))
    for (const [index, node] of siblings.entries())
      tries.set(node, { number: index + 1, of: siblings.length, previous: ids[index - 1], next: ids[index + 1] })
  }
  return tries
}
