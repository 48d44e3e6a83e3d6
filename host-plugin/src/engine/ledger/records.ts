import type { Doubt, FileState } from '../../protocol/index.ts'

/** A session as the worker knows it. A subagent has none: its changes belong to its root. */
export interface SessionRef {
  readonly id: string
  readonly cwd: string
  /** The session that it was forked from, and when. */
  readonly fork?: { readonly parentId: string; readonly time: number }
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
}

export interface Change extends Write {
  readonly doubt?: Doubt
}

/** A file or a folder moved, with all that was in it. */
export interface Rename {
  readonly from: string
  readonly to: string
}

/** A tool is about to write. Until a record closes it, what it wrote is unknown. */
export interface Opening {
  readonly type: 'open'
  readonly id: string
  readonly time: number
  /** The key of the timeline's node that was newest at the time. */
  readonly anchor: string
  readonly tool: string
  /** The commit that git's HEAD named. */
  readonly head?: string
}

export interface ChangeRecord {
  readonly type: 'record'
  readonly id: string
  readonly time: number
  readonly anchor: string
  readonly tool: string
  readonly changes: readonly Change[]
  /** The opening all of whose changes are now recorded. */
  readonly closes?: string
  /** The calls all of whose changes are now recorded, each as its `callKey`. */
  readonly calls?: readonly string[]
  /** Paths left out on purpose that changed meanwhile. */
  readonly excluded?: readonly string[]
  /** Folders that could not be looked into. */
  readonly blind?: readonly string[]
  /** The outermost paths that moved. What the scans cover of them is in `changes` too, as removed and as added. */
  readonly renames?: readonly Rename[]
  /** The call ran outside DSH's sandbox. */
  readonly unsandboxed?: true
}

/** A change, as `<record id>:<index>`, and whether it is in effect from now on. */
export type Flip = readonly [changeId: string, inEffect: boolean]

/** What a recall, an undo or a switch did to the files. */
export interface Operation {
  readonly type: 'operation'
  readonly id: string
  readonly time: number
  readonly writes: readonly Change[]
  readonly flips: readonly Flip[]
}

/** These changes, recorded as the agent's, turned out to end in a save of the user's. */
export interface Save {
  readonly type: 'save'
  readonly time: number
  readonly changeIds: readonly string[]
}

/** Entries up to `time` may be missing. */
export interface Loss {
  readonly type: 'loss'
  readonly time: number
}

export type LedgerEntry = Opening | ChangeRecord | Operation | Save | Loss

export function recordId(): string {
  return crypto.randomUUID().slice(-12)
}

/** Whether a write changes permission bits alone. */
export function isModeOnly({ before, after }: Write): boolean {
  if (before.kind === 'file' && after.kind === 'file') return before.hash === after.hash
  return before.kind === 'folder' && after.kind === 'folder'
}

export function changesOf(entry: LedgerEntry): readonly Change[] {
  return entry.type === 'record' ? entry.changes : entry.type === 'operation' ? entry.writes : []
}

export function hashesOf(writes: readonly Write[]): string[] {
  return writes.flatMap(({ before, after }) =>
    [before, after].flatMap((state) => (state.kind === 'file' ? state.hash : [])),
  )
}
