import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { ReactNode } from 'react'
import {
  countText,
  diffText,
  dotted,
  type FileDiff,
  type FileNode,
  fileTree,
  type Hunk,
  moveText,
  type Step,
  statusLetter,
  stepText,
} from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { Diff } from './diff.tsx'
import { useMessageSelect } from './message-select.tsx'
import { Dialog } from './modal.tsx'
import { Paged, Problem, TreeRow } from './parts.tsx'
import { useAnswer } from './store.ts'

interface Place {
  readonly sessionId: string
  readonly messageId: string
  readonly step?: number
}

/** `subject` names what is reverted, for a screen reader. */
function Revert({
  place,
  subject,
  ...part
}: {
  place: Place
  subject: string
  paths?: string[]
  line?: number
}): ReactNode {
  const app = useApp()
  const label = moveText(useWords().locale, 'revert', 'confirm')
  const { sessionId, ...from } = place
  return (
    <Button
      size="sm"
      aria-label={`${label} ${subject}`}
      onClick={() => app.preview(sessionId, { kind: 'revert', ...from, ...part })}
    >
      {label}
    </Button>
  )
}

/** A file's diff and, where it has several, its hunks, each of which can be reverted alone. */
function FileChanges({ place, file }: { place: Place; file: FileDiff }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const { sessionId } = place
  const { path, label, before, after } = file
  const { value: hunks = [] } = useAnswer(undefined, async (signal) =>
    before.kind === 'file' && after.kind === 'file'
      ? host.call('hunks', { sessionId, before: before.hash, after: after.hash }, signal)
      : [],
  )
  const row = ({ line, added, removed }: Hunk): ReactNode => (
    <TreeRow
      key={line}
      label={`${t('hunk', line)}  +${added} -${removed}`}
      after={<Revert place={place} paths={[path]} line={line} subject={`${label}:${line}`} />}
    />
  )
  return (
    <>
      <Diff sessionId={sessionId} diff={file} />
      <ul>{hunks.length > 1 && <Paged items={hunks}>{row}</Paged>}</ul>
    </>
  )
}

function Files({ place, nodes }: { place: Place; nodes: readonly FileNode<FileDiff>[] }): ReactNode {
  const { locale } = useWords()
  const row = ({ kind, id, name, files, open, children }: FileNode<FileDiff>): ReactNode => {
    const file = kind === 'file' ? files[0] : undefined
    const label = (
      <>
        {file && <span className="rewind-badge">{statusLetter(file)}</span>}
        <span className="rewind-path">{name}</span>
        <span className="rewind-quiet">{file ? diffText(locale, file) : countText(locale, files.length, 'file')}</span>
      </>
    )
    const revert = <Revert place={place} paths={files.map(({ path }) => path)} subject={name} />
    return (
      <TreeRow key={id} open={open} label={label} after={revert}>
        {file ? <FileChanges place={place} file={file} /> : <Files place={place} nodes={children} />}
      </TreeRow>
    )
  }
  return (
    <ul>
      <Paged items={nodes}>{row}</Paged>
    </ul>
  )
}

function Changes({ place }: { place: Place }): ReactNode {
  const { host } = useApp()
  const { locale } = useWords()
  const { value, refusal } = useAnswer(undefined, (signal) => host.call('changes', place, signal))
  return refusal ? <Problem refusal={refusal} /> : <Files place={place} nodes={fileTree(locale, value ?? [])} />
}

function StepRow({ place, name, step }: { place: Place; name: string; step: Step }): ReactNode {
  const app = useApp()
  const t = useWords()
  const { sessionId, ...from } = place
  const count = step.fileCount
  const label = (
    <>
      <span className="rewind-badge">{name}</span>
      <span className="rewind-name">{stepText(t.locale, step)}</span>
      <span className="rewind-quiet">
        {dotted(count > 0 && countText(t.locale, count, 'file'), step.folded && t('folded'))}
      </span>
    </>
  )
  const buttons = (
    <>
      {count > 0 && <Revert place={place} subject={name} />}
      <Button
        size="sm"
        variant="outline"
        aria-label={t('backToStep', name)}
        onClick={() => app.preview(sessionId, { kind: 'recall', ...from })}
      >
        {t('backToHere')}
      </Button>
    </>
  )
  return (
    <TreeRow label={label} after={buttons}>
      {count > 0 && <Changes place={place} />}
    </TreeRow>
  )
}

function Steps({ place, number }: { place: Place; number: number }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const { value: steps, refusal } = useAnswer(undefined, (signal) => host.call('steps', place, signal))
  if (refusal) return <Problem refusal={refusal} />
  if (!steps?.length) return <p className="rewind-quiet">{t(steps ? 'noSteps' : 'loading')}</p>
  return (
    <div className="rewind-files">
      <ul>
        <Paged items={steps}>
          {(step) => (
            <StepRow
              key={step.number}
              place={{ ...place, step: step.number }}
              name={`${number}.${step.number}`}
              step={step}
            />
          )}
        </Paged>
      </ul>
    </div>
  )
}

/** A message's steps with their files. Each button opens the usual preview. */
export function StepsDialog({ sessionId, messageId }: { sessionId: string; messageId?: string }): ReactNode {
  const app = useApp()
  const t = useWords()
  const { chosen, select, refusal } = useMessageSelect(sessionId, messageId, t('message'))
  const footer = chosen && (
    <>
      <Button variant="outline" onClick={() => app.dialog.set({ kind: 'fold', sessionId, messageId: chosen.id })}>
        {t('foldFromHere')}
      </Button>
      <Button
        variant="outline"
        disabled={chosen.fileCount === 0}
        onClick={() => app.preview(sessionId, { kind: 'revert', messageId: chosen.id })}
      >
        {t('revertAll')}
      </Button>
    </>
  )
  return (
    <Dialog wide title={t('stepsTitle')} footer={footer} onClose={app.closeDialog}>
      {select}
      <Problem refusal={refusal} />
      {chosen && <Steps key={chosen.id} place={{ sessionId, messageId: chosen.id }} number={chosen.number} />}
      <p className="rewind-quiet">{t('stepsAbout')}</p>
    </Dialog>
  )
}
