import type { Aim } from './aim.ts'
import type { Event } from './history.ts'
import {
  allLines,
  areNested,
  describeEntry,
  type Entry,
  hunksOf,
  isUnder,
  less,
  type Snapshot,
  same,
} from './snapshot.ts'

// The goal of every move is one snapshot, plus what the user has done since. This file replays the user's changes on
// that snapshot, forwards and by sets of lines. Rewind works backwards from its ledger, so the two share no mistake.
// In a revert, the agent's later work counts as the user's does.

export interface Goal {
  /** `exact`: one result is right. `clash`: none is, so a row must say so. `bounded`: only some are wrong. */
  readonly kind: 'exact' | 'clash' | 'bounded'
  /** Nothing stands in the way, so a conflict is a fault too. */
  readonly clear: boolean
  /** Why this tree does not meet the goal, if it does not. */
  fault(tree: Snapshot): string | undefined
}

/** One change of the user's to one path. */
interface Edit {
  readonly from: Entry | undefined
  readonly to: Entry | undefined
  /** The lines that were nowhere before. */
  readonly written: readonly string[]
}

export interface Facts extends Aim {
  readonly present: Snapshot
  /** Where this move drops the user's changes, as they asked. */
  readonly forced: ReadonlySet<string>
}

const linesIn = (entry: Entry | undefined): readonly string[] => entry?.lines ?? []
const touches = (event: Event, path: string): boolean => event.changed.includes(path)
const hasChildren = (tree: Snapshot, path: string) => [...tree.keys()].some((other) => other.startsWith(`${path}/`))

function editsOf(path: string, { kept }: Facts): Edit[] {
  return kept
    .filter((event) => touches(event, path))
    .map(({ before, after, written }) => ({
      from: before.get(path),
      to: after.get(path),
      written: linesIn(after.get(path)).filter((line) => written.has(line)),
    }))
}

/** `names` are the path, and then those that the agent's renames tie to it. */
export function goalOf(names: readonly string[], facts: Facts): Goal {
  const [path] = names
  const { place, events, kept } = facts
  const wanted = place.tree.get(path)
  const forced = [facts, ...events].flatMap((each) => [...(each.forced ?? [])])
  const isForced = (name: string) => forced.some((other) => isUnder(name, other))
  const keptPaths = kept.flatMap(({ changed }) => changed)
  // The user's edits may follow a rename back, or stay where they were made. A reverted file may follow a later rename.
  const isTied = (name: string) =>
    keptPaths.includes(name) ||
    kept.some(({ actor, changed }) => actor !== 'user' && changed.some((other) => isUnder(other, name)))
  if (names.length > 1 && names.some(isTied)) return bounded(names, facts, names.some(isForced))
  const edits = editsOf(path, facts)
  if (edits.length === 0)
    return exactly(path, wanted, !keptPaths.some((other) => names.some((name) => areNested(name, other))))
  const isUndisturbed = events.every((event) => kept.includes(event) || !touches(event, path))
  if (isUndisturbed && same(edits[0].from, wanted)) return exactly(path, facts.present.get(path), true)
  if (isForced(path)) return bounded([path], facts, true)
  // Deleting a thing and making it again the same may count as no change.
  if (same(edits[0].from, edits.at(-1).to)) return bounded([path], facts, false)
  if (isRemovedByBoth(path, edits, facts)) return bounded([path], facts, false)
  const replayed = replay(wanted, edits)
  if (replayed) return merged(path, replayed.entry, facts)
  const clash = clashOf(wanted, edits)
  if (!clash) return bounded([path], facts, false)
  return { kind: 'clash', clear: false, fault: () => `${clash} was written over what has to go, which is a conflict` }
}

/** A folder stays, or is made, for what lies in it. */
function isNeededFolder(tree: Snapshot, path: string, wanted: Entry | undefined): boolean {
  return !wanted && hasChildren(tree, path)
}

function exactly(path: string, wanted: Entry | undefined, clear: boolean): Goal {
  const fault = (tree: Snapshot) =>
    same(tree.get(path), wanted) || isNeededFolder(tree, path, wanted)
      ? undefined
      : `it should be ${describeEntry(wanted)}`
  return { kind: 'exact', clear, fault }
}

/** What the user deleted and the agent did too may come back as the agent's deletion goes. */
function isRemovedByBoth(path: string, edits: readonly Edit[], { place, events, kept }: Facts): boolean {
  const parts = (entry: Entry | undefined) => (entry ? ['it', ...entry.lines] : [])
  const going = events.filter((event) => !kept.includes(event))
  const byAgent = going.flatMap(({ before, after }) => less(parts(before.get(path)), parts(after.get(path))))
  // To put a line back and then change it looks the same as to write a new one beside it.
  const putBack = edits.flatMap(({ from, to }) => less(linesIn(to), linesIn(from)))
  const byUser = edits.flatMap(({ from, to, written }) =>
    less(parts(from), parts(to)).filter((part) => written.length === 0 || putBack.includes(part)),
  )
  return parts(place.tree.get(path)).some((part) => byAgent.includes(part) && byUser.includes(part))
}

/** Gives nothing unless each change either fits the goal or only takes back what the goal lacks anyway. */
function replay(start: Entry | undefined, edits: readonly Edit[]): { entry: Entry | undefined } | undefined {
  let goal = start
  for (const { from, to, written } of edits) {
    if (same(to, goal)) continue
    // An old line that the user brings back may be the user's change, or a rejection of the agent's.
    if (less(linesIn(to), [...linesIn(from), ...linesIn(goal), ...written]).length > 0) return undefined
    if (same(from, goal)) goal = to
    else if (from?.kind === 'file' && to?.kind === 'file' && goal?.kind === 'file') {
      let lines = [...goal.lines]
      for (const { removed, added } of hunksOf(from.lines, to.lines)) {
        const isRejection = less(added, lines).length === 0 && less(removed, lines).length === removed.length
        if (isRejection) continue
        if (less(removed, lines).length > 0 || less(added, written).length > 0) return undefined
        lines = [...less(lines, removed), ...added]
      }
      if (from.mode !== to.mode && from.mode !== goal.mode) return undefined
      goal = { ...goal, lines, text: `${lines}`, mode: from.mode === to.mode ? goal.mode : to.mode }
    } else return undefined
  }
  return { entry: goal }
}

function merged(path: string, goal: Entry | undefined, facts: Facts): Goal {
  if (goal?.kind !== 'file') return exactly(path, goal, false)
  const fault = (tree: Snapshot) => {
    const result = tree.get(path)
    const lines = linesIn(result)
    const isInOrder = [facts.place.tree, facts.present].every((known) => {
      const order = linesIn(known.get(path))
      return `${order.filter((line) => lines.includes(line))}` === `${lines.filter((line) => order.includes(line))}`
    })
    const isRight =
      result?.kind === 'file' && result.mode === goal.mode && `${lines.toSorted()}` === `${goal.lines.toSorted()}`
    if (!isRight) return `it should hold the lines of ${describeEntry(goal)}`
    return isInOrder || same(result, goal) ? undefined : 'its lines are out of order'
  }
  return { kind: 'exact', clear: changesOtherLines(path, facts), fault }
}

/** Whether the two hands only replaced lines, one for one, and never the same ones. Those must merge. */
function changesOtherLines(path: string, { place, events, kept }: Facts): boolean {
  const isKeptAt = new Map<number, boolean>()
  const changes = events.filter((event) => touches(event, path))
  if (!same(changes[0].before.get(path), place.tree.get(path))) return false
  return changes.every((event) => {
    const [from, to, isKept] = [linesIn(event.before.get(path)), linesIn(event.after.get(path)), kept.includes(event)]
    if (event.move || from.length !== to.length || from.length < 2) return false
    return to.every((line, at) => line === from[at] || (isKeptAt.get(at) !== !isKept && isKeptAt.set(at, isKept)))
  })
}

/** A line that the user wrote, and still wants, in the place of something that the goal does not have. */
function clashOf(wanted: Entry | undefined, edits: readonly Edit[]): string | undefined {
  const known = [...linesIn(wanted)]
  let exists = wanted !== undefined
  for (const [index, { from, to, written }] of edits.entries()) {
    const later = edits.slice(index + 1)
    const kept = written.filter((line) =>
      later.every((edit) => edit.to && (!linesIn(edit.from).includes(line) || edit.to.lines.includes(line))),
    )
    for (const { removed, added } of hunksOf(from?.lines, to?.lines)) {
      const isOverOther = removed.length > 0 && less(removed, known).length === removed.length
      const line = added.find((each) => kept.includes(each))
      if (line && (isOverOther || exists !== (from !== undefined)) && less(added, written).length === 0) return line
    }
    known.push(...less(linesIn(to), linesIn(from)))
    if (!from || !to) exists = to !== undefined
  }
  return undefined
}

/** Between them, the paths hold no line but the snapshot's and the user's, and lack none that the user left alone. */
function bounded(paths: readonly string[], facts: Facts, forced: boolean): Goal {
  const edits = paths.flatMap((path) => editsOf(path, facts))
  const added = edits.flatMap(({ from, to }) => less(linesIn(to), linesIn(from)))
  const removed = edits.flatMap(({ from, to }) => less(linesIn(from), linesIn(to)))
  const known = [...allLines(paths.map((path) => facts.place.tree.get(path)))]
  const isReplaced = edits.some(
    ({ from, to }) => from?.kind !== to?.kind || less(linesIn(from), linesIn(to)).length === linesIn(from).length,
  )
  // What the user wrote before they deleted or remade a file need only be kept somewhere.
  const lasting = paths.flatMap((path) => {
    const own = editsOf(path, facts)
    return own.slice(
      Math.max(
        0,
        own.findLastIndex(({ from, to }) => !from || !to),
      ),
    )
  })
  const needed = less(
    [...(isReplaced ? [] : known), ...(forced ? [] : lasting.flatMap(({ written }) => written))],
    removed,
  )
  const fault = (tree: Snapshot) => {
    const lines = [...allLines(paths.map((path) => tree.get(path)))]
    const [foreign, missing] = [less(lines, [...known, ...added]), less(needed, lines)]
    if (foreign.length > 0) return `${paths.join(' or ')} should not hold ${foreign.join(' ')}`
    return missing.length > 0 ? `${paths.join(' or ')} should hold ${missing.join(' ')}` : undefined
  }
  return { kind: 'bounded', clear: false, fault }
}
