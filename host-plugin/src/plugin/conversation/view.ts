import {
  type FileDiff,
  type Landmark,
  type MessageSummary,
  RewindError,
  type SessionView,
  type TranscriptEntry,
} from '../../protocol/index.ts'
import { branches, undoable } from './branches.ts'
import { charsOf } from './entries.ts'
import { isFold } from './journey.ts'
import { commonAncestor, isPrompt, isReport, type Node, originals, pathTo, promptsTo, surfaceAt } from './nodes.ts'
import type { Timeline } from './timeline.ts'

const SUMMARY_CHARS = 2000

/** A message of the user's, and all that follows it before the next. */
export type Exchange = [prompt: Node, ...rest: Node[]]

/** Newest first. */
export function exchangesOf(path: readonly Node[]): Exchange[] {
  const exchanges: Exchange[] = []
  for (const node of path) {
    if (isPrompt(node)) exchanges.push([node])
    else exchanges.at(-1)?.push(node)
  }
  return exchanges.reverse()
}

/** The exchange of a message, in the conversation or else in the branch last left that has it. */
export function exchangeOf(timeline: Timeline, prompt: Node): Exchange {
  const ends = [timeline.head, ...timeline.moves.map((move) => move.from).reverse()]
  const end = ends.find((node) => commonAncestor(node, prompt) === prompt)
  return exchangesOf(pathTo(end, prompt.parent)).at(-1) ?? [prompt]
}

export function totalChars(nodes: readonly Node[]): number {
  return nodes.reduce((sum, node) => sum + charsOf(node.item), 0)
}

function summarise(end: Node | undefined, exchanges: Exchange[], files: Map<Node, FileDiff[]>): MessageSummary[] {
  const shown = new Set(surfaceAt(end))
  const reopened = new Set(exchanges.flat().map((node) => node.reopens))
  const open = new Set(end?.marks.open.map(({ mark }) => mark))
  const landmarks = (node: Node): Landmark[] => {
    if (isReport(node)) {
      const covers = node.covers ?? []
      return [
        {
          kind: isFold(node) ? 'fold' : 'compaction',
          id: node.key,
          steps: originals(covers).filter(({ item }) => item.role === 'assistant').length,
          foldedChars: totalChars(covers),
          reportChars: charsOf(node.item),
          state: shown.has(node) ? 'standing' : reopened.has(node) ? 'reopened' : 'covered',
        },
      ]
    }
    const added = node.marks.open.slice(node.parent?.marks.open.length)
    return added.map(({ mark }) => ({
      kind: 'mark',
      id: mark.id,
      objective: mark.objective,
      state: open.has(mark) ? 'open' : 'folded',
    }))
  }
  return exchanges.map((exchange) => {
    const [prompt] = exchange
    return {
      id: prompt.key,
      text: prompt.item.text.slice(0, SUMMARY_CHARS),
      time: prompt.item.time,
      images: prompt.item.images,
      folded: !shown.has(prompt),
      files: files.get(prompt) ?? [],
      landmarks: exchange.flatMap(landmarks),
    }
  })
}

/** `filesOf` gives the changes of each exchange. */
export async function viewOf(
  timeline: Timeline,
  filesOf: (exchanges: Exchange[]) => Promise<FileDiff[][]>,
): Promise<SessionView> {
  const { head } = timeline
  const canUndo = undoable(timeline) !== undefined
  const present = exchangesOf(pathTo(head))
  const others = branches(timeline).map((move) => {
    const fork = commonAncestor(head, move.from)
    return { move, fork, exchanges: exchangesOf(pathTo(move.from, fork)) }
  })
  const all = [...present, ...others.flatMap(({ exchanges }) => exchanges)]
  const changes = await filesOf(all)
  const files = new Map(all.map(([prompt], index) => [prompt, changes[index] ?? []]))
  return {
    messages: summarise(head, present, files),
    branches: others.map(({ move, fork, exchanges }) => ({
      id: move.operationId,
      leftAt: move.time,
      afterMessageId: promptsTo(fork)[0]?.key,
      messages: summarise(move.from, exchanges, files),
    })),
    canUndo,
  }
}

const ROLES = {
  prompt: 'user',
  context: 'context',
  system: 'context',
  assistant: 'assistant',
  result: 'result',
} as const

function entriesOf(node: Node): TranscriptEntry[] {
  const { time, text, reasoning, calls, role } = node.item
  const entries: TranscriptEntry[] = []
  if (reasoning) entries.push({ role: 'reasoning', text: reasoning, time })
  if (text || role !== 'assistant') entries.push({ role: isReport(node) ? 'report' : ROLES[role], text, time })
  for (const call of calls) entries.push({ role: 'call', name: call.name, text: call.arguments, time })
  return entries
}

export function transcriptOf(timeline: Timeline, foldId: string | undefined): TranscriptEntry[] {
  if (foldId === undefined) {
    return pathTo(timeline.head)
      .filter((node) => isReport(node) || !(node.covers || node.reopens))
      .flatMap(entriesOf)
  }
  const report = timeline.node(foldId)
  if (!report || !isReport(report)) throw new RewindError('NO_SUCH_MESSAGE', foldId)
  return [report, ...originals([report])].flatMap(entriesOf)
}
