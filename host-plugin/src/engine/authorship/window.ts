import type { CallSite } from '../ledger/records.ts'
import type { CommandPaths } from './command.ts'
import type { Renames } from './renames.ts'

/** Where a step stands in its conversation. */
export interface StepPlace {
  /** The key of the user's message before it. */
  readonly message: string
  /** Greater for a later step. */
  readonly order: number
}

/** A stretch of time in which a step may write anywhere in its workspace. Times are by the file system's clock. */
export interface Window extends CallSite, StepPlace {
  /** The id of its opening in the ledger. */
  readonly id: string
  readonly openedAt: number
  closedAt?: number
  /** It is closed, and what it left running is known. The next full scan writes its last record. */
  isReady: boolean
  readonly command: CommandPaths
  /** The command's targets that have not been seen to change yet, each with its ctime before the command. */
  readonly unwritten: Map<string, number>
  /**
   * Only a background window has this. It lasts for the life of what a call left running, where a call's window lasts
   * for the call. Gives the files that those processes have open for writing, or had at the last look.
   */
  readonly openFiles?: () => ReadonlySet<string>

  // For its last record.
  readonly excluded: Set<string>
  readonly renames: Renames
  /** The folders that scans could not look into at any time in its life. The command may have removed them since. */
  readonly blind: Set<string>
  calls?: readonly string[]
  unsandboxed?: true
  /** It may have missed something, so its opening stays unclosed. */
  isFaulty?: boolean
}

export function isCall(window: Window): boolean {
  return window.openFiles === undefined
}

export function isOpen(window: Window): boolean {
  return window.closedAt === undefined
}

/** The window of the latest step, and of those the one that opened last. */
export function latest(windows: readonly Window[]): Window | undefined {
  return windows.toSorted((a, b) => a.order - b.order).at(-1)
}

export function latestBackground(windows: readonly Window[]): Window | undefined {
  return latest(windows.filter((window) => !isCall(window)))
}

/** The calls that were running at the time of a change. One that cannot be dated may be of any of them. */
export function callsAt(changedAt: number | undefined, windows: readonly Window[]): Window[] {
  const wasRunning = ({ openedAt, closedAt }: Window): boolean =>
    changedAt === undefined || (changedAt >= openedAt && changedAt <= (closedAt ?? changedAt))
  return windows.filter((window) => isCall(window) && wasRunning(window))
}
