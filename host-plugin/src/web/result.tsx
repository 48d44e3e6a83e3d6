import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import {
  changesNothing,
  type Draft,
  moveText,
  type Outcome,
  outcomeOf,
  type PageMove,
  type Refusal,
  refusalText,
  titleText,
  toRefusal,
} from '../protocol/index.ts'
import { useApp, usePageView, useWords } from './app.ts'
import { attach, joined, useComposing } from './draft.ts'
import { remember, remembered, useMemory } from './memory.ts'
import { focusComposer } from './modal.tsx'
import { Icon, Notes, Problem } from './parts.tsx'
import type { SessionProps } from './shell.ts'
import { useAnswer, useStore } from './store.ts'
import { useRevision } from './transcript.tsx'

interface BarProps {
  readonly children: ReactNode
  readonly buttons: ReactNode
  onClose?(): void
}

function Bar({ children, buttons, onClose }: BarProps): ReactNode {
  const t = useWords()
  return (
    <div className="rewind-result" role="status">
      <div>{children}</div>
      <span className="rewind-buttons">
        {buttons}
        {onClose && (
          <button type="button" className="rewind-action" aria-label={t('close')} onClick={onClose}>
            <Icon name="close" />
          </button>
        )}
      </span>
    </div>
  )
}

function BarButton({ label, onClick }: { label: string; onClick(): void }): ReactNode {
  return (
    <Button variant="outline" size="sm" onClick={onClick}>
      {label}
    </Button>
  )
}

function Account({ outcome }: { outcome: Outcome }): ReactNode {
  const { locale } = useWords()
  const { tone, text, facts } = outcomeOf(locale, outcome)
  return (
    <>
      <p>
        <span data-tone={tone === 'warning' ? tone : undefined}>{text}</span>{' '}
        <span className="rewind-quiet">{facts}</span>
      </p>
      <Notes notes={outcome.plan.notes.filter(({ kind }) => kind !== 'queued-prompts')} />
    </>
  )
}

function Latest({
  sessionId,
  move,
  outcome,
}: {
  sessionId: string
  move: PageMove
  outcome: Outcome | undefined
}): ReactNode {
  const app = useApp()
  const t = useWords()
  const [failure, setFailure] = useState<Refusal>()
  const lacking = useStore(app.unreturned)
  const { operationId } = move
  const unreturned = lacking?.operationId === operationId ? lacking : undefined
  const goOn = (): void => void app.host.call('continue', { sessionId }).catch((error) => setFailure(toRefusal(error)))
  const buttons = (
    <>
      {unreturned?.retry && <BarButton label={t('attachAgain')} onClick={unreturned.retry} />}
      {move.canContinue && <BarButton label={t('continue')} onClick={goOn} />}
      {move.canUndo && !(outcome && changesNothing(outcome.plan)) && (
        <BarButton
          label={moveText(t.locale, 'undo', 'confirm')}
          onClick={() => app.preview(sessionId, { kind: 'undo', operationId })}
        />
      )}
    </>
  )
  return (
    <Bar buttons={buttons} onClose={() => remember('dismissed', sessionId, operationId)}>
      {outcome ? (
        <Account outcome={outcome} />
      ) : (
        <p>{t(move.kind === 'fold' ? 'foldDone' : 'moveDone', titleText(t.locale, move.title))}</p>
      )}
      {unreturned && (
        <Problem>
          {unreturned.refusal
            ? t('textLeft', refusalText(t.locale, unreturned.refusal))
            : t(unreturned.retry ? 'imagesGone' : 'imagesLeft')}
        </Problem>
      )}
      <Problem refusal={failure} />
    </Bar>
  )
}

/** The prompts that were queued behind a recalled turn. Each stays until the user takes it or closes it. */
function Queued({ outcome, ...props }: SessionProps & { outcome: Outcome }): ReactNode {
  const t = useWords()
  const composing = useComposing(props)
  const { sessionId } = props
  const taken =
    remembered('taken', sessionId)
      ?.split(' ')
      .filter((id) => id.startsWith(outcome.operationId)) ?? []
  const bar = ({ text, images }: Draft, index: number): ReactNode => {
    const id = `${outcome.operationId}/${index}`
    const close = (): void => remember('taken', sessionId, [...taken, id].join(' '))
    const take = (): void => {
      if (!attach(composing, images)) return
      composing.actions.setDraft(joined(composing.draft, text))
      close()
      focusComposer()
    }
    return (
      !taken.includes(id) && (
        <Bar key={id} buttons={<BarButton label={t('toComposer')} onClick={take} />} onClose={close}>
          <p>{t('queued', titleText(t.locale, text, 200))}</p>
        </Bar>
      )
    )
  }
  return outcome.queued.map(bar)
}

/** Above the composer: the latest move, wherever it was made, until the agent goes on. */
export function Result(props: SessionProps): ReactNode {
  const { sessionId } = props
  const app = useApp()
  const t = useWords()
  const { view, refusal } = usePageView(sessionId)
  const moved = useRevision(props)?.moved ?? -1
  const move = view?.latest
  const hasMoved = (move !== undefined || moved >= 0) && view?.readOnly === false
  const { value: outcome, pending } = useAnswer(
    `${useStore(app.epoch)}:${sessionId}:${hasMoved}:${move?.operationId}`,
    async (signal) => (hasMoved ? app.host.call('outcome', { sessionId }, signal) : null),
  )
  useMemory()

  if (refusal && moved >= (view?.length ?? 0)) {
    return (
      <Bar buttons={<BarButton label={t('retry')} onClick={() => app.refresh()} />}>
        <Problem>{t('stale', refusalText(t.locale, refusal))}</Problem>
      </Bar>
    )
  }
  const own = outcome?.operationId === move?.operationId ? (outcome ?? undefined) : undefined
  return (
    <>
      {move && (own || !pending) && remembered('dismissed', sessionId) !== move.operationId && (
        <Latest key={move.operationId} sessionId={sessionId} move={move} outcome={own} />
      )}
      {outcome?.plan.sessionId === sessionId && <Queued {...props} outcome={outcome} />}
    </>
  )
}
