import { dirname, resolve } from 'node:path'
import { labelOf } from '../../platform/label.ts'
import { isInside, statOf } from '../../platform/paths.ts'
import type { PlanOptions } from '../../protocol/file-plan.ts'
import type { GitLeft, GitUnit } from '../../protocol/git.ts'
import type { Brought } from './brought.ts'
import type { RepositoryChange } from './change.ts'
import { isEmpty } from './compare.ts'
import { groupSteps, type RepositoryStep } from './group.ts'
import type { Objection } from './merge.ts'
import { type Proposal, type ProposalContext, propose } from './proposal.ts'
import { isPointer } from './state.ts'

export type { RepositoryStep }

export interface PlanContext extends ProposalContext {
  readonly options: PlanOptions
  /** `keep` gives the hash of bytes that the write needs, and must store them only if the plan is applied. */
  readonly content: ProposalContext['content'] & { keep(bytes: Buffer): string }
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
  /** By step id, the files whose change in that window must not be made, because they stay with the repository. */
  readonly stays: ReadonlyMap<string, ReadonlySet<string>>
  /** The `.git` entries that `write` takes away before the files are swapped. */
  readonly removes: readonly string[]
}

/** Where the user should look, if not at `git status`. Git is of no help where it or the repository is missing. */
const COMMANDS: Partial<Record<GitLeft, string | null>> = {
  uncertain: 'git reflog',
  reftable: 'git reflog',
  outside: 'git reflog',
  'outside-worktree': 'git worktree list',
  'checked-out': 'git worktree list',
  deleted: null,
  replaced: null,
  'no-git': null,
  moved: null,
  kept: null,
  submodule: null,
}

/** A switch can take one repository away and bring another back in the same place. */
function idOf({ gitDir, write }: Proposal): string {
  return `git:${gitDir}${write?.place?.[0] === null ? ':back' : ''}`
}

function rootOf({ group }: Proposal): string {
  return (group.steps[0] as RepositoryStep).change.root
}

/** A plain `mv` or `rm` does this much. The files that went along say who it was, and the repository follows them. */
function onlyMovesFolders({ place, refs, stash, files = {}, checkouts = [] }: RepositoryChange): boolean {
  const isSame = checkouts.every(({ head, index }) => head[0] === head[1] && isEmpty(index))
  return isSame && !refs && !stash && !place?.includes(null) && Object.keys(files).every(isPointer)
}

/** Why the repository is left, given the user's choices. */
function decide(proposal: Proposal, { options, blocked }: PlanContext): Objection | undefined {
  const id = idOf(proposal)
  const firm = proposal.objections.find(({ yields }) => !yields)
  if (firm || !proposal.write) return firm
  const isTicked = options.tick?.includes(id)
  // A tick also takes the unit's files that are in conflict, which may be all that blocks it.
  if (blocked?.has(id)) return { left: 'files', yields: !isTicked }
  const isUncertain =
    !options.all && proposal.group.steps.some(({ uncertain, change }) => uncertain && !onlyMovesFolders(change))
  const objection = proposal.objections[0] ?? (isUncertain ? { left: 'uncertain', yields: true } : undefined)
  const isDeclined = !isTicked && proposal.group.steps.some(({ declined }) => declined)
  if (options.keepGit || options.untick?.includes(id) || isDeclined) return objection ?? { left: 'kept', yields: true }
  return isTicked ? undefined : objection
}

/** By step id, the files and the folders that they need. */
async function byStep(brought: readonly Brought[], workspace: string): Promise<Map<string, Set<string>>> {
  const stays = new Map<string, Set<string>>()
  for (const { step, staying } of brought) {
    const set = stays.get(step.id) ?? new Set()
    for (const path of await staying())
      for (let each = path; each !== workspace && isInside(workspace, each) && !set.has(each); each = dirname(each))
        set.add(each)
    if (set.size > 0) stays.set(step.id, set)
  }
  return stays
}

async function finish(
  proposal: Proposal,
  objection: Objection | undefined,
  { workspace, content }: PlanContext,
): Promise<RepositoryPlan> {
  const write = objection ? undefined : proposal.write
  const staying = proposal.brought.filter(({ isPassedOver }) => objection || isPassedOver)
  const going = write ? proposal.brought.filter(({ isPassedOver }) => !isPassedOver) : []
  const root = rootOf(proposal)
  const text = objection && COMMANDS[objection.left] !== null && (COMMANDS[objection.left] ?? 'git status')
  const unit: GitUnit = {
    kind: 'git',
    id: idOf(proposal),
    label: isInside(root, workspace) ? '' : labelOf(workspace, root),
    ticked: !objection,
    tickable: objection?.yields ?? true,
    actions: [...(proposal.actions ?? [])],
    ...(objection && { left: objection.left }),
    ...(objection?.subject && { subject: labelOf(workspace, objection.subject) }),
    ...(text && statOf(root) && { command: { text, cwd: root } }),
  }
  if (write) for (const bytes of proposal.contents ?? []) content.keep(bytes)
  const pointers = Object.entries(write?.files ?? {}).filter(([key, [before]]) => before && isPointer(key))
  return {
    ...((objection || write) && { unit }),
    steps: proposal.group.steps,
    write,
    brought: [...new Set(going.flatMap(({ paths }) => paths))].filter((path) => isInside(workspace, path)),
    stays: await byStep(staying, workspace),
    removes: [
      ...pointers.map(([key]) => resolve(proposal.gitDir, key)),
      ...(write?.place?.[1] === null ? [proposal.gitDir] : []),
    ],
  }
}

/** Plans the steps, which are in the order to make them, for each repository that they name. Writes nothing. */
export async function planRepositories(
  steps: readonly RepositoryStep[],
  context: PlanContext,
): Promise<RepositoryPlan[]> {
  const objections = new Map<Proposal, Objection | undefined>()
  const vacated = new Set<string>()
  // Removals come first, as a repository that comes back may need the place of one.
  for (const group of groupSteps(steps).sort((a, b) => Number(b.to === null) - Number(a.to === null))) {
    const proposal = await propose(group, context, vacated)
    objections.set(proposal, decide(proposal, context))
    if (proposal.write?.place?.[1] === null && !objections.get(proposal)) vacated.add(proposal.gitDir)
  }
  // A submodule's git folder lies in its parent's, and the parent's index names its commit, so they go or stay together.
  const proposals = [...objections.keys()].sort((a, b) => (a.gitDir < b.gitDir ? -1 : 1))
  const familyOf = (proposal: Proposal): string | undefined =>
    proposals.find(({ gitDir }) => isInside(gitDir, proposal.gitDir))?.gitDir
  const plans: RepositoryPlan[] = []
  for (const proposal of proposals) {
    const left =
      proposal.write && proposals.find((other) => objections.get(other) && familyOf(other) === familyOf(proposal))
    const follows = left && { left: 'submodule' as const, subject: rootOf(left), yields: false }
    plans.push(await finish(proposal, objections.get(proposal) ?? follows, context))
  }
  return plans
}
