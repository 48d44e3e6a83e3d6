import type { Plan, PlanOptions, PlanRow } from '../../host-plugin/src/protocol/index.ts'
import { type Facts, type Goal, goalOf, renamedBy } from './goal.ts'
import { type Event, type History, type Move, type Place, pathTo } from './history.ts'
import {
  allLines,
  areNested,
  describeEntry,
  differingPaths,
  type Entry,
  hashOf,
  isUnder,
  pathsOf,
  type Snapshot,
  same,
} from './snapshot.ts'

/** What the user is shown. */
export type Preview = Pick<Plan, 'rows' | 'units' | 'coverage'>

/** A move as the user saw it run. The history still ends just before it. */
export interface Result {
  readonly move: Move
  readonly options: PlanOptions
  readonly preview: Preview
  readonly tree: Snapshot
  /** The text of each file in the quarantine. */
  readonly quarantined: readonly string[]
  /** The lines that the unticked rows would write. */
  readonly offered: readonly string[]
  readonly forced: ReadonlySet<string>
}

export class Fault extends Error {
  /** Which promise is broken. A shorter script must break the same one. */
  readonly rule: string

  constructor(rule: string, detail: string) {
    super(`${rule}: ${detail}`)
    this.rule = rule
  }
}

export type Count = (what: string) => void

/** The rows that leave the user something to do. */
export const leftRows = ({ rows }: Preview): PlanRow[] => rows.filter((row) => !row.ticked || row.action === 'rescue')

/** A rename also moves what lies in the folder and has no row. */
export function renamedFolders({ units }: Preview, ticked: boolean): string[] {
  return units.flatMap((unit) => (unit.kind === 'rename' && unit.ticked === ticked ? [unit.label, unit.to] : []))
}

function isState(entry: Entry | undefined, state: PlanRow['after']): boolean {
  if (state.kind === 'file')
    return entry?.kind === 'file' && entry.mode === state.mode && hashOf(entry.text) === state.hash
  if (state.kind === 'link') return entry?.kind === 'link' && entry.text === state.target
  return state.kind === 'folder' ? entry?.kind === 'folder' && entry.mode === state.mode : !entry
}

/** The preview is the plan that runs. */
function checkPreview({ tree: present }: History, { preview, tree }: Result): void {
  const ticked = preview.rows.filter((row) => row.ticked)
  for (const { label, after } of ticked)
    if (!isState(tree.get(label), after))
      throw new Fault('not as previewed', `${label} is ${describeEntry(tree.get(label))}`)
  for (const path of differingPaths(present, tree)) {
    // A folder that comes or goes with its files needs no row.
    const isParent = !(present.has(path) && tree.has(path)) && ticked.some(({ label }) => isUnder(path, label))
    const isRenamed = renamedFolders(preview, true).some((folder) => areNested(folder, path))
    if (!isParent && !isRenamed && !ticked.some(({ label }) => label === path))
      throw new Fault('written without a row', path)
  }
  const [left] = leftRows(preview)
  if (left && preview.coverage.verdict === 'full') throw new Fault('full with a row left', left.label)
}

function checkNothingLost(history: History, { move, tree, quarantined, offered }: Result, count: Count): void {
  const texts = new Set([...quarantined, ...[...tree.values()].map(({ text }) => text)])
  for (const [path, { kind, text }] of history.tree)
    if (kind !== 'folder' && !texts.has(text)) throw new Fault('displaced bytes lost', path)

  // The user's lines that a step now leaving the conversation wiped out. Those are exempt that the user took out
  // themselves, or that a step of the conversation arrived at did, whose own recall must bring them back.
  const held = new Set([
    ...allLines(tree.values()),
    ...offered,
    ...quarantined.flatMap((text) => text.match(/u\d+/g) ?? []),
  ])
  const gone = ({ before, after }: Event) =>
    differingPaths(before, after).flatMap(
      (path) => before.get(path)?.lines.filter((line) => !after.get(path)?.lines.includes(line)) ?? [],
    )
  const staying = pathTo(move.head)
  const replaced = new Set(
    history.events.filter(({ actor, step }) => actor === 'user' || staying.includes(step)).flatMap(gone),
  )
  for (const event of history.events.filter(({ step }) => step && move.left.includes(step))) {
    const remaining = allLines(event.after.values())
    for (const line of gone(event).filter(
      (each) => /^u\d+$/.test(each) && !remaining.has(each) && !replaced.has(each),
    )) {
      count('destroyed lines')
      if (!held.has(line)) throw new Fault("user's text lost", `${line}, which ${event.step?.key} destroyed`)
    }
  }
}

/** A move that only takes back the one before it must give the very same tree, whatever that one left. */
function checkIdentity(history: History, { move, options, tree }: Result, count: Count): void {
  const { operation, place } = move
  const isDirect = history.events
    .slice(place.time + 1)
    .every(({ before, after }) => differingPaths(before, after).length === 0)
  if (!operation || operation !== history.operations.at(-1) || !isDirect || Object.keys(options).length > 0) return
  if (move.kind === 'switch' && operation.kind !== 'switch') return
  count(move.kind === 'undo' ? 'moves undone' : 'switches back')
  // A switch may also bring what its branch was still owed.
  const [path] = differingPaths(place.tree, tree).filter(
    (each) => move.kind === 'undo' || ![...place.owed.keys()].some((owed) => areNested(owed, each)),
  )
  if (path)
    throw new Fault(
      `${move.kind} is no identity`,
      `${path} was ${describeEntry(place.tree.get(path))}, and is ${describeEntry(tree.get(path))}`,
    )
}

/** The places whose version of `path` the move may aim at. None, where no snapshot tells. */
function placesFor(path: string, history: History, { kind, place }: Move): Place[] {
  const owed = place.owed.get(path)
  if (owed === 'unknown' || (kind === 'recall' && (owed || history.owed.has(path)))) return []
  return !owed ? [place] : kind === 'undo' ? [place, owed] : [owed]
}

/** Each path meets its goal or has a row that is left, so `full` implies the goal tree. */
function checkGoal(history: History, { move, preview, tree, forced }: Result, count: Count): void {
  const { events } = history
  const namesOf = renamedBy(events.filter(({ step }) => step))
  const factsAt = (place: Place): Facts => ({
    place,
    events: events.slice(place.time),
    present: history.tree,
    forced,
    namesOf,
    isFirstSeenIn: (line, event) =>
      events.slice(0, events.indexOf(event) + 1).every(({ before }) => !allLines(before.values()).has(line)),
  })
  const left = [...leftRows(preview).map(({ label }) => label), ...renamedFolders(preview, false)]
  const since = events.slice(move.place.time).map(({ after }) => after)
  const inDoubt = [...move.place.owed.keys(), ...history.owed.keys()]
  for (const path of new Set([...pathsOf(move.place.tree, tree, ...since), ...move.place.owed.keys()])) {
    const names = namesOf(path)
    const isTiedToOwed = names.length > 1 && names.some((name) => inDoubt.includes(name))
    const goals: Goal[] = isTiedToOwed
      ? []
      : placesFor(path, history, move).map((place) => goalOf(path, factsAt(place)))
    const isInPlay =
      !same(move.place.tree.get(path), history.tree.get(path)) || !same(tree.get(path), history.tree.get(path))
    if (isInPlay) count(`goals, ${goals[0]?.kind ?? 'unknown'}`)
    const isLeft = left.some((label) =>
      names.some((name) =>
        tree.get(name)?.kind === 'folder' || !tree.has(name) ? areNested(label, name) : label === name,
      ),
    )
    const faults = goals.map((goal) => goal.fault(tree))
    if (!isLeft && faults.length > 0 && faults.every(Boolean)) {
      const rule = preview.coverage.verdict === 'full' ? 'full of a wrong tree' : 'wrong without a row'
      throw new Fault(rule, `${path} is ${describeEntry(tree.get(path))}; ${faults[0]}`)
    }
    const row = preview.rows.find(({ label }) => label === path)
    const isClear =
      goals.length > 0 && goals.every(({ clear }) => clear) && !inDoubt.some((owed) => areNested(owed, path))
    if (
      isClear &&
      row &&
      /conflict|uncertain|gap|rescue/.test(row.action) &&
      !left.some((label) => label !== path && areNested(label, path))
    )
      throw new Fault(`needless ${row.action}`, path)
  }
  if (left.length === 0 && preview.units.every(({ ticked }) => ticked) && preview.coverage.verdict !== 'full')
    throw new Fault('not full with nothing left', JSON.stringify(preview.coverage))
}

/** Throws a `Fault` unless the move kept each promise. */
export function judge(history: History, result: Result, count: Count): void {
  checkPreview(history, result)
  checkNothingLost(history, result, count)
  checkIdentity(history, result, count)
  checkGoal(history, result, count)
}

/** What the branch that a move arrives on is owed. */
export function owedAfter(history: History, { move, preview }: Result): Place['owed'] {
  const { kind, place } = move
  if (kind === 'recall') return new Map([...place.owed.keys(), ...history.owed.keys()].map((path) => [path, 'unknown']))
  const owed = new Map([...place.owed].filter(([, from]) => kind === 'undo' || from === 'unknown'))
  const folders = renamedFolders(preview, false)
  const renamed = pathsOf(place.tree, history.tree).filter((path) => folders.some((folder) => isUnder(folder, path)))
  for (const path of [...leftRows(preview).map(({ label }) => label), ...renamed])
    owed.set(path, place.owed.get(path) ?? place)
  return owed
}
