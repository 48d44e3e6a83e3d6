import { createHash } from 'node:crypto'
import { labelOf } from '../../platform/label.ts'
import { AGENTS, runInSlices } from '../../platform/slices.ts'
import { type Note, nameSome, type PlanRow, type QuarantinedFile, sameState } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import type { ChangeRecord } from '../ledger/records.ts'
import { legsOf, othersWrote } from './goal.ts'
import { LineCounter } from './line-counts.ts'
import type { PathPlan } from './path.ts'
import type { FilePlan, LaterWork, PlanContext } from './planner.ts'
import { unique } from './verdict.ts'
import { shownPlans } from './writes.ts'

// What the user is shown of a plan.

export interface ViewContext extends Pick<PlanContext, 'root' | 'present'> {
  /** Who last changed a path, if it is known not to be the user. */
  changedBy(path: string): PlanRow['changedBy']
  /** How many rows get their lines counted, if not all. */
  readonly countedRows?: number
}

export function notesOf(
  records: readonly ChangeRecord[],
  plan: FilePlan,
  strays: readonly string[],
  { root, present }: ViewContext,
): Note[] {
  const inUnits = new Set(plan.units.map(({ label }) => label))
  const excluded = plan.excluded.filter((path) => !inUnits.has(labelOf(root, path)))
  const labels = (paths: readonly string[]): string[] => unique(paths).map((path) => labelOf(root, path))
  const subjects: [Note['kind'], readonly string[]][] = [
    ['rescued', labels(plan.rescued.map(({ path }) => path))],
    ['excluded-changed', labels(excluded.filter((path) => present.stat(path)))],
    ['excluded-removed', labels(excluded.filter((path) => !present.stat(path)))],
    ['unsandboxed', unique(records.flatMap(({ unsandboxed, tool }) => (unsandboxed ? tool : [])))],
    ['process-running', strays],
  ]
  return subjects.flatMap(([kind, names]) => (names.length > 0 ? { kind, subject: nameSome(names) } : []))
}

export function rowsOf({ tree, ignored }: FilePlan, later: LaterWork, context: ViewContext): Promise<PlanRow[]> {
  const changedBy = ({ path, goal, pending }: PathPlan): PlanRow['changedBy'] => {
    if (!othersWrote(goal)) return undefined
    const all = later.get(path) ?? []
    const legs = legsOf(all.map(({ change }) => change))
    const isAgentAlone =
      all.length > pending.length && !all.some(({ change }) => change?.doubt) && !othersWrote({ ...goal, legs })
    return isAgentAlone ? 'agent' : (context.changedBy(path) ?? 'user')
  }
  const row = (plan: PathPlan): PlanRow => {
    const { goal, wanted: _wanted, pending: _pending, count: _count, ...shown } = plan
    const [label, sides] = [labelOf(context.root, plan.path), plan.action === 'conflict' ? goal.sides : undefined]
    return { ...shown, label, sides, ignored: ignored.has(plan.path) || undefined, changedBy: changedBy(plan) }
  }
  return runInSlices(
    new LineCounter(context.present).counted(shownPlans(tree).map(row), context.countedRows),
    AGENTS.giveWay,
  )
}

/** For the quarantine: whose version each path has now. */
export function whoseVersions({ tree }: FilePlan, history: History): Map<string, QuarantinedFile['whose']> {
  const whose = ({ goal: { legs, now }, pending, doubt }: PathPlan): QuarantinedFile['whose'] => {
    if (legs[0] && !sameState(legs[0].before, now)) return 'user'
    return !doubt && history.event(pending[legs[0]?.index ?? 0]?.source ?? '')?.entry.type === 'record'
      ? 'agent'
      : undefined
  }
  return new Map([...tree.plans.values()].map((plan) => [plan.path, whose(plan)]))
}

/** A plan goes stale only through what it would write. */
export function digestOf({ writes, renames, repositories }: FilePlan): string {
  const written = [writes.map(({ path, before, after }) => [path, before, after]), renames, repositories]
  return createHash('sha256').update(JSON.stringify(written)).digest('hex')
}
