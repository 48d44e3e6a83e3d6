import { type FileState, type Obstacle, type PlanOptions, type PlanRow, sameState } from '../../protocol/index.ts'
import { type Change, changesIn, type Pending } from '../ledger/records.ts'
import { type Goal, goalOf } from './goal.ts'
import { destroyedVersions, hasMoreThan } from './lost-versions.ts'
import type { Present } from './present.ts'

/** What the user has chosen for one path. */
export interface Choice extends Pick<PlanOptions, 'exact' | 'all'> {
  /** The tick box, if they touched it. */
  readonly ticked?: boolean
  readonly resolved?: { readonly over: string; readonly base64: string }
}

/** The plan for one path. It is a row of the preview unless `before` and `after` are the same. */
export interface PathPlan
  extends Pick<PlanRow, 'path' | 'before' | 'after' | 'action' | 'ticked' | 'obstacle' | 'doubt' | 'unit'> {
  readonly goal: Goal
  /** What the path must end as for the coverage to be full: its goal, or what the user chose in its place. */
  readonly wanted: FileState | undefined
  readonly pending: readonly Pending<Change>[]
  /** How many of `pending` are made once the path is `after`. */
  readonly count: number
}

export function changes({ before, after }: Pick<PathPlan, 'before' | 'after'>): boolean {
  return !sameState(before, after)
}

/** Reads the options once, and gives the choice for each path or unit. */
export function choicesIn(options: PlanOptions): (key: string) => Choice {
  const [tick, untick] = [new Set(options.tick), new Set(options.untick)]
  const resolved = new Map(options.resolved?.map((each) => [each.path, each]))
  const { exact, all } = options
  return (key) => ({
    exact,
    all,
    resolved: resolved.get(key),
    ticked: untick.has(key) ? false : tick.has(key) || undefined,
  })
}

function obstacleTo(after: FileState, now: FileState, present: Present): Obstacle | undefined {
  if (after.kind === 'unheld') return after.why
  if (now.kind === 'unheld') return now.why
  const needsBytes = after.kind === 'file' && !(now.kind === 'file' && now.hash === after.hash)
  return needsBytes && !present.has(after.hash, after.size) ? 'not-held' : undefined
}

function resolution({ resolved }: Choice, now: FileState, present: Present): FileState | undefined {
  if (now.kind !== 'file' || resolved?.over !== now.hash) return undefined
  const bytes = Buffer.from(resolved.base64, 'base64')
  return { ...now, hash: present.keep(bytes), size: bytes.length }
}

/** Whether the changes that can be made bring back work of the user's that the present lacks. */
function needsRescue({ now, earlier, furthest, legs }: Goal, present: Present): boolean {
  const base = legs.find(({ index }) => index === furthest.count)?.before ?? now
  return sameState(now, earlier) || hasMoreThan(furthest.state, [base, now], present)
}

/** What the path becomes if its row is ticked, and why. */
function outcomeOf(goal: Goal, choice: Choice, present: Present): Pick<PathPlan, 'action' | 'after' | 'wanted'> {
  const { now, state, earlier, furthest } = goal
  const after = resolution(choice, now, present) ?? (choice.exact ? earlier : state)
  // The user has put the path back as it began, but by then the agent had destroyed a version of theirs.
  const [destroyed] =
    state && !choice.exact && sameState(state, now) ? destroyedVersions(goal.legs, [now], present) : []
  if (destroyed) return { action: 'conflict', after: destroyed, wanted: choice.ticked ? destroyed : undefined }
  if (after) {
    const action = after.kind === 'absent' ? 'remove' : sameState(after, earlier) ? 'restore' : 'merge'
    return { action, after, wanted: after }
  }
  if (needsRescue(goal, present)) return { action: 'rescue', after: furthest.state, wanted: undefined }
  return { action: 'conflict', after: earlier, wanted: choice.ticked ? earlier : undefined }
}

/** What becomes of one path. `pending` are its changes, in order. `undefined` if they come to nothing. */
export function planPath(
  path: string,
  pending: readonly Pending<Change>[],
  present: Present,
  choice: Choice,
): PathPlan | undefined {
  const goal = goalOf(
    path,
    pending.map(({ change }) => change),
    present,
  )
  if (!goal) return undefined
  const outcome = outcomeOf(goal, choice, present)
  const count = outcome.action === 'rescue' ? goal.furthest.count : pending.length
  const doubt = changesIn(pending).find((change) => change.doubt && changes(change))?.doubt
  const plan: PathPlan = { ...outcome, path, before: goal.now, goal, pending, count, doubt, ticked: true }
  if (!changes(plan)) return plan
  const obstacle = obstacleTo(plan.after, plan.before, present)
  if (obstacle) return { ...plan, action: 'gap', ticked: false, obstacle }
  // One tick takes the whole path, so one uncertain change leaves the certain ones waiting for it too.
  if (doubt && !choice.all) return { ...plan, action: 'uncertain', ticked: choice.ticked ?? false }
  const wasDeclined = !choice.exact && pending.every(({ change, declined }) => declined || !change)
  return { ...plan, ticked: choice.ticked ?? (plan.action !== 'conflict' && !wasDeclined) }
}

/** The plan that makes a path `after`, whatever it is now. */
export function planExactly(path: string, after: FileState, present: Present): PathPlan | undefined {
  const change = { path, before: present.look(path), after }
  return planPath(path, [{ change, flips: [], source: '', window: '', order: 0 }], present, {})
}
