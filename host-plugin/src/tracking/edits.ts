import { type FileState, sameState } from '../protocol/index.ts'
import type { ContentStore } from '../store/content-store.ts'
import { isInside } from '../store/paths.ts'
import type { ActivityBoard } from './activity-board.ts'
import { gitHead } from './git-head.ts'
import type { Ledgers } from './ledgers.ts'
import { realPath, realPathChain } from './real-path.ts'
import type { Change, Write } from './records.ts'
import type { CallSite } from './windows.ts'
import { type Explained, recordId, type Workspace } from './workspace.ts'

/** An editor that announced a save and never reported it has given up. */
const SAVE_TIMEOUT_MS = 10_000

interface Edit {
  readonly site: CallSite
  readonly before: ReadonlyMap<string, FileState>
  readonly release: () => void
  readonly end: (writes: readonly Write[]) => void
}

/** Writes whose path and author are known: the agent's edit tools, the editor's saves, and Rewind's own. */
export class Edits {
  private readonly edits = new Map<string, Edit>()
  private readonly saves = new Map<string, (explained?: Explained) => void>()
  private readonly workspaces: ReadonlyMap<string, Workspace>
  private readonly content: ContentStore
  private readonly ledgers: Ledgers
  private readonly board: ActivityBoard

  constructor(
    workspaces: ReadonlyMap<string, Workspace>,
    content: ContentStore,
    ledgers: Ledgers,
    board: ActivityBoard,
  ) {
    this.workspaces = workspaces
    this.content = content
    this.ledgers = ledgers
    this.board = board
  }

  get idle(): boolean {
    return this.edits.size === 0
  }

  /** Keeps the before-image of a path, and of the folders that writing it will make. Gives the edit's id. */
  async begin(site: CallSite, target: string): Promise<string> {
    const paths = realPathChain(target)
    const path = paths.at(-1) as string
    // A removal is dated by its folder, which this edit is about to stamp.
    await Promise.all(this.watching(path).map((workspace) => workspace.refresh()))
    const before = new Map(paths.map((each) => [each, this.content.capture(each)]))
    const end = this.board.begin({ sessionId: site.session.id, path }, 'edit')
    const id = recordId()
    const { anchor, tool } = site
    this.ledgers.add(site.session, {
      type: 'open',
      id,
      time: Date.now(),
      anchor,
      tool,
      head: gitHead(site.session.cwd),
    })
    this.edits.set(id, { site, before, end, release: this.shield(paths) })
    return id
  }

  /** A tool that failed wrote no file, so a file that differs was most likely saved by someone else meanwhile. */
  end(id: string, calls: readonly string[], failed: boolean): void {
    const edit = this.edits.get(id)
    if (!edit) throw new Error('the worker that began this edit has ended')
    this.edits.delete(id)
    const changes: Change[] = []
    try {
      for (const [path, before] of edit.before) {
        const after = this.content.capture(path)
        const doubt = failed && after.kind !== 'folder' ? 'late' : undefined
        if (!sameState(before, after)) changes.push({ path, before, after, doubt })
      }
    } finally {
      edit.release()
      edit.end(changes)
    }
    const { session, anchor, tool } = edit.site
    this.ledgers.add(session, { type: 'record', id, time: Date.now(), anchor, tool, changes, closes: id, calls })
  }

  willSave(file: string): void {
    const path = realPath(file)
    this.saves.get(path)?.()
    const release = this.hold([path])
    const done = (explained?: Explained): void => {
      clearTimeout(timer)
      this.saves.delete(path)
      release(explained)
    }
    const timer = setTimeout(done, SAVE_TIMEOUT_MS)
    this.saves.set(path, done)
  }

  didSave(file: string, hash: string): void {
    const path = realPath(file)
    const saved: Explained = ({ after }) => after.kind === 'file' && after.hash === hash
    const done = this.saves.get(path)
    if (done) done(saved)
    else for (const workspace of this.watching(path)) workspace.observe(path, saved)
  }

  /** Keeps what is written to `paths`, until the returned function is called, from counting for any open window. */
  shield(paths: readonly string[]): () => void {
    const release = this.hold(paths)
    return () => release(() => true)
  }

  /** Credits what has happened to the paths so far, and has scans pass over them until they are looked at again. */
  private hold(paths: readonly string[]): (explained?: Explained) => void {
    const covered = [...this.workspaces.values()].flatMap((workspace) =>
      paths.filter((path) => isInside(workspace.root, path)).map((path) => ({ workspace, path })),
    )
    for (const { workspace, path } of covered) if (workspace.spans.length > 0) workspace.observe(path)
    for (const workspace of this.workspaces.values()) workspace.record()
    const releases = covered.map(({ workspace, path }) => workspace.baseline.hold(path))
    return (explained) => {
      try {
        for (const { workspace, path } of covered) workspace.observe(path, explained)
      } finally {
        for (const release of releases) release()
      }
    }
  }

  /** The workspaces in which a change of `path` would now be credited to a session. */
  private watching(path: string): Workspace[] {
    return [...this.workspaces.values()].filter(
      (workspace) => workspace.spans.length > 0 && isInside(workspace.root, path),
    )
  }
}
