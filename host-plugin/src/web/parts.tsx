import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import {
  type Coverage,
  noteText,
  type Plan,
  type Refusal,
  refusalText,
  shortfallText,
  verdictText,
} from '../protocol/index.ts'
import { useWords } from './app.ts'

/** DSH has no icon for going back, and renames the ones that it has between releases. */
const ICONS = {
  recall: 'M5.5 2.5 2 6l3.5 3.5M2.5 6h7.75a3.75 3.75 0 0 1 0 7.5H6',
  fold: 'M5 1.5l3 3 3-3M2 8h12M5 14.5l3-3 3 3',
  close: 'M4 4l8 8M12 4l-8 8',
}

export function Icon({ name, size = 16 }: { name: keyof typeof ICONS; size?: number }): ReactNode {
  return (
    <svg className="rewind-icon" width={size} height={size} viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  )
}

export function Problem({ refusal }: { refusal: Refusal | undefined }): ReactNode {
  const { locale } = useWords()
  return (
    refusal && (
      <p className="rewind-problem" role="alert">
        {refusalText(locale, refusal)}
      </p>
    )
  )
}

export function Verdict({ coverage }: { coverage: Coverage }): ReactNode {
  return (
    <strong className="rewind-verdict" data-verdict={coverage.verdict}>
      {verdictText(useWords().locale, coverage)}
    </strong>
  )
}

/** Why coverage is not full, and what else there is to know. */
export function Caveats({ plan }: { plan: Plan }): ReactNode {
  const { locale } = useWords()
  const lines = [
    ...plan.coverage.reasons.map((reason) => shortfallText(locale, reason)),
    ...plan.notes.map((note) => noteText(locale, note)),
  ]
  return (
    lines.length > 0 && (
      <ul className="rewind-caveats">
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    )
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
