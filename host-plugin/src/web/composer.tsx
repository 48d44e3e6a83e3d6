import { type ReactNode, useEffect, useLayoutEffect } from 'react'
import type { Draft, Image, PageMove } from '../protocol/index.ts'
import { useApp, usePageView } from './app.ts'
import { attach, type Composing, detach } from './draft-images.ts'
import { remember, remembered, useIsWindowInUse } from './memory.ts'
import type { SessionProps } from './shell.ts'
import { useAnswer, useStore } from './store.ts'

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

function filledOf(sessionId: string): Filled | undefined {
  return JSON.parse(remembered('filled', sessionId) ?? 'null') ?? undefined
}

function setFilled(sessionId: string, filled: Filled | undefined): void {
  remember('filled', sessionId, filled && JSON.stringify(filled))
}

export function joined(draft: string, text: string): string {
  return draft === text ? text : [draft, text].filter(Boolean).join('\n\n')
}

export function useComposing({ sessionId, useInput, inputActions }: SessionProps): Composing & { draft: string } {
  const draft = useInput((input) => input.draft)
  const attached = useInput((input) => input.attachmentIds ?? input.imageIds) ?? []
  return { app: useApp(), sessionId, actions: inputActions, attached, draft }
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
  const images =
    held.images.length === held.ids.length
      ? held.images.filter((_, index) => composing.attached.includes(held.ids[index] ?? ''))
      : held.images
  heldImages.set(composing.sessionId, { images, ids: [] })
}

/** The command that the user has begun to type at the start or the end of `text`, or in its place. */
function typedCommand(draft: string, text: string, name: string): string | undefined {
  const added = [
    draft.startsWith(text) && draft.slice(text.length),
    draft.endsWith(text) && draft.slice(0, -text.length),
    draft,
  ]
  return added.find((part): part is string => part !== false && isCommand(part, name))?.trimStart()
}

function isCommand(text: string, name: string): boolean {
  return text.trimStart().split(/\s/)[0] === `/${name}`
}

/**
 * Only a line that begins with the command is one: typed after the recalled text it would go to the agent, and with an
 * image DSH refuses it. So the recalled message steps aside while the command is typed, and then comes back.
 */
function makeRoom(composing: Composing & { draft: string }, filled: Filled, name: string, free: boolean): void {
  const { sessionId, actions, draft } = composing
  if (!filled.aside) {
    const command = typedCommand(draft, filled.after, name)
    if (command === undefined) return
    takeImages(composing)
    // A user who has typed over the text does not want it back.
    setFilled(
      sessionId,
      command === draft.trimStart() && !draft.includes(filled.after)
        ? { ...filled, before: '', after: '', aside: true }
        : { ...filled, aside: true },
    )
    actions.setDraft(command)
  } else if (free && !isCommand(draft, name) && !(draft !== '' && `/${name}`.startsWith(draft))) {
    setFilled(sessionId, { ...filled, aside: false })
    actions.setDraft(filled.after + draft)
    const images = heldImages.get(sessionId)?.images
    if (images) putImages(composing, filled.operationId, images)
  }
}

/** The conversation has moved on from the recall. What it put in the composer goes, unless the user has edited it. */
function takeOut(composing: Composing & { draft: string }, filled: Filled): void {
  if (composing.draft === filled.after) {
    composing.actions.setDraft(filled.before)
    takeImages(composing)
  }
  heldImages.delete(composing.sessionId)
  setFilled(composing.sessionId, undefined)
}

function fillWith(composing: Composing & { draft: string }, { operationId }: PageMove, { text, images }: Draft): void {
  const { sessionId, actions, draft } = composing
  const after = joined(draft, text)
  remember('returned', sessionId, operationId)
  setFilled(sessionId, { operationId, before: draft, after, imageCount: images.length })
  actions.setDraft(after)
  putImages(composing, operationId, images)
}

function overtakes(move: PageMove | undefined, filled: Filled): boolean {
  return !move || move.kind === 'recall' || move.kind === 'switch' || (move.kind === 'undo' && !filled.passed)
}

/** Returns the recalled message to the composer, once, after whatever is there. */
export function Composer(props: SessionProps): ReactNode {
  const composing = useComposing(props)
  const { app, sessionId, draft } = composing
  const { view } = usePageView(sessionId)
  const name = useStore(app.commandName)
  const inUse = useIsWindowInUse(sessionId)
  // A typed command clears the composer as it ends.
  const free = props.useInput((input) => input.phase === 'plain')
  const move = view?.latest
  const messageId = move?.recalled
  const filled = filledOf(sessionId)
  const due = move !== undefined && remembered('returned', sessionId) !== move.operationId
  const imagesLost =
    filled?.operationId === move?.operationId && Boolean(filled?.imageCount) && !heldImages.has(sessionId)
  const recalled = useAnswer(
    `${useStore(app.epoch)}:${sessionId}:${(due || imagesLost) && move?.operationId}`,
    async (signal) =>
      (due || imagesLost) && messageId !== undefined
        ? app.host.call('draft', { sessionId, messageId, step: move?.step }, signal)
        : undefined,
  )
  const message = recalled.pending ? undefined : recalled.value

  // Before the browser takes the next key. Each change draws this again, which takes the next step.
  useLayoutEffect(() => {
    if (!view || !inUse) return
    const now = filledOf(sessionId)
    const typing = !free || draft.startsWith('/')
    if (now && !now.aside && now.operationId !== move?.operationId && !typing) {
      if (overtakes(move, now)) takeOut(composing, now)
      else if (move) setFilled(sessionId, { ...now, operationId: move.operationId, passed: true })
    } else if (move && message && !now && !typing && remembered('returned', sessionId) !== move.operationId) {
      fillWith(composing, move, message)
    } else if (now && name) makeRoom(composing, now, name, free)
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
