import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useReducer } from 'react'
import { type Outcome, refusalText } from '../protocol/index.ts'
import { useApp, usePageView, useWords } from './app.ts'
import { isDone, markDone } from './memory.ts'
import { Caveats, Icon, Verdict } from './parts.tsx'
import type { SessionProps } from './shell.ts'
import { useStore } from './store.ts'
import { useRevision } from './transcript.tsx'

function Counts({ outcome: { plan, quarantined } }: { outcome: Outcome }): ReactNode {
  const t = useWords()
  const changed = plan.rows.filter((row) => row.ticked).length
  return (
    <>
      <Verdict coverage={plan.coverage} />
      {changed > 0 && ` · ${t('changed', changed)}`}
      {quarantined > 0 && ` · ${t('quarantined', quarantined)}`}
    </>
  )
}

/** Above the composer: the latest move, wherever it was made, until the next message is sent. */
export function Result(props: SessionProps): ReactNode {
  const { sessionId } = props
  const app = useApp()
  const t = useWords()
  const { view, refusal } = usePageView(sessionId)
  const revision = useRevision(props)
  const lastOutcome = useStore(app.outcome)
  const unreturned = useStore(app.unreturned)
  const [, redraw] = useReducer((count: number) => count + 1, 0)

  if (refusal && revision && revision.moved >= (view?.length ?? 0))
    return (
      <div className="rewind-result" role="alert">
        <p className="rewind-problem">{t('stale', refusalText(t.locale, refusal))}</p>
        <Button variant="outline" size="sm" onClick={() => app.refresh()}>
          {t('retry')}
        </Button>
      </div>
    )
  const move = view?.latest
  const outcome = lastOutcome?.operationId === move?.operationId ? lastOutcome : undefined
  if (!move || !(move.canUndo || outcome) || isDone('dismissed', sessionId, move)) return null
  const dismiss = (): void => {
    markDone('dismissed', sessionId, move)
    redraw()
  }
  return (
    <div className="rewind-result" role="status">
      <div>
        <p>
          {t(`${move.kind}Done`)} {outcome && <Counts outcome={outcome} />}
        </p>
        {outcome && <Caveats plan={outcome.plan} />}
        {unreturned?.operationId === move.operationId && (
          <p className="rewind-problem">
            {unreturned.refusal ? t('textLeft', refusalText(t.locale, unreturned.refusal)) : t('imagesLeft')}
          </p>
        )}
      </div>
      {move.canUndo && (
        <Button variant="outline" size="sm" onClick={() => app.request.set({ sessionId, target: { kind: 'undo' } })}>
          {t('undo')}
        </Button>
      )}
      <button type="button" className="rewind-action" aria-label={t('close')} onClick={dismiss}>
        <Icon name="close" />
      </button>
    </div>
  )
}
