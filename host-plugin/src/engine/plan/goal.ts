import { type FileState, type PlanRow, sameState } from '../../protocol/index.ts'
import type { Change, Write } from '../ledger/records.ts'
import { MAX_TEXT_BYTES } from './diff.ts'
import { mergeText } from './merge.ts'
import type { Bytes, Present } from './present.ts'

/** A run of changes between which nobody else touched the path. What lies between two legs is someone else's work. */
export interface Leg extends Pick<Write, 'before' | 'after'> {
  /** How many of the changes come before it. */
  readonly index: number
}

/** What a path should become: the present, less the changes to take back, with all that others wrote meanwhile. */
export interface Goal {
  readonly now: FileState
  /** `undefined` where the agent's work and someone else's cannot be told apart. */
  readonly state: FileState | undefined
  /** The path as it was before the changes, without what others wrote since. */
  readonly earlier: FileState
  /** How far the changes can be made before that clash, and how many of them that is. */
  readonly furthest: { readonly state: FileState; readonly count: number }
  readonly sides?: PlanRow['sides']
  readonly legs: readonly Leg[]
  readonly knownAs?: Write['knownAs']
}

type Progress = Pick<Goal, 'state' | 'furthest' | 'sides'>

/** Joins the changes into legs, and drops those that come to nothing. */
export function legsOf(changes: readonly (Pick<Write, 'before' | 'after'> | undefined)[]): Leg[] {
  const legs: Leg[] = []
  for (const [index, change] of changes.entries()) {
    if (!change || sameState(change.before, change.after)) continue
    const last = legs.at(-1)
    const start = last && sameState(last.after, change.before) ? (legs.pop() as Leg) : { before: change.before, index }
    if (!sameState(start.before, change.after)) legs.push({ ...start, after: change.after })
  }
  return legs
}

/** Makes one leg's change in a `state` that someone else has changed. After a clash, `draft` has the hunks that fit. */
function mergeLeg({ before, after }: Leg, state: FileState, bytes: Bytes): { merged?: FileState; draft?: FileState } {
  if (sameState(state, before) || sameState(state, after)) return { merged: after }
  if (state.kind === 'folder' && after.kind === 'folder') return { merged: state }
  if (state.kind === 'folder' && before.kind === 'folder') return { merged: after }
  if (state.kind === 'absent' && after.kind === 'folder') return { merged: before.kind === 'folder' ? state : after }
  if (state.kind !== 'file' || before.kind !== 'file' || after.kind !== 'file') return {}
  const mode = state.mode === before.mode ? after.mode : state.mode
  if (before.hash === after.hash || state.hash === after.hash) return { merged: { ...state, mode } }
  if (state.hash === before.hash) return { merged: { ...after, mode } }
  if ([before, after, state].some(({ size }) => size > MAX_TEXT_BYTES)) return {}
  const text = mergeText(bytes.read(before.hash), bytes.read(after.hash), bytes.read(state.hash))
  const file: FileState | undefined = text && {
    kind: 'file',
    hash: bytes.keep(text.bytes),
    size: text.bytes.length,
    mode,
  }
  return text?.clean ? { merged: file } : { draft: file }
}

function sidesOf([leg, ...rest]: readonly Leg[], clashing: FileState | undefined, bytes: Bytes): Goal['sides'] {
  let draft = clashing
  for (const next of rest) {
    const result = draft && mergeLeg(next, draft, bytes)
    draft = result?.merged ?? result?.draft ?? draft
  }
  if (leg?.before.kind !== 'file' || leg.after.kind !== 'file' || draft?.kind !== 'file') return undefined
  return { base: leg.before.hash, wanted: leg.after.hash, draft: draft.hash }
}

/** Where the legs lead from `now`, keeping what others changed. */
export function follow(legs: readonly Leg[], now: FileState, bytes: Bytes): Progress {
  // The path may already be part of the way there, as after the user's `git checkout`.
  const start =
    legs[0] && sameState(legs[0].before, now) ? 0 : legs.findLastIndex((leg) => sameState(leg.after, now)) + 1
  let state = now
  for (const [at, leg] of legs.entries()) {
    if (at < start) continue
    const { merged, draft } = mergeLeg(leg, state, bytes)
    if (!merged)
      return { state: undefined, furthest: { state, count: leg.index }, sides: sidesOf(legs.slice(at), draft, bytes) }
    state = merged
  }
  return { state, furthest: { state, count: Number.POSITIVE_INFINITY } }
}

/** `undefined` if the changes come to nothing, and the path then need not be looked at. */
export function goalOf(path: string, changes: readonly (Change | undefined)[], present: Present): Goal | undefined {
  if (legsOf(changes).length === 0) return undefined
  const now = present.look(path)
  const known = (state: FileState): FileState => (present.isStill(path, state) ? now : state)
  const knownAs = changes.find(
    (change) => change && now.kind === 'file' && present.isStill(path, change.before),
  )?.before
  const legs = legsOf(changes.map((change) => change && { before: known(change.before), after: known(change.after) }))
  const earlier = legs.at(-1)?.after ?? now
  const progress = follow(legs, now, present)
  // Whatever lay between, a path that is as it began holds nothing of the agent's.
  const isBack = sameState(now, earlier) && sameState(now, progress.furthest.state)
  return { ...progress, state: isBack ? now : progress.state, now, earlier, legs, knownAs }
}

/** Whether anyone else has written the path between the changes, or after them. */
export function othersWrote({ legs, now }: Goal): boolean {
  return legs.length > 1 || (legs[0] !== undefined && !sameState(legs[0].before, now))
}
