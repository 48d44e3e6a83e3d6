import { applyEdits, decode, type Edit, editsOf, encode } from './diff.ts'

export interface Merged {
  /** Wherever the two sides clash, it has the present lines. */
  readonly bytes: Buffer
  readonly clean: boolean
}

function isInsertion({ start, end }: Edit): boolean {
  return start === end
}

function addsLines({ start, end, lines }: Edit): boolean {
  return lines.length > end - start
}

function endsOpen({ lines }: Edit): boolean {
  return !/[\r\n]$/.test(lines.at(-1) ?? '\n')
}

/** Whether two edits of different sides are about the same lines. `first` starts no later. */
function overlap(first: Edit, second: Edit): boolean {
  if (first.end !== second.start) return first.end > second.start
  // Neighbours. Two insertions have no order, and a last line without its ending would run into what follows.
  if ((isInsertion(first) && isInsertion(second)) || endsOpen(first)) return true
  // Both sides may have put back the same line, which would then stand twice.
  const inFirst = new Set(first.lines)
  return [first, second].some(addsLines) && second.lines.some((line) => inFirst.has(line) && line.trim() !== '')
}

/** Whether `whole` does all that `part` does, as when the user has already undone some of a change by hand. */
function includes(whole: Edit, part: Edit): boolean {
  if (part.start < whole.start || part.end > whole.end || isInsertion(part) !== isInsertion(whole)) return false
  if (part.lines.length === 0) return whole.lines.length === 0
  return whole.lines.some((_, at) => part.lines.every((line, index) => whole.lines[at + index] === line))
}

/** The edits of both sides, in runs that overlap. */
function* clustersOf(wanted: Edit[], present: Edit[]): Generator<Edit[]> {
  let cluster: Edit[] = []
  for (const edit of [...wanted, ...present].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (cluster.length > 0 && !cluster.some((earlier) => overlap(earlier, edit))) {
      yield cluster
      cluster = []
    }
    cluster.push(edit)
  }
  if (cluster.length > 0) yield cluster
}

/**
 * Makes the change from `base` to `wanted` in `present`, keeping the lines in which `present` differs from `base`.
 * Changes on neighbouring lines merge. Gives `undefined` where the three cannot be compared line by line.
 */
export function mergeText(base?: Buffer, wanted?: Buffer, present?: Buffer): Merged | undefined {
  const [old, ours, theirs] = [base, wanted, present].map(decode)
  if (!old || ours?.encoding !== old.encoding || theirs?.encoding !== old.encoding) return undefined
  const [toMake, made] = [editsOf(old.lines, ours.lines), editsOf(old.lines, theirs.lines)]
  if (!toMake || !made) return undefined
  const isMade = new Set(made)
  let clean = true
  const edits = [...clustersOf(toMake, made)].flatMap((cluster) => {
    const whole = cluster.find((edit) => cluster.every((other) => other === edit || includes(edit, other)))
    clean &&= whole !== undefined
    return whole ?? cluster.filter((edit) => isMade.has(edit))
  })
  return { bytes: encode({ ...old, lines: applyEdits(old.lines, edits) }), clean }
}
