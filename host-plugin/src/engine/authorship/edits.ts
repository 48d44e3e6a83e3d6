import { basename, dirname, join, sep } from 'node:path'
import { realPathChain } from '../../platform/real-path.ts'
import { ABSENT, type FileState, sameState } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { look, lookExact } from '../blobs/read-file.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { type CallSite, type Change, recordId, type Write } from '../ledger/records.ts'
import type { ActivityBoard } from './activity-board.ts'
import { type KnownWrites, madeBy } from './known-writes.ts'
import type { Repositories } from './repositories.ts'
import type { Workspaces } from './workspaces.ts'

interface Edit {
  readonly site: CallSite
  readonly before: readonly { path: string; state: FileState; mtime: number | undefined }[]
  /** Two of the paths are spellings of one file, and each counts only while the folder lists it. */
  readonly hasTwin: boolean
  /** Set where the path lies in a `.git`, whose config and hooks belong to the repository's state. */
  readonly repositories: Repositories | undefined
  end(writes: readonly Write[]): void
}

interface Parts {
  readonly workspaces: Workspaces
  readonly knownWrites: KnownWrites
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly board: ActivityBoard
}

/** The writes that a tool announces to DSH, one path each. They need no scan. */
export class Edits {
  readonly #edits = new Map<string, Edit>()
  readonly #parts: Parts

  constructor(parts: Parts) {
    this.#parts = parts
  }

  get idle(): boolean {
    return this.#edits.size === 0
  }

  /** Keeps what is at a path now, and at the folders that writing it will make. Gives the edit's id. */
  async begin(site: CallSite, target: string): Promise<string> {
    const { workspaces, knownWrites, content, ledgers, board } = this.#parts
    const { session, anchor, tool } = site
    const chain = realPathChain(target)
    const path = chain.at(-1) as string
    // On a disk that ignores case, a tool that replaces the file may leave it under the tool's own spelling.
    const typed = join(dirname(path), basename(target))
    const hasTwin = typed !== path && typed.toLowerCase() === path.toLowerCase()
    const paths = hasTwin ? [...chain, typed] : chain
    const own = path.includes(`${sep}.git${sep}`) ? workspaces.of(session) : undefined
    const repositories = own?.repositories
    // A removal is dated by its folder, which this edit is about to stamp.
    await Promise.all([own, ...knownWrites.watching(path)].map((workspace) => workspace?.refresh(true)))
    knownWrites.flush()
    repositories?.look()
    const before = paths.map((each) => {
      const found = (hasTwin ? lookExact : look)(each)
      const mtime = typeof found === 'object' && found.isFile() ? found.mtimeMs : undefined
      return { path: each, state: found ? content.capture(each, found) : ABSENT, mtime }
    })
    const id = recordId()
    ledgers.add(session, { type: 'open', id, time: Date.now(), anchor, tool })
    // DSH's log shows a root's call after a crash, but nothing shows a subagent's unless its opening is on disk.
    if (site.agentId !== session.id) ledgers.tryFlush()
    const lookAgain = knownWrites.expect(paths)
    const postEnd = board.begin({ sessionId: session.id, path }, 'edit')
    const end = (writes: readonly Write[]): void => {
      postEnd(writes)
      lookAgain(madeBy(writes))
    }
    this.#edits.set(id, { site, before, hasTwin, repositories, end })
    return id
  }

  /** A tool that failed wrote no file, so a file that differs was most likely saved by someone else meanwhile. */
  end(id: string, calls: readonly string[], failed: boolean): void {
    const { content, ledgers } = this.#parts
    const edit = this.#edits.get(id)
    if (!edit) throw new Error('the worker that began this edit has ended')
    this.#edits.delete(id)
    const changes: Change[] = []
    try {
      for (const { path, state: before, mtime } of edit.before) {
        const after = edit.hasTwin && !lookExact(path) ? ABSENT : content.capture(path)
        const doubt = failed && after.kind !== 'folder' ? 'late' : undefined
        if (!sameState(before, after)) changes.push({ path, before, after, mtime, doubt })
      }
      const { session, anchor, tool } = edit.site
      const repositories = edit.repositories?.take() ?? []
      const changed = repositories.length > 0 ? { changes: [], repositories } : { changes }
      ledgers.add(session, { type: 'record', id, time: Date.now(), anchor, tool, ...changed, closes: id, calls })
    } finally {
      edit.end(changes)
    }
  }
}
