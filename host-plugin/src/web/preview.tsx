import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import {
  busyText,
  extentText,
  headingText,
  moveText,
  type Plan,
  type PlanOptions,
  type PlanRequest,
  planAgain,
  type Refusal,
  RewindError,
  Scope,
  type Shown,
  scopeText,
  type Target,
  toRefusal,
  verdictOf,
  warningTexts,
  withTicks,
} from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { Dialog } from './modal.tsx'
import { Notes, Problem } from './parts.tsx'
import { PlanFiles } from './plan-files.tsx'
import { useAnswer } from './store.ts'

/** What the user has chosen. Each new object is a reason to plan again. */
interface Choice {
  readonly options: PlanOptions
  /** The plan that these same options gave before. */
  readonly seen?: Plan
}

function Scopes({ scope, onChange }: { scope: Scope; onChange(scope: Scope): void }): ReactNode {
  const t = useWords()
  return (
    <div className="rewind-scopes" role="radiogroup" aria-label={t('scope')}>
      {Scope.options.map((each) => (
        <label key={each}>
          <input type="radio" name="rewind-scope" checked={each === scope} onChange={() => onChange(each)} />
          {scopeText(t.locale, each)}
        </label>
      ))}
    </div>
  )
}

function Verdict({ plan }: { plan: Plan }): ReactNode {
  const { locale } = useWords()
  const { tone, text } = verdictOf(locale, plan)
  return (
    <p className="rewind-verdict">
      <strong data-tone={tone}>{text}</strong> <span className="rewind-quiet">{extentText(locale, plan)}</span>
    </p>
  )
}

interface Applying {
  /** `lost`: the request went out, and it is not known what became of it. */
  readonly state: 'idle' | 'running' | 'lost'
  readonly failure?: Refusal
  readonly controller?: AbortController
}

/** Runs the plan on screen and no other. `onFailed` is called once it is certain that the move was not made. */
function useApply(onFailed: (shown: Shown) => void): Applying & { confirm(shown: Shown): Promise<void> } {
  const app = useApp()
  const [applying, setApplying] = useState<Applying>({ state: 'idle' })

  async function confirm(shown: Shown): Promise<void> {
    const { request, plan } = shown
    const controller = new AbortController()
    const { signal } = controller
    const { sessionId } = request
    setApplying({ state: 'running', controller })
    let { failure } = applying
    /** Missing for as long as the host has not said. */
    let made: boolean | undefined
    if (applying.state !== 'lost') {
      try {
        await app.host.call('apply', { ...request, planId: plan.id, stop: plan.busy !== undefined }, signal)
        return app.closeDialog()
      } catch (error) {
        failure = toRefusal(error)
        if (error instanceof RewindError) made = false
      }
    }
    // Where no reply came, the move may have been made all the same.
    made ??= await app.host.call('outcome', { sessionId, planId: plan.id }, signal).then(Boolean, () => undefined)
    if (made) {
      app.refresh()
      return app.closeDialog()
    }
    setApplying({ state: made === false ? 'idle' : 'lost', failure })
    if (made === false) onFailed(shown)
  }
  return { ...applying, confirm }
}

export function Preview({ sessionId, target }: { sessionId: string; target: Target }): ReactNode {
  const app = useApp()
  const t = useWords()
  const { locale } = t
  const [choice, setChoice] = useState<Choice>({ options: {} })
  const {
    value: shown,
    refusal,
    pending,
  } = useAnswer(choice, async (signal): Promise<Shown> => {
    const plan = (request: PlanRequest) => app.host.call('plan', request, signal)
    const request = { sessionId, target, options: choice.options }
    return choice.seen ? planAgain({ plan }, { request, plan: choice.seen }) : { request, plan: await plan(request) }
  })
  const applying = useApply(({ request, plan }) => setChoice({ options: request.options, seen: plan }))
  const plan = shown?.plan
  const options = pending || !shown ? choice.options : shown.request.options
  const running = applying.state === 'running'
  const lost = applying.state === 'lost'

  const close = (): void => {
    applying.controller?.abort()
    app.closeDialog()
  }
  const label = lost
    ? t('checkAgain')
    : moveText(locale, target.kind, running ? 'working' : plan?.busy ? 'stop' : 'confirm')
  const footer = (
    <>
      {plan && <Verdict plan={plan} />}
      <Button variant="outline" onClick={close}>
        {t(lost ? 'close' : 'cancel')}
      </Button>
      {refusal && !pending ? (
        <Button variant="primary" onClick={() => setChoice({ ...choice })}>
          {t('retry')}
        </Button>
      ) : (
        <Button variant="primary" disabled={pending || running} onClick={() => shown && applying.confirm(shown)}>
          {label}
        </Button>
      )}
    </>
  )
  return (
    <Dialog
      wide
      title={t(target.kind === 'recall' && target.step ? 'stepTitle' : `${target.kind}Title`)}
      busy={pending}
      footer={footer}
      onClose={close}
    >
      {plan && <blockquote>{headingText(locale, plan)}</blockquote>}
      {lost ? <Problem>{t('replyLost')}</Problem> : <Problem refusal={refusal ?? applying.failure} />}
      <fieldset disabled={running || lost}>
        {target.kind === 'recall' && (
          <Scopes scope={options.scope ?? 'both'} onChange={(scope) => setChoice({ options: { ...options, scope } })} />
        )}
        {plan && (
          <Notes
            warnings={[...(plan.busy ? [busyText(locale, plan.busy)] : []), ...warningTexts(locale, plan)]}
            notes={plan.notes}
          />
        )}
        {plan && (
          <PlanFiles
            plan={plan}
            pending={pending ? options : undefined}
            onTick={(keys, ticked) => setChoice({ options: withTicks(options, keys, ticked) })}
          />
        )}
      </fieldset>
      {!plan && pending && <p className="rewind-quiet">{t('loading')}</p>}
      {plan && plan.rows.length > 0 && (
        <p className="rewind-quiet">
          {t('displaced')} <span className="rewind-path">{plan.quarantineFolder}</span>
        </p>
      )}
    </Dialog>
  )
}
