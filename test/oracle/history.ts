import type { Repository } from './repository.ts'
import { allLines, differingPaths, type Hunk, type Snapshot } from './snapshot.ts'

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
  readonly repository: Repository | undefined
  /** How many events came before it. */
  readonly time: number
  /**
   * The paths that a switch or an undo had not brought along, each with the place whose version it should have had.
   * `unknown` once someone has changed such a path, as no snapshot then shows what it should be. `.git` stands for
   * the repository.
   */
  readonly owed: ReadonlyMap<string, Place | 'unknown'>
}

/** What one actor did to the disk. */
export interface Event {
  readonly actor: 'user' | 'agent' | 'move'
  readonly before: Snapshot
  readonly after: Snapshot
  readonly changed: readonly string[]
  /** The lines that were in no earlier snapshot. */
  readonly written: ReadonlySet<string>
  readonly repositories: readonly [before: Repository | undefined, after: Repository | undefined]
  readonly step?: Node
  readonly move?: Move
  /** Where the user let a move drop their own changes: by `--exact`, a ticked conflict or an unticked rescue. */
  readonly forced?: ReadonlySet<string>
  /** The lines that a move's unticked rows would have written. */
  readonly offered?: readonly string[]
}

export interface Move {
  readonly kind: 'recall' | 'revert' | 'switch' | 'undo'
  /** The message or the step that a recall goes to before, or that a revert takes back. */
  readonly node?: Node
  /** The operation that an undo or a switch goes to before. */
  readonly operation?: Operation
  readonly place: Place
  /** Where the conversation ends afterwards. */
  readonly head: Node | undefined
  /** The nodes whose work is taken back. */
  readonly left: readonly Node[]
  readonly entered: readonly Node[]
  /** Limits a revert to one file, or to one hunk of that. */
  readonly path?: string
  readonly hunk?: Hunk
}

/** A move that ran. */
export interface Operation {
  readonly id: string
  readonly kind: Move['kind']
  /** Where the conversation ended, and the disk, just before it. */
  readonly head: Node | undefined
  readonly place: Place
  /** How many nodes there were. */
  readonly nodes: number
  undone?: boolean
}

export function pathTo(head: Node | undefined): Node[] {
  return head ? [...pathTo(head.parent), head] : []
}

export const messageOf = (node: Node): Node => (node.tool ? messageOf(node.parent) : node)

/** The conversation's tree, and each snapshot of the disk in order. It knows nothing that Rewind stores. */
export class History {
  readonly nodes: Node[] = []
  readonly events: Event[] = []
  readonly operations: Operation[] = []
  head: Node | undefined
  tree: Snapshot
  repository: Repository | undefined
  owed: Place['owed'] = new Map()
  readonly #seen: Set<string>

  constructor(tree: Snapshot) {
    this.tree = tree
    this.#seen = allLines(tree.values())
  }

  get place(): Place {
    return { tree: this.tree, repository: this.repository, time: this.events.length, owed: this.owed }
  }

  /** Newest first. */
  get messages(): Node[] {
    return pathTo(this.head)
      .filter((node) => !node.tool)
      .reverse()
  }

  /** Of a message of the present conversation. */
  stepsOf(message: Node): Node[] {
    return pathTo(this.head).filter((node) => node.tool && messageOf(node) === message)
  }

  get undoable(): Operation | undefined {
    return this.operations.findLast(({ kind, undone }) => kind !== 'undo' && !undone)
  }

  /** The operations that left a path which no other continues, latest first. */
  get branches(): Operation[] {
    const ends = this.operations.toReversed()
    const inner = new Set([...pathTo(this.head), ...ends.flatMap(({ head }) => pathTo(head?.parent))])
    return ends.filter(({ head }) => head && !inner.has(head) && inner.add(head))
  }

  append(tool?: string): Node {
    this.head = { key: `${tool ? 'S' : 'M'}${this.nodes.length + 1}`, parent: this.head, tool, place: this.place }
    this.nodes.push(this.head)
    return this.head
  }

  record(
    about: Pick<Event, 'actor' | 'step' | 'move' | 'forced' | 'offered'>,
    after: Snapshot,
    repository: Repository | undefined,
  ): Event {
    const before = this.tree
    const changed = differingPaths(before, after)
    const written = allLines(changed.map((path) => after.get(path))).difference(this.#seen)
    for (const line of written) this.#seen.add(line)
    this.events.push({ ...about, before, after, changed, written, repositories: [this.repository, repository] })
    this.tree = after
    this.repository = repository
    return this.events.at(-1)
  }

  recallOf(node: Node): Move {
    return { kind: 'recall', node, ...this.#route(node.parent, node.place) }
  }

  revertOf(node: Node): Move {
    const left = node.tool ? [node] : [node, ...this.stepsOf(node)]
    return { kind: 'revert', node, place: node.place, head: this.head, left, entered: [] }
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
