import { type Event, type History, type Move, type Place, pathTo } from './history.ts'
import { differingKeys } from './repository.ts'
import { isGitLeft, leftRows, type Result, renamedPaths } from './result.ts'
import { areNested, differingPaths, isUnder, pathsOf, type Snapshot } from './snapshot.ts'

/** What a move is after: a snapshot, with some of the later changes laid on it. */
export interface Aim {
  readonly place: Place
  /** All events since the place. */
  readonly events: readonly Event[]
  /** Those whose changes stay. */
  readonly kept: readonly Event[]
}

function aimAt({ events: all }: History, place: Place, keeps: (event: Event) => boolean): Aim {
  const events = all.slice(place.time)
  return { place, events, kept: events.filter((event) => event.actor === 'user' || keeps(event)) }
}

/** The disk just after the step, as if it had not made the hunk. */
function withoutHunk({ events }: History, { place, left, path, hunk }: Move): Place {
  const time = events.findIndex(({ step }) => left.includes(step))
  const { after } = events[time]
  const lines = after.get(path).lines.toSpliced(hunk.line - 1, hunk.added.length, ...hunk.removed)
  const entry = { ...after.get(path), lines, text: lines.map((line) => `${line}\n`).join('') }
  return { ...place, tree: new Map(after).set(path, entry), time: time + 1 }
}

/** The paths that the agent changed as it changed the repository, but for those in which it typed a line. */
function writtenByGit(events: readonly Event[]): string[] {
  const ranGit = events.filter(({ step, repositories }) => step && differingKeys(...repositories).length > 0)
  const isTyped = ({ after, written }: Event, path: string) =>
    after.get(path)?.lines.some((line) => /^a\d+$/.test(line) && written.has(line))
  return ranGit.flatMap((event) => event.changed.filter((path) => !isTyped(event, path)))
}

function revertAims(names: readonly string[], history: History, move: Move): Aim[] {
  const isReverted = ({ step, changed }: Event) =>
    move.left.includes(step) &&
    changed.some((other) => names.some((name) => other === name || (names.length > 1 && isUnder(other, name))))
  const stays = aimAt(history, history.place, () => true)
  if (!history.events.some(isReverted) || (move.path && !names.some((name) => areNested(name, move.path))))
    return [stays]
  if (names.some((name) => history.owed.has(name) || move.place.owed.has(name))) return []
  // One file of a turn may come back in its folder's old place or its new one, if the turn renamed that too.
  if (move.path && names.length > 1 && move.left.length > 2) return []
  const isHunk = move.hunk && names.includes(move.path)
  const place = isHunk ? withoutHunk(history, move) : move.place
  const goes = [aimAt(history, place, ({ step }) => !move.left.includes(step))]
  // Where moves have taken the path away and back, the later work is that of the present conversation.
  const later = pathTo(history.head).filter((node) => !move.left.includes(node))
  if (goes[0].events.some((event) => event.move && names.some((name) => event.changed.includes(name))))
    goes.push(aimAt(history, place, ({ step }) => later.includes(step)))
  const isRepeated = history.events.some(
    (event) => event.move?.kind === 'revert' && event.move.left.some((node) => move.left.includes(node)),
  )
  // The file's folder, or its other name, may go with it.
  return !isRepeated && (move.path ?? names[0]) === names[0] ? goes : [stays, ...goes]
}

/** What a move may aim at for a path and its other names. Any one will do. None, where no snapshot tells. */
export function aimsFor(names: readonly string[], history: History, move: Move): Aim[] {
  const { kind, place } = move
  // What git wrote belongs with the commit that is checked out, which may now be the user's choice.
  const since = history.events.slice(place.time)
  const hasCheckedOut = since.some(
    ({ actor, repositories }) => actor === 'user' && differingKeys(...repositories).includes('HEAD'),
  )
  if (hasCheckedOut && writtenByGit(since).includes(names[0])) return []
  if (kind === 'revert') return revertAims(names, history, move)
  const owed = place.owed.get(names[0])
  const isInDoubt = names.some((name) => place.owed.has(name) || history.owed.has(name))
  if (owed === 'unknown' || (isInDoubt && (kind === 'recall' || names.length > 1))) return []
  // A revert of a whole turn takes back its steps together, so no snapshot shows the earlier ones reverted alone.
  const isInRevertedTurn = since.some(({ move: later }) => {
    const steps =
      later?.kind === 'revert'
        ? history.events.filter(({ step, changed }) => later.left.includes(step) && changed.includes(names[0]))
        : []
    return new Set(steps.map((event) => history.events.indexOf(event) < place.time)).size > 1
  })
  if (isInRevertedTurn) return []
  return (!owed ? [place] : kind === 'undo' ? [place, owed] : [owed]).flatMap((each) => {
    // The user may since have reverted work from before the place. A recall leaves that reverted; another move may.
    const isEarlierRevert = ({ move }: Event) => move?.kind === 'revert' && move.place.time < each.time
    const [without, within] = [aimAt(history, each, () => false), aimAt(history, each, isEarlierRevert)]
    if (within.kept.length === without.kept.length) return [without]
    const onlyReverts = within.events.every((event) => !event.move || isEarlierRevert(event))
    return kind === 'recall' && onlyReverts ? [within] : [without, within]
  })
}

/** The paths that a preview says are left: by their own rows, with a rename, or with the repository if git wrote them. */
export function leftPaths({ events }: History, { move, preview, tree }: Result): string[] {
  const renames = renamedPaths(preview, false)
  const renamed = pathsOf(move.place.tree, tree).filter((path) => renames.some((folder) => isUnder(folder, path)))
  const left = [...leftRows(preview).map(({ label }) => label), ...renamed]
  if (isGitLeft(preview)) return [...left, '.git', ...writtenByGit(events)]
  // The verdict may name a file in place of a row, if git wrote that file.
  const named = preview.coverage.reasons.flatMap(({ kind, subjects }) => (kind === 'checked-out' ? subjects : []))
  return [...left, ...[...writtenByGit(events)].filter((path) => named.includes(path))]
}

/** What the branch that a move arrives on is owed. */
export function owedAfter(history: History, result: Result): Place['owed'] {
  const { move, preview } = result
  const { kind, place } = move
  if (kind === 'revert')
    return owedAfterChange(
      history.owed,
      preview.rows.map(({ label }) => label),
    )
  if (kind === 'recall') return new Map([...place.owed.keys(), ...history.owed.keys()].map((path) => [path, 'unknown']))
  const owed = new Map([...place.owed].filter(([, from]) => kind === 'undo' || from === 'unknown'))
  const left = leftPaths(history, result)
  const folders = differingPaths(place.tree, result.tree).filter((path) => left.some((other) => isUnder(path, other)))
  for (const path of [...left, ...folders]) owed.set(path, place.owed.get(path) ?? place)
  return owed
}

export function owedAfterChange(owed: Place['owed'], changed: readonly string[]): Place['owed'] {
  return new Map([...owed].map(([path, from]) => [path, changed.includes(path) ? 'unknown' : from]))
}

function renamesIn(before: Snapshot, after: Snapshot): [from: string, to: string][] {
  const names = new Map([...before].map(([path, { identity }]) => [identity, path]))
  return [...after].flatMap(([to, { identity }]) =>
    (names.get(identity) ?? to) === to ? [] : [[names.get(identity), to]],
  )
}

/** Gives, for a path, itself and the names that the agent's renames lead to or from. */
export function otherNames({ events }: History): (path: string) => string[] {
  const renames = events.flatMap(({ step, before, after }) => (step ? renamesIn(before, after) : []))
  const pairs = [...renames, ...renames.map((pair) => pair.toReversed())]
  return (path) => {
    const names = new Set([path])
    // A folder that moves into its own old name would give names without end.
    for (const name of names)
      for (const [from, to] of pairs)
        if (isUnder(from, name) && names.size < 50) names.add(to + name.slice(from.length))
    return [...names]
  }
}
