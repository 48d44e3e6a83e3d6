import { realPath } from '../../platform/real-path.ts'
import { assertSendable, type FileDiff, RewindError } from '../../protocol/index.ts'
import type { Windows } from '../authorship/windows.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { hashesOf, type SessionRef } from '../ledger/records.ts'
import { netChanges } from '../plan/net-changes.ts'
import { type FileRequest, type FileView, type Planned, planFileSide } from '../plan/planner.ts'
import { Disk } from './disk.ts'
import type { DueMove } from './journal.ts'
import type { CallControl, Transactions } from './transactions.ts'

export interface ApplyRequest extends FileRequest {
  readonly move: Pick<DueMove, 'kind' | 'ref' | 'from' | 'operationId'>
  /** The session's title, for the quarantine. */
  readonly title: string
  /** Of the plan that the user saw, if they saw one. */
  readonly digest: string | undefined
}

export interface Applied {
  readonly view: FileView
  readonly due: DueMove
  readonly quarantined: number
  /** The files that are gone now. */
  readonly removed: string[]
}

interface Parts {
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly windows: Windows
  readonly transactions: Transactions
}

function viewOf({ digest, rows, units, coverage, notes }: Planned): FileView {
  return { digest, rows, units, coverage, notes }
}

/** The file side of every move: shows it, and does it. */
export class Restorer {
  private readonly parts: Parts
  /** The rows of each session's latest preview, to name what has changed when its plan is stale. */
  private readonly previewed = new Map<string, FileView['rows']>()
  /** Of the latest preview. The next plan is most likely its apply, or the same with another tick. */
  private previewDisk: Disk | undefined

  constructor(parts: Parts) {
    this.parts = parts
  }

  async changes(session: SessionRef, groups: string[][], withLines: boolean): Promise<FileDiff[][]> {
    const { windows, ledgers, content } = this.parts
    await windows.settled(session.id)
    return netChanges(ledgers.history(session), realPath(session.cwd), groups, withLines ? content : undefined)
  }

  /** Serves what the session's records name, and what its plans named, for which the caller vouches. */
  content(session: SessionRef, hash: string, vouched: boolean): Buffer {
    const known = vouched || hashesOf(this.parts.ledgers.history(session).changes).includes(hash)
    const bytes = known ? this.parts.content.read(hash) : undefined
    if (!bytes) throw new RewindError('NO_SUCH_FILE', hash)
    assertSendable(bytes.length)
    return bytes
  }

  async plan(session: SessionRef, request: FileRequest): Promise<FileView> {
    const disk = new Disk(this.parts.content, this.previewDisk)
    const view = viewOf(await this.planned(session, request, disk))
    this.previewDisk = disk
    this.previewed.set(session.id, view.rows)
    return view
  }

  apply(session: SessionRef, request: ApplyRequest, watcher: CallControl): Promise<Applied> {
    const root = realPath(session.cwd)
    return this.parts.transactions.locked(root, async () => {
      const disk = new Disk(this.parts.content, this.previewDisk)
      this.previewDisk = undefined
      const planned = await this.planned(session, request, disk)
      const { writes, flips, disagreeing, incomplete } = planned
      if (request.digest !== undefined && request.digest !== planned.digest) {
        throw new RewindError('PLAN_STALE', this.firstDifference(session.id, planned) ?? root)
      }
      this.previewed.delete(session.id)
      const written = planned.rows.filter((row) => row.ticked).map((row) => row.label)
      const due = { ...request.move, disagreeing, written, incomplete }
      const operation = due.kind === 'undo' || due.kind === 'switch' ? due.kind : 'recall'
      const intent = { id: due.operationId, session, root, writes, flips, move: due }
      const quarantined = await this.parts.transactions.run(intent, disk, { title: request.title, operation }, watcher)
      const removed = writes.filter(({ before, after }) => before.kind === 'file' && after.kind === 'absent')
      return { view: viewOf(planned), due, quarantined, removed: removed.map(({ path }) => path) }
    })
  }

  private async planned(session: SessionRef, request: FileRequest, disk: Disk): Promise<Planned> {
    const running = await this.parts.windows.catchUp(session.id)
    return planFileSide(this.parts.ledgers.history(session), realPath(session.cwd), request, disk, running)
  }

  private firstDifference(sessionId: string, { rows }: FileView): string | undefined {
    const shown = this.previewed.get(sessionId) ?? []
    const only = (some: FileView['rows'], others: FileView['rows']): string | undefined => {
      const known = new Set(others.map((row) => JSON.stringify(row)))
      return some.find((row) => !known.has(JSON.stringify(row)))?.label
    }
    return shown.length > 0 ? (only(rows, shown) ?? only(shown, rows)) : undefined
  }
}
