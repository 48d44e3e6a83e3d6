import { realPathChain } from '../../platform/real-path.ts'
import { type FileState, sameState } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { gitHead } from '../git/head.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { type CallSite, type Change, recordId, type Write } from '../ledger/records.ts'
import type { ActivityBoard } from './activity-board.ts'
import { type KnownWrites, madeBy } from './known-writes.ts'
import type { Explained } from './workspace.ts'

interface Edit {
  readonly site: CallSite
  readonly before: ReadonlyMap<string, FileState>
  readonly lower: (explained: Explained) => void
  readonly end: (writes: readonly Write[]) => void
}

interface Parts {
  readonly shields: KnownWrites
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly board: ActivityBoard
}

/** The calls of the agent's edit tools, which name the one path that they write. */
export class Edits {
  private readonly edits = new Map<string, Edit>()
  private readonly parts: Parts

  constructor(parts: Parts) {
    this.parts = parts
  }

  get idle(): boolean {
    return this.edits.size === 0
  }

  /** Keeps the before-image of a path, and of the folders that writing it will make. Gives the edit's id. */
  async begin(site: CallSite, target: string): Promise<string> {
    const { shields, content, ledgers, board } = this.parts
    const paths = realPathChain(target)
    const path = paths.at(-1) as string
    // A removal is dated by its folder, which this edit is about to stamp.
    await Promise.all(shields.watching(path).map((workspace) => workspace.refresh(true)))
    const before = new Map(paths.map((each) => [each, content.capture(each)]))
    const { session, anchor, tool } = site
    const id = recordId()
    ledgers.add(session, { type: 'open', id, time: Date.now(), anchor, tool, head: gitHead(session.cwd) })
    const lower = shields.raise(paths)
    this.edits.set(id, { site, before, lower, end: board.begin({ sessionId: session.id, path }, 'edit') })
    return id
  }

  /** A tool that failed wrote no file, so a file that differs was most likely saved by someone else meanwhile. */
  end(id: string, calls: readonly string[], failed: boolean): void {
    const { content, ledgers } = this.parts
    const edit = this.edits.get(id)
    if (!edit) throw new Error('the worker that began this edit has ended')
    this.edits.delete(id)
    const changes: Change[] = []
    try {
      for (const [path, before] of edit.before) {
        const after = content.capture(path)
        const doubt = failed && after.kind !== 'folder' ? 'late' : undefined
        if (!sameState(before, after)) changes.push({ path, before, after, doubt })
      }
      const { session, anchor, tool } = edit.site
      ledgers.add(session, { type: 'record', id, time: Date.now(), anchor, tool, changes, closes: id, calls })
    } finally {
      edit.end(changes)
      edit.lower(madeBy(changes))
    }
  }
}
