import type { FileDiff, FileState } from '../../protocol/index.ts'
import type { Change } from '../ledger/records.ts'
import type { Present } from './path.ts'
import { countLines, MAX_TEXT_BYTES } from './text.ts'

const MAX_COUNTS_KEPT = 50_000
const EMPTY = Buffer.alloc(0)

/** A preview and its apply count the same lines. */
const counts = new Map<string, FileDiff['lines']>()

export function linesOf({ before, after }: Change, present: Pick<Present, 'read'>): FileDiff['lines'] {
  const sides = [before, after]
  if (sides.some((side) => (side.kind === 'file' ? side.size > MAX_TEXT_BYTES : side.kind !== 'absent')))
    return undefined
  const key = sides.map((side) => (side.kind === 'file' ? side.hash : '')).join()
  if (!counts.has(key)) {
    const [old, now] = sides.map((side: FileState) => (side.kind === 'file' ? present.read(side.hash) : EMPTY))
    if (counts.size >= MAX_COUNTS_KEPT) counts.clear()
    counts.set(key, old && now && countLines(old, now))
  }
  return counts.get(key)
}
