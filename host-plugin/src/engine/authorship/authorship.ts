import { isInside } from '../../platform/paths.ts'
import { type Doubt, sameState } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import type { Difference } from '../scan/baseline.ts'

/** The file system stamps a change with a clock that lags the process's by up to a tick. */
const CLOCK_LAG_MS = 20

/** A stretch of time in which a session could write anywhere in its workspace. */
export interface Period {
  readonly sessionId: string
  /** A `window` lasts for a tool call; `background` for the life of what a call left running. */
  readonly kind: 'window' | 'background'
  /** By the file system's clock. */
  readonly openedAt: number
  readonly closedAt?: number
}

/** Someone's writing, as any process can learn of it: a window, a recall, or an edit of one path. */
export interface Activity {
  readonly id: string
  readonly sessionId: string
  /** The folder, or the one path, that it may write. */
  readonly path: string
  readonly from: number
  readonly to?: number
  /** What an edit wrote. */
  readonly writes?: readonly Write[]
}

export interface Attribution<P extends Period> {
  readonly period: P
  readonly doubt?: Doubt
}

/** A recall may write many thousands of paths, and each of them comes up as a difference. */
const writesByPath = new WeakMap<Activity, Map<string, Write>>()

function writeOf(activity: Activity, path: string): Write | undefined {
  const writes = writesByPath.get(activity) ?? new Map(activity.writes?.map((write) => [write.path, write]))
  writesByPath.set(activity, writes)
  return writes.get(path)
}

function isExplained({ path, before, after }: Difference, others: readonly Activity[]): boolean {
  let state = before
  for (const write of others.flatMap((activity) => writeOf(activity, path) ?? [])) {
    if (sameState(write.before, state)) state = write.after
  }
  return sameState(state, after)
}

/**
 * Which sessions may have made a difference. None means that it is the user's.
 * `periods` are those that no full scan had yet looked past when the difference was seen, oldest first.
 */
export function attribute<P extends Period>(
  difference: Difference,
  periods: readonly P[],
  activities: readonly Activity[],
): Attribution<P>[] {
  const { changedAt } = difference
  const begun = periods.filter((period) => changedAt === undefined || changedAt >= period.openedAt)
  const holds = (period: P): boolean => changedAt === undefined || changedAt <= (period.closedAt ?? changedAt)
  const windows = begun.filter((period) => period.kind === 'window')
  const found: Attribution<P>[] = []
  for (const sessionId of new Set(begun.map((period) => period.sessionId))) {
    const own = (period: P): boolean => period.sessionId === sessionId
    const window = windows.find((period) => own(period) && holds(period))
    const period = window ?? begun.findLast((other) => own(other) && other.kind === 'background') ?? begun.findLast(own)
    if (!period) continue
    const others = activities.filter(
      (other) =>
        other.sessionId !== sessionId &&
        (other.to ?? Number.POSITIVE_INFINITY) >= period.openedAt &&
        other.from - CLOCK_LAG_MS <= (changedAt ?? other.from) &&
        (isInside(other.path, difference.path) || writeOf(other, difference.path) !== undefined),
    )
    if (others.length > 0 && isExplained(difference, others)) continue
    if (window) found.push({ period, doubt: others.length > 0 ? 'overlap' : undefined })
    else found.push({ period, doubt: period.kind === 'window' ? 'late' : 'background' })
  }
  return found
}
