import { resolve } from 'node:path'
import { isInside } from '../../platform/paths.ts'
import { RewindError, sameState } from '../../protocol/index.ts'
import { reverseChange } from '../git/change.ts'
import type { History } from '../ledger/history.ts'
import {
  type Change,
  changesIn,
  netFlips,
  type Pending,
  type PendingChanges,
  type PendingPath,
  type RecordedRepositoryChange,
} from '../ledger/records.ts'
import { followingRenames, RENAMES } from './later-renames.ts'
import { NOTHING, owedBefore, thenOwed } from './owed.ts'
import { type Kind, outside, type Stretch, wayBack } from './way-back.ts'

/** What a move asks of the files, in the ledger's terms. */
export interface ChangeSelection {
  readonly kind: 'recall' | 'revert' | 'switch' | 'undo' | 'none'
  /** The keys of the nodes whose changes are in question. */
  readonly anchors: readonly string[]
  /** The calls of those nodes that may have written, each as its `callKey`. */
  readonly calls: readonly { readonly key: string; readonly tool: string }[]
  /** The operation before which the files were as wanted; for a recall, the first one since the message, if any. */
  readonly before?: string
  /** When the earliest of it happened. */
  readonly since: number
  /** Limits a revert to these files and folders, each absolute or relative to the session's folder. */
  readonly paths?: readonly string[]
  /** Limits a revert of one file to the hunk at this line of the file as the selected changes left it. */
  readonly line?: number
}

function pathChanges(history: History): Kind<Change> {
  return {
    letter: '',
    recorded: (record) => history.changesOf(record),
    written: ({ writes }) => writes,
    keyOf: ({ path }) => path,
    makesFolder: ({ before, after }) => before.kind === 'absent' && after.kind === 'folder',
    reverse: ({ path, before, after, doubt, mtime }) => ({
      path,
      before: after,
      after: before,
      doubt,
      earlierMtime: mtime,
    }),
  }
}

const REPOSITORIES: Kind<RecordedRepositoryChange> = {
  letter: 'g',
  recorded: ({ repositories = [] }) => repositories,
  written: ({ repositories = [] }) => repositories,
  keyOf: ({ identity }) => identity,
  reverse: reverseChange,
}

/** One operation may have renamed a file twice in a row, and the second goes back first. */
function renamesInOrder(history: History, renames: PendingChanges['renames']): PendingChanges['renames'] {
  const place = ({ source, change }: PendingChanges['renames'][number]): number =>
    history.event(source)?.entry.renames?.findLastIndex(({ from, to }) => from === change?.to && to === change.from) ??
    0
  const places = new Map(renames.map((each) => [each, place(each)]))
  return renames.toSorted((a, b) => b.order - a.order || (places.get(b) ?? 0) - (places.get(a) ?? 0))
}

/** A record knows a file by its metadata alone when the store has no room. An operation that moved it has its hash. */
function withLearntHashes(history: History, start: number, paths: PendingPath[]): PendingPath[] {
  if (!paths.some(({ change }) => change?.before.kind === 'unheld')) return paths
  const learnt = history.operations(start).flatMap(({ writes }) => writes.filter(({ knownAs }) => knownAs))
  const byPath = Map.groupBy(learnt, ({ path }) => path)
  return paths.map((pending) => {
    const { change } = pending
    const write = change && byPath.get(change.path)?.find(({ knownAs }) => knownAs && sameState(knownAs, change.before))
    return write ? { ...pending, change: { ...change, before: write.before } } : pending
  })
}

function goBack(history: History, stretch: Stretch): PendingChanges {
  const paths = [...wayBack(history, stretch, pathChanges(history))].flatMap(([path, way]) =>
    way.map((pending) => ({ ...pending, path })),
  )
  return {
    paths: withLearntHashes(history, stretch.start, paths),
    renames: renamesInOrder(history, [...wayBack(history, stretch, RENAMES).values()].flat()),
    repositories: [...wayBack(history, stretch, REPOSITORIES).values()].flat().sort((a, b) => b.order - a.order),
  }
}

/** What is owed to the part of the branch that a recall keeps. */
function owedOutside(history: History, stretch: Stretch): PendingChanges {
  const { paths, renames, repositories } = owedBefore(history)
  return {
    paths: outside(history, stretch, pathChanges(history), paths),
    renames: outside(history, stretch, RENAMES, renames),
    repositories: outside(history, stretch, REPOSITORIES, repositories),
  }
}

/** Keeps the changes in these files and folders, under every name that a rename gives them. */
function within(pending: PendingChanges, named: readonly string[]): PendingChanges {
  const paths = new Set(named)
  const isNamed = (path: string): boolean => [...paths].some((each) => isInside(each, path))
  const all = changesIn(pending.renames)
  // Once in each direction, as the user may name the file as it is now or as it was.
  for (const { from, to } of [...all, ...all.map(RENAMES.reverse).reverse()]) {
    if (isNamed(from)) paths.add(to)
    for (const path of [...paths]) if (isInside(from, path)) paths.add(to + path.slice(from.length))
  }
  return {
    paths: pending.paths.filter(({ path }) => isNamed(path)),
    renames: pending.renames.filter(({ change }) => change && isNamed(change.from) && isNamed(change.to)),
    repositories: [],
  }
}

function stretchOf(history: History, anchors: ReadonlySet<string>): Stretch {
  const has = (anchor: string): boolean => anchors.has(anchor)
  const first = history.records().find(({ entry }) => history.anchorsOf(entry).some(has))
  return { start: first?.order ?? history.events.length, has, withOperations: false }
}

/** The files and folders that a revert is limited to. One that the selected calls never changed is refused. */
export function namedPaths(history: History, root: string, { anchors, paths = [] }: ChangeSelection): string[] {
  const records = paths.length > 0 ? history.recordsUnder(anchors) : []
  const changed = records.flatMap(({ changes }) => changes.map(({ path }) => path))
  return paths.map((name) => {
    const path = resolve(root, name)
    if (!changed.some((each) => isInside(path, each))) throw new RewindError('NO_SUCH_CHANGE', name)
    return path
  })
}

/** The changes that take the files where the selection wants them. `undefined` if the ledger has lost the way. */
export function selectChanges(history: History, root: string, selection: ChangeSelection): PendingChanges | undefined {
  const anchors = new Set(selection.anchors)
  if (selection.kind === 'none') return NOTHING
  if (selection.kind === 'recall' || selection.kind === 'revert') {
    const stretch = stretchOf(history, anchors)
    const all = goBack(history, stretch)
    const pending = selection.paths?.length ? within(all, namedPaths(history, root, selection)) : all
    const owed = selection.kind === 'recall' ? owedOutside(history, stretch) : NOTHING
    return thenOwed(history, followingRenames(history, stretch.start, pending), owed)
  }
  const start = history.event(selection.before ?? '')?.order
  if (start === undefined) return undefined
  // What a server of an earlier message has written since belongs to a message that both branches have.
  const has = (anchor: string): boolean => anchors.has(anchor) || history.orderOf(anchor) > start
  const pending = goBack(history, { start, has, withOperations: true })
  return selection.kind === 'undo' ? pending : thenOwed(history, pending, owedBefore(history, selection.before))
}

/** For a revert: the changes of each path from the selected ones on, with the later work that is to stay. */
export function withLaterWork(history: History, { anchors }: ChangeSelection): Map<string, Pending<Change>[]> {
  return wayBack(history, { ...stretchOf(history, new Set(anchors)), has: () => true }, pathChanges(history))
}

/** For a recall: the paths of earlier changes that have been reverted, or applied again, since the message was sent. */
export function driftedPaths(history: History, { kind, before = '', anchors }: ChangeSelection): string[] {
  const start = kind === 'recall' ? history.event(before)?.order : undefined
  if (start === undefined) return []
  const flipped = netFlips(history.operations(start).flatMap(({ flips }) => flips))
  const ids = new Set(flipped.map(([id]) => id.split('/')[0] as string))
  const recalled = new Set(anchors)
  return [...new Set([...ids].map((id) => history.event(id)?.entry))]
    .flatMap((entry) => (entry?.type === 'record' ? history.changesOf(entry) : []))
    .flatMap(({ id, anchor, path }) => (ids.has(id) && !recalled.has(anchor) ? path : []))
}
