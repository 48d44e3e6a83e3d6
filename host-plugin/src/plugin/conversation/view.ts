import type { Branch, Landmark, ListedFiles, MessageSummary, SessionView, Try } from '../../protocol/index.ts'
import { branches, namesakeOf, partingOf, triesOf } from './branches.ts'
import { charsOf, typedText } from './entries.ts'
import { canContinue, type Exchange, endingAt, exchangesOf } from './exchanges.ts'
import {
  commonAncestor,
  isFold,
  isPrompt,
  isReport,
  isStep,
  type Mark,
  type Node,
  originals,
  pathTo,
  surfaceAt,
} from './nodes.ts'
import { describeOperation, titleOf, undoable } from './operations.ts'
import type { Timeline } from './timeline.ts'

const SUMMARY_CHARS = 2000

export function totalChars(nodes: readonly Node[]): number {
  return nodes.reduce((sum, node) => sum + charsOf(node.item), 0)
}

/** Gives the marks and reports that a node sets, each in the state that it has at `end`. */
function landmarksAt(end: Node | undefined, shown: ReadonlySet<Node>): (node: Node) => Landmark[] {
  const reopened = new Set<Node | undefined>()
  /** The report that closed each mark. */
  const closedBy = new Map<Mark, Node>()
  for (const node of pathTo(end)) {
    if (node.reopens) reopened.add(node.reopens)
    if (node.recloses) reopened.delete(node.recloses)
    if (!node.covers) continue
    for (const { mark } of node.parent?.marks.open ?? [])
      if (!node.marks.open.some((still) => still.mark === mark)) closedBy.set(mark, node)
  }
  return (node) => {
    if (!isReport(node)) {
      return node.marks.open.slice(node.parent?.marks.open.length).map(({ mark }) => ({
        kind: 'mark',
        id: mark.id,
        objective: mark.objective,
        state: !closedBy.has(mark) ? 'open' : reopened.has(closedBy.get(mark)) ? 'reopened' : 'folded',
      }))
    }
    const covers = node.covers ?? []
    return [
      {
        kind: isFold(node) ? 'fold' : 'compaction',
        id: node.key,
        steps: originals(covers).filter(isStep).length,
        foldedChars: totalChars(covers),
        reportChars: charsOf(node.item),
        state: shown.has(node) ? 'standing' : reopened.has(node) ? 'reopened' : 'covered',
      },
    ]
  }
}

function summarise(
  end: Node | undefined,
  exchanges: readonly Exchange[],
  files: ReadonlyMap<Exchange, ListedFiles>,
  tries: ReadonlyMap<Node, Try>,
): MessageSummary[] {
  const shown = new Set(surfaceAt(end))
  const landmarks = landmarksAt(end, shown)
  return exchanges.map((exchange) => {
    const [prompt] = exchange
    const last = exchange.at(-1)
    return {
      id: prompt.key,
      text: typedText(prompt.item).slice(0, SUMMARY_CHARS),
      time: prompt.item.time,
      images: prompt.item.images,
      folded: !shown.has(prompt),
      ...(files.get(exchange) as ListedFiles),
      landmarks: exchange.flatMap(landmarks),
      steps: last?.step ?? 0,
      ending: endingAt(last),
      try: tries.get(prompt),
    }
  })
}

/** `filesOf` gives the changes of each exchange. */
export async function viewOf(
  timeline: Timeline,
  filesOf: (exchanges: Exchange[]) => Promise<ListedFiles[]>,
): Promise<SessionView> {
  // The timeline may move on while `filesOf` is awaited, so all that is needed of it is taken first.
  const { head } = timeline
  const undone = undoable(timeline)
  const undoes = undone && describeOperation(timeline, undone)
  const state = { canUndo: undoes !== undefined, undoes, canContinue: canContinue(timeline) }
  const left = branches(timeline)
  const tries = triesOf(timeline, left)
  const present = exchangesOf(pathTo(head))
  const others = left.map((move) => {
    const fork = commonAncestor(head, move.from)
    const own = pathTo(move.from, fork)
    return { move, fork, own, exchanges: exchangesOf(own) }
  })
  const all = [...present, ...others.flatMap(({ exchanges }) => exchanges)]
  const changes = await filesOf(all)
  const files = new Map(all.map((exchange, index) => [exchange, changes[index] as ListedFiles]))
  return {
    ...state,
    messages: summarise(head, present, files, tries),
    branches: others.map(({ move, fork, own, exchanges }): Branch => {
      const parting = partingOf(own)
      return {
        id: move.operationId,
        title: titleOf(namesakeOf(own)),
        leftAt: move.time,
        afterMessageId: (fork && isPrompt(fork) ? fork : fork?.prompt)?.key,
        step: parting && isStep(parting) ? parting.step : undefined,
        messages: summarise(move.from, exchanges, files, tries),
        try: parting && tries.get(parting),
        ending: endingAt(move.from),
      }
    }),
  }
}
