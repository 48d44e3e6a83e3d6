import type { PlanOptions } from '../../protocol/file-plan.ts'
import type { GitUnit } from '../../protocol/git.ts'
import type { RepositoryChange } from './change.ts'

/** One change to make, already reversed if it is to be taken back. */
export interface RepositoryStep {
  /** The caller's name for the record or the operation that it comes from. Several steps may share one. */
  readonly id: string
  readonly change: RepositoryChange
  /** It may not be the agent's. */
  readonly uncertain?: boolean
}

export interface PlanContext {
  /** The real path of the session's folder. */
  readonly workspace: string
  readonly options: PlanOptions
  /** `keep` gives the hash of bytes that the write needs, and must store them only if the plan is applied. */
  readonly content: { read(hash: string): Buffer | undefined; keep(bytes: Buffer): string }
  /** The folders that earlier operations were given as `ApplyContext.quarantine`, newest first. */
  readonly quarantines: readonly string[]
  /** The renames that the same plan makes, from the present path. */
  readonly renames: readonly { readonly from: string; readonly to: string }[]
  /** The ids of the units that must be left because a file in their `brought` cannot be written. */
  readonly blocked?: ReadonlySet<string>
}

export interface RepositoryPlan {
  /** The row. It is missing if the repository is as it should be already. */
  readonly unit?: GitUnit
  /** The steps that this plan is for. They count as made unless the unit is there and unticked. */
  readonly steps: readonly RepositoryStep[]
  readonly write?: RepositoryChange
  /** The files that git itself wrote and that go with `write`. */
  readonly brought: readonly string[]
  /** By step id, the files whose change in that record must not be made, because they stay with the repository. */
  readonly stays: ReadonlyMap<string, ReadonlySet<string>>
  /** The `.git` entries that `write` takes away before the files are swapped. */
  readonly removes: readonly string[]
}

/** Plans the steps, which are in the order to make them, for each repository that they name. Writes nothing. */
export async function planRepositories(
  _steps: readonly RepositoryStep[],
  _context: PlanContext,
): Promise<RepositoryPlan[]> {
  return []
}
