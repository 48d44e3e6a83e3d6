import { isInside } from '../../platform/paths.ts'
import { sameState } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import type { ActivityBoard } from './activity-board.ts'
import type { Explained, Workspace } from './workspace.ts'
import type { Workspaces } from './workspaces.ts'

/** With no window open, the look after a move waits for the rest of the move, which calls `flush`, but no longer than this. */
const LONGEST_WAIT_MS = 5000

/** Accepts the differences that end as one of these writes does. */
export function madeBy(writes: readonly Write[]): Explained {
  const ends = new Map(writes.map(({ path, after }) => [path, after]))
  return ({ path, after }) => {
    const end = ends.get(path)
    return end !== undefined && sameState(end, after)
  }
}

/** Keeps a write whose author is known, of an edit tool, an editor or a move, from counting for the open windows. */
export class KnownWrites {
  readonly #workspaces: Workspaces
  readonly #board: ActivityBoard
  readonly #onError: (error: unknown) => void
  readonly #due: (() => void)[] = []

  constructor(workspaces: Workspaces, board: ActivityBoard, onError: (error: unknown) => void) {
    this.#workspaces = workspaces
    this.#board = board
    this.#onError = onError
  }

  /** The workspaces in which a change of `path` would now count for a window. */
  watching(path: string): Workspace[] {
    return this.#workspaces.all.filter(({ root, windows }) => windows.length > 0 && isInside(root, path))
  }

  /**
   * Credits what has happened to the paths so far, and has scans pass over them. The function that it gives looks at
   * them again, and credits all but what is `explained`. It must be called, as a window's last scan waits for it.
   */
  expect(paths: readonly string[]): (explained?: Explained) => void {
    const workspaces = this.#workspaces.all
    for (const workspace of workspaces.filter(({ windows }) => windows.length > 0)) {
      for (const path of paths) workspace.observe(path)
      workspace.record()
    }
    const releases = workspaces.flatMap((workspace) =>
      paths.flatMap((path) => (isInside(workspace.root, path) ? workspace.hold(path) : [])),
    )
    return (explained) => {
      try {
        for (const workspace of workspaces) for (const path of paths) workspace.observe(path, explained)
      } finally {
        for (const release of releases) release()
      }
      for (const workspace of workspaces) workspace.record()
    }
  }

  /**
   * A session's move is about to write these paths, and maybe to the repositories around `root`. Gives the function to
   * call with what it wrote. No window, here or in another process, takes that for an agent's.
   */
  begin(sessionId: string, root: string, paths: readonly string[]): (writes: readonly Write[]) => void {
    const near = (): Workspace[] =>
      this.#workspaces.all.filter(
        (workspace) =>
          workspace.windows.length > 0 && (isInside(root, workspace.root) || isInside(workspace.root, root)),
      )
    for (const workspace of near()) workspace.repositories.look()
    const lookAgain = this.expect(paths)
    const postEnd = this.#board.begin({ sessionId, path: root }, 'edit')
    return (writes) => {
      postEnd(writes)
      // That reads each path again, so the caller's answer goes out first.
      this.#due.push(() => lookAgain(madeBy(writes)))
      setTimeout(() => this.flush(), near().length > 0 ? 0 : LONGEST_WAIT_MS).unref()
      for (const workspace of near()) workspace.repositories.skip()
    }
  }

  /** A tool must not start while a baseline still has what a move has replaced. */
  flush(): void {
    for (const lookAgain of this.#due.splice(0)) {
      try {
        lookAgain()
      } catch (error) {
        this.#onError(error)
      }
    }
  }
}
