import { basename } from 'node:path'
import { because, type Hunk, RewindError } from '../../protocol/index.ts'
import type { Flip, PendingChanges } from '../ledger/records.ts'
import { applyEdits, decode, editsOf, encode } from './diff.ts'
import type { NetChange } from './net-changes.ts'
import type { Bytes } from './present.ts'

/** The diff is taken backwards, so that each edit lies at its line of `after` and takes its hunk back. */
function reversals(before: Buffer | undefined, after: Buffer | undefined) {
  const [old, now] = [decode(before), decode(after)]
  const edits = old && now && (old.encoding === now.encoding ? editsOf(now.lines, old.lines) : undefined)
  return now && edits && { now, edits }
}

/** The hunks of a diff. One that cannot be read line by line has none. */
export function hunksOf(before: Buffer, after: Buffer): Hunk[] {
  const edits = reversals(before, after)?.edits ?? []
  return edits.map(({ start, end, lines }) => ({ line: start + 1, added: end - start, removed: lines.length }))
}

/** `after` with the hunk at its line `line` taken back, or `undefined` if none is there. */
function withoutHunk(before: Buffer | undefined, after: Buffer | undefined, line: number): Buffer | undefined {
  const { now, edits = [] } = reversals(before, after) ?? {}
  const edit = edits.find(({ start, end }) => line > start && line <= Math.max(end, start + 1))
  return now && edit && encode({ ...now, lines: applyEdits(now.lines, [edit]) })
}

/** Narrows the revert of one file to the hunk at `line` of its diff. A diff of one hunk is reverted as a whole. */
export function narrowToHunk(
  whole: PendingChanges,
  net: NetChange | undefined,
  line: number,
  bytes: Bytes,
): PendingChanges {
  if (!net) throw new RewindError('BAD_REQUEST', because('line-needs-path'))
  const { id, path, before, after, doubt } = net
  if (before.kind !== 'file' || after.kind !== 'file') return whole
  const old = bytes.read(before.hash)
  const wanted = withoutHunk(old, bytes.read(after.hash), line)
  if (!wanted) throw new RewindError('NO_SUCH_CHANGE', `${basename(path)}:${line}`)
  if (old?.equals(wanted)) return whole
  const change = { path, before: after, after: { ...after, hash: bytes.keep(wanted), size: wanted.length }, doubt }
  const flips: Flip[] = [[`${id}/${line}`, true]]
  return { paths: [{ path, change, flips, source: id, window: id, order: 0 }], renames: [], repositories: [] }
}
