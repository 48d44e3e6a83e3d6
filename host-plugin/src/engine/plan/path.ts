import { type Doubt, type FileState, type Obstacle, type PlanRow, sameState } from '../../protocol/index.ts'
import type { Flip, Write } from '../ledger/records.ts'
import type { PathChange } from './selection.ts'
import { MAX_TEXT_BYTES, mergeText } from './text.ts'

/** All that a plan may know of the disk. */
export interface Present {
  /** What is at a path now. Beyond a symlink or a file there is nothing. */
  look(path: string): FileState
  /** Whether a path that was watched by its metadata alone, and left in this state, has not changed since. */
  isStill(path: string, state: FileState): boolean
  /** The paths in a folder, or `undefined` where it cannot be read. */
  list(folder: string): string[] | undefined
  /** Stored bytes, or `undefined` where they are missing or damaged. */
  read(hash: string): Buffer | undefined
  /** Stores the result of a merge, and gives its hash. */
  keep(bytes: Buffer): string
}

export interface Choices {
  readonly exact: boolean
  readonly all: boolean
  /** The user's tick box, if they touched it. */
  readonly ticked: boolean | undefined
}

/** The plan for one path. It is a row of the preview unless `before` and `after` are the same. */
export interface PathPlan
  extends Pick<PlanRow, 'path' | 'before' | 'after' | 'action' | 'ticked' | 'obstacle' | 'doubt'> {
  readonly flips: readonly Flip[]
  readonly tools: readonly string[]
  /** Some of its turns were left out as uncertain. */
  readonly doubtLeft: boolean
  readonly knownAs: Write['knownAs']
}

type Leg = Pick<PathChange, 'from' | 'to'>

/** Joins turns between which nobody else touched the path, and drops those that come to nothing. */
function legsOf(turns: readonly PathChange[]): Leg[] {
  const legs: Leg[] = []
  for (const { from, to } of turns) {
    if (sameState(from, to)) continue
    const joined = legs.length > 0 && sameState((legs.at(-1) as Leg).to, from) ? (legs.pop() as Leg).from : from
    if (!sameState(joined, to)) legs.push({ from: joined, to })
  }
  return legs
}

function mergeLeg({ from, to }: Leg, state: FileState, present: Present): FileState | 'conflict' {
  if (state.kind === 'folder' && from.kind === 'folder') return to.kind === 'folder' ? state : to
  if (state.kind === 'folder' && to.kind === 'folder') return state
  if (state.kind !== 'file' || from.kind !== 'file' || to.kind !== 'file') return 'conflict'
  const mode = state.mode === from.mode ? to.mode : state.mode
  if (from.hash === to.hash || state.hash === to.hash) return { ...state, mode }
  if (state.hash === from.hash) return { ...to, mode }
  if ([from, to, state].some(({ size }) => size > MAX_TEXT_BYTES)) return 'conflict'
  const [base, wanted, now] = [from, to, state].map(({ hash }) => present.read(hash))
  const merged = base && wanted && now && mergeText(base, wanted, now)
  return merged ? { kind: 'file', hash: present.keep(merged), size: merged.length, mode } : 'conflict'
}

/** Where the legs lead from `now`, keeping what others changed. */
function follow(legs: readonly Leg[], now: FileState, present: Present): FileState | 'conflict' {
  // The path may already be part of the way there, as after `git checkout`.
  const start = sameState((legs[0] as Leg).from, now) ? 0 : legs.findLastIndex((leg) => sameState(leg.to, now)) + 1
  let state = now
  for (const leg of legs.slice(start)) {
    const next = sameState(state, leg.from) || sameState(state, leg.to) ? leg.to : mergeLeg(leg, state, present)
    if (next === 'conflict') return next
    state = next
  }
  return state
}

function obstacleTo(after: FileState, now: FileState, present: Present): Obstacle | undefined {
  if (after.kind === 'unheld') return after.why
  if (now.kind === 'unheld') return now.why
  const needsBytes = after.kind === 'file' && !(now.kind === 'file' && now.hash === after.hash)
  return needsBytes && !present.read(after.hash) ? 'not-held' : undefined
}

/** What becomes of one path. `turns` are its own, in order. */
export function planPath(path: string, turns: readonly PathChange[], present: Present, choices: Choices): PathPlan {
  const doubt: Doubt | undefined = turns.find((turn) => turn.doubt && !sameState(turn.from, turn.to))?.doubt
  const certain = turns.filter((turn) => !turn.doubt)
  const uncertain = doubt !== undefined && legsOf(certain).length === 0
  const taken = choices.all || uncertain ? turns : certain
  const flips = taken.flatMap((turn) => turn.flips)
  const tools = [...new Set(turns.flatMap((turn) => turn.tool ?? []))]
  const now = present.look(path)
  const recorded = legsOf(taken)
  const knownAs = recorded.find((leg) => present.isStill(path, leg.from))?.from
  const legs = recorded.map((leg) => (leg.from === knownAs ? { ...leg, from: now } : leg))
  const base = { path, before: now, knownAs, doubt, flips, tools, doubtLeft: doubt !== undefined && taken !== turns }
  const wanted = legs.at(-1)?.to
  if (!wanted) return { ...base, after: now, action: 'restore', ticked: true }

  const followed = choices.exact ? wanted : follow(legs, now, present)
  const after = followed === 'conflict' ? wanted : followed
  if (sameState(after, now)) return { ...base, after, action: 'restore', ticked: true }
  const obstacle = obstacleTo(after, now, present)
  if (obstacle) return { ...base, after, action: 'gap', ticked: false, obstacle }
  const ticked = choices.ticked ?? false
  if (uncertain && !choices.all) return { ...base, after, action: 'uncertain', ticked }
  if (followed === 'conflict') return { ...base, after, action: 'conflict', ticked }
  const action = after.kind === 'absent' ? 'remove' : sameState(after, wanted) ? 'restore' : 'merge'
  return { ...base, after, action, ticked: choices.ticked ?? true }
}
