import { diffArrays } from 'diff'

/** Larger files are restored whole, but neither merged nor counted in lines. */
export const MAX_TEXT_BYTES = 8 * 1024 * 1024
/** The cost of a diff grows with the square of this. */
const MAX_EDITED_LINES = 2000

/** Lines `start` up to `end` of the old text give way to `lines`. */
interface Hunk {
  readonly start: number
  readonly end: number
  readonly lines: string[]
}

export function isText(bytes: Buffer): boolean {
  return bytes.length <= MAX_TEXT_BYTES && !bytes.includes(0)
}

/** Latin-1 maps bytes to characters one to one, so every encoding and line ending passes through untouched. */
function linesOf(bytes: Buffer): string[] {
  return bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? []
}

/** The pairs of positions, in order, at which the two texts keep a line. */
function keptLines(old: readonly string[], now: readonly string[]): [number, number][] | undefined {
  // A line that only one side has can never be kept. Leaving those out makes a rewritten file cheap.
  const shared = (lines: readonly string[], other: Set<string>): number[] =>
    lines.flatMap((line, index) => (other.has(line) ? index : []))
  const [a, b] = [shared(old, new Set(now)), shared(now, new Set(old))]
  const parts = diffArrays(a, b, { comparator: (x, y) => old[x] === now[y], maxEditLength: MAX_EDITED_LINES })
  if (!parts) return undefined
  const kept: [number, number][] = []
  let [i, j] = [0, 0]
  for (const { added, removed, count } of parts) {
    if (!added && !removed) for (let k = 0; k < count; k++) kept.push([a[i + k] as number, b[j + k] as number])
    if (!added) i += count
    if (!removed) j += count
  }
  return kept
}

function hunksOf(old: readonly string[], now: readonly string[]): Hunk[] | undefined {
  const shortest = Math.min(old.length, now.length)
  let [head, tail] = [0, 0]
  while (head < shortest && old[head] === now[head]) head++
  while (head + tail < shortest && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++
  const [a, b] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)]
  const kept = keptLines(a, b)
  if (!kept) return undefined
  const hunks: Hunk[] = []
  let [i, j] = [0, 0]
  for (const [x, y] of [...kept, [a.length, b.length] as const]) {
    if (x > i || y > j) hunks.push({ start: head + i, end: head + x, lines: b.slice(j, y) })
    i = x + 1
    j = y + 1
  }
  return hunks
}

/** The lines of each text, less those at the start that the two share, which are found without splitting them. */
function linesFromFirstChange(old: Buffer, now: Buffer): [string[], string[]] {
  let same = 0
  for (const shortest = Math.min(old.length, now.length); same < shortest && old[same] === now[same]; ) same++
  const start = old.subarray(0, same).lastIndexOf('\n') + 1
  return [linesOf(old.subarray(start)), linesOf(now.subarray(start))]
}

/** `undefined` where a side is not text, or the two differ too much to compare. */
export function countLines(before: Buffer, after: Buffer): { added: number; removed: number } | undefined {
  const hunks = isText(before) && isText(after) ? hunksOf(...linesFromFirstChange(before, after)) : undefined
  return hunks?.reduce(
    (sum, hunk) => ({ added: sum.added + hunk.lines.length, removed: sum.removed + hunk.end - hunk.start }),
    { added: 0, removed: 0 },
  )
}

/**
 * Makes the change from `base` to `wanted` in `present`, keeping the lines in which `present` differs from `base`.
 * As in git, two different changes that overlap or touch are a conflict, and give `undefined`.
 */
export function mergeText(base: Buffer, wanted: Buffer, present: Buffer): Buffer | undefined {
  if (![base, wanted, present].every(isText)) return undefined
  const lines = linesOf(base)
  const [ours, theirs] = [hunksOf(lines, linesOf(wanted)), hunksOf(lines, linesOf(present))]
  if (!ours || !theirs) return undefined
  let merged = ''
  let previous: Hunk | undefined
  for (const hunk of [...ours, ...theirs].sort((a, b) => a.start - b.start)) {
    const text = hunk.lines.join('')
    if (previous && hunk.start <= previous.end) {
      if (hunk.start === previous.start && hunk.end === previous.end && text === previous.lines.join('')) continue
      return undefined
    }
    merged += lines.slice(previous?.end ?? 0, hunk.start).join('') + text
    previous = hunk
  }
  return Buffer.from(merged + lines.slice(previous?.end ?? 0).join(''), 'latin1')
}
