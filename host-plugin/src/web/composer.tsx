import { type ReactNode, useEffect, useSyncExternalStore } from 'react'
import type { Draft } from '../protocol/index.ts'
import { type App, useApp, usePageView } from './app.ts'
import { bytesOf } from './host.ts'
import { isDone, markDone } from './memory.ts'
import type { InputActions, SessionProps } from './shell.ts'
import { useAnswer, useStore } from './store.ts'

/** What a recall put in a composer. */
interface Returned {
  readonly operationId: string
  readonly before: string
  readonly after: string
  readonly imageIds: readonly string[]
}

/** By session. DSH's draft images last no longer than the page either. */
const returned = new Map<string, Returned>()

function onVisibility(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener)
  return () => document.removeEventListener('visibilitychange', listener)
}

function attach({ shell }: App, sessionId: string, actions: InputActions, { images }: Draft): string[] {
  const files = images.map(
    ({ data, name, mediaType }) => new File([bytesOf(atob(data))], name ?? '', { type: mediaType }),
  )
  const conversation = shell.get('conversation')
  const drafts = conversation?.createDrafts?.(sessionId, files) ?? conversation?.createDraftImages?.(files) ?? []
  const ids = drafts.map(({ id }) => id)
  return ids.length > 0 && (actions.addAttachments ?? actions.addImages)?.(ids) ? ids : []
}

/**
 * Returns the recalled message to the composer, once, after whatever is there. If the recall is overtaken, by an undo
 * for one, and the text has not been touched, it is taken out again.
 */
export function Composer({ sessionId, useInput, inputActions }: SessionProps): ReactNode {
  const app = useApp()
  const { view } = usePageView(sessionId)
  const move = view?.latest
  const messageId = move && !isDone('returned', sessionId, move) ? move.recalled : undefined
  const due = useAnswer(`${useStore(app.epoch)}:${sessionId}:${messageId}`, async (signal) =>
    messageId === undefined ? undefined : app.host.call('draft', { sessionId, messageId }, signal),
  )
  const draft = useInput((input) => input.draft)
  // A typed command clears the composer as it ends, and a tab in the background must leave the text to the one in use.
  const free = useInput((input) => input.phase === 'plain')
  const visible = useSyncExternalStore(onVisibility, () => !document.hidden)

  useEffect(() => {
    if (!view || !free) return
    const earlier = returned.get(sessionId)
    let before = draft
    if (earlier && earlier.operationId !== move?.operationId) {
      returned.delete(sessionId)
      if (draft === earlier.after) {
        before = earlier.before
        inputActions.setDraft(before)
        for (const id of earlier.imageIds) (inputActions.removeAttachment ?? inputActions.removeImage)?.(id)
      }
    }
    if (!move || !due.value || due.pending || !visible || isDone('returned', sessionId, move)) return
    markDone('returned', sessionId, move)
    const { text, images } = due.value
    const after = before === text ? text : [before, text].filter(Boolean).join('\n\n')
    inputActions.setDraft(after)
    const imageIds = attach(app, sessionId, inputActions, due.value)
    returned.set(sessionId, { operationId: move.operationId, before, after, imageIds })
    app.unreturned.set(imageIds.length < images.length ? { operationId: move.operationId } : undefined)
  })
  useEffect(() => {
    if (move && due.refusal && !due.pending) app.unreturned.set({ operationId: move.operationId, refusal: due.refusal })
  }, [app, move, due.refusal, due.pending])
  return null
}
