import type { History } from '../ledger/history.ts'
import { type Flip, netFlips, type Pending, type PendingChanges } from '../ledger/records.ts'

// A switch or an undo may leave a path as the other branch had it. That change is owed to the branch that the session
// is then on, and the next move to or along that branch offers it again.

export const NOTHING: PendingChanges = { paths: [], renames: [], repositories: [] }

/** Applies `each` to the three lists. */
export function mapPending(
  pending: PendingChanges,
  each: <P extends Pending<unknown>>(list: readonly P[]) => P[],
): PendingChanges {
  return { paths: each(pending.paths), renames: each(pending.renames), repositories: each(pending.repositories) }
}

/** `second` is made after `first`, and is marked as left by an earlier move. */
export function thenOwed(history: History, first: PendingChanges, second: PendingChanges): PendingChanges {
  const offset = history.events.length + 1
  const owed = mapPending(second, (list) => list.map((each) => ({ ...each, order: each.order - offset })))
  return {
    paths: first.paths.concat(owed.paths),
    renames: first.renames.concat(owed.renames),
    repositories: first.repositories.concat(owed.repositories),
  }
}

/** What was owed to the branch that the session was on just before this operation, or is on now. */
export function owedBefore(history: History, operationId?: string): PendingChanges {
  const end = operationId === undefined ? undefined : history.event(operationId)?.order
  return history.operations(0, end).at(-1)?.owed ?? NOTHING
}

function where(pending: PendingChanges, isKept: (each: Pending<unknown>) => boolean): PendingChanges {
  return mapPending(pending, (list) => list.filter(isKept))
}

/** Those that an earlier move had left already. */
export function stillOwed(left: PendingChanges): PendingChanges {
  return where(left, ({ order }) => order < 0)
}

/** What is owed now, less what these flips make. */
export function owedDespite(history: History, made: readonly Flip[]): PendingChanges {
  const flipped = new Set(netFlips(made).map(([id]) => id))
  return where(owedBefore(history), ({ flips }) => !flips.some(([id]) => flipped.has(id)))
}
