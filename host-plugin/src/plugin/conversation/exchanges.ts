import { because, type Ending, RewindError } from '../../protocol/index.ts'
import { commonAncestor, isOriginal, isPrompt, isStep, type Node, pathTo } from './nodes.ts'
import type { Timeline } from './timeline.ts'

/** How much of a text a title or a row shows. */
export const SHORT_CHARS = 200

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

/** The end of the conversation if that holds `node`, or else of the branch last left that does. */
export function endAfter(timeline: Timeline, node: Node): Node | undefined {
  const ends = [timeline.head, ...timeline.moves.map((move) => move.from).reverse()]
  return ends.find((end) => commonAncestor(end, node) === node)
}

/** The exchange that holds a message or a step. */
export function exchangeOf(timeline: Timeline, node: Node): Exchange {
  const prompt = isPrompt(node) ? node : (node.prompt ?? node)
  return exchangesOf(pathTo(endAfter(timeline, node), prompt.parent)).at(-1) ?? [prompt]
}

/** A reply of the model, and all that follows it before the next. */
export type StepNodes = [reply: Node, ...rest: Node[]]

/** Oldest first. */
export function stepsOf(exchange: Exchange): StepNodes[] {
  const steps: StepNodes[] = []
  for (const node of exchange) {
    if (isStep(node)) steps.push([node])
    else steps.at(-1)?.push(node)
  }
  return steps
}

function findStep(exchange: Exchange, number: number): StepNodes {
  const steps = stepsOf(exchange)
  const step = steps[number - 1]
  if (step) return step
  throw new RewindError('NO_SUCH_STEP', steps.length > 0 ? because('range', steps.length) : because('none'))
}

/** A step also once it is recalled: the conversation's if that has one of this number, or else the one last written. */
export function findStepAnywhere(timeline: Timeline, prompt: Node, number: number): StepNodes {
  const present = stepsOf(exchangeOf(timeline, prompt))[number - 1]
  const reply =
    present?.[0] ?? timeline.nodes.findLast((node) => isStep(node) && node.prompt === prompt && node.step === number)
  return findStep(exchangeOf(timeline, reply ?? prompt), number)
}

/** The nodes of a message, or of one of its steps. */
export function findNodes(timeline: Timeline, messageId: string, step: number | undefined): [Node, ...Node[]] {
  const exchange = exchangeOf(timeline, findPrompt(timeline, messageId))
  return step === undefined ? exchange : findStep(exchange, step)
}

/** How the work ended on the message that `end` belongs to, on the path that ends there. */
export function endingAt(end: Node | undefined): Ending {
  let kind: Ending['kind'] | undefined
  for (let at = end; at; at = at.parent) {
    const { role, calls, text } = at.item
    kind ??= at.ending
    if (role === 'context' || !isOriginal(at)) continue
    kind ??= role === 'assistant' && calls.length === 0 ? 'answered' : 'open'
    if (role === 'prompt') break
    if (role === 'assistant' && text) return { kind, text: text.slice(0, SHORT_CHARS) }
  }
  return { kind: kind ?? 'open', text: '' }
}

/** Whether the conversation ends where the model would reply: with a message of the user's, or a tool's result. */
export function canContinue({ head }: Timeline): boolean {
  let last = head
  while (last && (last.item.role === 'context' || !isOriginal(last))) last = last.parent
  return last !== undefined && !isStep(last)
}
