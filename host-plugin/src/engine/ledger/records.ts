import type { Doubt, FileState } from '../../protocol/index.ts'
import { hashesOfChange, type RepositoryChange } from '../git/change.ts'

/** A session as the worker knows it. A subagent has none: its changes belong to its root. */
export interface SessionRef {
  readonly id: string
  readonly cwd: string
  /** The session that it was forked from, and when. Where DSH does not name it: the anchors inherited, oldest first. */
  readonly fork?: { readonly parentId?: string; readonly time: number; readonly inherited?: readonly string[] }
}

/** A tool call, placed in its root session. */
export interface CallSite {
  readonly session: SessionRef
  /** The key of the root session's newest node. */
  readonly anchor: string
  /** The agent that made the call: the root, or a subagent. */
  readonly agentId: string
  readonly tool: string
}

export interface Write {
  readonly path: string
  readonly before: FileState
  readonly after: FileState
  /** How a record knew `before` when there was no room for its bytes. */
  readonly knownAs?: FileState
  /** The mtime that the file had as `before`, in ms. */
  readonly mtime?: number
  /** In a change that takes another back: the mtime that the file had as `after`. */
  readonly earlierMtime?: number
}

/** How sure it is that a record's step made a change. */
export interface Authorship {
  readonly doubt?: Doubt
  /** The anchors of the other steps that were at work at the time, and may as well have made it. */
  readonly rivals?: readonly string[]
}

export interface Change extends Write, Authorship {}

/** A file or a folder moved, with all that was in it. */
export interface Rename {
  readonly from: string
  readonly to: string
}

export type RecordedRepositoryChange = RepositoryChange & Authorship

/** A tool is about to write. Until a record closes it, what it wrote is unknown. */
export interface Opening {
  readonly type: 'open'
  readonly id: string
  readonly time: number
  /** The key of the timeline's node that was newest at the time. */
  readonly anchor: string
  readonly tool: string
  /** Of a window: a call's, or that of what a step left running. */
  readonly kind?: 'call' | 'background'
}

export interface ChangeRecord {
  readonly type: 'record'
  readonly id: string
  readonly time: number
  readonly anchor: string
  readonly tool: string
  readonly changes: readonly Change[]
  /** The `rivals` of all its changes, so that finding a step's records reads no change. */
  readonly rivals?: readonly string[]
  /** The opening that it belongs to. A window's files and its repositories are in different records. */
  readonly window?: string
  /** The opening all of whose changes are now recorded. */
  readonly closes?: string
  /** The calls all of whose changes are now recorded, each as its `callKey`. */
  readonly calls?: readonly string[]
  /** Paths left out on purpose that changed meanwhile. */
  readonly excluded?: readonly string[]
  /** Folders that could not be looked into. */
  readonly blind?: readonly string[]
  /** Stands for the same `blind` as in the ledger's last record that has one. */
  readonly stillBlind?: true
  /** The outermost paths that moved. What the scans cover of them is in `changes` too, as removed and as added. */
  readonly renames?: readonly Rename[]
  readonly repositories?: readonly RecordedRepositoryChange[]
  /** The call ran outside DSH's sandbox. */
  readonly unsandboxed?: true
}

/**
 * Says whether a change is in the files from now on. Its id is `<record id>:<index>`, with `r` before the index of a
 * rename and `g` before that of a repository's change. `<id>/<name>` says whether one hunk of it is taken back.
 */
export type Flip = readonly [changeId: string, on: boolean]

/** One change that a move is to make, already turned round if it takes an earlier one back. */
export interface Pending<T> {
  /** Missing where only the ledger has to change. */
  readonly change: T | undefined
  /** What making it does to the ledger. */
  readonly flips: readonly Flip[]
  /** The id of the record or the operation that it comes from. */
  readonly source: string
  /** The same for all that one call or one operation did, which may stand in several records. */
  readonly window: string
  /** Higher ones are made first. It is negative for one that an earlier move left undone. */
  readonly order: number
  /** The user unticked it when it was first offered. */
  readonly declined?: boolean
}

/** `path` is where the file is now, which a rename may have changed since. */
export type PendingPath = Pending<Change> & { readonly path: string }

/** All that a move is to do, each list in order. */
export interface PendingChanges {
  readonly paths: readonly PendingPath[]
  readonly renames: readonly Pending<Rename>[]
  readonly repositories: readonly Pending<RecordedRepositoryChange>[]
}

/** What a move did to the files. */
export interface Operation {
  readonly type: 'operation'
  readonly id: string
  readonly time: number
  /** As in a record, what a rename carried stands here as removed and as added. */
  readonly writes: readonly Change[]
  readonly renames?: readonly Rename[]
  readonly repositories?: readonly RecordedRepositoryChange[]
  readonly flips: readonly Flip[]
  /** What the switches and undos that led to this branch have left undone. */
  readonly owed?: PendingChanges
}

/** These changes turned out not to be the call's: they end in a save of the user's, or are a running process's. */
export interface Save {
  readonly type: 'save'
  readonly time: number
  readonly changeIds: readonly string[]
  /** `save`, where it is missing. */
  readonly doubt?: Doubt
  /** The node that they belong to instead. */
  readonly anchor?: string
}

/** From here on, the session's folder is this one. */
export interface FolderSeen {
  readonly type: 'folder'
  readonly time: number
  /** Empty if there is no folder. */
  readonly identity: string
  /** The session itself made or removed it, so that earlier changes hold for it too. */
  readonly own: boolean
}

/** Entries up to `time` may be missing. */
export interface Loss {
  readonly type: 'loss'
  readonly time: number
}

export type LedgerEntry = Opening | ChangeRecord | Operation | Save | FolderSeen | Loss

export function recordId(): string {
  return crypto.randomUUID().slice(-12)
}

/** Whether a write changes permission bits alone. */
export function isModeOnly({ before, after }: Write): boolean {
  if (before.kind === 'file' && after.kind === 'file') return before.hash === after.hash
  return before.kind === 'folder' && after.kind === 'folder'
}

/** Says that a change is taken back at the path to which a rename has carried its file. Under its own, it stays. */
export function flipAt([id]: Flip, path: string): Flip {
  return [`${id}/\0${path}`, true]
}

/** The path that `flipAt` gave to an id. */
export function placeOf(id: string): string | undefined {
  return id.includes('\0') ? id.slice(id.lastIndexOf('\0') + 1) : undefined
}

/** Leaves out the changes that were applied and then reverted, or the other way round. */
export function netFlips(flips: readonly Flip[]): Flip[] {
  const net = new Map<string, boolean>()
  for (const [id, on] of flips) if (!net.delete(id)) net.set(id, on)
  return [...net]
}

/** The changes among `pending` that touch more than the ledger. */
export function changesIn<T>(pending: readonly Pending<T>[] = []): T[] {
  return pending.flatMap(({ change }) => (change ? [change] : []))
}

/** The stored bytes that an entry needs for its repositories. */
export function repositoryHashesOf(entry: Pick<Operation, 'repositories' | 'owed'>): string[] {
  return [...(entry.repositories ?? []), ...changesIn(entry.owed?.repositories)].flatMap(hashesOfChange)
}

/** Every pair of states that an entry names. */
export function changesOf(entry: LedgerEntry): readonly Change[] {
  if (entry.type === 'operation') return entry.writes.concat(changesIn(entry.owed?.paths))
  return entry.type === 'record' ? entry.changes : []
}

export function hashesOf(writes: readonly Pick<Write, 'before' | 'after'>[]): string[] {
  return writes.flatMap(({ before, after }) =>
    [before, after].flatMap((state) => (state.kind === 'file' ? state.hash : [])),
  )
}
