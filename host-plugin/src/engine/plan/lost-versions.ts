import { type FileState, sameState } from '../../protocol/index.ts'
import type { Change } from '../ledger/records.ts'
import { decode, MAX_TEXT_BYTES } from './diff.ts'
import { type Leg, legsOf } from './goal.ts'
import type { PathPlan } from './path.ts'
import type { Bytes, Present } from './present.ts'

// The user may write a file, and the agent then overwrite or delete it. That version is on no disk any more, only in
// the store, and a move that takes the agent's work back must not be the end of it.

function linesIn(state: FileState, bytes: Bytes): string[] | undefined {
  const text = state.kind === 'file' && state.size <= MAX_TEXT_BYTES ? decode(bytes.read(state.hash)) : undefined
  return text?.lines.map((line) => line.trim())
}

/** Whether the version has a line, or as a binary file or a symlink anything at all, that none of `others` has. */
export function hasMoreThan(version: FileState, others: readonly FileState[], bytes: Bytes): boolean {
  if (version.kind === 'link') return !others.some((other) => sameState(other, version))
  if (version.kind !== 'file' || others.some((other) => other.kind === 'file' && other.hash === version.hash))
    return false
  const known = new Set(others.flatMap((other) => linesIn(other, bytes) ?? []))
  return linesIn(version, bytes)?.some((line) => line !== '' && !known.has(line)) ?? true
}

/**
 * The versions between the legs, newest first, from which the agent took something that the user had written between
 * them and that `kept` lacks. What the agent left in, and the user took out later, is not destroyed.
 */
export function destroyedVersions(legs: readonly Leg[], kept: readonly FileState[], bytes: Bytes): FileState[] {
  const written = new Set<string>()
  const known = new Set(legs.length > 1 ? kept.flatMap((state) => linesIn(state, bytes) ?? []) : [])
  const destroyed: FileState[] = []
  // Oldest first: the user made each leg's `after` out of the `before` of the leg that follows it in the list.
  for (let index = legs.length - 2; index >= 0; index--) {
    const [{ before: result, after: version }, { before: base }] = [legs[index] as Leg, legs[index + 1] as Leg]
    const [lines, inBase, inResult] = [
      linesIn(version, bytes),
      new Set(linesIn(base, bytes)),
      new Set(linesIn(result, bytes)),
    ]
    for (const line of lines ?? []) if (line !== '' && !inBase.has(line)) written.add(line)
    const isGone = (line: string): boolean => written.has(line) && !inResult.has(line) && !known.has(line)
    if (lines?.some(isGone) ?? hasMoreThan(version, [base, result, ...kept], bytes)) destroyed.unshift(version)
  }
  return destroyed
}

/** An uncertain change may be the user's too, and what it left may be gone. A process's log and a fork's past are not. */
function uncertainVersions(changes: readonly Change[], kept: () => readonly FileState[], bytes: Bytes): FileState[] {
  const lost: FileState[] = []
  for (const { before, after, doubt } of changes)
    if (doubt && doubt !== 'background' && doubt !== 'fork' && hasMoreThan(before, [after, ...kept(), ...lost], bytes))
      lost.push(before)
  return lost
}

/** The versions of a path that would be nowhere once a move has taken these changes back and made it `result`. */
export function lostVersions(
  path: string,
  changes: readonly Change[],
  plan: Pick<PathPlan, 'action' | 'ticked' | 'goal' | 'obstacle'> | undefined,
  result: FileState | undefined,
  present: Present,
): FileState[] {
  if (plan?.action === 'uncertain' && !plan.ticked) return []
  const kept = (): FileState[] => [present.look(path), ...(result ? [result] : [])]
  const versions = [
    ...(plan ? destroyedVersions(legsOf(changes), kept(), present) : []),
    ...uncertainVersions(changes, kept, present),
  ]
  // No row offers the path as it began, as a conflict's does.
  const isUnoffered = plan?.action === 'rescue' || plan?.obstacle === 'blocked'
  if (plan && isUnoffered && hasMoreThan(plan.goal.earlier, [...kept(), ...versions], present))
    versions.push(plan.goal.earlier)
  return versions.filter((state) => state.kind !== 'file' || present.has(state.hash))
}
