import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import { type Note, noteText, type Refusal, refusalText } from '../protocol/index.ts'
import { useWords } from './app.ts'

/** DSH has no icon for going back, and renames the ones that it has between releases. */
const ICONS = {
  recall: 'M5.5 2.5 2 6l3.5 3.5M2.5 6h7.75a3.75 3.75 0 0 1 0 7.5H6',
  fold: 'M5 1.5l3 3 3-3M2 8h12M5 14.5l3-3 3 3',
  steps: 'M2 4h1M6 4h8M2 8h1M6 8h8M2 12h1M6 12h8',
  previous: 'M10 3.5 5.5 8l4.5 4.5',
  next: 'M6 3.5 10.5 8 6 12.5',
  close: 'M4 4l8 8M12 4l-8 8',
}

export type IconName = keyof typeof ICONS

export function Icon({ name, size = 16 }: { name: IconName; size?: number }): ReactNode {
  return (
    <svg className="rewind-icon" width={size} height={size} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  )
}

export function Problem({ refusal, children }: { refusal?: Refusal; children?: ReactNode }): ReactNode {
  const { locale } = useWords()
  const text = refusal ? refusalText(locale, refusal) : children
  return (
    text && (
      <p className="rewind-problem" role="alert">
        {text}
      </p>
    )
  )
}

/** What there is to know beside the rows. */
export function Notes({ warnings = [], notes }: { warnings?: readonly string[]; notes: readonly Note[] }): ReactNode {
  const { locale } = useWords()
  const lines = [
    ...warnings.map((text) => ({ text, warns: true })),
    ...notes.map((note) => ({ text: noteText(locale, note), warns: note.kind === 'unsaved-editors' })),
  ]
  return (
    lines.length > 0 && (
      <ul className="rewind-notes">
        {lines.map(({ text, warns }) => (
          <li key={text} data-tone={warns ? 'warning' : undefined}>
            {text}
          </li>
        ))}
      </ul>
    )
  )
}

interface TreeRowProps {
  readonly label: ReactNode
  readonly before?: ReactNode
  readonly after?: ReactNode
  /** Shown under the row, whether it is open or not. */
  readonly below?: ReactNode
  readonly open?: boolean
  /** What a click on the label opens. It is not drawn until then. */
  readonly children?: ReactNode
}

export function TreeRow({ label, before, after, below, open: startsOpen = false, children }: TreeRowProps): ReactNode {
  const [open, setOpen] = useState(startsOpen)
  return (
    <li className="rewind-row">
      <div className="rewind-line">
        {before}
        {children ? (
          <button type="button" className="rewind-label" aria-expanded={open} onClick={() => setOpen(!open)}>
            <span>{label}</span>
          </button>
        ) : (
          <div className="rewind-label">
            <span>{label}</span>
          </div>
        )}
        {after && <span className="rewind-buttons">{after}</span>}
      </div>
      {below}
      {open && children}
    </li>
  )
}

const AT_ONCE = 1000

/** A list of any length, drawn a part at a time. */
export function Paged<T>({
  items,
  children,
}: {
  items: readonly T[]
  children(item: T, index: number): ReactNode
}): ReactNode {
  const t = useWords()
  const [count, setCount] = useState(AT_ONCE)
  return (
    <>
      {items.slice(0, count).map(children)}
      {items.length > count && (
        <Button size="sm" onClick={() => setCount(count + AT_ONCE)}>
          {t('showMore', items.length - count)}
        </Button>
      )}
    </>
  )
}
