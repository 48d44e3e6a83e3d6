import { ancestorsOf } from '../../platform/paths.ts'
import { type PlanOptions, sameState, type Unit } from '../../protocol/index.ts'
import type { RepositoryPlan, RepositoryStep } from '../git/plan.ts'
import type { Flip, Pending, PendingChanges, PendingPath } from '../ledger/records.ts'
import { mapPending } from './owed.ts'
import type { PathPlan } from './path.ts'
import type { Chain } from './renames.ts'
import { resultOf, shownPlans, type TreePlan } from './writes.ts'

interface Planned {
  /** The changes of each path. Those that stay with a repository are in none. */
  readonly groups: ReadonlyMap<string, readonly PendingPath[]>
  readonly tree: TreePlan
  readonly chains: ReadonlyMap<Chain, Unit>
  readonly repositories: readonly RepositoryPlan[]
  /** The paths whose later changes go too, with all their changes. */
  readonly swept: ReadonlyMap<string, readonly Pending<unknown>[]>
  readonly steps: ReadonlyMap<RepositoryStep, Pending<unknown>>
}

/** Tells the changes that a plan makes from those that it leaves, for the ledger. The verdict does not rest on this. */
export function account(
  pending: PendingChanges,
  { groups, tree, chains, repositories, steps, swept }: Planned,
  { untick = [], keepGit }: PlanOptions,
): { flips: Flip[]; left: PendingChanges } {
  const unticked = new Set(untick)
  /** By the flips, which a change keeps when a rename regroups it: whether the user unticked it. */
  const left = new Map<unknown, boolean>()
  const needless = new Set<unknown>()
  const leave = (list: readonly Pending<unknown>[], isDeclined: boolean): void => {
    for (const { flips, declined } of list) left.set(flips, isDeclined || declined === true)
  }
  const grouped = new Set([...groups.values()].flat().map(({ flips }) => flips))
  const staying = pending.paths.filter(({ flips }) => !grouped.has(flips))
  leave(staying, false)
  const madeOf = (plan: PathPlan): number => (sameState(resultOf(tree, plan), plan.after) ? plan.count : 0)
  const rowsLeft = shownPlans(tree).filter((plan) => madeOf(plan) < plan.pending.length)
  const waiting = new Set(rowsLeft.flatMap(({ path }) => ancestorsOf(path)))
  for (const plan of tree.plans.values()) {
    leave(plan.pending.slice(madeOf(plan)), unticked.has(plan.unit ?? plan.path))
    // A folder that stays for what others have put in it is as it should be. One that holds a row left waits for that row.
    if (!waiting.has(plan.path) && plan.wanted && sameState(resultOf(tree, plan), plan.wanted))
      for (const { flips } of plan.pending) needless.add(flips)
  }
  // A folder whose changes come to nothing, and that is made all the same for a file in it, is still to be removed.
  for (const path of tree.writes.keys()) {
    const own = tree.plans.has(path) ? [] : (groups.get(path) ?? [])
    leave(own, false)
    for (const { flips } of own) needless.add(flips)
  }
  for (const [chain, unit] of chains) if (!unit.ticked) leave(chain.pending, unticked.has(unit.id))
  for (const { unit, steps: own } of repositories)
    if (unit && !unit.ticked)
      leave(
        own.flatMap((step) => steps.get(step) ?? []),
        keepGit === true || unticked.has(unit.id),
      )
  const paths = [...pending.paths.filter(({ path }) => !swept.has(path)), ...[...swept.values()].flat()]
  const all = [...paths, ...pending.renames, ...pending.repositories]
  return {
    flips: all.flatMap(({ flips }) => (left.has(flips) ? [] : flips)),
    left: mapPending(pending, (list) =>
      list.flatMap((each) =>
        left.has(each.flips) && !needless.has(each.flips)
          ? { ...each, declined: left.get(each.flips) || undefined }
          : [],
      ),
    ),
  }
}
