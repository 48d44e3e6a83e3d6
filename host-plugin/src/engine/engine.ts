import { layoutOf, openStore, PARTS } from '../platform/layout.ts'
import { realPath } from '../platform/real-path.ts'
import { type DiskUsage, messageOf } from '../protocol/index.ts'
import { putBack } from './apply/put-back.ts'
import { Restorer } from './apply/restorer.ts'
import { type CallControl, Transactions } from './apply/transactions.ts'
import { ActivityBoard } from './authorship/activity-board.ts'
import { Edits } from './authorship/edits.ts'
import { KnownWrites } from './authorship/known-writes.ts'
import { Saves } from './authorship/saves.ts'
import { Windows } from './authorship/windows.ts'
import { Workspace } from './authorship/workspace.ts'
import { ContentStore } from './blobs/content-store.ts'
import { Cleaner } from './cleanup/cleaner.ts'
import { folderBytes } from './cleanup/retention.ts'
import { Ledgers } from './ledger/ledgers.ts'
import { type CallSite, recordId, type SessionRef } from './ledger/records.ts'
import { Quarantine, type SlotId } from './quarantine/quarantine.ts'
import { Baseline } from './scan/baseline.ts'

export interface EngineOptions {
  readonly dshHome: string
  readonly exclude: string[]
  readonly maxFileBytes: number
  readonly maxFiles: number
  readonly maxStoreBytes: number
  readonly retentionDays: number
}

export type Engine = ReturnType<typeof createEngine>

/** Wires everything that touches files, and gives the calls that the worker thread serves. */
export function createEngine(options: EngineOptions, log: (message: string) => void) {
  const onError = (error: unknown): void => log(messageOf(error))
  const layout = layoutOf(options.dshHome)
  openStore(layout)
  const content = new ContentStore({ ...options, folder: layout.packs })
  const ledgers = new Ledgers(layout, content, onError)
  const board = new ActivityBoard(layout.activity, onError)
  const workspaces = new Map<string, Workspace>()
  const windows = new Windows(board, onError)
  const shields = new KnownWrites(workspaces)
  const edits = new Edits({ shields, content, ledgers, board })
  const saves = new Saves(shields, ledgers, onError)
  const quarantine = new Quarantine(layout.quarantine)
  const transactions = new Transactions({ layout, content, ledgers, quarantine, shields, board, onError })
  const restorer = new Restorer({ content, ledgers, windows, transactions })

  function workspaceOf({ cwd }: SessionRef): Workspace {
    const root = realPath(cwd)
    let workspace = workspaces.get(root)
    if (!workspace) {
      const parts = { ...options, root, folder: layout.baselines, content, dshHome: realPath(options.dshHome) }
      workspace = new Workspace(root, (listener) => new Baseline({ ...parts, ...listener }), ledgers, board)
      workspaces.set(root, workspace)
      const { baseline } = workspace
      workspace
        .refresh()
        .then(() => baseline.save())
        .catch(onError)
    }
    return workspace
  }

  const cleaner = new Cleaner({
    ...options,
    layout,
    content,
    ledgers,
    journalHashes: () => transactions.hashes(),
    baselines: () => [...workspaces.values()].map(({ baseline }) => baseline),
    onError,
  })

  async function settled(sessionId: string): Promise<void> {
    await windows.settled(sessionId)
    if (content.overBudget) void cleaner.run()
  }

  /** DSH's log shows a root's call after a crash, but nothing shows a subagent's unless its opening is on disk. */
  async function opened({ session, agentId }: CallSite, opening: Promise<string>): Promise<string> {
    const id = await opening
    shields.lowerDue()
    if (agentId !== session.id) ledgers.tryFlush()
    return id
  }

  return {
    /** Starts the workspace's first scan, or takes in what the user changed since the last. `job` says that the session has one running. */
    async prepare(session: SessionRef, anchor?: string, job = false): Promise<void> {
      if (anchor) windows.advance(session.id, anchor)
      const known = workspaces.has(realPath(session.cwd))
      const workspace = workspaceOf(session)
      if (anchor) await windows.resume(workspace, { session, anchor, agentId: session.id, tool: 'background' }, job)
      if (known) await workspace.refresh()
    },
    openWindow: (site: CallSite) => opened(site, windows.open(workspaceOf(site.session), site)),
    closeWindow(sessionId: string, id: string, calls: string[], job: boolean): void {
      windows.close(id, calls, job)
      void settled(sessionId)
    },
    jobsEnded: (sessionId: string) => windows.jobsEnded(sessionId),
    strays: (_sessionId: string, _anchors: readonly string[]): { pid: number; name: string; anchor: string }[] => [],
    stopStrays: (
      _sessionId: string,
      _anchors: readonly string[],
    ): { pid: number; name: string; anchor: string }[] => [],
    beginEdit: (site: CallSite, path: string) => opened(site, edits.begin(site, path)),
    endEdit: (id: string, calls: string[], failed: boolean) => edits.end(id, calls, failed),
    /** Records that these calls wrote nothing but what is recorded already. */
    async prove({ session, anchor, tool }: CallSite, calls: string[]): Promise<void> {
      await windows.settled(session.id)
      ledgers.add(session, { type: 'record', id: recordId(), time: Date.now(), anchor, tool, changes: [], calls })
    },
    /** Records that a call wrote out of sight: an opening that nothing closes. */
    unrecorded({ session, anchor, tool }: CallSite): void {
      ledgers.add(session, { type: 'open', id: recordId(), time: Date.now(), anchor, tool })
    },
    /** Resolves once all that the session's calls changed is recorded durably. */
    async settle(sessionId: string): Promise<void> {
      await settled(sessionId)
      ledgers.flush()
    },
    willSave: (path: string) => saves.will(path),
    didSave: (path: string, hash: string) => saves.did(path, hash),

    changes: restorer.changes.bind(restorer),
    content: restorer.content.bind(restorer),
    plan: restorer.plan.bind(restorer),
    apply: restorer.apply.bind(restorer),
    putBack: (slot: SlotId, name: string, watcher: CallControl) =>
      putBack({ content, quarantine, transactions }, slot, name, watcher),
    recover: transactions.recover.bind(transactions),
    closeJournal: transactions.close.bind(transactions),

    quarantine: quarantine.list.bind(quarantine),
    quarantineRead: quarantine.bytes.bind(quarantine),
    discard: quarantine.discard.bind(quarantine),
    usage: (): DiskUsage => ({
      storeBytes: PARTS.reduce((bytes, part) => bytes + folderBytes(layout[part]), 0),
      maxStoreBytes: options.maxStoreBytes,
      quarantineBytes: folderBytes(layout.quarantine),
    }),

    /** Tidies up, and says whether the thread may end without losing sight of anything. */
    async rest(): Promise<boolean> {
      if (windows.idle && edits.idle) await cleaner.run()
      return windows.idle && edits.idle
    },
    async close(): Promise<void> {
      shields.lowerDue()
      await windows.drain()
      await cleaner.close()
      ledgers.flush()
      for (const { baseline } of workspaces.values()) {
        baseline.save()
        baseline.close()
      }
      content.close()
    },
  }
}
