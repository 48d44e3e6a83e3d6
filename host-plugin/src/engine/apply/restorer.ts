import { folderIdentity } from '../../platform/identity.ts'
import { labelOf } from '../../platform/label.ts'
import { realPath } from '../../platform/real-path.ts'
import { RewindError } from '../../protocol/index.ts'
import type { Windows } from '../authorship/windows.ts'
import type { Workspaces } from '../authorship/workspaces.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { planRepositories } from '../git/plan.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { SessionRef, Write } from '../ledger/records.ts'
import { type FileRequest, type FileSide, type FileView, planFileSide } from '../plan/file-side.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import { Contents } from './contents.ts'
import { Disk } from './disk.ts'
import type { DueMove, Intent } from './journal.ts'
import type { CallControl, Transactions } from './transactions.ts'

/** As many rows as the command prints. Counting the lines of all would be a large part of a large move. */
const COUNTED_IN_OUTCOME = 200

export interface ApplyRequest extends FileRequest {
  readonly move: Pick<DueMove, 'kind' | 'ref' | 'from' | 'operationId'>
  /** The session's title, and the start of the message that the move is about, for the quarantine. */
  readonly title: string
  readonly subject?: string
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
  readonly workspaces: Workspaces
  readonly quarantine: Quarantine
  readonly transactions: Transactions
}

function intentOf(session: SessionRef, root: string, move: DueMove, { plan, operation }: FileSide): Intent {
  const folders = [...plan.folders].map(([path, state]) => ({
    path,
    mode: state.kind === 'folder' ? state.mode : 0o755,
  }))
  const moves = plan.renames.length > 0 ? { folders, renames: plan.renames, writes: operation.writes } : undefined
  return { ...operation, id: move.operationId, session, root, writes: plan.writes, moves, rescued: plan.rescued, move }
}

/** The first path that one plan writes and the other does not, or not in the same way. */
function firstDifference(shown: readonly Write[], now: readonly Write[]): string | undefined {
  const keyOf = ({ path, before, after }: Write): string => JSON.stringify([path, before, after])
  const only = (some: readonly Write[], others: readonly Write[]): string | undefined => {
    const known = new Set(others.map(keyOf))
    return some.find((write) => !known.has(keyOf(write)))?.path
  }
  return only(now, shown) ?? only(shown, now)
}

/** The file side of every move: shows it, and does it. */
export class Restorer {
  private readonly parts: Parts
  /** The next plan is most likely the latest preview's apply, or the same with another tick, and reads the same bytes. */
  private preview: { sessionId: string; contents: Contents; writes: readonly Write[] } | undefined

  constructor(parts: Parts) {
    this.parts = parts
  }

  async plan(session: SessionRef, request: FileRequest): Promise<FileView> {
    const disk = this.diskFor(session)
    const { view, plan } = await this.planned(session, request, disk)
    this.preview = { sessionId: session.id, contents: disk.contents, writes: plan.writes }
    return view
  }

  apply(session: SessionRef, request: ApplyRequest, control: CallControl): Promise<Applied> {
    const root = realPath(session.cwd)
    return this.parts.transactions.locked(root, async () => {
      const [disk, preview] = [this.diskFor(session), this.preview]
      this.preview = undefined
      const side = await this.planned(session, request, disk, COUNTED_IN_OUTCOME)
      const { view, plan, notice, whose } = side
      if (request.digest !== undefined && request.digest !== view.digest) {
        const path = preview?.sessionId === session.id ? firstDifference(preview.writes, plan.writes) : undefined
        throw new RewindError('PLAN_STALE', path === undefined ? root : labelOf(root, path))
      }
      const due = { ...request.move, ...notice }
      const operation = due.kind === 'undo' || due.kind === 'switch' || due.kind === 'revert' ? due.kind : 'recall'
      const about = { title: request.title, subject: request.subject, operation, whose } as const
      const quarantined = await this.parts.transactions.run(intentOf(session, root, due, side), disk, about, control)
      const removed = side.operation.writes.filter(
        ({ before, after }) => before.kind === 'file' && after.kind === 'absent',
      )
      return { view, due, quarantined, removed: removed.map(({ path }) => path) }
    })
  }

  private diskFor(session: SessionRef): Disk {
    const { content, quarantine } = this.parts
    const earlier = this.preview?.sessionId === session.id ? this.preview.contents : undefined
    return new Disk(content, new Contents(content, () => quarantine.contentsOf(session), earlier))
  }

  private async planned(
    session: SessionRef,
    request: FileRequest,
    disk: Disk,
    countedRows?: number,
  ): Promise<FileSide> {
    const { windows, workspaces, ledgers, quarantine } = this.parts
    const running = await windows.catchUp(session.id, request.selection.anchors)
    const root = realPath(session.cwd)
    return planFileSide(request, {
      history: ledgers.history(session),
      root,
      folder: folderIdentity(session.cwd),
      present: disk,
      running,
      countedRows,
      changedBy: (path) => windows.changedBy(session, path),
      planRepositories: async (steps, renames, blocked) => {
        if (steps.length === 0) return []
        const quarantines = quarantine.gitFoldersOf(session)
        return planRepositories(steps, {
          workspace: root,
          options: request.options,
          content: disk,
          quarantines,
          renames,
          blocked,
          isExcluded: (path) => workspaces.of(session).baseline.scopeOf(path) !== 'covered',
        })
      },
    })
  }
}
