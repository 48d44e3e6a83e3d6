import type { Image } from '../protocol/index.ts'
import { type App, useApp } from './app.ts'
import { bytesOf } from './host.ts'
import type { InputActions, SessionProps } from './shell.ts'

/** A session's composer as it is now. */
export interface Composing {
  readonly app: App
  readonly sessionId: string
  readonly actions: InputActions
  readonly draft: string
  /** The ids of its images. */
  readonly attached: readonly string[]
}

export function useComposing({ sessionId, useInput, inputActions }: SessionProps): Composing {
  const draft = useInput((input) => input.draft)
  const attached = useInput((input) => input.attachmentIds ?? input.imageIds) ?? []
  return { app: useApp(), sessionId, actions: inputActions, attached, draft }
}

export function joined(draft: string, text: string): string {
  return draft === text ? text : [draft, text].filter(Boolean).join('\n\n')
}

/** The bytes of each image that Rewind attached, by its id. DSH's draft images last no longer than the page either. */
const dataById = new Map<string, string>()

/** Attaches those that are not there already. Gives the ids of all, in order, or nothing where the composer refuses. */
export function attach(
  { app, sessionId, actions, attached }: Composing,
  images: readonly Image[],
): string[] | undefined {
  const idOf = ({ data }: Image) => attached.find((id) => dataById.get(id) === data)
  const wanted = images.filter((image) => !idOf(image))
  if (wanted.length === 0) return images.flatMap((image) => idOf(image) ?? [])
  const files = wanted.map(({ data, name, mediaType }) => new File([bytesOf(data)], name ?? '', { type: mediaType }))
  const conversation = app.shell.get('conversation')
  const drafts = conversation?.createDrafts?.(sessionId, files) ?? conversation?.createDraftImages?.(files) ?? []
  const ids = drafts.map(({ id }) => id)
  if (ids.length === 0) app.features.lost('images-in-composer')
  if (ids.length === 0 || !(actions.addAttachments ?? actions.addImages)?.(ids)) return undefined
  for (const [index, id] of ids.entries()) dataById.set(id, wanted[index]?.data ?? '')
  return images.flatMap((image) => idOf(image) ?? ids[wanted.indexOf(image)] ?? [])
}

export function detach({ actions }: Composing, ids: readonly string[]): void {
  for (const id of ids) {
    ;(actions.removeAttachment ?? actions.removeImage)?.(id)
    dataById.delete(id)
  }
}
