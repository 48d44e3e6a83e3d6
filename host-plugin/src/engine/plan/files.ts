import { dirname } from 'node:path'
import { type FileState, type PlanOptions, sameState } from '../../protocol/index.ts'
import { type Flip, isModeOnly, type Write } from '../ledger/records.ts'
import { type PathPlan, type Present, planPath } from './path.ts'
import type { PathChange } from './selection.ts'

const NEW_FOLDER: FileState = { kind: 'folder', mode: 0o755 }
const OWNER_WRITE = 0o200

export interface FilePlan {
  /** What the user is shown, by path. A folder that only comes or goes with its files is left out. */
  readonly rows: readonly PathPlan[]
  /** What is written, by path, so that a folder precedes what is in it. */
  readonly writes: readonly Write[]
  readonly flips: readonly Flip[]
  /** Paths of which only the certain changes are taken. */
  readonly doubted: readonly PathPlan[]
}

interface Draft {
  readonly plans: Map<string, PathPlan>
  readonly writes: Map<string, Write>
}

/** Nearest first. */
function ancestorsOf(path: string): string[] {
  const folder = dirname(path)
  return folder === path ? [] : [folder, ...ancestorsOf(folder)]
}

function blocked(plan: PathPlan): PathPlan {
  return { ...plan, action: 'gap', ticked: false, obstacle: 'blocked' }
}

function changes(plan: PathPlan): boolean {
  return !sameState(plan.before, plan.after)
}

function onlyComesOrGoes({ before, after }: PathPlan): boolean {
  return (before.kind === 'folder' && after.kind === 'absent') || (before.kind === 'absent' && after.kind === 'folder')
}

/** Only an empty folder is removed. Deepest first, so that each knows what becomes of its children. */
function keepFullFolders({ plans, writes }: Draft, present: Present): void {
  for (const { path, before, after } of [...writes.values()].reverse()) {
    if (before.kind !== 'folder' || after.kind === 'folder') continue
    if (present.list(path)?.every((child) => writes.get(child)?.after.kind === 'absent')) continue
    const plan = plans.get(path) as PathPlan
    plans.set(path, after.kind === 'absent' ? { ...plan, after: before, flips: [] } : blocked(plan))
    writes.delete(path)
  }
}

/** Makes the folders that the writes need. Nothing is written through a symlink, or beyond a file. */
function provideFolders({ plans, writes }: Draft, present: Present): void {
  const finalKind = (path: string): FileState['kind'] => (writes.get(path)?.after ?? present.look(path)).kind
  for (const { path, after } of [...writes.values()]) {
    if (after.kind === 'absent') continue
    const folders = ancestorsOf(path)
    const nearest = folders.findIndex((folder) => finalKind(folder) !== 'absent')
    if (nearest < 0 || finalKind(folders[nearest] as string) !== 'folder') {
      plans.set(path, blocked(plans.get(path) as PathPlan))
      writes.delete(path)
      continue
    }
    for (const folder of folders.slice(0, nearest)) {
      const [before, recorded] = [present.look(folder), plans.get(folder)?.after]
      if (before.kind === 'folder') writes.delete(folder)
      else writes.set(folder, { path: folder, before, after: recorded?.kind === 'folder' ? recorded : NEW_FOLDER })
    }
  }
}

/** A read-only folder is opened for as long as its names change. Its write changes nothing, and tells recovery so. */
function openFolders({ writes }: Draft, present: Present): void {
  for (const write of [...writes.values()]) {
    const folder = dirname(write.path)
    const state = present.look(folder)
    if (!isModeOnly(write) && !writes.has(folder) && state.kind === 'folder' && !(state.mode & OWNER_WRITE))
      writes.set(folder, { path: folder, before: state, after: state })
  }
}

/** Plans each path, and then makes the plans agree with the shape of the tree. Pure, given `present`. */
export function planFiles(turns: readonly PathChange[], present: Present, options: PlanOptions): FilePlan {
  const [tick, untick] = [new Set(options.tick), new Set(options.untick)]
  const { exact = false, all = false } = options
  const byPath = Map.groupBy(turns, (turn) => turn.path)
  const plans = new Map<string, PathPlan>()
  for (const path of [...byPath.keys()].sort()) {
    const ticked = untick.has(path) ? false : tick.has(path) || undefined
    plans.set(path, planPath(path, byPath.get(path) ?? [], present, { exact, all, ticked }))
  }
  const parents = new Set([...plans.values()].filter(changes).map(({ path }) => dirname(path)))
  // Such a folder is made when something needs it, and goes once nothing is left in it.
  const implied = (plan: PathPlan): boolean => onlyComesOrGoes(plan) && parents.has(plan.path)
  const writes = new Map<string, Write>()
  for (const plan of plans.values()) {
    const { path, before, after } = plan
    if (changes(plan) && (implied(plan) ? after.kind === 'absent' : plan.ticked))
      writes.set(path, { path, before, after, knownAs: plan.knownAs })
  }
  keepFullFolders({ plans, writes }, present)
  provideFolders({ plans, writes }, present)
  openFolders({ plans, writes }, present)

  const final = [...plans.values()]
  const isCarriedOut = ({ path, before, after }: PathPlan): boolean =>
    sameState(writes.get(path)?.after ?? before, after)
  return {
    rows: final.filter((plan) => changes(plan) && !implied(plan)),
    writes: [...writes.keys()].sort().map((path) => writes.get(path) as Write),
    flips: final.flatMap((plan) => (isCarriedOut(plan) ? plan.flips : [])),
    doubted: final.filter((plan) => plan.doubtLeft),
  }
}
