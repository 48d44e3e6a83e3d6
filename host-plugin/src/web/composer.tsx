import { type ReactNode, useEffect, useLayoutEffect } from 'react'
import type { Draft, Image, PageMove } from '../protocol/index.ts'
import { usePageView } from './app.ts'
import { attach, type Composing, detach, joined, useComposing } from './draft.ts'
import { remember, remembered, useIsWindowInUse } from './memory.ts'
import type { SessionProps } from './shell.ts'
import { useAnswer, useStore } from './store.ts'
import { useRevision } from './transcript.tsx'

/** What a recall put in the composer. It is remembered over a reload, as DSH remembers the draft's text. */
interface Filled {
  readonly operationId: string
  /** The user's own draft, and that draft with the recalled text added. */
  readonly before: string
  readonly after: string
  readonly imageCount: number
  /** It has made room for a typed command, and comes back after that. */
  readonly aside?: boolean
  /** Another operation has come since, so the next undo is not of this recall. */
  readonly passed?: boolean
}

/** By session: the images of `Filled`, and their ids while they are attached. A reload loses them. */
const heldImages = new Map<string, { images: readonly Image[]; ids: readonly string[] }>()

/** Each window has its own draft. A new one starts with the draft that DSH last stored, which another may have filled. */
function filledOf({ sessionId, draft }: Composing): Filled | undefined {
  const [own, latest] = [sessionStorage, localStorage].map((storage): Filled | null =>
    JSON.parse(remembered('filled', sessionId, storage) ?? 'null'),
  )
  return own ?? (latest?.after && draft.includes(latest.after) ? latest : undefined)
}

function setFilled(sessionId: string, filled: Filled | undefined): void {
  for (const storage of [sessionStorage, localStorage])
    remember('filled', sessionId, filled && JSON.stringify(filled), storage)
}

function putImages(composing: Composing, operationId: string, images: readonly Image[]): void {
  const ids = attach(composing, images)
  heldImages.set(composing.sessionId, { images, ids: ids ?? [] })
  composing.app.unreturned.set(ids ? undefined : { operationId })
}

function takeImages(composing: Composing): void {
  const held = heldImages.get(composing.sessionId)
  if (!held) return
  detach(composing, held.ids)
  // One that the user has removed stays removed.
  const images = held.images.filter((_, index) => composing.attached.includes(held.ids[index] ?? ''))
  heldImages.set(composing.sessionId, { images, ids: [] })
}

function isCommand(text: string, command: string): boolean {
  return text.trimStart().split(/\s/)[0] === command
}

/** Whether `text` is the command, or as much of it as has been typed so far. */
function beginsCommand(text: string, command: string): boolean {
  return text !== '' && (command.startsWith(text) || isCommand(text, command))
}

/**
 * Only a line that begins with the command is one: typed after the recalled text it would go to the agent, and with an
 * image DSH refuses it. So the recalled message steps aside once the command's name is typed beside it or over it.
 */
function stepAside(composing: Composing, filled: Filled, command: string): void {
  const { sessionId, actions, draft } = composing
  const { after } = filled
  const rest = draft.startsWith(after)
    ? draft.slice(after.length)
    : draft.endsWith(after)
      ? draft.slice(0, -after.length)
      : undefined
  const typed = rest ?? draft
  if (!isCommand(typed, command)) return
  takeImages(composing)
  // A user who has typed over the text does not want it back.
  setFilled(sessionId, { ...filled, ...(rest === undefined && { before: '', after: '' }), aside: true })
  if (typed !== draft) actions.setDraft(typed.trimStart())
}

function comeBack(composing: Composing, filled: Filled): void {
  const { sessionId, actions, draft } = composing
  setFilled(sessionId, { ...filled, aside: false })
  actions.setDraft(filled.after + draft)
  const images = heldImages.get(sessionId)?.images
  if (images) putImages(composing, filled.operationId, images)
}

/** The conversation has moved on from the recall. What it put in the composer goes, unless the user has edited it. */
function takeOut(composing: Composing, { before, after }: Filled): void {
  if (composing.draft === after) {
    composing.actions.setDraft(before)
    takeImages(composing)
  }
  heldImages.delete(composing.sessionId)
  setFilled(composing.sessionId, undefined)
}

function fillWith(composing: Composing, { operationId }: PageMove, { text, images }: Draft): void {
  const { sessionId, actions, draft } = composing
  const after = joined(draft, text)
  remember('returned', sessionId, operationId)
  setFilled(sessionId, { operationId, before: draft, after, imageCount: images.length })
  actions.setDraft(after)
  putImages(composing, operationId, images)
}

/** Returns the recalled message to the composer, once, after whatever is there. */
export function Composer(props: SessionProps): ReactNode {
  const composing = useComposing(props)
  const { app, sessionId, draft } = composing
  const { view } = usePageView(sessionId)
  const command = `/${useStore(app.commandName) ?? ''}`
  const inUse = useIsWindowInUse(sessionId)
  // DSH clears the composer as a typed command ends, and would clear the recalled text with it.
  const typing = props.useInput((input) => input.phase !== 'plain') || beginsCommand(draft, command)
  const isCurrent = (useRevision(props)?.moved ?? -1) < (view?.length ?? 0)
  const move = view?.latest
  const isDue = (): boolean => move !== undefined && remembered('returned', sessionId) !== move.operationId
  const stored = filledOf(composing)
  const imagesLost =
    stored?.operationId === move?.operationId && Boolean(stored?.imageCount) && !heldImages.has(sessionId)
  const messageId = isDue() || imagesLost ? move?.recalled : undefined
  const recalled = useAnswer(`${useStore(app.epoch)}:${move?.operationId}:${messageId}`, async (signal) =>
    messageId === undefined ? undefined : app.host.call('draft', { sessionId, messageId, step: move?.step }, signal),
  )
  const message = recalled.pending ? undefined : recalled.value

  // This runs before the browser takes the next key. It takes one step, which draws the component again for the next.
  useLayoutEffect(() => {
    if (!view || !inUse) return
    const filled = filledOf(composing)
    if (filled && !filled.aside) stepAside(composing, filled, command)
    if (typing || !isCurrent || filled?.aside !== filledOf(composing)?.aside) return
    if (!filled) {
      if (move && message && isDue()) fillWith(composing, move, message)
    } else if (filled.aside) comeBack(composing, filled)
    else if (filled.operationId === move?.operationId) return
    else if (!move || move.kind === 'recall' || move.kind === 'switch' || (move.kind === 'undo' && !filled.passed))
      takeOut(composing, filled)
    else setFilled(sessionId, { ...filled, operationId: move.operationId, passed: true })
  })

  useEffect(() => {
    if (!move || recalled.pending) return
    const { operationId } = move
    if (recalled.refusal) app.unreturned.set({ operationId, refusal: recalled.refusal })
    else if (imagesLost && message)
      app.unreturned.set({ operationId, retry: () => putImages(composing, operationId, message.images) })
  }, [app, move, recalled.refusal, recalled.pending, imagesLost, message])
  return null
}
