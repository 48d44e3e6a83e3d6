import { dirname } from 'node:path'
import { ancestorsOf } from '../../platform/paths.ts'
import type { FileState } from '../../protocol/index.ts'
import { isModeOnly, type Write } from '../ledger/records.ts'
import { changes, type PathPlan } from './path.ts'
import type { Present } from './present.ts'

export const NEW_FOLDER: FileState = { kind: 'folder', mode: 0o755 }
const OWNER_WRITE = 0o200

/** The plans of all paths, made to agree with the shape of the tree. */
export interface TreePlan {
  /** By path. */
  readonly plans: ReadonlyMap<string, PathPlan>
  /** The folders that only come or go with the files in them, and so are no rows. */
  readonly implied: ReadonlySet<string>
  /** Sorted by path, so that a folder precedes what is in it. */
  readonly writes: ReadonlyMap<string, Write>
}

interface Work {
  readonly plans: Map<string, PathPlan>
  readonly writes: Map<string, Write>
  readonly present: Present
}

function block({ plans, writes }: Work, path: string): void {
  plans.set(path, { ...(plans.get(path) as PathPlan), action: 'gap', ticked: false, obstacle: 'blocked' })
  writes.delete(path)
}

function onlyComesOrGoes({ before, after }: PathPlan): boolean {
  return (before.kind === 'folder' && after.kind === 'absent') || (before.kind === 'absent' && after.kind === 'folder')
}

/** Only an empty folder is removed. Deepest first, so that each knows what becomes of its children. */
function keepFullFolders(work: Work, goingAnyway: ReadonlySet<string>): void {
  const { plans, writes, present } = work
  const goes = (path: string): boolean => goingAnyway.has(path) || writes.get(path)?.after.kind === 'absent'
  for (const { path, before, after } of [...writes.values()].reverse()) {
    if (before.kind !== 'folder' || after.kind === 'folder' || present.list(path)?.every(goes)) continue
    if (after.kind !== 'absent') block(work, path)
    // Whatever keeps it is someone else's, or is judged by its own plan.
    else plans.set(path, { ...(plans.get(path) as PathPlan), after: before, wanted: before, count: 0 })
    writes.delete(path)
  }
}

/** Makes the folders that the writes need. Nothing is written through a symlink, beyond a file, or onto another name. */
function provideFolders(work: Work): void {
  const { plans, writes, present } = work
  const finalKind = (path: string): FileState['kind'] => (writes.get(path)?.after ?? present.look(path)).kind
  const isTaken = (path: string): boolean => {
    const twin = present.look(path).kind === 'absent' ? present.twinOf(path) : undefined
    return twin !== undefined && finalKind(twin) !== 'absent'
  }
  // Its row stays an offer of that file, also while it is unticked.
  const isMeantForFile = (path: string): boolean => ['file', 'link'].includes(plans.get(path)?.after.kind ?? '')
  for (const { path, after } of [...writes.values()]) {
    if (after.kind === 'absent') continue
    const folders = ancestorsOf(path)
    const nearest = folders.findIndex((folder) => finalKind(folder) !== 'absent')
    const missing = folders.slice(0, nearest)
    const hasNoFolder = nearest < 0 || finalKind(folders[nearest] as string) !== 'folder'
    if (hasNoFolder || missing.some(isMeantForFile) || isTaken(missing.at(-1) ?? path)) {
      block(work, path)
      continue
    }
    for (const folder of missing) {
      const [before, plan] = [present.look(folder), plans.get(folder)]
      const made = before.kind === 'folder' ? before : plan?.after.kind === 'folder' ? plan.after : NEW_FOLDER
      if (made === before) writes.delete(folder)
      else writes.set(folder, { path: folder, before, after: made })
      // The file that comes back into it settles that there is a folder, also where that was to go or was a conflict.
      if (plan && plan.action !== 'gap')
        plans.set(folder, {
          ...plan,
          action: 'restore',
          after: made,
          wanted: made,
          ticked: true,
          count: made === plan.after ? plan.count : 0,
        })
    }
  }
}

/** A read-only folder is opened for as long as its names change. Its write changes nothing, and tells recovery so. */
function openFolders({ writes, present }: Work): void {
  for (const write of [...writes.values()]) {
    const folder = dirname(write.path)
    const state = present.look(folder)
    if (!isModeOnly(write) && !writes.has(folder) && state.kind === 'folder' && !(state.mode & OWNER_WRITE))
      writes.set(folder, { path: folder, before: state, after: state })
  }
}

function sorted<T extends { readonly path: string }>(items: Iterable<T>): Map<string, T> {
  return new Map([...items].sort((a, b) => (a.path < b.path ? -1 : 1)).map((item) => [item.path, item]))
}

/** Turns the ticked plans into writes. `goingAnyway` are paths that something else removes first. */
export function planWrites(
  planned: Iterable<PathPlan>,
  present: Present,
  goingAnyway: ReadonlySet<string> = new Set(),
): TreePlan {
  const plans = sorted(planned)
  const changing = [...plans.values()].filter(changes)
  const explainsFolder = ({ path, before, ticked }: PathPlan): boolean =>
    ticked || before.kind !== 'absent' || present.look(dirname(path)).kind === 'absent'
  const parents = new Set([...changing.filter(explainsFolder).map(({ path }) => path), ...goingAnyway].map(dirname))
  // Such a folder is made when something needs it, and goes once nothing is left in it.
  const implied = new Set(
    changing.flatMap((plan) => (onlyComesOrGoes(plan) && plan.wanted && parents.has(plan.path) ? plan.path : [])),
  )
  const writes = new Map<string, Write>()
  for (const { path, before, after, ticked, goal } of changing)
    if (implied.has(path) ? after.kind === 'absent' : ticked)
      writes.set(path, { path, before, after, knownAs: goal.knownAs })
  const work = { plans, writes, present }
  keepFullFolders(work, goingAnyway)
  provideFolders(work)
  openFolders(work)
  return { plans, implied, writes: sorted(writes.values()) }
}

/** The plans that are rows of the preview. */
export function shownPlans({ plans, implied }: TreePlan): PathPlan[] {
  return [...plans.values()].filter((plan) => changes(plan) && !implied.has(plan.path))
}

/** What the path is once the writes are made. */
export function resultOf({ writes }: TreePlan, { path, before }: PathPlan): FileState {
  return writes.get(path)?.after ?? before
}
