import { type FileState, sameState } from '../../protocol/index.ts'
import type { RepositoryPlan } from '../git/plan.ts'
import type { PendingPath } from '../ledger/records.ts'
import { goalOf } from './goal.ts'
import type { Present } from './present.ts'
import type { Renames } from './renames.ts'

// The files that a checkout, merge or pull wrote stay with their repository, or they would show as uncommitted changes.

export function staysWith(repositories: readonly RepositoryPlan[], { window, path }: PendingPath): boolean {
  return repositories.some(({ stays }) => stays.get(window)?.has(path))
}

/**
 * The files that would have another goal, had their work tree's `HEAD` not gone elsewhere since. A repository that is
 * left says so by its own row.
 */
export function checkedOutPaths(
  paths: readonly PendingPath[],
  repositories: readonly RepositoryPlan[],
  renames: Renames,
  present: Present,
): string[] {
  const going = repositories.filter(({ unit }) => unit?.ticked !== false)
  if (going.every(({ stays }) => stays.size === 0)) return []
  const goalAfter = (path: string, pending: readonly PendingPath[]): FileState | undefined => {
    const changes = pending.map(({ change }) => change)
    return (goalOf(path, changes, present) ?? { state: present.look(path) }).state
  }
  return [...renames.regroup(paths)].flatMap(([path, all]) => {
    const made = all.filter((each) => !staysWith(going, each))
    const [wanted, planned] = made.length < all.length ? [goalAfter(path, all), goalAfter(path, made)] : []
    const isFile = wanted && planned && wanted.kind !== 'folder' && planned.kind !== 'folder'
    return isFile && !sameState(wanted, planned) ? path : []
  })
}
