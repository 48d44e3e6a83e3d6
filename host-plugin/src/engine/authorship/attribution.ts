import { sameState } from '../../protocol/index.ts'
import type { Authorship } from '../ledger/records.ts'
import type { Difference } from '../scan/baseline.ts'
import { type Activity, mayHaveWritten, writeOf } from './activity-board.ts'
import { isInDoubt, isRebuilt, keepsChanging, type Run } from './repeated-changes.ts'
import { callsAt, isCall, latest, latestBackground, type Window } from './window.ts'

export interface Attribution extends Authorship {
  readonly window: Window
}

/** What is known when a difference is seen. */
export interface Evidence {
  /** The windows that were open then, or closed with no full scan since. Oldest first. */
  readonly windows: readonly Window[]
  /** What any session, in any process, has been doing since the first of them opened. */
  readonly activities: readonly Activity[]
  /** How the path has been changing. */
  readonly run: Run | undefined
  hasOpen(background: Window, path: string): boolean
  isAppend(difference: Difference): boolean
}

/**
 * The window of each session that may have made a difference. A date decides which window and how surely, and never
 * whether: a session is left out only where the bytes, or the way a process writes, show that someone else made it.
 */
export function attribute(difference: Difference, evidence: Evidence): Attribution[] {
  const { path, changedAt } = difference
  const writer = provenBackground(difference, evidence)
  if (writer) return [{ window: writer }]
  const running = callsAt(changedAt, evidence.windows)
  return [...Map.groupBy(evidence.windows, ({ session }) => session.id)].flatMap(([sessionId, own]) => {
    const found = attributeWithin(own, difference, evidence.run)
    if (!found) return []
    const others = evidence.activities.filter(
      (other) =>
        other.sessionId !== sessionId &&
        (other.to ?? Number.POSITIVE_INFINITY) >= found.window.openedAt &&
        mayHaveWritten(other, path, changedAt),
    )
    if (others.length > 0 && addUpTo(others, difference)) return []
    const overlaps = others.length > 0 || running.some(({ session }) => session.id !== sessionId)
    return { ...found, doubt: found.doubt ?? (overlaps ? 'overlap' : undefined) }
  })
}

/** The background whose command sends its output to the path, or whose processes have it open for writing. */
function provenBackground(difference: Difference, { windows, hasOpen, isAppend }: Evidence): Window | undefined {
  const { path, after, changedAt } = difference
  if (after.kind !== 'file') return undefined
  return windows.findLast((background) => {
    if (isCall(background)) return false
    const calls = windows.filter((call) => isCall(call) && call.anchor !== background.anchor)
    if (calls.some(({ command }) => command.targets.has(path))) return false
    const isInCall = callsAt(changedAt, calls).length > 0
    const isRedirected = background.command.repeated.has(path) || (!isInCall && background.unwritten.has(path))
    if (isRedirected && !isInCall && !calls.some(({ command }) => command.named.has(path))) return true
    // A call or a later job may have written the file too, as a migration does a server's database.
    const isAlone = calls.length === 0 && latestBackground(windows) === background
    return (isRedirected || hasOpen(background, path)) && (isAlone || isAppend(difference))
  })
}

/**
 * The latest of the windows that may have made a change, with the steps of the others. One agent's calls follow each
 * other with a refresh in between, so they are no rivals.
 */
export function oneOf(candidates: readonly Window[]): Attribution | undefined {
  const window = latest(candidates)
  if (!window) return undefined
  const isRival = (other: Window): boolean =>
    other.anchor !== window.anchor && (other.agentId !== window.agentId || !isCall(other))
  const rivals = [...new Set(candidates.filter(isRival).map(({ anchor }) => anchor))]
  const doubt = candidates.some(({ message }) => message !== window.message) ? 'overlap' : undefined
  return { window, doubt, rivals: rivals.length > 0 ? rivals : undefined }
}

/** Chooses among the windows of one session. */
function attributeWithin(
  own: readonly Window[],
  difference: Difference,
  run: Run | undefined,
): Attribution | undefined {
  const { path, before, changedAt = 0 } = difference
  const calls = own.filter(isCall)
  const running = callsAt(difference.changedAt, own)
  const naming = running.filter(({ command }) => command.named.has(path))
  const inCall = oneOf(naming.length > 0 ? naming : running)
  if (inCall) {
    const { window } = inCall
    const isShared = (run && isInDoubt(run, window, path)) || own.some(({ command }) => command.repeated.has(path))
    return isShared && !window.command.targets.has(path) ? { ...inCall, doubt: 'background' } : inCall
  }

  // A log belongs to what was running when it began to keep changing. A rebuild leaves nothing of a call's write.
  const rebuilder = run && isRebuilt(run) && calls.length > 0 ? latestBackground(own) : undefined
  const owner = run && keepsChanging(run) ? own.find((each) => each === run.background) : rebuilder
  const isNamed = own.some(({ anchor, command }) => anchor !== owner?.anchor && command.named.has(path))
  if (owner && !isNamed) return { window: owner, doubt: 'background' }

  // A date shows the last write alone, so a call may have changed the file before someone else did.
  const late = oneOf(calls.filter(({ openedAt }) => openedAt <= changedAt))
  if (late) return { ...late, doubt: 'late' }
  // An old file that comes into sight is no change, and the window's record names the folder that was out of sight.
  if (calls[0] && before.kind === 'unheld' && before.why === 'not-seen') return undefined
  return calls[0] ? { window: calls[0], doubt: 'early' } : { ...(oneOf(own) as Attribution), doubt: 'background' }
}

/** Whether what others are known to have written makes the whole difference. */
function addUpTo(others: readonly Activity[], { path, before, after }: Difference): boolean {
  const writes = others.flatMap((activity) => writeOf(activity, path) ?? [])
  let state = before
  for (const write of writes) if (sameState(write.before, state)) state = write.after
  return writes.length > 0 && sameState(state, after)
}
