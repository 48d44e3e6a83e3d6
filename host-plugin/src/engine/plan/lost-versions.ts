import { type FileState, sameState } from '../../protocol/index.ts'
import type { Change } from '../ledger/records.ts'
import { decode, MAX_TEXT_BYTES } from './diff.ts'
import type { Leg } from './goal.ts'
import type { Bytes } from './present.ts'

// The user may write a file, and the agent then overwrite or delete it. That version is on no disk any more, only in
// the store, and a move that takes the agent's work back must not be the end of it.

/** A state that someone else made out of `base`. */
interface Version {
  readonly state: FileState
  readonly base: FileState
}

function linesIn(state: FileState, bytes: Bytes): string[] | undefined {
  const text = state.kind === 'file' && state.size <= MAX_TEXT_BYTES ? decode(bytes.read(state.hash)) : undefined
  return text?.lines.map((line) => line.trim())
}

/** Whether the version has a line, or as a binary file or a symlink anything at all, that none of `kept` has. */
export function isLost({ state, base }: Version, kept: readonly FileState[], bytes: Bytes): boolean {
  const others = [base, ...kept]
  if (state.kind === 'link') return !others.some((other) => sameState(other, state))
  if (state.kind !== 'file' || others.some((other) => other.kind === 'file' && other.hash === state.hash)) return false
  const known = new Set(others.flatMap((other) => linesIn(other, bytes) ?? []))
  return linesIn(state, bytes)?.some((line) => line !== '' && !known.has(line)) ?? true
}

/** The versions that others wrote between these changes, newest first, of which `kept` lacks something. */
export function lostVersions(
  changes: readonly Change[],
  legs: readonly Leg[],
  kept: () => readonly FileState[],
  bytes: Bytes,
): FileState[] {
  const between = legs.slice(1).map((leg, index) => ({ state: (legs[index] as Leg).after, base: leg.before }))
  // An uncertain change may be the user's too. A running process's log and a fork's past are not.
  const uncertain = changes.flatMap(({ before, after, doubt }) =>
    doubt && doubt !== 'background' && doubt !== 'fork' ? { state: before, base: after } : [],
  )
  const lost: FileState[] = []
  for (const version of [...between, ...uncertain])
    if (isLost(version, [...kept(), ...lost], bytes)) lost.push(version.state)
  return lost
}
