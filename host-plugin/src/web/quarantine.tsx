import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import {
  amountText,
  dotted,
  type FileNode,
  fileTree,
  type QuarantinedFile,
  type QuarantineSlot,
  type Refusal,
  sizeText,
  slotTitle,
  timeText,
  toRefusal,
  versionText,
} from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { FileText } from './diff.tsx'
import { Dialog } from './modal.tsx'
import { Paged, Problem, TreeRow } from './parts.tsx'
import { useAnswer, useStore } from './store.ts'

interface ActionProps {
  readonly kind: 'discard' | 'putBack'
  readonly label?: string
  /** What it acts on: a name, and what tells it from others of that name. */
  readonly name: string
  readonly detail: string
  run(): Promise<unknown>
  onFailure(failure: Refusal | undefined): void
}

/** A button that asks before it acts. */
function Action({ kind, label, name, detail, run, onFailure }: ActionProps): ReactNode {
  const app = useApp()
  const t = useWords()
  const [asking, setAsking] = useState(false)
  const close = (): void => setAsking(false)
  const confirm = async (): Promise<void> => {
    close()
    onFailure(undefined)
    await run().catch((error) => onFailure(toRefusal(error)))
    app.refresh()
  }
  const footer = (
    <>
      <Button variant="outline" onClick={close}>
        {t('cancel')}
      </Button>
      <Button variant="primary" onClick={confirm}>
        {t(kind)}
      </Button>
    </>
  )
  return (
    <>
      <Button size="sm" aria-label={label ?? `${t(kind)} ${name}`} onClick={() => setAsking(true)}>
        {label ?? t(kind)}
      </Button>
      {asking && (
        <Dialog title={t(`${kind}Title`)} footer={footer} onClose={close}>
          <blockquote>{`${name}\n${detail}`}</blockquote>
          <p>{t(`${kind}Warning`)}</p>
        </Dialog>
      )}
    </>
  )
}

function FileRow({ slot, file, name }: { slot: QuarantineSlot; file: QuarantinedFile; name: string }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const { locale } = t
  const [failure, setFailure] = useState<Refusal>()
  const id = { sessionId: slot.sessionId, slot: slot.slot, name: file.name }
  const isFile = file.kind !== 'repository'
  const facts = dotted(sizeText(file.size), isFile ? versionText(locale, file) : t('repository'))
  const about = {
    name: file.label,
    detail: dotted(slotTitle(locale, slot), timeText(locale, slot.time), facts),
    onFailure: setFailure,
  }
  const label = (
    <>
      <span className="rewind-path">{name}</span>
      <span className="rewind-quiet">{facts}</span>
    </>
  )
  const buttons = (
    <>
      {isFile && <Action kind="putBack" {...about} run={() => host.call('quarantinePutBack', id)} />}
      <Action kind="discard" {...about} run={() => host.call('quarantineDiscard', id)} />
    </>
  )
  return (
    <TreeRow label={label} after={buttons} below={<Problem refusal={failure} />}>
      {isFile && (
        <FileText label={file.label} size={file.size} read={(signal) => host.call('quarantineRead', id, signal)} />
      )}
    </TreeRow>
  )
}

function Files({ slot, nodes }: { slot: QuarantineSlot; nodes: readonly FileNode<QuarantinedFile>[] }): ReactNode {
  const { locale } = useWords()
  const row = ({ kind, id, name, files, open, children }: FileNode<QuarantinedFile>): ReactNode => {
    if (kind === 'file' && files[0]) return <FileRow key={files[0].name} slot={slot} file={files[0]} name={name} />
    const label = (
      <>
        <span className="rewind-path">{name}</span>
        <span className="rewind-quiet">{amountText(locale, files)}</span>
      </>
    )
    return (
      <TreeRow key={id} open={open} label={label}>
        <Files slot={slot} nodes={children} />
      </TreeRow>
    )
  }
  return (
    <ul>
      <Paged items={nodes}>{row}</Paged>
    </ul>
  )
}

function SessionFiles({ slots }: { slots: QuarantineSlot[] }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const { locale } = t
  const [failure, setFailure] = useState<Refusal>()
  const { sessionId, title, cwd } = slots[0] as QuarantineSlot
  const total = amountText(
    locale,
    slots.flatMap(({ files }) => files),
  )
  const name = title || sessionId
  // By slot, so that what was quarantined after this list was read is not discarded unseen.
  const discardAll = async (): Promise<void> => {
    for (const { slot } of slots) await host.call('quarantineDiscard', { sessionId, slot })
  }
  const slotRow = (slot: QuarantineSlot): ReactNode => {
    const label = (
      <>
        <span className="rewind-name">{slotTitle(locale, slot)}</span>
        <span className="rewind-quiet">{dotted(timeText(locale, slot.time), amountText(locale, slot.files))}</span>
      </>
    )
    return (
      <TreeRow key={slot.slot} open label={label}>
        <Files slot={slot} nodes={fileTree(locale, slot.files)} />
      </TreeRow>
    )
  }
  return (
    <section className="rewind-files" aria-label={name}>
      <header className="rewind-line">
        <div>
          <h3>{name}</h3>
          <p className="rewind-quiet">{dotted(total, cwd)}</p>
          <Problem refusal={failure} />
        </div>
        <Action
          kind="discard"
          label={t('discardAll')}
          name={name}
          detail={total}
          run={discardAll}
          onFailure={setFailure}
        />
      </header>
      <ul>
        <Paged items={slots}>{slotRow}</Paged>
      </ul>
    </section>
  )
}

/** The page in Settings. */
export function Quarantine(): ReactNode {
  const app = useApp()
  const t = useWords()
  const { value, refusal } = useAnswer(useStore(app.epoch), (signal) =>
    Promise.all([app.host.info(), app.host.call('quarantine', {}, signal)]),
  )
  const [info, slots] = value ?? []
  const bySession = new Map<string, QuarantineSlot[]>()
  for (const slot of slots ?? []) bySession.set(slot.sessionId, [...(bySession.get(slot.sessionId) ?? []), slot])
  return (
    <div className="rewind-body rewind-settings">
      <h2>{t('quarantine')}</h2>
      {info && (
        <p className="rewind-quiet">
          {t('quarantineAbout')} <span className="rewind-path">{info.quarantineFolder}</span>
        </p>
      )}
      <Problem refusal={refusal} />
      {!refusal && bySession.size === 0 && <p>{t(slots ? 'quarantineEmpty' : 'loading')}</p>}
      {[...bySession].map(([sessionId, slots]) => (
        <SessionFiles key={sessionId} slots={slots} />
      ))}
    </div>
  )
}
