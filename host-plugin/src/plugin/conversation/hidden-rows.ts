import type { LogRange } from '../../protocol/index.ts'
import { isFold, isOriginal, isReport, type Node } from './nodes.ts'

// DSH's page draws the whole log in order, and anchors each row at a log position. A path of the tree is in log order
// too, so hiding parts of the log leaves the conversation, drawn from its original events and never from copies.

/** A place in the log that bears on the page's rows, and is no node. */
export interface Boundary {
  readonly kind: 'turn-start' | 'turn-end' | 'command-start' | 'command-end' | 'placeholder'
  readonly seq: number
}

/** Parts that stand or fall together share one of these, so that a later node can decide for them all. */
interface Visibility {
  shown: boolean
}

/** A part of the log. It ends where the next one begins. */
interface Part {
  readonly seq: number
  visibility: Visibility
}

/** DSH anchors some rows a fraction before or after the event that they belong to. */
const BESIDE = 0.5
const HIDDEN: Readonly<Visibility> = { shown: false }

/** Cuts the log into parts. What follows a node goes with that node, and the start of a turn with the turn's first node. */
class Parts {
  private readonly parts: Part[] = []
  /** Of the parts that wait for the next node to decide. If a move comes first, they are hidden. */
  private undecided: Visibility | undefined
  /** `empty`: no node yet. `control`: Rewind borrowed the turn, so none of its rows is shown. */
  private turn: 'empty' | 'control' | 'ordinary' = 'ordinary'
  /** The row of each command, by its log position. */
  private readonly commands = new Map<number, Part>()
  private runningCommand: Part | undefined
  /** The row of the command that made the latest move, if one did. */
  moveCommand: Part | undefined

  addBoundary({ kind, seq }: Boundary): void {
    if (kind === 'turn-start') {
      this.turn = 'empty'
      this.addUndecided(seq - BESIDE)
    } else if (kind === 'placeholder') {
      this.moveCommand = this.runningCommand
      this.beginControlTurn(seq)
    } else if (kind === 'command-start') {
      const visibility = this.parts.at(-1)?.visibility ?? { shown: true }
      this.runningCommand = { seq: seq - BESIDE, visibility }
      this.commands.set(seq, this.runningCommand)
      this.parts.push(this.runningCommand, { seq: seq + BESIDE, visibility })
    } else {
      this.runningCommand = undefined
      if (kind === 'turn-end' && this.turn === 'control') this.addUndecided(seq + BESIDE)
    }
  }

  addNode(node: Node, shown: boolean): void {
    const { seq, role, command } = node.item
    if (this.turn === 'empty' && isFold(node)) this.beginControlTurn(seq)
    else if (this.turn === 'empty' || role !== 'context') this.turn = 'ordinary'
    this.decide(shown)
    // The row of a `/goal` stands for the message of its first round, and goes with it.
    const typed = command && this.commands.get(command.seq)
    if (typed) typed.visibility = { shown }
    this.parts.push({ seq, visibility: { shown } })
    if (this.turn === 'control') this.parts.push({ seq: seq + BESIDE, visibility: HIDDEN })
    // A report is written amid a step, whose other rows stay when it is unfolded.
    else if (node.covers) this.addUndecided(seq + BESIDE)
  }

  hidden(): LogRange[] {
    const ranges: LogRange[] = []
    for (const [index, { seq, visibility }] of this.parts.entries()) {
      const end = this.parts[index + 1]?.seq ?? Number.MAX_SAFE_INTEGER
      const last = ranges.at(-1)
      if (visibility.shown || end === seq) continue
      if (last?.[1] === seq) last[1] = end
      else ranges.push([seq, end])
    }
    return ranges
  }

  private beginControlTurn(seq: number): void {
    this.turn = 'control'
    this.decide(false)
    if (this.runningCommand) this.runningCommand.visibility = HIDDEN
    this.parts.push({ seq, visibility: HIDDEN })
  }

  private addUndecided(seq: number): void {
    this.undecided ??= { shown: true }
    this.parts.push({ seq, visibility: this.undecided })
  }

  private decide(shown: boolean): void {
    if (this.undecided) this.undecided.shown = shown
    this.undecided = undefined
  }
}

/** The parts of the log whose rows are not those of the nodes `shown`. */
export function hiddenRanges(
  nodes: readonly Node[],
  boundaries: readonly Boundary[],
  shown: ReadonlySet<Node>,
  showMoveCommand: boolean,
): LogRange[] {
  const parts = new Parts()
  // An unfold has no row, and a pruned result has only that of its original.
  const drawn = nodes.filter((node) => isOriginal(node) || isReport(node))
  const seqOf = (point: Node | Boundary): number => ('item' in point ? point.item.seq : point.seq)
  for (const point of [...drawn, ...boundaries].sort((a, b) => seqOf(a) - seqOf(b))) {
    if ('item' in point) parts.addNode(point, shown.has(point))
    else parts.addBoundary(point)
  }
  if (showMoveCommand && parts.moveCommand) parts.moveCommand.visibility = { shown: true }
  return parts.hidden()
}
