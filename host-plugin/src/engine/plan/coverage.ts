import type { Coverage, Shortfall } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import type { FilePlan } from './files.ts'
import type { PathPlan } from './path.ts'
import type { ChangeSelection } from './selection.ts'

export function unique<T>(values: Iterable<T>): T[] {
  return [...new Set(values)]
}

/**
 * What the ledger cannot vouch for. Coverage is proved, never assumed: each call that may have written needs a record
 * that names it, and each opening one that closes it, unless it is `live`.
 */
export function unproven(
  history: History,
  reach: ChangeSelection,
  live: readonly string[],
  label: (path: string) => string,
): Shortfall[] {
  const anchors = new Set(reach.anchors)
  const calls = reach.calls.filter(({ key }) => !history.provenCalls.has(key))
  const unclosed = history.openings.filter(
    ({ id, anchor }) => anchors.has(anchor) && !history.closed.has(id) && !live.includes(id),
  )
  const blind = history.records.filter((record) => record.blind && anchors.has(record.anchor))
  const tools = unique([...calls, ...unclosed].map(({ tool }) => tool))
  const found: Shortfall[] = []
  if (reach.since <= history.lostUntil && anchors.size > 0) {
    found.push({ kind: 'trimmed', subjects: [], tools: unique(reach.calls.map(({ tool }) => tool)) })
  } else if (tools.length > 0) found.push({ kind: 'unrecorded', subjects: tools, tools: [] })
  if (blind.length > 0) {
    const subjects = unique(blind.flatMap((record) => record.blind ?? [])).map((path) => `${label(path)}/`)
    found.push({ kind: 'gap', subjects, tools: unique(blind.map(({ tool }) => tool)) })
  }
  return found
}

/** The paths that a plan leaves as the agent made them, by the reason. */
export function leftBehind({ rows, doubted }: FilePlan): Map<Shortfall['kind'], PathPlan[]> {
  const reason = ({ action }: PathPlan): Shortfall['kind'] =>
    action === 'conflict' || action === 'uncertain' || action === 'gap' ? action : 'unticked'
  const left = Map.groupBy(
    rows.filter((row) => !row.ticked),
    reason,
  )
  if (doubted.length > 0) left.set('uncertain', [...(left.get('uncertain') ?? []), ...doubted])
  return left
}

export function coverageOf(files: FilePlan, unknown: readonly Shortfall[], label: (path: string) => string): Coverage {
  const reasons = [...leftBehind(files)]
    .map(([kind, rows]) => ({
      kind,
      subjects: rows.map(({ path }) => label(path)),
      tools: unique(rows.flatMap(({ tools }) => tools)),
    }))
    .concat(unknown)
  if (reasons.length === 0) return { verdict: 'full', reasons }
  // A conflict or an uncertain change can still be reverted, by a tick.
  const anyRevertible = files.flips.length > 0 || files.rows.some((row) => row.action !== 'gap')
  return { verdict: anyRevertible ? 'partial' : 'none', reasons }
}
