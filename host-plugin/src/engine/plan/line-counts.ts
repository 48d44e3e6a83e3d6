import type { Pausable } from '../../platform/slices.ts'
import { type FileDiff, type FileState, sourceFirst } from '../../protocol/index.ts'
import { decode, editsOf, MAX_TEXT_BYTES } from './diff.ts'
import type { Bytes } from './present.ts'

/** What one answer may spend on counting, in bytes read: some tenths of a second. */
const BUDGET = 24 * 1024 * 1024
/** A file with more moved lines than this, such as one that was sorted, is not counted. */
const MAX_MOVED_LINES = 300
/** What finding that out costs, in the same unit. */
const COST_OF_GIVING_UP = 512 * 1024
const EMPTY = Buffer.alloc(0)

/** Splitting lines is most of the cost, so the lines that both texts start with are cut off as bytes. */
function withoutSameStart(old: Buffer, now: Buffer): Buffer[] {
  let same = 0
  for (const shortest = Math.min(old.length, now.length); same < shortest && old[same] === now[same]; ) same++
  const start = old.subarray(0, same).lastIndexOf('\n') + 1
  // A NUL means UTF-16, which needs its first bytes, or no text at all.
  return old.subarray(0, start + 1).includes(0) ? [old, now] : [old.subarray(start), now.subarray(start)]
}

/** Counts the lines that the diffs of one answer add and remove, until its budget is spent. */
export class LineCounter {
  private readonly bytes: Bytes
  private budget = BUDGET

  constructor(bytes: Bytes) {
    this.bytes = bytes
  }

  /** Counts `most` of them at most. Source comes first, so that build output cannot use up the budget. */
  *counted<Diff extends FileDiff>(diffs: readonly Diff[], most = diffs.length): Pausable<Diff[]> {
    const lines = new Map<Diff, FileDiff['lines']>()
    for (const diff of sourceFirst(diffs).slice(0, most)) {
      lines.set(diff, this.count(diff.before, diff.after))
      yield
    }
    return diffs.map((diff) => ({ ...diff, lines: lines.get(diff) }))
  }

  private count(before: FileState, after: FileState): FileDiff['lines'] {
    const sizes = [before, after].map((side) => (side.kind === 'file' ? side.size : side.kind === 'absent' ? 0 : NaN))
    const cost = sizes.reduce((sum, size) => sum + size)
    if (!(cost <= this.budget) || sizes.some((size) => size > MAX_TEXT_BYTES)) return undefined
    this.budget -= cost
    const [a, b] = [before, after].map((side) => (side.kind === 'file' ? this.bytes.read(side.hash) : EMPTY))
    const [old, now] = a && b ? withoutSameStart(a, b).map(decode) : []
    if (!old || !now) return undefined
    const edits = editsOf(old.lines, now.lines, MAX_MOVED_LINES)
    if (!edits) this.budget -= COST_OF_GIVING_UP
    return edits?.reduce(
      (sum, edit) => ({ added: sum.added + edit.lines.length, removed: sum.removed + edit.end - edit.start }),
      { added: 0, removed: 0 },
    )
  }
}
