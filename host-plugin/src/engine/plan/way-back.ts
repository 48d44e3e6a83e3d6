import { ancestorsOf } from '../../platform/paths.ts'
import type { Event, History } from '../ledger/history.ts'
import {
  type Authorship,
  type ChangeRecord,
  type Flip,
  type Operation,
  type Pending,
  placeOf,
} from '../ledger/records.ts'

// Every move takes the files back along the ledger. A recall goes back over the changes of some messages. A switch and
// an undo go back over all that the session did since an operation, and over that operation: they replay nothing, so
// they return the files as they were left, with whatever the user had changed or rejected by then.

/** One of the things that a ledger records: changes of paths, renames, or changes of repositories. */
export interface Kind<T> {
  /** Stands before the index in its ids. */
  readonly letter: '' | 'r' | 'g'
  recorded(record: ChangeRecord): readonly (T & Authorship & { readonly anchor?: string })[]
  written(operation: Operation): readonly T[]
  /** Changes with the same key are about the same thing. */
  keyOf(change: T): string
  reverse(change: T): T
  /** An operation may make a folder only for the sake of its other writes. */
  makesFolder?(write: T): boolean
}

/** The part of the ledger to go back over. */
export interface Stretch {
  /** The order of its first event. */
  readonly start: number
  /** Whether the changes with this anchor are meant. */
  has(anchor: string): boolean
  /** Whether every operation in it is meant too, the first event being one. Otherwise, only what they did to its changes. */
  readonly withOperations: boolean
}

/** What one event did to one thing, as the changes that take it back. */
interface Hop<T> {
  readonly back: Pending<T>[]
  readonly isStart: boolean
  /** It was to make a folder that someone else had made meanwhile, so it is no return to an earlier stack. */
  readonly isOthers: boolean
}

/** A record's changes. One that any of several steps may have made is uncertain in a stretch that has only some of them. */
function recordedIn<T>(record: ChangeRecord, { has, withOperations }: Stretch, kind: Kind<T>) {
  return kind.recorded(record).map((change): typeof change => {
    if (!change.rivals || withOperations) return change
    const steps = [change.anchor ?? record.anchor, ...change.rivals]
    const anchor = steps.find(has)
    return anchor === undefined || steps.every(has) ? change : { ...change, anchor, doubt: change.doubt ?? 'overlap' }
  })
}

/** Finds the recorded change that a flip is about, reading each record once. */
function lookUp<T>(
  history: History,
  stretch: Stretch,
  kind: Kind<T>,
): (flip: Flip) => { change: T; anchor: string } | undefined {
  const read = new Map<ChangeRecord, ReturnType<Kind<T>['recorded']>>()
  return ([id]) => {
    const [, letter, index] = /:([rg]?)(\d+)/.exec(id) ?? []
    const record = history.event(id)?.entry
    if (letter !== kind.letter || record?.type !== 'record') return undefined
    if (!read.has(record)) read.set(record, recordedIn(record, stretch, kind))
    const change = read.get(record)?.[Number(index)]
    return change && { change, anchor: change.anchor ?? record.anchor }
  }
}

/** Makes one flip by the recorded change, in place of a write that was about other changes too. A hunk has none. */
function standIn<T>(recorded: T, flip: Flip, kind: Kind<T>): Pick<Pending<T>, 'change' | 'flips'> {
  const [id, on] = flip
  return { change: id.includes('/') ? undefined : on ? recorded : kind.reverse(recorded), flips: [flip] }
}

/** The hops of each thing, oldest first. */
function hopsOf<T>(history: History, stretch: Stretch, kind: Kind<T>): Map<string, Hop<T>[]> {
  const hops = new Map<string, Hop<T>[]>()
  const find = lookUp(history, stretch, kind)
  const makesFolder = (write: T): boolean => kind.makesFolder?.(write) === true
  /** The folders that an operation made only for a file, until one removes them again. */
  const incidental = new Set<string>()
  const add = (
    { entry, order }: Event,
    key: string,
    back: Pick<Pending<T>, 'change' | 'flips'>[],
    isOthers = false,
  ): void => {
    const isStart = stretch.withOperations && order === stretch.start
    const window = (entry.type === 'record' && entry.window) || entry.id
    if (!hops.has(key)) hops.set(key, [])
    hops.get(key)?.push({ isStart, isOthers, back: back.map((each) => ({ ...each, source: entry.id, window, order })) })
  }
  for (const event of history.events.slice(stretch.start)) {
    const { entry } = event
    if (entry.type === 'record') {
      if (!history.anchorsOf(entry).some(stretch.has)) continue
      for (const [index, change] of recordedIn(entry, stretch, kind).entries()) {
        const flips: Flip[] = [[`${entry.id}:${kind.letter}${index}`, false]]
        if (stretch.has(change.anchor ?? entry.anchor))
          add(event, kind.keyOf(change), [{ change: kind.reverse(change), flips }])
      }
      continue
    }
    const found = entry.flips.flatMap((flip) => {
      const about = find(flip)
      return about ? { ...about, back: [flip[0], !flip[1]] as Flip } : []
    })
    const flipped = Map.groupBy(found, ({ change, back: [id] }) => placeOf(id) ?? kind.keyOf(change))
    const written = Map.groupBy(kind.written(entry), kind.keyOf)
    // A folder that it made for a file goes with the stretch's changes to that file or folder, under whatever name.
    const followedRename = found.some(({ anchor, back: [id] }) => stretch.has(anchor) && placeOf(id))
    const holders = new Set(
      kind.written(entry).some(makesFolder)
        ? found.flatMap(({ anchor, change }) => (stretch.has(anchor) ? ancestorsOf(kind.keyOf(change)) : []))
        : [],
    )
    const isMeant = ([key, writes]: [string, T[]]): boolean => {
      if (stretch.withOperations) return true
      if (flipped.has(key)) return false
      if (writes.map(kind.reverse).every(makesFolder)) return incidental.delete(key)
      if (!writes.every(makesFolder) || !(hops.has(key) || followedRename || holders.has(key))) return false
      incidental.add(key)
      return true
    }
    for (const key of new Set([...flipped.keys(), ...[...written].filter(isMeant).map(([each]) => each)])) {
      const all = flipped.get(key) ?? []
      const meant = all.filter(({ anchor }) => stretch.withOperations || stretch.has(anchor)).reverse()
      if (meant.length === all.length) {
        const [first, ...rest] = (written.get(key) ?? []).map(kind.reverse).reverse()
        const flips = meant.map(({ back }) => back)
        const foundFolder =
          !first && meant.every(({ change, back: [, on] }) => makesFolder(on ? kind.reverse(change) : change))
        add(event, key, [{ change: first, flips }, ...rest.map((change) => ({ change, flips: [] }))], foundFolder)
      } else if (meant.length > 0) {
        add(
          event,
          key,
          meant.map(({ change, back }) => standIn(change, back, kind)),
        )
      }
    }
  }
  return hops
}

/** The changes in effect, in the order that they were made. Taking back the newest returns to the stack below. */
interface Stack {
  readonly top?: unknown
  readonly below?: Stack
  readonly above: Map<unknown, Stack>
  /** The first position among the hops that had this stack. */
  firstAt?: number
}

/**
 * A change taken back from under later ones is put on top instead. The later ones were made on its result, so taking
 * them back too need not give the first state again.
 */
function afterFlip(stack: Stack, id: unknown): Stack {
  if (stack.top === id && stack.below) return stack.below
  if (!stack.above.has(id)) stack.above.set(id, { top: id, below: stack, above: new Map() })
  return stack.above.get(id) as Stack
}

/**
 * Goes back over the hops, and leaves out every detour: a run of hops that ends with the stack that it began with, such
 * as a branch that was made and recalled. What others wrote meanwhile was settled by that recall.
 */
function shortestWay<T>(hops: readonly Hop<T>[]): Pending<T>[] {
  const floor = hops[0]?.isStart ? 1 : 0
  let stack: Stack = { above: new Map(), firstAt: floor }
  /** For each position, the earliest one with the same stack. */
  const earliest: number[] = Array(floor + 1).fill(floor)
  for (const hop of hops.slice(floor)) {
    const ids: unknown[] = hop.back.flatMap(({ flips }) => flips.map(([id]) => id)).reverse()
    stack = (ids.length > 0 && !hop.isOthers ? ids : [hop]).reduce<Stack>(afterFlip, stack)
    stack.firstAt ??= earliest.length
    earliest.push(stack.firstAt)
  }
  const way: Pending<T>[] = []
  for (let at = earliest.at(-1) as number; at > floor; at = earliest[at - 1] as number)
    way.push(...(hops[at - 1] as Hop<T>).back)
  return way.concat(hops.slice(0, floor).flatMap(({ back }) => back))
}

/** The changes that take each thing of this kind back to the start of the stretch, by its key and in order. */
export function wayBack<T>(history: History, stretch: Stretch, kind: Kind<T>): Map<string, Pending<T>[]> {
  const ways = [...hopsOf(history, stretch, kind)].map(([key, hops]) => [key, shortestWay(hops)] as const)
  return new Map(ways.filter(([, way]) => way.length > 0))
}

/** All that was done to things of this kind from an event on, detours included, as the changes that take it back. */
export function everythingSince<T>(history: History, start: number, kind: Kind<T>): [key: string, back: Pending<T>][] {
  const hops = hopsOf(history, { start, has: () => true, withOperations: true }, kind)
  const all = [...hops].flatMap(([key, own]) =>
    own.flatMap(({ back }) => back.toReversed().map((each): [string, Pending<T>] => [key, each])),
  )
  return all.sort(([, a], [, b]) => a.order - b.order)
}

/** The part of these changes that is about what lies outside the stretch. */
export function outside<T, P extends Pending<T>>(
  history: History,
  stretch: Stretch,
  kind: Kind<T>,
  pending: readonly P[],
): P[] {
  const find = lookUp(history, stretch, kind)
  return pending.flatMap((each): P[] => {
    const others = each.flips.flatMap((flip) => {
      const about = find(flip)
      return about && !stretch.has(about.anchor) ? standIn(about.change, flip, kind) : []
    })
    return others.length > 0 && others.length === each.flips.length
      ? [each]
      : others.map((part) => ({ ...each, ...part }))
  })
}
