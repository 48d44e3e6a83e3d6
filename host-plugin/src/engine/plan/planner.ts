import { extname } from 'node:path'
import { labelOf } from '../../platform/label.ts'
import { AGENTS, runInSlices } from '../../platform/slices.ts'
import type { FileState, PlanOptions, Unit } from '../../protocol/index.ts'
import type { RepositoryChange } from '../git/change.ts'
import type { RepositoryPlan, RepositoryStep } from '../git/plan.ts'
import type { History } from '../ledger/history.ts'
import {
  type Change,
  changesIn,
  type Flip,
  type Pending,
  type PendingChanges,
  type PendingPath,
  type Rename,
  type Write,
} from '../ledger/records.ts'
import { account } from './accounting.ts'
import { checkedOutPaths, staysWith } from './checked-out.ts'
import { planDatabases } from './databases.ts'
import { dependencyUnits } from './dependencies.ts'
import { lostVersions } from './lost-versions.ts'
import { type Choice, choicesIn, type PathPlan, planPath } from './path.ts'
import type { Present } from './present.ts'
import { renameUnits } from './rename-units.ts'
import { Renames } from './renames.ts'
import { missedGoals } from './verdict.ts'
import { planWrites, resultOf, type TreePlan } from './writes.ts'

/** A compiler's output, also where no git repository says so. */
const OBJECT_FILES = new Set(['.o', '.obj', '.class'])

/** For a revert: the changes of each path from the selected ones on. */
export type LaterWork = ReadonlyMap<string, readonly Pending<Change>[]>

export interface PlanContext {
  readonly history: History
  /** The real path of the session's folder. */
  readonly root: string
  readonly options: PlanOptions
  readonly present: Present
  /** The excluded paths that the selected calls changed. */
  readonly excluded: readonly string[]
  readonly later: LaterWork
  planRepositories(
    steps: readonly RepositoryStep[],
    renames: readonly Rename[],
    blocked: ReadonlySet<string>,
  ): Promise<RepositoryPlan[]>
}

/** What a move does to the files, in the order that it does it, and what that leaves. */
export interface FilePlan {
  readonly repositories: readonly RepositoryChange[]
  /** The folders to make for `renames`. */
  readonly folders: ReadonlyMap<string, FileState>
  readonly renames: readonly Rename[]
  /** The versions that the agent destroyed, and that go to the quarantine. */
  readonly rescued: readonly { readonly path: string; readonly state: FileState }[]
  readonly writes: readonly Write[]

  readonly tree: TreePlan
  readonly units: readonly Unit[]
  readonly missed: readonly PathPlan[]
  /** The files that stay with a work tree which no longer follows the changes, and that the move would have changed. */
  readonly checkedOut: readonly string[]
  readonly ignored: ReadonlySet<string>
  /** The excluded paths that the selected calls changed, and did not merely move. */
  readonly excluded: readonly string[]
  /** For the ledger. */
  readonly recorded: {
    readonly writes: readonly Write[]
    readonly renames: readonly Rename[]
    readonly flips: readonly Flip[]
  }
  readonly left: PendingChanges
}

/** A large plan takes seconds, and other sessions' calls wait for this thread. */
function* planPaths(
  groups: ReadonlyMap<string, readonly PendingPath[]>,
  present: Present,
  choose: (path: string) => Choice,
): Generator<void, Map<string, PathPlan>> {
  const plans = new Map<string, PathPlan>()
  for (const [path, pending] of groups) {
    const plan = planPath(path, pending, present, choose(path))
    if (plan) plans.set(path, plan)
    yield
  }
  return plans
}

/** The changes of the repositories as git's planner takes them, each with the pending one that it stands for. */
function repositorySteps(
  { paths, repositories }: PendingChanges,
  present: Present,
): Map<RepositoryStep, Pending<unknown>> {
  const states = new Map(
    repositories.length > 0 ? paths.map(({ window, path, change }) => [`${window} ${path}`, change?.after]) : [],
  )
  return new Map(
    repositories.flatMap((pending) => {
      const { change, window: id, declined } = pending
      const wanted = (path: string): Buffer | undefined => {
        const state = states.get(`${id} ${path}`)
        return state?.kind === 'file' ? present.read(state.hash) : undefined
      }
      return change ? [[{ id, change, uncertain: change.doubt !== undefined, declined, wanted }, pending] as const] : []
    }),
  )
}

/** Plans the paths beside the repositories, whose units take in the files that git wrote. */
async function planTree(
  pending: PendingChanges,
  renames: Renames,
  repositories: RepositoryPlan[],
  context: PlanContext,
) {
  const { history, root, present, options } = context
  const choose = choicesIn(options)
  const unitOf = new Map(
    repositories.flatMap(({ unit, brought }) =>
      unit ? brought.map((path) => [renames.finalPath(path), unit.id] as const) : [],
    ),
  )
  const groups = renames.regroup(pending.paths.filter((each) => !staysWith(repositories, each)))
  const plans = await runInSlices(
    planPaths(groups, present, (path) => choose(unitOf.get(path) ?? path)),
    AGENTS.giveWay,
  )
  for (const [path, plan] of plans) if (unitOf.has(path)) plans.set(path, { ...plan, unit: unitOf.get(path) })
  const chains = renameUnits(renames, plans, history, root)
  const recordedAt = (plan: PathPlan): number => history.event(plan.pending[0]?.source ?? '')?.entry.time ?? 0
  const databases = planDatabases(plans, { present, choose, recordedAt, label: (path) => labelOf(root, path) })
  const removed = new Set([
    ...repositories.flatMap(({ removes }) => removes.map((path) => renames.finalPath(path))),
    ...renames.moves.map(({ from }) => from),
  ])
  return { groups, chains, databases, tree: planWrites(plans.values(), present, removed) }
}

/** Build output gets its earlier mtime back, and source the present time, so that no build takes old output for new. */
function withTimes(write: Write, plan: PathPlan | undefined, isOutput: boolean, present: Present): Write {
  const mtime = write.before.kind === 'file' ? present.stat(write.path)?.mtimeMs : undefined
  const earlierMtime = isOutput && plan?.action !== 'merge' ? changesIn(plan?.pending).at(-1)?.earlierMtime : undefined
  return { ...write, mtime, earlierMtime }
}

/** Works out what the pending changes make of the files as they are now. */
export async function planFiles(pending: PendingChanges, context: PlanContext): Promise<FilePlan> {
  const { history, root, present, options } = context
  const renames = new Renames(pending.renames, pending.paths, present, choicesIn(options))
  const steps = repositorySteps(pending, present)

  // A repository goes back only with every file that git wrote. One whose file cannot is left, and the rest planned anew.
  const blocked = new Set<string>()
  let repositories: RepositoryPlan[]
  let planned: Awaited<ReturnType<typeof planTree>>
  let missed: PathPlan[]
  let count: number
  do {
    count = blocked.size
    repositories = await context.planRepositories([...steps.keys()], renames.moves, blocked)
    planned = await planTree(pending, renames, repositories, context)
    missed = missedGoals(planned.tree)
    for (const { unit } of repositories)
      if (unit?.ticked && missed.some((plan) => plan.unit === unit.id)) blocked.add(unit.id)
  } while (blocked.size > count)
  const { groups, chains, databases, tree } = planned

  const ignored = present.ignored(tree.plans.keys())
  const isOutput = (path: string): boolean => ignored.has(path) || OBJECT_FILES.has(extname(path))
  const writes = [...tree.writes.values()].map((write) =>
    withTimes(write, tree.plans.get(write.path), isOutput(write.path), present),
  )
  const excluded = context.excluded.filter((path) => !renames.carries(path))
  const dependencies = dependencyUnits({
    root,
    present,
    writes: tree.writes,
    removed: excluded.filter((path) => !present.stat(renames.finalPath(path))),
    label: (path) => labelOf(root, path),
    began: (path) => history.event(groups.get(path)?.at(-1)?.source ?? '')?.began ?? 0,
  })
  // A path that a revert restores whole loses the later work in it too.
  const swept = new Map(
    [...context.later].flatMap(([path, since]) => {
      const plan = tree.plans.get(path)
      // Under a later name, the file's first change is its arrival there, which stays.
      const isRenamed = changesIn(plan?.pending).some((change) => change.path !== path)
      const isForced = options.exact || plan?.unit || plan?.action === 'conflict'
      // A file that goes back with its repository may be merged all the same. A folder made only for a file has no plan.
      const isWhole = plan && tree.writes.has(path) && isForced && plan.action !== 'merge'
      // An earlier change of this path, which a rename has carried elsewhere, is no later work.
      const first = plan?.pending.at(-1)?.order ?? 0
      return isWhole && !isRenamed ? [[path, since.filter(({ order }) => order >= first)] as const] : []
    }),
  )
  const rescued = [...groups].flatMap(([path, group]) => {
    const plan = tree.plans.get(path)
    if (databases.some(({ id }) => id === plan?.unit)) return []
    const versions = lostVersions(
      path,
      changesIn(swept.get(path) ?? group),
      plan,
      plan && resultOf(tree, plan),
      present,
    )
    return versions.map((state) => ({ path, state }))
  })

  const { flips, left } = account(pending, { groups, tree, chains, repositories, steps, swept }, options)
  const direct = new Set(renames.direct.flatMap((chain) => chain.pending))
  return {
    repositories: repositories.flatMap(({ write }) => write ?? []),
    folders: renames.folders,
    renames: renames.moves,
    rescued,
    writes,
    tree,
    units: [...repositories.flatMap(({ unit }) => unit ?? []), ...chains.values(), ...databases, ...dependencies],
    missed,
    checkedOut: checkedOutPaths(pending.paths, repositories, renames, present),
    ignored,
    excluded,
    recorded: {
      writes: renames.recorded(tree, writes, groups, history),
      renames: changesIn(pending.renames.filter((each) => direct.has(each))),
      flips,
    },
    left,
  }
}
