import { Button, Modal } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import { type Params, type QuarantineSlot, type Refusal, toRefusal } from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { Paged, Problem } from './parts.tsx'
import { useAnswer, useStore } from './store.ts'
import { sizeText, timeText } from './words.ts'

interface Discard {
  /** What the confirmation names. */
  readonly subject: string
  readonly requests: readonly Params<'quarantineDiscard'>[]
}

function SessionFiles({ slots, onDiscard }: { slots: QuarantineSlot[]; onDiscard(discard: Discard): void }): ReactNode {
  const t = useWords()
  const { sessionId, title, cwd } = slots[0] as QuarantineSlot
  const files = slots.flatMap(({ slot, time, files }) => files.map((file) => ({ ...file, slot, time })))
  const total = t('total', files.length, sizeText(files.reduce((sum, { size }) => sum + size, 0)))
  const name = title || sessionId
  // By slot, so that what was quarantined after this list was read is not discarded unseen.
  const all = { subject: `${name} · ${total}`, requests: slots.map(({ slot }) => ({ sessionId, slot })) }
  return (
    <section className="rewind-files" aria-label={name}>
      <header className="rewind-line">
        <div className="rewind-grow">
          <h3>{name}</h3>
          <p className="rewind-quiet">
            {total} · {cwd}
          </p>
        </div>
        <Button variant="outline" size="sm" onClick={() => onDiscard(all)}>
          {t('discardAll')}
        </Button>
      </header>
      <ul>
        <Paged items={files}>
          {({ slot, name, label, size, time }) => (
            <li key={`${slot}/${name}`} className="rewind-file rewind-line">
              <span className="rewind-path rewind-grow">{label}</span>
              <span className="rewind-quiet">
                {sizeText(size)} · {timeText(t.locale, time)}
              </span>
              <Button
                size="sm"
                aria-label={t('discardOne', label)}
                onClick={() => onDiscard({ subject: label, requests: [{ sessionId, slot, name }] })}
              >
                {t('discard')}
              </Button>
            </li>
          )}
        </Paged>
      </ul>
    </section>
  )
}

/** The page in Settings. */
export function Quarantine(): ReactNode {
  const app = useApp()
  const t = useWords()
  const [asked, setAsked] = useState<Discard>()
  const [failure, setFailure] = useState<Refusal>()
  const { value, refusal } = useAnswer(useStore(app.epoch), (signal) =>
    Promise.all([app.host.info(), app.host.call('quarantine', {}, signal)]),
  )
  const [info, slots] = value ?? []
  const bySession = new Map<string, QuarantineSlot[]>()
  for (const slot of slots ?? []) bySession.set(slot.sessionId, [...(bySession.get(slot.sessionId) ?? []), slot])

  const close = (): void => setAsked(undefined)
  const discard = async ({ requests }: Discard): Promise<void> => {
    close()
    setFailure(undefined)
    try {
      for (const request of requests) await app.host.call('quarantineDiscard', request)
    } catch (error) {
      setFailure(toRefusal(error))
    }
    app.refresh()
  }
  return (
    <div className="rewind-body rewind-settings">
      <h2>{t('quarantine')}</h2>
      {info && (
        <p className="rewind-quiet">
          {t('quarantineAbout')} <span className="rewind-path">{info.quarantineFolder}</span>
        </p>
      )}
      <Problem refusal={refusal ?? failure} />
      {!refusal && bySession.size === 0 && <p>{t(slots ? 'quarantineEmpty' : 'loading')}</p>}
      {[...bySession].map(([sessionId, slots]) => (
        <SessionFiles key={sessionId} slots={slots} onDiscard={setAsked} />
      ))}
      {asked && (
        <Modal
          open
          onClose={close}
          title={t('discardTitle')}
          closeLabel={t('close')}
          footer={
            <>
              <Button variant="outline" autoFocus onClick={close}>
                {t('cancel')}
              </Button>
              <Button variant="primary" onClick={() => discard(asked)}>
                {t('discard')}
              </Button>
            </>
          }
        >
          <div className="rewind-body">
            <blockquote>{asked.subject}</blockquote>
            <p>{t('discardWarning')}</p>
          </div>
        </Modal>
      )}
    </div>
  )
}
