import type { MoveKind } from '../../protocol/index.ts'
import type { Item, LogEntry, SideState, ToolCall, TypedCommand } from './entries.ts'
import { isMove, type OwnId, originalId, parseOwnId } from './ids.ts'
import { afterOwnMessage, NO_MARKS, withMarks } from './marks.ts'
import { isPrompt, type Marks, type Move, type Node, type UserOperation } from './nodes.ts'

/**
 * One place on DSH's surface, which is the list of messages that it builds a request from. A move's placeholder, a
 * Continue, a system message and what a crash left of a move are on it, but are no nodes.
 */
export interface SurfaceSlot {
  readonly item: Item
  readonly node: Node | undefined
}

/** The step under way, from its assistant message on. */
export interface OpenStep {
  readonly node: Node
  /** Whether each call answered so far failed. */
  readonly answered: Map<string, boolean>
  /** The calls of the script that is running. */
  innerCalls: ToolCall[]
}

const NO_CALLS: readonly ToolCall[] = []

/** A session's log as a tree. It takes the log one entry at a time, at a cost that does not grow with the log. */
export class Timeline {
  readonly nodes: Node[] = []
  readonly moves: Move[] = []
  /** The moves and the user's folds, in order. */
  readonly operations: UserOperation[] = []
  readonly surface: SurfaceSlot[] = []
  /** The end of the present conversation. */
  head: Node | undefined
  step: OpenStep | undefined
  side: SideState = { planMode: false }
  /** How many placeholders the log holds. */
  placeholders = 0
  /** How many operations there were when the user last sent a message, or continued. */
  operationsAnswered = 0

  private readonly byKey = new Map<string, Node>()
  private readonly checkpointTool: string
  /** DSH clears the to-do list as a turn starts, before the turn's first message is known. */
  private sideBeforeTurn: SideState | undefined
  private moving: Move | undefined
  /** The `/goal` command, while it is the latest entry. */
  private command: TypedCommand | undefined
  /** The command that set the goal, until the goal's first round. */
  private goalCommand: TypedCommand | undefined
  /** Whether the open turn has added a message of the user's or a step. */
  private turnSpoke = false

  constructor(checkpointTool: string) {
    this.checkpointTool = checkpointTool
  }

  get marks(): Marks {
    return this.head?.marks ?? NO_MARKS
  }

  /** The node of a message, or of one of its copies. */
  node(id: string): Node | undefined {
    return this.byKey.get(originalId(id))
  }

  move(operationId: string): Move | undefined {
    return this.moves.findLast((move) => move.operationId === operationId)
  }

  operation(operationId: string): UserOperation | undefined {
    return this.operations.findLast((operation) => operation.operationId === operationId)
  }

  isCheckpoint(call: ToolCall): boolean {
    return call.name === this.checkpointTool
  }

  read(entry: LogEntry): void {
    const { command } = this
    this.command = undefined
    switch (entry.kind) {
      case 'goal-command':
        this.command = entry.command
        break
      case 'item':
        this.place(entry.item, entry.replaces)
        break
      case 'turn-start':
        this.sideBeforeTurn = this.side
        if (this.side.todos) this.side = { ...this.side, todos: undefined }
        break
      case 'turn-end':
        if (this.moving) this.moving.complete = entry.rejected
        if (this.head && this.turnSpoke) this.head.ending = entry.ending
        this.moving = this.sideBeforeTurn = undefined
        this.turnSpoke = false
        break
      case 'step-end':
        this.step = this.sideBeforeTurn = undefined
        break
      case 'inner-call':
        this.step?.innerCalls.push(entry.call)
        break
      case 'side':
        if ('goal' in entry.patch) this.goalCommand = this.side.goal ? undefined : command
        this.side = { ...this.side, ...entry.patch }
    }
  }

  private place(item: Item, replaces: { start: number; end: number } | undefined): void {
    if (!replaces) {
      this.surface.push({ item, node: this.nodeFor(item, undefined) })
      return
    }
    const end = this.surface.findLastIndex((slot) => slot.item.seq === replaces.end)
    const start = this.surface.findLastIndex((slot) => slot.item.seq === replaces.start)
    const covers = this.surface.slice(start, end + 1).flatMap((slot) => slot.node ?? [])
    this.surface.splice(start, end - start + 1, { item, node: this.nodeFor(item, covers) })
  }

  private nodeFor(item: Item, covers: Node[] | undefined): Node | undefined {
    if (item.role === 'system') return undefined
    const copied = !covers && originalId(item.id) !== item.id && this.node(item.id)
    if (copied) return copied
    const own = parseOwnId(item.id)
    if (isMove(own)) {
      this.follow(own, item)
      return undefined
    }
    if (own?.kind === 'continue') {
      this.operationsAnswered = this.operations.length
      return undefined
    }
    // DSH answers the calls of a control turn that a crash cut short. Those results belong to no conversation.
    if (this.moving && item.role === 'result') return undefined
    const command = item.fromGoal ? this.goalCommand : undefined
    if (command) this.goalCommand = undefined
    const node = this.grow(command ? { ...item, role: 'prompt', command } : item, own, { covers })
    const origin = own?.kind === 'fold' && this.node(own.ref)
    if (origin && isPrompt(origin)) {
      const { operationId } = own
      this.operations.push({ kind: 'fold', operationId, ref: node.key, time: item.time })
    }
    return node
  }

  private follow(own: OwnId & { kind: MoveKind }, item: Item): void {
    this.placeholders++
    this.moving = this.move(own.operationId)
    if (!this.moving) {
      const from = this.head
      const side = this.sideBeforeTurn ?? this.side
      const to = this.destination(own, item)
      this.moving = { ...own, time: item.time, from, to, side, ordinal: this.nodes.length, complete: false }
      this.moves.push(this.moving)
      this.operations.push(this.moving)
    }
    this.head = this.moving.to
  }

  private destination({ kind, ref }: OwnId, item: Item): Node | undefined {
    const node = this.node(ref)
    if (kind === 'recall' && node) return node.parent
    if (kind === 'unfold' && node) return this.grow(item, undefined, { reopens: node })
    const earlier = kind === 'undo' || kind === 'switch' ? this.operation(ref) : undefined
    if (earlier?.kind === 'fold') return this.grow(item, undefined, { reopens: this.node(earlier.ref) })
    if (earlier?.kind === 'unfold') return this.grow(item, undefined, { recloses: this.node(earlier.ref) })
    return earlier ? earlier.from : this.head
  }

  private grow(item: Item, own: OwnId | undefined, effect: Pick<Node, 'covers' | 'reopens' | 'recloses'>): Node {
    const { covers, reopens, recloses } = effect
    const { head } = this
    const asks = item.role === 'prompt' && !covers
    const side = this.sideBeforeTurn ?? this.side
    const depth = (this.head?.depth ?? 0) + 1
    const since = covers?.[0]?.since ?? depth
    let marks = own ? afterOwnMessage(this.marks, own, since) : this.marks
    let innerCalls = NO_CALLS
    if (item.answers && this.step && !covers) {
      const { callId, failed } = item.answers
      const direct = failed ? [] : this.step.node.item.calls.filter((call) => call.id === callId)
      innerCalls = this.step.innerCalls
      this.step.innerCalls = []
      this.step.answered.set(callId, failed)
      marks = withMarks(
        marks,
        this.step.node,
        [...direct, ...innerCalls].filter((call) => this.isCheckpoint(call)),
      )
    }
    const node: Node = {
      key: this.freeKey(originalId(item.id)),
      parent: this.head,
      depth,
      ordinal: this.nodes.length,
      moves: this.moves.length,
      item,
      covers,
      reopens,
      recloses,
      prompt: head && isPrompt(head) ? head : head?.prompt,
      step: asks ? 0 : (head?.step ?? 0) + (item.role === 'assistant' ? 1 : 0),
      since,
      marks,
      // DSH sets a goal before the message of its first round, and a recall of that message takes back both.
      side: item.command ? { ...side, goal: undefined } : side,
      innerCalls,
    }
    this.nodes.push(node)
    this.byKey.set(node.key, node)
    if (item.role === 'assistant') this.step = { node, answered: new Map(), innerCalls: [] }
    if (asks) this.operationsAnswered = this.operations.length
    this.turnSpoke ||= asks || item.role === 'assistant'
    this.head = node
    return node
  }

  /** DSH's pruner rewrites a result under its old id. */
  private freeKey(id: string): string {
    let key = id
    for (let version = 1; this.byKey.has(key); version++) key = `${id}~${version}`
    return key
  }
}
