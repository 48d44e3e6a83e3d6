import type { PlanRow } from '../../host-plugin/src/protocol/index.ts'
import { aimsFor, leftPaths, otherNames } from './aim.ts'
import { goalOf } from './goal.ts'
import type { Event, History } from './history.ts'
import { checkNothingLost } from './loss.ts'
import { assertSameRepository, checkRepository, differingKeys } from './repository.ts'
import { type Count, Fault, leftRows, type Result, renamedPaths } from './result.ts'
import { areNested, describeEntry, differingPaths, type Entry, hashOf, less, pathsOf, same } from './snapshot.ts'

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
    const isParent =
      !(present.has(path) && tree.has(path)) && preview.rows.some(({ label }) => label.startsWith(`${path}/`))
    const isRenamed = renamedPaths(preview, true).some((folder) => areNested(folder, path))
    if (!isParent && !isRenamed && !ticked.some(({ label }) => label === path))
      throw new Fault('written without a row', path)
  }
  const [left] = leftRows(preview)
  if (left && preview.coverage.verdict === 'full') throw new Fault('full with a row left', left.label)
}

/** A move that only takes back the one before it must give the very same disk, whatever that one left. */
function checkIdentity(history: History, { move, options, tree, repository }: Result, count: Count): void {
  const { kind, operation, place } = move
  const isIdle = ({ changed, repositories }: Event) => changed.length + differingKeys(...repositories).length === 0
  if (!operation || operation !== history.operations.at(-1) || Object.keys(options).length > 0) return
  if (!history.events.slice(place.time + 1).every(isIdle) || (kind === 'switch' && operation.kind !== 'switch')) return
  count(kind === 'undo' ? 'moves undone' : 'switches back')
  // A switch may also bring what its branch was still owed.
  const owed = kind === 'undo' ? [] : [...place.owed.keys()].flatMap(otherNames(history))
  const path = differingPaths(place.tree, tree).find((each) => !owed.some((other) => areNested(other, each)))
  const [was, is] = [place.tree, tree].map((each) => describeEntry(each.get(path)))
  if (path) throw new Fault(`${kind} is no identity`, `${path} was ${was}, and is ${is}`)
  if (!owed.includes('.git')) assertSameRepository(`${kind} is no identity in git`, place.repository, repository)
}

/** On the disk, a file that the user makes or appends to looks like a server's log, which may be in doubt. */
function isGrownByUser({ events }: History, path: string): boolean {
  return events.some(
    ({ actor, changed, before, after }) =>
      actor === 'user' && changed.includes(path) && after.get(path)?.text.startsWith(before.get(path)?.text ?? ''),
  )
}

/** Each path meets its goal or has a row that is left, so `full` implies the goal tree. */
function checkGoal(history: History, result: Result, count: Count): void {
  const { move, preview, tree, forced } = result
  const present = history.tree
  const namesOf = otherNames(history)
  const left = leftPaths(history, result)
  const since = history.events.slice(move.place.time).map(({ after }) => after)
  const owed = [...move.place.owed.keys(), ...history.owed.keys()]
  for (const path of new Set([...pathsOf(move.place.tree, tree, ...since), ...move.place.owed.keys()])) {
    const names = namesOf(path)
    const goals = aimsFor(names, history, move).map((aim) => goalOf(names, { ...aim, present, forced }))
    const isInPlay = [move.place.tree, tree].some((each) => !same(each.get(path), present.get(path)))
    if (isInPlay) count(`goals, ${goals[0]?.kind ?? 'unknown'}`)
    if (goals.length === 0) continue

    // A row that is left also holds up the folders above it, and what would lie below it.
    const isHeldUp = (name: string) =>
      left.includes(name) ||
      ((tree.get(name)?.kind ?? 'folder') === 'folder' && left.some((label) => areNested(label, name)))
    const faults = goals.map((goal) => goal.fault(tree))
    if (!names.some(isHeldUp) && faults.every(Boolean)) {
      const rule = preview.coverage.verdict === 'full' ? 'full of a wrong tree' : 'wrong without a row'
      throw new Fault(rule, `${path} is ${describeEntry(tree.get(path))}; ${faults[0]}`)
    }
    const { action = '' } = preview.rows.find(({ label }) => label === path) ?? {}
    // A revert of one file leaves whatever the step put above or below it.
    const staying = move.path ? [...present].flatMap(([other, { kind }]) => (kind === 'folder' ? [] : other)) : []
    const isHindered = [...owed, ...less([...left, ...staying], [path])].some((other) => areNested(other, path))
    const needless = isGrownByUser(history, path) ? /conflict|gap|rescue/ : /conflict|gap|rescue|uncertain/
    if (needless.test(action) && !isHindered && goals.every(({ clear }) => clear))
      throw new Fault(`needless ${action}`, path)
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
  checkRepository(history, result, count)
}
