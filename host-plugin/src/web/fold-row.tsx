import { Button, DisclosureRow } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import { FOLD_ID_PREFIX, moveText } from '../protocol/index.ts'
import { useApp, usePageView, useWords } from './app.ts'
import { Icon } from './parts.tsx'
import type { NodeProps } from './shell.ts'

export const FOLD_KIND = 'dsh-rewind-fold'

interface LogEvent {
  readonly type: string
  readonly seq: number
  readonly surfaceOp?: unknown
  readonly data: { readonly id?: string }
}

/** Gives each report a place in the transcript. Whether it shows, and what it says, come from the host. */
export const FOLD_NODE = {
  kind: FOLD_KIND,
  target: 'chat',
  match: ({ type, surfaceOp, data }: LogEvent) =>
    type === 'user/message' && surfaceOp !== 'append' && data.id?.startsWith(FOLD_ID_PREFIX)
      ? { id: data.id, role: 'start' }
      : null,
  start: (_context: unknown, { event }: { event: LogEvent }) => ({ seq: event.seq }),
  update: ({ state }: { state: unknown }) => state,
  buildViewNode: ({ key, id, state }: { key: string; id: string; state?: { seq: number } }) =>
    state
      ? // Outside any turn, or a later DSH would collapse it with that turn's steps.
        {
          key,
          id,
          kind: FOLD_KIND,
          target: 'chat',
          anchorSeq: state.seq,
          location: { kind: 'session' },
          visibility: 'visible',
          data: state,
        }
      : null,
}

export function FoldRow({ sessionId, node }: NodeProps): ReactNode {
  const app = useApp()
  const t = useWords()
  const { view } = usePageView(sessionId)
  const [open, setOpen] = useState(false)
  const fold = view?.folds.find(({ id }) => id === node.id)
  if (!fold) return null
  const [before, after] = [fold.foldedChars.toLocaleString(t.locale), fold.report.length.toLocaleString(t.locale)]
  return (
    <DisclosureRow
      icon={<Icon name="fold" size={14} />}
      title={t('folded')}
      open={open}
      expandable
      expandOnRowClick
      keepContentWhenOpen
      onToggle={() => setOpen(!open)}
      collapsedContent={<span className="rewind-fold-size">{t('foldSize', fold.steps, before, after)}</span>}
    >
      <div className="rewind-fold">
        {/* Not Markdown: a report quotes the user's words and paths, and an image in it would be fetched. */}
        <div className="rewind-report">{fold.report}</div>
        {fold.canUnfold && !view?.readOnly && (
          <Button
            variant="outline"
            size="sm"
            onClick={() => app.preview(sessionId, { kind: 'unfold', foldId: fold.id })}
          >
            {moveText(t.locale, 'unfold', 'confirm')}
          </Button>
        )}
      </div>
    </DisclosureRow>
  )
}
