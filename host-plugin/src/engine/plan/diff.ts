import { diffArrays } from 'diff'

/** Larger files are restored whole, but neither merged nor counted in lines. */
export const MAX_TEXT_BYTES = 8 * 1024 * 1024
/** The cost of a diff grows with the square of this. */
const MAX_EDITED_LINES = 2000

/** Lines `start` up to `end` of the old text give way to `lines`. */
export interface Edit {
  readonly start: number
  readonly end: number
  readonly lines: readonly string[]
}

/** A file's lines, each with its ending. */
export interface Text {
  readonly lines: readonly string[]
  /** Latin-1 maps bytes to characters one to one, so UTF-8, GBK and the like pass through it untouched. */
  readonly encoding: 'latin1' | 'utf-16le' | 'utf-16be'
}

const BYTE_ORDERS: Readonly<Record<string, Text['encoding']>> = { fffe: 'utf-16le', feff: 'utf-16be' }

/** `undefined` for a file that is binary or too large. UTF-16 is known by its byte order mark. */
export function decode(bytes: Buffer | undefined): Text | undefined {
  if (!bytes || bytes.length > MAX_TEXT_BYTES) return undefined
  const encoding = (bytes.length % 2 === 0 && BYTE_ORDERS[bytes.toString('hex', 0, 2)]) || 'latin1'
  const units = encoding === 'utf-16be' ? Buffer.from(bytes).swap16() : bytes
  const text = units.toString(encoding === 'latin1' ? 'latin1' : 'utf16le')
  return text.includes('\0') ? undefined : { encoding, lines: text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [] }
}

export function encode({ lines, encoding }: Text): Buffer {
  const bytes = Buffer.from(lines.join(''), encoding === 'latin1' ? 'latin1' : 'utf16le')
  return encoding === 'utf-16be' ? bytes.swap16() : bytes
}

/**
 * A quick lower bound on the edits between two texts, as one edit parts two pairs of neighbouring lines at most. It shows
 * at once that a file was sorted, where a diff would first run up to its limit.
 */
function fewestEdits(old: readonly string[], now: readonly string[]): number {
  const pairsOf = (lines: readonly string[]): string[] => lines.slice(1).map((line, index) => lines[index] + line)
  const pairs = new Set(pairsOf(now))
  return pairsOf(old).filter((pair) => !pairs.has(pair)).length / 2
}

/** The pairs of positions, in order, at which the two texts keep a line. */
function keptLines(old: readonly string[], now: readonly string[], limit: number): [number, number][] | undefined {
  // A line that only one side has can never be kept. Leaving those out makes a rewritten file cheap.
  const shared = (lines: readonly string[], other: Set<string>): number[] =>
    [...lines.keys()].filter((index) => other.has(lines[index] as string))
  const [a, b] = [shared(old, new Set(now)), shared(now, new Set(old))]
  const [oldShared, nowShared] = [a.map((index) => old[index] as string), b.map((index) => now[index] as string)]
  if (a.length > 2 * limit && fewestEdits(oldShared, nowShared) > limit) return undefined
  const parts = diffArrays(oldShared, nowShared, { maxEditLength: limit })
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

/** What turns `old` into `now`, in order. `undefined` if over `limit` lines that both have would have to move. */
export function editsOf(old: readonly string[], now: readonly string[], limit = MAX_EDITED_LINES): Edit[] | undefined {
  const shortest = Math.min(old.length, now.length)
  let [head, tail] = [0, 0]
  while (head < shortest && old[head] === now[head]) head++
  while (head + tail < shortest && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++
  const [a, b] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)]
  const kept = keptLines(a, b, limit)
  if (!kept) return undefined
  const edits: Edit[] = []
  let [i, j] = [0, 0]
  for (const [x, y] of [...kept, [a.length, b.length] as const]) {
    if (x > i || y > j) edits.push({ start: head + i, end: head + x, lines: b.slice(j, y) })
    i = x + 1
    j = y + 1
  }
  return edits
}

/** `edits` are in order, and do not overlap. */
export function applyEdits(lines: readonly string[], edits: readonly Edit[]): string[] {
  const parts = edits.flatMap((edit, index) => [lines.slice(edits[index - 1]?.end ?? 0, edit.start), edit.lines])
  return [...parts, lines.slice(edits.at(-1)?.end ?? 0)].flat()
}
