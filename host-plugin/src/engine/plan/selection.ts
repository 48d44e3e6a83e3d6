import { ABSENT, type Doubt, type FileState } from '../../protocol/index.ts'
import { type History, inEffect, type TrackedChange } from '../ledger/history.ts'
import type { Flip } from '../ledger/records.ts'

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

/** One change of one path, to be made in this direction. */
export interface PathChange {
  readonly path: string
  readonly from: FileState
  readonly to: FileState
  readonly doubt?: Doubt
  readonly tool?: string
  /** What making it does to the ledger. */
  readonly flips: readonly Flip[]
}

function turnOf({ id, path, before, after, doubt, record }: TrackedChange, forward: boolean): PathChange {
  const [from, to] = forward ? [before, after] : [after, before]
  return { path, from, to, doubt, tool: record.tool, flips: [[id, forward]] }
}

/** Reverts what is in effect and not wanted, newest first, then applies what is wanted and not in effect. */
function turnsTo(history: History, wanted: (change: TrackedChange) => boolean): PathChange[] {
  const differing = history.changes.filter((change) => inEffect(change) !== wanted(change))
  return [
    ...differing
      .filter((change) => inEffect(change))
      .reverse()
      .map((change) => turnOf(change, false)),
    ...differing.filter((change) => !inEffect(change)).map((change) => turnOf(change, true)),
  ]
}

/** Reverses what an operation really wrote, which is how undoing `--exact` returns the user's version. */
function undoTurns(history: History, epoch: number): PathChange[] {
  const { writes = [], flips = [] } = history.operations[epoch] ?? {}
  const flipsOf = Map.groupBy(flips, ([id]) => history.change(id)?.path ?? '')
  const reversed = (path: string): Flip[] => (flipsOf.get(path) ?? []).map(([id, on]) => [id, !on])
  const written = new Set(writes.map((write) => write.path))
  const unwritten = [...flipsOf.keys()].filter((path) => !written.has(path))
  return [
    ...writes.map(({ path, before, after, doubt }) => ({
      path,
      from: after,
      to: before,
      doubt,
      flips: reversed(path),
    })),
    ...unwritten.map((path) => ({ path, from: ABSENT, to: ABSENT, flips: reversed(path) })),
  ]
}

/** The turns that take the files where `reach` wants them, in order. `undefined` if the ledger has lost the way. */
export function selectTurns(history: History, reach: ChangeSelection): PathChange[] | undefined {
  if (reach.kind === 'none') return []
  if (reach.kind === 'recall') {
    const anchors = new Set(reach.anchors)
    return turnsTo(history, (change) => inEffect(change) && !anchors.has(change.record.anchor))
  }
  const epoch = history.epochOf(reach.before ?? '')
  if (epoch < 0) return undefined
  if (reach.kind === 'switch') return turnsTo(history, (change) => inEffect(change, epoch))
  const afterIt = (change: TrackedChange): boolean => change.epoch <= epoch && inEffect(change, epoch + 1)
  return [...turnsTo(history, afterIt), ...undoTurns(history, epoch)]
}

/** For a recall: the paths of earlier changes that have been reverted, or applied again, since the message was sent. */
export function driftedPaths(history: History, reach: ChangeSelection): string[] {
  const epoch = reach.kind === 'recall' ? history.epochOf(reach.before ?? '') : -1
  if (epoch < 0) return []
  const anchors = new Set(reach.anchors)
  const drifted = (change: TrackedChange): boolean =>
    !anchors.has(change.record.anchor) && inEffect(change) !== inEffect(change, epoch)
  return history.changes.filter(drifted).map((change) => change.path)
}
