import { createHash } from 'node:crypto'
import { relative, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ContentStore } from '../blobs/content-store.ts'
import { look } from '../blobs/read-file.ts'
import type { Difference } from '../scan/baseline.ts'
import { isBuildFolder } from '../scan/exclusions.ts'
import { callsAt, isCall, isOpen, latestBackground, type Window } from './window.ts'

const MAX_PATHS = 10_000
/** A path that nobody but the agent has changed for this long no longer keeps changing. */
const QUIET_MS = 10 * 60 * 1000
/** A program that rewrites a file on a timer does so at least this often. */
const PACE_MS = 1100
const PROBE_EVERY_MS = 50
const PROBED_PATHS = 100
/** SQLite appends to these, and a command's migration does so while a server has them open. */
const DATABASE_PART = /-(wal|shm|journal)$/
const LOG = /\.log$|(^|[\\/])(logs?[\\/]|nohup\.out$)/i

/** A change that was recorded for a call, and that a process may yet turn out to have made. */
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
  /** The date of the latest, and the size that it left. */
  latest?: { readonly at: number | undefined; readonly size: number }
  /** The latest was made outside them. */
  endsOutside: boolean
  /** The latest changes, where those are appends. Reading costs, so the first is checked only once there is a second. */
  appends?: { outside: number; unchecked: Difference | undefined }
  /** What its name suggests. */
  readonly kind: 'log' | 'output' | 'other'
  /** When it was last watched, it changed by itself, faster than a person saves. */
  isRestless: boolean
  /** The latest background at the time when it began to keep changing. */
  background?: Window
  suspects: Suspect[]
}

/** Whether a path changes in a way that only a running process explains. A person appends and builds repeatedly too. */
export function keepsChanging({ isRestless, kind, appends }: Run): boolean {
  return isRestless || (kind === 'log' && (appends?.outside ?? 0) >= 2)
}

function isOwned(run: Run, windows: readonly Window[]): boolean {
  return keepsChanging(run) && run.background !== undefined && windows.includes(run.background)
}

/** Whether build output has just been rebuilt outside the calls, and not for the first time, as a watcher does. */
export function isRebuilt({ kind, outside, endsOutside }: Run): boolean {
  return kind === 'output' && endsOutside && outside >= 2
}

/** Whether a call's change is in doubt. One append outside is enough where the command does not name the file. */
export function isInDoubt({ isRestless, appends }: Run, { command }: Window, path: string): boolean {
  return isRestless || (appends?.outside ?? 0) >= (command.isKnown && !command.named.has(path) ? 1 : 2)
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
 * Knows which paths keep changing while no call runs, as a server's log does. A change that is dated in a call is always
 * recorded for the call, and passes to a process only once the path has gone on changing after it.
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

  /** The paths that have gone on changing after a change of a call's, which may thus have been a process's. */
  suspectPaths(): string[] {
    return [...this.#runs].flatMap(([path, { suspects, latest }]) => {
      if (suspects.length === 0) return []
      const stat = look(path)
      return typeof stat === 'object' && stat.ctimeMs === latest?.at && stat.size === latest.size ? [] : path
    })
  }

  /** Takes in a change that was seen while these windows were open, and gives the run that it is part of. */
  add(difference: Difference, windows: readonly Window[]): Run | undefined {
    const { path, after, changedAt } = difference
    const run = this.get(path) ?? this.#newRun(path)
    this.#runs.delete(path)
    if (after.kind !== 'file') return undefined
    const hasOwner = isOwned(run, windows)
    const appends = run.appends && grows(difference) ? this.#extend(run.appends, difference) : undefined
    if (!appends && !run.isRestless) run.suspects = []
    run.appends = appends ?? (grows(difference) ? { outside: 0, unchecked: difference } : undefined)
    run.latest = { at: changedAt, size: after.size }
    run.endsOutside = callsAt(changedAt, windows).length === 0
    if (run.endsOutside) {
      run.outside++
      run.seenAt = performance.now()
      if (run.appends) run.appends.outside++
      if (!hasOwner) run.background = latestBackground(windows)
    } else if (!run.appends && run.kind !== 'output' && !run.isRestless) return undefined
    if (this.#runs.size >= MAX_PATHS) this.#runs.delete(this.#runs.keys().next().value as string)
    this.#runs.set(path, run)
    return run
  }

  /**
   * A call has just ended. Watches the files that changed during it, and also before it while a background ran, until
   * another call begins. One that changes twice more is restless, and one that stays still is not.
   */
  async probe(call: Window, windows: () => readonly Window[]): Promise<void> {
    const isCandidate = ([path, run]: [string, Run]): boolean =>
      run.background?.isReady === false && !call.command.named.has(path) && (run.isRestless || !keepsChanging(run))
    let watched = [...this.#runs]
      .filter(isCandidate)
      .slice(-PROBED_PATHS)
      .map(([path, run]) => ({ path, run, time: changeTimeOf(path), changes: 0, until: performance.now() + PACE_MS }))
      .filter(({ time }) => time >= call.openedAt)
    while (watched.length > 0) {
      await sleep(PROBE_EVERY_MS)
      if (windows().some((window) => isCall(window) && isOpen(window))) return
      watched = watched.filter((each) => {
        const time = changeTimeOf(each.path)
        if (time !== each.time)
          Object.assign(each, { time, changes: each.changes + 1, until: performance.now() + PACE_MS })
        if (each.changes < 2 && performance.now() < each.until) return true
        // The call itself may have started the process that writes it now.
        if (!isOwned(each.run, windows())) each.run.background = latestBackground(windows())
        each.run.isRestless = each.changes >= 2
        return false
      })
    }
  }

  /** Takes the suspects that have come into doubt, or have turned out to be their background's. */
  takeSuspects(path: string): Suspect[] {
    const run = this.get(path)
    if (!run?.suspects.length) return []
    const isDue = ({ call, background }: Suspect): boolean =>
      background ? background === run.background && run.endsOutside && keepsChanging(run) : isInDoubt(run, call, path)
    const { due = [], left = [] } = Object.groupBy(run.suspects, (suspect) => (isDue(suspect) ? 'due' : 'left'))
    run.suspects = left
    return due
  }

  /** Someone known has written the path. */
  forget(path: string): void {
    this.#runs.delete(path)
  }

  /** Whether a file kept its bytes and got more. A database grows in place too. Of new files, only a log counts. */
  isAppend(difference: Difference): boolean {
    const isNew = difference.before.kind === 'absent'
    return grows(difference) && (isNew ? this.#kindOf(difference.path) === 'log' : this.#keepsItsStart(difference))
  }

  #kindOf(path: string): Run['kind'] {
    const name = relative(this.#root, path)
    return LOG.test(name) ? 'log' : name.split(sep).slice(0, -1).some(isBuildFolder) ? 'output' : 'other'
  }

  #newRun(path: string): Run {
    const kind = this.#kindOf(path)
    return { outside: 0, seenAt: performance.now(), endsOutside: false, kind, isRestless: false, suspects: [] }
  }

  #extend({ outside, unchecked }: NonNullable<Run['appends']>, difference: Difference): Run['appends'] {
    const goesOn = (!unchecked || this.#keepsItsStart(unchecked)) && this.#keepsItsStart(difference)
    return goesOn ? { outside, unchecked: undefined } : undefined
  }

  #keepsItsStart({ before: start, after: whole }: Difference): boolean {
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
