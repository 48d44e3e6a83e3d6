import { labelOf } from '../../platform/label.ts'
import {
  type Coverage,
  type Note,
  type PlanOptions,
  type PlanRow,
  type QuarantinedFile,
  RewindError,
  type Shortfall,
  type Unit,
  unitText,
} from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import type { Operation, PendingChanges } from '../ledger/records.ts'
import { narrowToHunk } from './hunks.ts'
import { netChanges } from './net-changes.ts'
import { NOTHING, owedBefore, owedDespite, stillOwed, thenOwed } from './owed.ts'
import { type FilePlan, type PlanContext, planFiles } from './planner.ts'
import { type ChangeSelection, driftedPaths, namedPaths, selectChanges, withLaterWork } from './selection.ts'
import { coverageOf, unique, unproven } from './verdict.ts'
import { digestOf, notesOf, rowsOf, type ViewContext, whoseVersions } from './view.ts'
import { shownPlans } from './writes.ts'

export interface FileRequest {
  readonly selection: ChangeSelection
  readonly options: PlanOptions
  /** The agent's files are not this machine's. */
  readonly remote: boolean
}

/** The files' share of a plan. */
export interface FileView {
  /** Differs whenever what the plan would write does. */
  readonly digest: string
  readonly rows: PlanRow[]
  readonly units: Unit[]
  readonly coverage: Coverage
  readonly notes: Note[]
}

export interface FileSide {
  readonly view: FileView
  readonly plan: FilePlan
  /** What the ledger is told. */
  readonly operation: Omit<Operation, 'type' | 'id' | 'time'>
  /** Whose version each file that it displaces is. */
  readonly whose: ReadonlyMap<string, QuarantinedFile['whose']>
  /** What the model is told. */
  readonly notice: {
    /** The labels of the paths in which files and conversation will disagree. */
    readonly disagreeing: string[]
    readonly written: string[]
    /** The agent may have changed more than is known. */
    readonly incomplete: boolean
    /** What is left to do about each unit that stays. */
    readonly advice: string[]
  }
}

export interface FileContext extends Omit<PlanContext, 'options' | 'excluded' | 'later'>, ViewContext {
  /** The identity of the folder that is at the session's path now. */
  readonly folder: string
  /** The openings and the processes that the session has left running. */
  readonly running: { readonly live: readonly string[]; readonly strays: readonly string[] }
}

/** Refuses to put one folder's past into another, or to make a folder again that the user has moved away. */
function assertSameFolder(pending: PendingChanges, { history, root, folder }: FileContext): void {
  const lineage = history.lineageOf(folder)
  const restoresRoot = pending.paths.some(({ path }) => path === root)
  const sources = unique([...pending.paths, ...pending.repositories].map(({ source }) => source))
  const isElsewhere = (source: string): boolean => {
    const then = history.event(source)?.lineage
    // The first release noted no folder.
    return then === undefined ? folder === '' && !restoresRoot : then !== lineage
  }
  if (sources.some(isElsewhere)) throw new RewindError('WORKSPACE_MOVED', root)
}

function pendingFor(selection: ChangeSelection, { history, root, present }: FileContext): PendingChanges {
  const pending = selectChanges(history, root, selection) ?? NOTHING
  if (selection.line === undefined) return pending
  const [path, ...others] = namedPaths(history, root, selection)
  const net = netChanges(history, selection.anchors, present).find((change) => change.path === path)
  return narrowToHunk(pending, others.length === 0 ? net : undefined, selection.line, present)
}

/** What the branch that the move ends on is still owed. */
function owedAfter(
  { selection: { kind, before }, options }: FileRequest,
  pending: PendingChanges,
  plan: FilePlan,
  history: History,
): PendingChanges {
  if (kind === 'switch') return plan.left
  if (kind === 'undo') return thenOwed(history, plan.left, owedBefore(history, before))
  if (kind !== 'recall' || options.scope === 'files') return owedDespite(history, plan.recorded.flips)
  return stillOwed(options.scope === 'chat' ? pending : plan.left)
}

/** The row of a unit that the user merely unticked says what it would do, which the model must not take for a task. */
function adviceFor(unit: Unit): string[] {
  const isHindered = unit.kind === 'rename' ? !unit.tickable : unit.left !== undefined
  return isHindered ? [unitText('en', { ...unit, tickable: false })] : []
}

/** Everything about the files that a preview shows and its apply does. */
export async function planFileSide(request: FileRequest, context: FileContext): Promise<FileSide> {
  const { selection, options, remote } = request
  const { history, root } = context
  const label = (path: string): string => labelOf(root, path)
  const anchors = new Set(selection.anchors)
  const records = history.records().flatMap(({ entry }) => (anchors.has(entry.anchor) ? entry : []))

  // All that is needed of the ledger is read here, before the plan's first pause.
  const pending = remote ? NOTHING : pendingFor(selection, context)
  const later =
    selection.kind === 'revert' && selection.line === undefined ? withLaterWork(history, selection) : new Map()
  const drifted = options.scope === 'files' ? [] : driftedPaths(history, selection)
  const gaps = unproven(history, selection, context.running.live, label)
  const tools = unique(selection.calls.map(({ tool }) => tool))
  const unknown: Shortfall[] = remote && gaps.length > 0 ? [{ kind: 'remote', subjects: [], tools }] : gaps
  const goesBack = selection.kind === 'recall' || (selection.kind === 'revert' && !selection.paths?.length)
  const excluded = goesBack ? unique(records.flatMap((record) => record.excluded ?? [])) : []
  if (options.scope !== 'chat') assertSameFolder(pending, context)

  const whole = await planFiles(pending, { ...context, options, excluded, later })
  const chatOnly = options.scope === 'chat'
  const plan = chatOnly ? await planFiles(NOTHING, { ...context, options, excluded: [], later }) : whole
  const rows = await rowsOf(plan, later, context)
  const moved = (units: readonly Unit[]): string[] =>
    units.flatMap((unit) =>
      unit.kind === 'rename' ? [unit.label, unit.to] : unit.kind === 'git' ? unit.label || '.git' : [],
    )
  const written = [
    ...rows.flatMap((row) => (row.ticked ? row.label : [])),
    ...moved(plan.units.filter(({ ticked }) => ticked)),
  ]

  let coverage = coverageOf({ ...plan, unproven: unknown, makesAny: plan.recorded.flips.length > 0 }, history, label)
  let disagreeing = [...plan.missed.map(({ path }) => path), ...plan.checkedOut].map(label)
  if (chatOnly) {
    disagreeing = [...shownPlans(whole.tree).map(({ path }) => label(path)), ...moved(whole.units)]
    if (disagreeing.length + unknown.length > 0)
      coverage = { verdict: 'none', reasons: [{ kind: 'chat-only', subjects: disagreeing, tools: [] }] }
  }
  const keepsConversation = options.scope === 'files' || selection.kind === 'revert'
  const owed = owedAfter(request, pending, plan, history)
  return {
    view: {
      digest: digestOf(plan),
      rows,
      units: [...plan.units],
      coverage,
      notes: notesOf(records, plan, context.running.strays, context),
    },
    plan,
    operation: {
      ...plan.recorded,
      repositories: plan.repositories,
      owed: Object.values(owed).some((list) => list.length > 0) ? owed : undefined,
    },
    whose: whoseVersions(plan, history),
    notice: {
      disagreeing: keepsConversation ? written : unique([...disagreeing, ...drifted.map(label)]),
      written,
      incomplete: !keepsConversation && unknown.length > 0,
      advice: plan.units.flatMap((unit) => adviceFor(unit)),
    },
  }
}
