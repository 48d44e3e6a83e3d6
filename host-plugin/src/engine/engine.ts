import { folderBytes } from '../platform/io.ts'
import { noteLastWorkspace } from '../platform/last-workspace.ts'
import { layoutOf, openStore, PARTS } from '../platform/layout.ts'
import { realPath } from '../platform/real-path.ts'
import { AGENTS, USERS } from '../platform/slices.ts'
import type { DiskUsage } from '../protocol/index.ts'
import { diffCalls } from './apply/diffs.ts'
import { putBack } from './apply/put-back.ts'
import { Restorer } from './apply/restorer.ts'
import { type CallControl, Transactions } from './apply/transactions.ts'
import { ActivityBoard } from './authorship/activity-board.ts'
import { createTracking } from './authorship/tracking.ts'
import { ContentStore } from './blobs/content-store.ts'
import { Cleaner } from './cleanup/cleaner.ts'
import { Ledgers } from './ledger/ledgers.ts'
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
export function createEngine(options: EngineOptions, onError: (error: unknown) => void) {
  const layout = openStore(layoutOf(options.dshHome))
  const content = new ContentStore({ ...options, folder: layout.packs })
  const ledgers = new Ledgers(layout, content, onError)
  const board = new ActivityBoard(layout.activity, onError)
  const scanOptions = { ...options, folder: layout.baselines, content, dshHome: realPath(options.dshHome) }
  const { workspaces, knownWrites, windows, edits, saves, prove, unrecorded } = createTracking({
    content,
    ledgers,
    board,
    makeBaseline: (root, listener) => new Baseline({ ...scanOptions, root, ...listener }),
    onError,
  })
  const quarantine = new Quarantine(layout.quarantine)
  const transactions = new Transactions({ layout, content, ledgers, quarantine, knownWrites, onError })
  const restorer = new Restorer({ content, ledgers, windows, workspaces, quarantine, transactions })
  const cleaner = new Cleaner({
    ...options,
    content,
    ledgers,
    journalHashes: () => transactions.hashes(),
    baselines: () => workspaces.all.map(({ baseline }) => baseline),
    onError,
  })

  async function cleanUpAfterScans(sessionId: string): Promise<void> {
    await windows.settled(sessionId)
    if (content.overBudget) void cleaner.run()
  }

  return {
    scanAhead: workspaces.scanAhead.bind(workspaces),
    async prepare(...args: Parameters<typeof windows.prepare>): Promise<void> {
      await windows.prepare(...args)
      const [session, message] = args
      const workspace = workspaces.find(session)
      if (message !== undefined && workspace?.baseline.isLocal) noteLastWorkspace(layout, workspace.root)
    },
    openWindow: AGENTS.on(windows.open.bind(windows)),
    addCommand: windows.addCommand.bind(windows),
    closeWindow(sessionId: string, ...window: Parameters<typeof windows.close>): void {
      windows.close(...window)
      void cleanUpAfterScans(sessionId)
    },
    jobsEnded: windows.jobsEnded.bind(windows),
    strays: windows.strays.bind(windows),
    stopStrays: windows.stopStrays.bind(windows),
    beginEdit: AGENTS.on(edits.begin.bind(edits)),
    endEdit: edits.end.bind(edits),
    prove,
    unrecorded,
    /** Resolves once all that the session's calls changed is recorded durably. */
    async settle(sessionId: string): Promise<void> {
      await cleanUpAfterScans(sessionId)
      ledgers.flush()
    },
    willSave: saves.will.bind(saves),
    didSave: saves.did.bind(saves),

    ...diffCalls({ content, ledgers, windows, quarantine }),
    plan: USERS.on(restorer.plan.bind(restorer)),
    apply: USERS.on(restorer.apply.bind(restorer)),
    putBack: (slot: SlotId, name: string, control: CallControl) =>
      putBack({ content, quarantine, transactions }, slot, name, control),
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
      await transactions.drain()
      await windows.drain()
      await cleaner.close()
      ledgers.flush()
      workspaces.close()
      content.close()
    },
  }
}
