import { ABSENT, type Unit } from '../../protocol/index.ts'
import { othersWrote } from './goal.ts'
import { type Choice, changes, type PathPlan, planExactly, planPath } from './path.ts'
import type { Present } from './present.ts'

// SQLite keeps one database in up to four files. Restoring some of them beside newer ones corrupts it.

const SIDECAR = /-(wal|shm|journal)$/
const SUFFIXES = ['', '-wal', '-shm', '-journal']
const HEADER = 'SQLite format 3\0'
const SMALLEST_PAGE = 512

type DatabaseUnit = Extract<Unit, { kind: 'database' }>

export interface DatabaseContext {
  readonly present: Present
  choose(key: string): Choice
  label(path: string): string
  /** When the last of a plan's changes was recorded. */
  recordedAt(plan: PathPlan): number
}

/** The main file of the database that this path is a part of, if it is one. */
function mainFileOf(
  { path, before }: PathPlan,
  plans: ReadonlyMap<string, PathPlan>,
  present: Present,
): string | undefined {
  const main = path.replace(SIDECAR, '')
  if (main === path && !(before.kind === 'file' && before.size > 0 && before.size % SMALLEST_PAGE === 0))
    return undefined
  const exists = (part: string): boolean => plans.has(part) || present.stat(part) !== undefined
  // An encrypted database has no header to go by.
  return present.startsWith(main, HEADER) || (exists(main) && exists(`${main}-wal`)) ? main : undefined
}

/** Decides for one database, and replaces the plans of its files. */
function planDatabase(main: string, plans: Map<string, PathPlan>, context: DatabaseContext): DatabaseUnit {
  const { present, choose, label, recordedAt } = context
  const id = `database:${main}`
  const { ticked: tick, exact, all } = choose(id)
  const paths = SUFFIXES.map((suffix) => main + suffix)
  const recorded = paths.flatMap((path) => plans.get(path) ?? [])
  const since = Math.max(...recorded.map(recordedAt))
  const newer = paths.filter((path) => !plans.has(path) && (present.stat(path)?.mtimeMs ?? 0) > since + 1)
  // Merely reading the database writes its `-shm`, and makes an empty `-wal`.
  const holdsData = (path: string): boolean => !path.endsWith('-shm') && present.stat(path)?.size !== 0
  const isWritten =
    newer.some(holdsData) ||
    recorded.some((plan) => holdsData(plan.path) && (othersWrote(plan.goal) || (plan.doubt !== undefined && !all)))
  const members = [
    ...recorded.flatMap(({ path, pending }) => planPath(path, pending, present, { exact: true, all: true }) ?? []),
    ...newer.flatMap((path) => (path === main ? [] : (planExactly(path, ABSENT, present) ?? []))),
  ]
  const isIncomplete = newer.includes(main) || members.some(({ action }) => action === 'gap')
  const obstacle = present.isOpen(paths) ? 'open' : isIncomplete ? (isWritten ? 'written' : 'not-held') : undefined
  const isDeclined = recorded.some(({ pending }) => pending.some(({ declined }) => declined))
  const ticked = !obstacle && (tick ?? (exact === true || !(isWritten || isDeclined)))
  for (const plan of members) plans.set(plan.path, { ...plan, ticked, unit: id })
  const left = obstacle ?? (isWritten && !ticked ? 'written' : undefined)
  return { kind: 'database', id, label: label(main), ticked, tickable: !obstacle, left }
}

/** Makes the files of each database go back together, or stay together. */
export function planDatabases(plans: Map<string, PathPlan>, context: DatabaseContext): Unit[] {
  const changing = [...plans.values()].filter((plan) => changes(plan) && !plan.unit)
  const mains = new Set(changing.flatMap((plan) => mainFileOf(plan, plans, context.present) ?? []))
  return [...mains].map((main) => planDatabase(main, plans, context))
}
