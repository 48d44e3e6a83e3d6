import { type ReactNode, useMemo } from 'react'
import { type Plan, type PlanOptions, type PreviewRow, previewRows, sentences } from '../protocol/index.ts'
import { useWords } from './app.ts'
import { Diff } from './diff.tsx'
import { Paged, TreeRow } from './parts.tsx'

interface Context {
  readonly sessionId: string
  tickedOf(row: PreviewRow): PreviewRow['ticked']
  onTick(keys: readonly string[], ticked: boolean): void
}

function TickBox({ row, context }: { row: PreviewRow; context: Context }): ReactNode {
  if (row.keys.length === 0) return <span className="rewind-no-box" />
  const ticked = context.tickedOf(row)
  return (
    <input
      type="checkbox"
      aria-label={row.kind === 'file' ? row.files[0]?.label : row.name}
      ref={(box) => {
        if (box) box.indeterminate = ticked === 'some'
      }}
      checked={ticked === 'all'}
      onChange={(event) => context.onTick(row.keys, event.target.checked)}
    />
  )
}

/** A unit's sentence puts names and commands in backticks. */
function withCode(text: string): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 0 ? part : <code key={index}>{part}</code>))
}

function Row({ row, context }: { row: PreviewRow; context: Context }): ReactNode {
  const t = useWords()
  const file = row.kind === 'file' ? row.files[0] : undefined
  const stays = row.advice !== ''
  const opens = file ? (
    <>
      {!file.ticked && (
        <p className="rewind-quiet rewind-indented">{t(row.keys.length > 0 ? 'staysUnlessTicked' : 'stays')}</p>
      )}
      {(file.ticked || row.keys.length > 0) && <Diff sessionId={context.sessionId} diff={file} />}
    </>
  ) : (
    row.children.length > 0 && <Rows rows={row.children} context={context} />
  )
  const label = (
    <>
      {row.badge && <span className="rewind-badge">{row.badge}</span>}
      <span className={row.kind === 'file' || row.kind === 'folder' ? 'rewind-path' : 'rewind-name'}>
        {row.unit ? withCode(row.name) : row.name}
      </span>
      <span className="rewind-quiet">{row.size}</span>
      <span className="rewind-reason" data-tone={stays ? 'warning' : undefined}>
        {row.advice ? sentences(t.locale, t('sentence', row.reason), row.advice) : row.reason}
      </span>
    </>
  )
  return (
    <TreeRow open={row.open} before={<TickBox row={row} context={context} />} label={label}>
      {opens}
    </TreeRow>
  )
}

function Rows({ rows, context }: { rows: readonly PreviewRow[]; context: Context }): ReactNode {
  return (
    <ul>
      <Paged items={rows}>{(row) => <Row key={row.id} row={row} context={context} />}</Paged>
    </ul>
  )
}

interface Props extends Pick<Context, 'onTick'> {
  readonly plan: Plan
  /** The choices that the host has yet to answer. A box follows the click at once. */
  readonly pending: PlanOptions | undefined
}

export function PlanFiles({ plan, pending, onTick }: Props): ReactNode {
  const { locale } = useWords()
  const rows = useMemo(() => previewRows(locale, plan), [locale, plan])
  const [tick, untick] = [new Set(pending?.tick), new Set(pending?.untick)]
  const tickedOf = ({ keys, ticked }: PreviewRow): PreviewRow['ticked'] =>
    keys.every((key) => tick.has(key)) ? 'all' : keys.every((key) => untick.has(key)) ? 'none' : ticked
  return (
    rows.length > 0 && (
      <div className="rewind-files">
        <Rows rows={rows} context={{ sessionId: plan.sessionId, tickedOf, onTick }} />
      </div>
    )
  )
}
