import { Button, Modal } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useCallback, useEffect, useRef, useState } from 'react'
import { busySubject, type Plan, type PlanOptions, type Refusal, Scope, toRefusal } from '../protocol/index.ts'
import { type Request, useApp, useWords } from './app.ts'
import { Caveats, Problem, Verdict } from './parts.tsx'
import { PlanFiles, type Ticks } from './plan-files.tsx'
import { useAnswer, useStore } from './store.ts'

/** What the user has chosen. Each new object is a reason to plan again. */
interface Choice {
  readonly scope: Scope
  readonly ticks: Ticks
}

function optionsOf({ scope, ticks }: Choice): PlanOptions {
  const paths = (wanted: boolean): string[] => [...ticks].flatMap(([path, ticked]) => (ticked === wanted ? path : []))
  return { scope, tick: paths(true), untick: paths(false) }
}

function Scopes({ scope, onChange }: { scope: Scope; onChange(scope: Scope): void }): ReactNode {
  const t = useWords()
  return (
    <div className="rewind-scopes" role="radiogroup" aria-label={t('scope')}>
      {Scope.options.map((each) => (
        <label key={each}>
          <input type="radio" name="rewind-scope" checked={each === scope} onChange={() => onChange(each)} />
          {t(each)}
        </label>
      ))}
    </div>
  )
}

function Summary({ plan }: { plan: Plan }): ReactNode {
  const t = useWords()
  const { removed, restored } = plan.messages
  const counts = [removed > 0 && t('removed', removed), restored > 0 && t('restored', restored)].filter(Boolean)
  return (
    <div className="rewind-summary">
      <p>
        <Verdict coverage={plan.coverage} />
        {counts.map((count) => ` · ${count}`)}
      </p>
      <Caveats plan={plan} />
      {plan.rows.length > 0 && (
        <p className="rewind-quiet">
          {t('displaced')} <span className="rewind-path">{plan.quarantineFolder}</span>
        </p>
      )}
    </div>
  )
}

function Preview({ request }: { request: Request }): ReactNode {
  const app = useApp()
  const t = useWords()
  const { kind } = request.target
  const [choice, setChoice] = useState<Choice>({ scope: 'both', ticks: new Map() })
  const [applying, setApplying] = useState<AbortController>()
  const [failure, setFailure] = useState<Refusal>()
  const question = { ...request, options: optionsOf(choice) }
  const { value: plan, refusal, pending } = useAnswer(choice, (signal) => app.host.call('plan', question, signal))
  const onTick = useCallback((paths: readonly string[], ticked: boolean) => {
    setChoice(({ scope, ticks }) => ({
      scope,
      ticks: new Map([...ticks, ...paths.map((path) => [path, ticked] as const)]),
    }))
  }, [])

  // DSH's dialog leaves the keyboard in the composer, where Enter would send the draft. React 18 has no `inert`.
  const body = useRef<HTMLDivElement>(null)
  useEffect(() => {
    body.current?.toggleAttribute('inert', applying !== undefined)
    body.current?.focus()
  }, [applying])

  const close = (): void => {
    applying?.abort()
    app.request.set(undefined)
  }
  const confirm = async ({ id, busy }: Plan): Promise<void> => {
    const controller = new AbortController()
    setApplying(controller)
    setFailure(undefined)
    try {
      if (busy) await app.host.call('stop', { sessionId: request.sessionId }, controller.signal)
      app.outcome.set(await app.host.call('apply', { ...question, planId: id }, controller.signal))
      app.request.set(undefined)
    } catch (error) {
      setFailure(toRefusal(error))
      setApplying(undefined)
      // A tick was given to a file as it was shown, and must not carry over to what the file may hold now.
      setChoice({ ...choice, ticks: new Map([...choice.ticks].filter(([, ticked]) => !ticked)) })
    }
  }

  const footer = (
    <>
      <Button variant="outline" onClick={close}>
        {t('cancel')}
      </Button>
      {refusal && !pending ? (
        <Button variant="primary" onClick={() => setChoice({ ...choice })}>
          {t('retry')}
        </Button>
      ) : (
        <Button variant="primary" disabled={pending || applying !== undefined} onClick={() => plan && confirm(plan)}>
          {t(applying ? 'working' : plan?.busy ? `${kind}Stop` : kind)}
        </Button>
      )}
    </>
  )
  return (
    <Modal
      open
      onClose={close}
      title={t(`${kind}Title`)}
      closeLabel={t('close')}
      className="rewind-dialog"
      contentClassName="rewind-dialog-content"
      footer={footer}
    >
      <div ref={body} tabIndex={-1} className="rewind-body" aria-busy={pending}>
        {plan && <blockquote>{plan.title || t('noText')}</blockquote>}
        {kind === 'recall' && <Scopes scope={choice.scope} onChange={(scope) => setChoice({ ...choice, scope })} />}
        {plan && <PlanFiles plan={plan} pending={pending ? choice.ticks : undefined} onTick={onTick} />}
        {plan ? <Summary plan={plan} /> : pending && <p className="rewind-quiet">{t('loading')}</p>}
        <Problem
          refusal={
            refusal ?? failure ?? (plan?.busy ? { code: 'AGENT_BUSY', subject: busySubject(plan.busy) } : undefined)
          }
        />
      </div>
    </Modal>
  )
}

export function Dialogs(): ReactNode {
  const app = useApp()
  const t = useWords()
  const request = useStore(app.request)
  const refusal = useStore(app.refusal)
  if (request) return <Preview key={JSON.stringify(request)} request={request} />
  return (
    refusal && (
      <Modal open onClose={() => app.refusal.set(undefined)} title={t('rewind')} closeLabel={t('close')}>
        <Problem refusal={refusal} />
      </Modal>
    )
  )
}
