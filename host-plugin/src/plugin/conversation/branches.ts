import { commonAncestor, type Move, type Node, pathTo } from './nodes.ts'
import type { Timeline } from './timeline.ts'

/** The latest recall or switch that has not been undone. */
export function undoable(timeline: Timeline): Move | undefined {
  const undone = new Set(timeline.moves.filter((move) => move.kind === 'undo').map((move) => move.ref))
  return timeline.moves.findLast(
    (move) => move.kind !== 'undo' && move.kind !== 'unfold' && !undone.has(move.operationId),
  )
}

function isConversation(node: Node): boolean {
  return node.item.role === 'prompt' || node.item.role === 'assistant'
}

/** The moves that left a path, most recent first. A path that another one continues is reached through that one. */
export function branches(timeline: Timeline): Move[] {
  const left = timeline.moves.filter((move) => move.from && move.kind !== 'unfold').reverse()
  if (left.length === 0) return []
  // A notice, or a report, at the end of a path does not make it a path of its own.
  const lastWord = (node: Node | undefined): Node | undefined => {
    while (node && !isConversation(node)) node = node.parent
    return node
  }
  const taken = new Set<Node | undefined>([undefined, ...pathTo(timeline.head)])
  for (const move of left) {
    for (let at = lastWord(move.from)?.parent; !taken.has(at); at = at?.parent) taken.add(at)
  }
  const found = left.filter((move) => {
    const end = lastWord(move.from)
    return !taken.has(end) && taken.add(end)
  })
  // Until something else is moved, a switch can be switched back, even to the start of the path that it went to.
  const latest = timeline.moves.at(-1)
  return latest?.kind === 'switch' && !found.includes(latest) ? [latest, ...found] : found
}

/** The nodes that each of two paths has alone. */
export function diverge(from: Node | undefined, to: Node | undefined): { left: Node[]; entered: Node[] } {
  const fork = commonAncestor(from, to)
  return { left: pathTo(from, fork), entered: pathTo(to, fork) }
}
