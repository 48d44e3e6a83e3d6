import { memo, type ReactNode, useState } from 'react'
import { diffText, type Plan, type PlanRow, rowText, statusLetter } from '../protocol/index.ts'
import { useWords } from './app.ts'
import { Diff } from './diff.tsx'
import { Paged } from './parts.tsx'

/** The boxes that the user has set, by path. */
export type Ticks = ReadonlyMap<string, boolean>
type OnTick = (paths: readonly string[], ticked: boolean) => void

interface RowProps {
  readonly sessionId: string
  readonly row: PlanRow
  readonly ticked: boolean
  readonly onTick: OnTick
}

const Row = memo(function Row({ sessionId, row, ticked, onTick }: RowProps): ReactNode {
  const { locale } = useWords()
  const [open, setOpen] = useState(false)
  return (
    <li className="rewind-file" data-action={row.action}>
      <div className="rewind-line">
        <input
          type="checkbox"
          aria-label={row.label}
          checked={ticked}
          disabled={row.action === 'gap'}
          onChange={(event) => onTick([row.path], event.target.checked)}
        />
        <button type="button" className="rewind-opener" aria-expanded={open} onClick={() => setOpen(!open)}>
          <span className="rewind-letter">{row.action === 'gap' ? '?' : statusLetter(row)}</span>
          <span className="rewind-path">{row.label}</span>
          <span className="rewind-quiet">{diffText(locale, row)}</span>
          <span className="rewind-fate">{rowText(locale, row)}</span>
        </button>
      </div>
      {open && <Diff sessionId={sessionId} diff={row} />}
    </li>
  )
})

/** A box follows the click at once, and the plan once the host has answered. */
export function PlanFiles({
  plan,
  pending,
  onTick,
}: {
  plan: Plan
  pending: Ticks | undefined
  onTick: OnTick
}): ReactNode {
  const t = useWords()
  if (plan.rows.length === 0) return <p className="rewind-quiet">{t('noFiles')}</p>
  const isTicked = (row: PlanRow): boolean => pending?.get(row.path) ?? row.ticked
  const choices = plan.rows.filter((row) => row.action !== 'gap')
  const count = choices.filter(isTicked).length
  return (
    <div className="rewind-files">
      <label className="rewind-line">
        <input
          type="checkbox"
          ref={(box) => {
            if (box) box.indeterminate = count > 0 && count < choices.length
          }}
          checked={count > 0}
          disabled={choices.length === 0}
          onChange={(event) =>
            onTick(
              choices.map(({ path }) => path),
              event.target.checked,
            )
          }
        />
        {t('ticked', count, plan.rows.length)}
      </label>
      <ul>
        <Paged items={plan.rows}>
          {(row) => <Row key={row.path} sessionId={plan.sessionId} row={row} ticked={isTicked(row)} onTick={onTick} />}
        </Paged>
      </ul>
    </div>
  )
}
