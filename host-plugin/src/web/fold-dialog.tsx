import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useState } from 'react'
import { type Refusal, toRefusal } from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { useMessageSelect } from './message-select.tsx'
import { Dialog } from './modal.tsx'
import { Problem } from './parts.tsx'

export function FoldDialog({ sessionId, messageId }: { sessionId: string; messageId?: string }): ReactNode {
  const app = useApp()
  const t = useWords()
  const { chosen, select, refusal } = useMessageSelect(sessionId, messageId, t('foldFrom'))
  const [focus, setFocus] = useState('')
  const [folding, setFolding] = useState<AbortController>()
  const [failure, setFailure] = useState<Refusal>()
  const stop = failure?.code === 'AGENT_BUSY'

  const close = (): void => {
    folding?.abort()
    app.closeDialog()
  }
  const fold = async (from: string): Promise<void> => {
    const controller = new AbortController()
    setFolding(controller)
    setFailure(undefined)
    try {
      await app.host.call(
        'fold',
        { sessionId, messageId: from, focus: focus.trim() || undefined, stop },
        controller.signal,
      )
      app.closeDialog()
    } catch (error) {
      setFailure(toRefusal(error))
      setFolding(undefined)
    }
  }
  const footer = (
    <>
      <Button variant="outline" onClick={close}>
        {t('cancel')}
      </Button>
      <Button variant="primary" disabled={!chosen || folding !== undefined} onClick={() => chosen && fold(chosen.id)}>
        {t(folding ? 'working' : stop ? 'stopAndFold' : 'fold')}
      </Button>
    </>
  )
  return (
    <Dialog wide title={t('foldTitle')} busy={!chosen} footer={footer} onClose={close}>
      <p>{t('foldAbout')}</p>
      <fieldset disabled={folding !== undefined}>
        {select}
        <label className="rewind-field">
          {t('foldFocus')}
          <input type="text" value={focus} onChange={(event) => setFocus(event.target.value)} />
        </label>
      </fieldset>
      <Problem refusal={refusal ?? failure} />
    </Dialog>
  )
}
