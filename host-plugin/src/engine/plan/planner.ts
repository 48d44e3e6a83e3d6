import { createHash } from 'node:crypto'
import { labelOf } from '../../platform/label.ts'
import { type Coverage, type Note, nameSome, type PlanOptions, type PlanRow, type Unit } from '../../protocol/index.ts'
import { gitHead } from '../git/head.ts'
import type { History } from '../ledger/history.ts'
import { coverageOf, leftBehind, unique, unproven } from './coverage.ts'
import { type FilePlan, planFiles } from './files.ts'
import { linesOf } from './line-counts.ts'
import type { Present } from './path.ts'
import { type ChangeSelection, driftedPaths, selectTurns } from './selection.ts'

export interface FileRequest {
  readonly reach: ChangeSelection
  readonly options: PlanOptions
  /** The agent's files are not this machine's. */
  readonly remote: boolean
}

/** The files' share of a plan. */
export interface FileView {
  /** Differs whenever the rows or the writes do. */
  readonly digest: string
  readonly rows: PlanRow[]
  readonly units: Unit[]
  readonly coverage: Coverage
  readonly notes: Note[]
}

export interface Planned extends FileView, Pick<FilePlan, 'writes' | 'flips'> {
  /** The labels of the paths in which files and conversation will disagree. */
  readonly disagreeing: string[]
  /** The agent may have changed more than is known. */
  readonly incomplete: boolean
}

function notesOf(history: History, root: string, reach: ChangeSelection, strays: readonly string[]): Note[] {
  const anchors = new Set(reach.anchors)
  const notes: Note[] = []
  const then = history.openings.find(({ anchor, head }) => head && anchors.has(anchor))?.head
  const now = then && gitHead(root)
  const short = (head = '?'): string => (head.startsWith('refs/') ? head : head.slice(0, 8))
  if (then !== now) notes.push({ kind: 'head-moved', subject: `${short(then)} → ${short(now)}` })
  const excluded = unique(history.records.flatMap((record) => (anchors.has(record.anchor) && record.excluded) || []))
  if (excluded.length > 0)
    notes.push({ kind: 'excluded-changed', subject: nameSome(excluded.map((path) => labelOf(root, path))) })
  if (strays.length > 0) notes.push({ kind: 'process-running', subject: nameSome(strays) })
  return notes
}

/** Everything about the files that a preview shows and its apply does. `running` is what the session has left running. */
export function planFileSide(
  history: History,
  root: string,
  { reach, options, remote }: FileRequest,
  present: Present,
  running: { live: readonly string[]; strays: readonly string[] },
): Planned {
  const label = (path: string): string => labelOf(root, path)
  const turns = remote ? [] : selectTurns(history, reach)
  const unknown = unproven(history, reach, running.live, label)
  if (!turns && !unknown.some(({ kind }) => kind === 'trimmed'))
    unknown.push({ kind: 'trimmed', subjects: [], tools: [] })
  if (remote && unknown.length > 0)
    unknown.splice(0, unknown.length, {
      kind: 'remote',
      subjects: [],
      tools: unique(reach.calls.map(({ tool }) => tool)),
    })
  let files = planFiles(turns ?? [], present, options)
  let coverage = coverageOf(files, unknown, label)
  let disagreeing = [...leftBehind(files).values()].flat().map(({ path }) => path)
  if (options.scope === 'chat') {
    disagreeing = files.rows.map(({ path }) => path)
    files = { rows: [], writes: [], flips: [], doubted: [] }
    const nothingLeft = disagreeing.length + unknown.length === 0
    coverage = nothingLeft
      ? coverage
      : { verdict: 'none', reasons: [{ kind: 'chat-only', subjects: disagreeing.map(label), tools: [] }] }
  } else if (options.scope === 'files') disagreeing = files.rows.filter((row) => row.ticked).map(({ path }) => path)
  if (options.scope !== 'files') disagreeing = disagreeing.concat(driftedPaths(history, reach))
  const rows = files.rows.map(({ path, before, after, action, ticked, obstacle, doubt }) => {
    return {
      path,
      label: label(path),
      before,
      after,
      action,
      ticked,
      obstacle,
      doubt,
      lines: linesOf({ path, before, after }, present),
    }
  })
  return {
    digest: createHash('sha256')
      .update(JSON.stringify([rows, files.writes, coverage]))
      .digest('hex'),
    rows,
    units: [],
    coverage,
    notes: notesOf(history, root, reach, running.strays),
    writes: files.writes,
    flips: files.flips,
    disagreeing: unique(disagreeing).map(label),
    incomplete: options.scope !== 'files' && unknown.length > 0,
  }
}
