import type { Snapshot } from './snapshot.ts'

/** A message, or one of the agent's steps after it. */
export interface Node {
  readonly key: string
  readonly parent: Node | undefined
  /** Missing for a message. */
  readonly tool?: string
  /** The disk just before it. */
  readonly place: Place
}

/** A moment that a move can return to. */
export interface Place {
  readonly tree: Snapshot
  /** How many events came before it. */
  readonly time: number
  /**
   * The paths that a switch or an undo had not brought along, each with the place whose version it should have had.
   * `unknown` once someone has changed such a path, as no snapshot then shows what it should be.
   */
  readonly owed: ReadonlyMap<string, Place | 'unknown'>
}

/** What one actor did to the disk. */
export interface Event {
  readonly actor: 'user' | 'agent' | 'move'
  readonly before: Snapshot
  readonly after: Snapshot
  readonly step?: Node
  /** Where the user let a move drop their own changes: by `--exact`, a ticked conflict or an unticked rescue. */
  readonly forced?: ReadonlySet<string>
}

export type MoveKind = 'recall' | 'switch' | 'undo'

/** A move that ran. */
export interface Operation {
  readonly id: string
  readonly kind: MoveKind
  /** Where the conversation ended, and the disk, just before it. */
  readonly head: Node | undefined
  readonly place: Place
  /** How many nodes there were. */
  readonly nodes: number
  undone?: boolean
}

export interface Move {
  readonly kind: MoveKind
  /** The message or the step that a recall goes to before. */
  readonly node?: Node
  /** The operation that an undo or a switch goes to before. */
  readonly operation?: Operation
  readonly place: Place
  readonly head: Node | undefined
  readonly left: readonly Node[]
  readonly entered: readonly Node[]
}

export function pathTo(head: Node | undefined): Node[] {
  return head ? [...pathTo(head.parent), head] : []
}

/** The conversation's tree, and each snapshot of the disk in order. It knows nothing that Rewind stores. */
export class History {
  readonly nodes: Node[] = []
  readonly events: Event[] = []
  readonly operations: Operation[] = []
  head: Node | undefined
  tree: Snapshot
  owed: Place['owed'] = new Map()

  constructor(tree: Snapshot) {
    this.tree = tree
  }

  get place(): Place {
    return { tree: this.tree, time: this.events.length, owed: this.owed }
  }

  /** Newest first. */
  get messages(): Node[] {
    return pathTo(this.head)
      .filter((node) => !node.tool)
      .reverse()
  }

  /** Of a message of the present conversation. */
  stepsOf(message: Node): Node[] {
    const path = pathTo(this.head)
    const later = path.slice(path.indexOf(message) + 1)
    const end = later.findIndex((node) => !node.tool)
    return end < 0 ? later : later.slice(0, end)
  }

  get undoable(): Operation | undefined {
    return this.operations.findLast(({ kind, undone }) => kind !== 'undo' && !undone)
  }

  /** The operations that left a path of its own, latest first. A switch can always be switched back at once. */
  get branches(): Operation[] {
    const ends = this.operations.toReversed()
    const inner = new Set([...pathTo(this.head), ...ends.flatMap(({ head }) => pathTo(head?.parent))])
    const own = ends.filter(({ head }) => head && !inner.has(head) && inner.add(head))
    return ends[0]?.kind === 'switch' && own[0] !== ends[0] ? [ends[0], ...own] : own
  }

  append(tool?: string): Node {
    this.head = { key: `${tool ? 'S' : 'M'}${this.nodes.length + 1}`, parent: this.head, tool, place: this.place }
    this.nodes.push(this.head)
    return this.head
  }

  record(event: Omit<Event, 'before'>): void {
    this.events.push({ ...event, before: this.tree })
    this.tree = event.after
  }

  recallOf(node: Node): Move {
    return { kind: 'recall', node, ...this.#route(node.parent, node.place) }
  }

  returnTo(kind: 'switch' | 'undo', operation: Operation): Move {
    return { kind, operation, ...this.#route(operation.head, operation.place) }
  }

  #route(head: Node | undefined, place: Place) {
    const [from, to] = [pathTo(this.head), pathTo(head)]
    const without = (some: Node[], others: Node[]) => some.filter((node) => !others.includes(node))
    return { head, place, left: without(from, to), entered: without(to, from) }
  }
}
