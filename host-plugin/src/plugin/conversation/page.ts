import type { PageFold, PageMove, PageView, Span } from '../../protocol/index.ts'
import { branches, triesOf } from './branches.ts'
import { canContinue } from './exchanges.ts'
import { isFold, isOriginal, isReport, isStep, type Node, originals, promptsTo, surfaceAt } from './nodes.ts'
import { describeOperation, undoable } from './operations.ts'
import type { Timeline } from './timeline.ts'
import { totalChars } from './view.ts'

// DSH's page draws the whole log in order, and anchors each row at a log position. A path of the tree is in log order
// too, so hiding stretches of the log leaves the conversation, drawn from its original events and never from copies.

/** A place in the log that bears on the page's rows, and is no node. */
export interface Boundary {
  readonly kind: 'turn-start' | 'turn-end' | 'command-start' | 'command-end' | 'placeholder'
  readonly seq: number
}

interface Stretch {
  shown: boolean
}

/** Where a stretch begins. It ends at the next edge. */
interface Edge {
  readonly seq: number
  stretch: Stretch
}

/** DSH anchors some rows a fraction before or after the event that they belong to. */
const BESIDE = 0.5
const HIDDEN: Readonly<Stretch> = { shown: false }

/** The nodes that have rows. A fold takes the place of what it covers; DSH goes on showing what it compacted. */
function shownNodes(surface: readonly Node[]): Node[] {
  return surface.flatMap((node) => (isFold(node) ? node : [...shownNodes(node.covers ?? []), node]))
}

/** Gives each stretch of the log to the node that it follows, or else to the one that it leads up to. */
class Stretches {
  private readonly edges: Edge[] = []
  /** A stretch that goes with the next node. A move that comes first leaves it behind. */
  private lead: Stretch | undefined
  private turn: 'empty' | 'control' | 'spoken' = 'spoken'
  /** The row of each command, by its log position, and of the one that is running. */
  private readonly commands = new Map<number, Edge>()
  private command: Edge | undefined
  /** The row of the command that made the latest move, if one did. */
  receipt: Edge | undefined

  boundary({ kind, seq }: Boundary): void {
    if (kind === 'turn-start') {
      this.turn = 'empty'
      this.leadFrom(seq - BESIDE)
    } else if (kind === 'placeholder') {
      this.receipt = this.command
      this.control(seq)
    } else if (kind === 'command-start') {
      const stretch = this.edges.at(-1)?.stretch ?? { shown: true }
      this.command = { seq: seq - BESIDE, stretch }
      this.commands.set(seq, this.command)
      this.edges.push(this.command, { seq: seq + BESIDE, stretch })
    } else {
      this.command = undefined
      if (kind === 'turn-end' && this.turn === 'control') this.leadFrom(seq + BESIDE)
    }
  }

  node(node: Node, shown: boolean): void {
    const { seq, role } = node.item
    if (this.turn === 'empty' && isFold(node)) this.control(seq)
    else if (this.turn === 'empty' || role !== 'context') this.turn = 'spoken'
    this.settle(shown)
    // The row of a `/goal` stands for the message of its first round, and goes with it.
    const { command } = node.item
    const typed = command && this.commands.get(command.seq)
    if (typed) typed.stretch = { shown }
    this.edges.push({ seq, stretch: { shown } })
    if (this.turn === 'control') this.edges.push({ seq: seq + BESIDE, stretch: HIDDEN })
    // A report is written amid a step, whose other rows stay when it is unfolded.
    else if (node.covers) this.leadFrom(seq + BESIDE)
  }

  hidden(): Span[] {
    const spans: Span[] = []
    for (const [index, { seq, stretch }] of this.edges.entries()) {
      const end = this.edges[index + 1]?.seq ?? Number.MAX_SAFE_INTEGER
      const last = spans.at(-1)
      if (stretch.shown || end === seq) continue
      if (last?.[1] === seq) last[1] = end
      else spans.push([seq, end])
    }
    return spans
  }

  private control(seq: number): void {
    this.turn = 'control'
    this.settle(false)
    if (this.command) this.command.stretch = HIDDEN
    this.edges.push({ seq, stretch: HIDDEN })
  }

  private leadFrom(seq: number): void {
    this.lead ??= { shown: true }
    this.edges.push({ seq, stretch: this.lead })
  }

  private settle(shown: boolean): void {
    if (this.lead) this.lead.shown = shown
    this.lead = undefined
  }
}

/** The latest operation since the user last set the agent going. An unfold leaves the one before it on show. */
function latestMove(timeline: Timeline, forkedAt: number): PageMove | undefined {
  const recent = timeline.operations.slice(timeline.operationsAnswered).filter(({ time }) => time > forkedAt)
  const shown = recent.findLast(({ kind }) => kind !== 'unfold')
  const operation = shown && shown.kind !== 'fold' && shown.kind !== 'undo' ? shown : recent.at(-1)
  if (!operation) return undefined
  const target = operation.kind === 'recall' ? timeline.node(operation.ref) : undefined
  return {
    ...describeOperation(timeline, operation),
    canUndo: undoable(timeline, operation.operationId) !== undefined,
    recalled: (target && isStep(target) ? target.prompt : target)?.key,
    canContinue: canContinue(timeline),
  }
}

/** What DSH's page shows of a session. A move up to the time `forkedAt` was made in its parent. */
export function pageOf(
  timeline: Timeline,
  boundaries: readonly Boundary[],
  forkedAt = 0,
): Omit<PageView, 'length' | 'readOnly'> {
  const surface = surfaceAt(timeline.head)
  const shown = new Set(shownNodes(surface))
  const stretches = new Stretches()
  // An unfold has no row, and a pruned result has only that of its original.
  const drawn = timeline.nodes.filter((node) => isOriginal(node) || isReport(node))
  const seqOf = (point: Node | Boundary): number => ('item' in point ? point.item.seq : point.seq)
  for (const point of [...drawn, ...boundaries].sort((a, b) => seqOf(a) - seqOf(b))) {
    if ('item' in point) stretches.node(point, shown.has(point))
    else stretches.boundary(point)
  }
  const latest = latestMove(timeline, forkedAt)
  // The command's answer is the only account of what the move did to the files.
  if (latest && stretches.receipt) stretches.receipt.stretch = { shown: true }
  const folds = [...shown].filter(isFold).map(
    (node): PageFold => ({
      id: node.key,
      steps: originals([node]).filter(isStep).length,
      foldedChars: totalChars(node.covers ?? []),
      report: node.item.text,
      canUnfold: surface.includes(node),
    }),
  )
  const prompts = promptsTo(timeline.head)
  const tries = triesOf(timeline, branches(timeline))
  return {
    hidden: stretches.hidden(),
    folds,
    latest,
    tries: prompts.flatMap((node) => {
      const found = tries.get(node)
      return found ? { ...found, messageId: node.key } : []
    }),
    commands: prompts.flatMap(({ key, item }) => (item.command ? { messageId: key, commandId: item.command.id } : [])),
  }
}
