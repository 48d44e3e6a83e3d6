import { createHash } from 'node:crypto'
import { dirname, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ContentStore } from '../blobs/content-store.ts'
import { look } from '../blobs/read-file.ts'
import type { Difference } from '../scan/baseline.ts'
import { isBuildFolder } from '../scan/exclusions.ts'
import { callsAt, isCall, latest, type Window } from './window.ts'

const MAX_PATHS = 10_000
/** A path that nobody but the agent has changed for this long no longer keeps changing. */
const QUIET_MS = 10 * 60 * 1000
/** A program that rewrites a file on a timer does so at least this often. */
const PACE_MS = 1100
const PROBE_EVERY_MS = 50
const PROBED_PATHS = 100
/** SQLite appends to these, and a command's migration does so while a server has them open. */
const DATABASE_PART = /-(wal|shm|journal)$/

/** An append that was recorded for a call, and that a process may yet turn out to have made. */
export interface Suspect {
  readonly call: Window
  readonly changeId: string
  /** The background to which it goes then, if any. Otherwise it stays with the call, as uncertain. */
  readonly background: Window | undefined
}

/** What is known of one file's changes since someone known last wrote it. */
export interface Run {
  /** How many were made outside the calls' windows, and when the last of those was seen. */
  outside: number
  seenAt: number
  /** The latest changes, where those are appends. Reading costs, so the first is checked only once there is a second. */
  appends?: { outside: number; unchecked: Difference | undefined; suspects: Suspect[] }
  /** It lies in a folder of build output. */
  readonly isOutput: boolean
  /** It was watched changing by itself, faster than a person saves. */
  isRestless: boolean
  /** The latest background at the time when it began to keep changing. */
  background?: Window
}

/** Whether a path changes by itself often enough to be taken for a process's. */
export function keepsChanging({ isRestless, isOutput, outside, appends }: Run): boolean {
  return isRestless || (isOutput && outside >= 2) || (appends?.outside ?? 0) >= 2
}

/** Whether a call's append is in doubt. One append outside is enough where the command does not name the file. */
export function isInDoubt({ appends }: Run, { command }: Window, path: string): boolean {
  return (appends?.outside ?? 0) >= (command.isKnown && !command.named.has(path) ? 1 : 2)
}

/** The ctime, or 0 where nothing is there. */
export function changeTimeOf(path: string): number {
  const stat = look(path)
  return typeof stat === 'object' ? stat.ctimeMs : 0
}

/** Whether a file was made, or grew in place. */
export function grows({ path, before, after, beforeId, afterId }: Difference): boolean {
  if (after.kind !== 'file' || DATABASE_PART.test(path)) return false
  return before.kind === 'absent' || (before.kind === 'file' && beforeId === afterId && after.size > before.size)
}

/**
 * Knows which paths keep changing while no call runs, as a server's log and a watcher's output do. A user changes
 * one file again and again too, so that takes appends, a folder of build output, or the pace of a program.
 */
export class RepeatedChanges {
  readonly #runs = new Map<string, Run>()
  readonly #root: string
  readonly #content: ContentStore

  constructor(root: string, content: ContentStore) {
    this.#root = root
    this.#content = content
  }

  get(path: string): Run | undefined {
    const run = this.#runs.get(path)
    return run && performance.now() - run.seenAt < QUIET_MS ? run : undefined
  }

  /** The paths with an append of a call's that one more look may put in doubt. */
  suspectPaths(): string[] {
    return [...this.#runs].flatMap(([path, { appends }]) => (appends?.suspects.length ? path : []))
  }

  /** Takes in a change that was seen while these windows were open, and gives the run that it is part of. */
  add(difference: Difference, windows: readonly Window[]): Run | undefined {
    const { path, after, changedAt } = difference
    const isOutput = dirname(path).slice(this.#root.length).split(sep).some(isBuildFolder)
    const run = this.get(path) ?? { outside: 0, seenAt: performance.now(), isOutput, isRestless: false }
    this.#runs.delete(path)
    if (after.kind !== 'file') return undefined
    const hasOwner = keepsChanging(run) && run.background && windows.includes(run.background)
    run.appends = grows(difference) ? this.#extend(run.appends, difference) : undefined
    if (callsAt(changedAt, windows).length === 0) {
      run.outside++
      run.seenAt = performance.now()
      if (run.appends) run.appends.outside++
      if (!hasOwner) run.background = latest(windows.filter((window) => !isCall(window)))
    } else if (!run.appends && !isOutput && !run.isRestless) return undefined
    if (this.#runs.size >= MAX_PATHS) this.#runs.delete(this.#runs.keys().next().value as string)
    this.#runs.set(path, run)
    return run
  }

  /**
   * A call has just ended. Watches the files that changed during it, and also before it while a background ran: one
   * that changes twice more, for as long as `isQuiet`, is that background's.
   */
  async probe(call: Window, isQuiet: () => boolean): Promise<void> {
    let watched = [...this.#runs]
      .filter(
        ([path, run]) =>
          run.background && !run.background.isReady && !keepsChanging(run) && !call.command.named.has(path),
      )
      .slice(-PROBED_PATHS)
      .map(([path, run]) => ({ path, run, time: changeTimeOf(path), changes: 0, until: performance.now() + PACE_MS }))
      .filter(({ time }) => time >= call.openedAt)
    while (watched.length > 0) {
      await sleep(PROBE_EVERY_MS)
      if (!isQuiet()) return
      for (const each of watched) {
        const time = changeTimeOf(each.path)
        if (time !== each.time)
          Object.assign(each, { time, changes: each.changes + 1, until: performance.now() + PACE_MS })
        each.run.isRestless = each.changes >= 2
      }
      watched = watched.filter(({ run, until }) => !run.isRestless && performance.now() < until)
    }
  }

  /** Takes the suspects that have come into doubt. */
  takeSuspects(path: string): Suspect[] {
    const run = this.get(path)
    if (!run?.appends) return []
    const isDue = ({ call, background }: Suspect): boolean =>
      background ? keepsChanging(run) : isInDoubt(run, call, path)
    const { due = [], left = [] } = Object.groupBy(run.appends.suspects, (suspect) => (isDue(suspect) ? 'due' : 'left'))
    run.appends.suspects = left
    return due
  }

  /** Someone known has written the path. */
  forget(path: string): void {
    this.#runs.delete(path)
  }

  #extend(appends: Run['appends'], difference: Difference): Run['appends'] {
    const goesOn = appends && (!appends.unchecked || this.#isAppend(appends.unchecked))
    if (!goesOn) return { outside: 0, unchecked: difference, suspects: [] }
    return this.#isAppend(difference) ? { ...appends, unchecked: undefined } : undefined
  }

  #isAppend({ before: start, after: whole }: Difference): boolean {
    if (whole.kind !== 'file' || start.kind !== 'file') return start.kind === 'absent'
    const hash = createHash('sha256')
    let left = start.size
    const take = (bytes: Buffer): void => {
      hash.update(bytes.subarray(0, left))
      left = Math.max(0, left - bytes.length)
    }
    return this.#content.readChunks(whole.hash, take) && hash.digest('hex') === start.hash
  }
}
