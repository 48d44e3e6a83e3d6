import { ancestorsOf } from '../../platform/paths.ts'
import { type Coverage, type Shortfall, sameState, type Unit } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import { changes, type PathPlan } from './path.ts'
import type { ChangeSelection } from './selection.ts'
import { resultOf, type TreePlan } from './writes.ts'

export function unique<T>(values: Iterable<T>): T[] {
  return [...new Set(values)]
}

/** Whether entries that the move would go back over were trimmed or damaged. */
function isTrimmed(history: History, { kind, anchors, before = '', since }: ChangeSelection): boolean {
  if (kind === 'undo' || kind === 'switch') {
    const start = history.event(before)?.order
    if (start === undefined || history.lostAt > start) return true
  }
  if (anchors.length === 0 || history.lostAt < 0) return false
  // The clock may have stepped back, so the order of the entries is asked too.
  return since <= history.lostUntil || anchors.some((anchor) => history.orderOf(anchor) < history.lostAt)
}

/**
 * What the ledger cannot vouch for. Coverage is proved, never assumed: each call that may have written needs a record
 * that names it, and each opening one that closes it, unless it is `live`.
 */
export function unproven(
  history: History,
  selection: ChangeSelection,
  live: readonly string[],
  label: (path: string) => string,
): Shortfall[] {
  const anchors = new Set(selection.anchors)
  const calls = selection.calls.filter(({ key }) => !history.provenCalls.has(key))
  const unclosed = history.openings.filter(
    ({ id, anchor }) => anchors.has(anchor) && !history.closed.has(id) && !live.includes(id),
  )
  const blind = history.records().filter(({ entry, blind }) => blind.length > 0 && anchors.has(entry.anchor))
  // A recall takes the later calls too, and a revert would leave whatever a job wrote while they ran.
  const hidden = [...history.callsBeside].flatMap(([job, others]) =>
    selection.kind === 'revert' && anchors.has(job.anchor) && [...others].some((other) => !anchors.has(other))
      ? job
      : [],
  )
  const tools = unique([...calls, ...unclosed, ...hidden].map(({ tool }) => tool))
  const found: Shortfall[] = []
  if (isTrimmed(history, selection))
    found.push({ kind: 'trimmed', subjects: [], tools: unique(selection.calls.map(({ tool }) => tool)) })
  else if (tools.length > 0) found.push({ kind: 'unrecorded', subjects: tools, tools: [] })
  if (blind.length > 0) {
    const subjects = unique(unique(blind.map((event) => event.blind)).flat()).map((path) => `${label(path)}/`)
    found.push({ kind: 'gap', subjects, tools: unique(blind.map(({ entry }) => entry.tool)) })
  }
  return found
}

/** The paths that do not end as they should. It asks only what the writes make of each, and not what the plan meant. */
export function missedGoals(tree: TreePlan): PathPlan[] {
  const missed = [...tree.plans.values()].filter(
    (plan) => !plan.wanted || !sameState(resultOf(tree, plan), plan.wanted),
  )
  const explained = new Set(missed.flatMap(({ path }) => ancestorsOf(path)))
  return missed.filter(({ path }) => !(tree.implied.has(path) && explained.has(path)))
}

function reasonFor({ action, ticked, wanted }: PathPlan): Shortfall['kind'] {
  if (action === 'gap' || (action === 'uncertain' && !ticked)) return action
  return wanted ? 'unticked' : 'conflict'
}

export interface Findings {
  readonly tree: TreePlan
  readonly missed: readonly PathPlan[]
  readonly units: readonly Unit[]
  readonly checkedOut: readonly string[]
  readonly unproven: readonly Shortfall[]
  /** Whether the move takes any change back, with or without a write. */
  readonly makesAny: boolean
}

export function coverageOf(findings: Findings, history: History, label: (path: string) => string): Coverage {
  const { tree, missed, units, checkedOut, makesAny } = findings
  const left = new Map(units.flatMap((unit) => (unit.ticked ? [] : [[unit.id, unit.label || '.git'] as const])))
  const toolsOf = ({ pending }: PathPlan): string[] =>
    pending.flatMap(({ source }) => {
      const entry = history.event(source)?.entry
      return entry?.type === 'record' ? entry.tool : []
    })
  const alone = missed.filter(({ unit }) => unit === undefined || !left.has(unit))
  const reasons: Shortfall[] = [...Map.groupBy(alone, reasonFor)].map(([kind, plans]) => ({
    kind,
    subjects: plans.map(({ path }) => label(path)),
    tools: unique(plans.flatMap(toolsOf)),
  }))
  if (left.size > 0) reasons.push({ kind: 'unit', subjects: [...left.values()], tools: [] })
  if (checkedOut.length > 0) reasons.push({ kind: 'checked-out', subjects: checkedOut.map(label), tools: [] })
  reasons.push(...findings.unproven)
  if (reasons.length === 0) return { verdict: 'full', reasons }
  // What is left can still be had by a tick or a command, unless it is a gap.
  const anyRevertible =
    makesAny ||
    units.some((unit) => unit.tickable || unit.command) ||
    [...tree.plans.values()].some((plan) => changes(plan) && plan.action !== 'gap' && !plan.unit)
  return { verdict: anyRevertible ? 'partial' : 'none', reasons }
}
