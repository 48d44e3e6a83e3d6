import type { Image } from '../protocol/index.ts'
import type { App } from './app.ts'
import { bytesOf } from './host.ts'
import type { InputActions } from './shell.ts'

export interface Composing {
  readonly app: App
  readonly sessionId: string
  readonly actions: InputActions
  /** The ids of the images that the composer holds now. */
  readonly attached: readonly string[]
}

/** The bytes of each image that Rewind attached, by its id. DSH's draft images last no longer than the page either. */
const dataById = new Map<string, string>()

/** Attaches those that are not there already. Gives the ids of all, or nothing where the composer refuses. */
export function attach(
  { app, sessionId, actions, attached }: Composing,
  images: readonly Image[],
): string[] | undefined {
  const there = attached.filter((id) => images.some(({ data }) => dataById.get(id) === data))
  const wanted = images.filter(({ data }) => !there.some((id) => dataById.get(id) === data))
  if (wanted.length === 0) return there
  const files = wanted.map(({ data, name, mediaType }) => new File([bytesOf(data)], name ?? '', { type: mediaType }))
  const conversation = app.shell.get('conversation')
  const drafts = conversation?.createDrafts?.(sessionId, files) ?? conversation?.createDraftImages?.(files) ?? []
  const ids = drafts.map(({ id }) => id)
  if (ids.length === 0) app.features.lost('images-in-composer')
  if (ids.length === 0 || !(actions.addAttachments ?? actions.addImages)?.(ids)) return undefined
  for (const [index, id] of ids.entries()) dataById.set(id, wanted[index]?.data ?? '')
  return [...there, ...ids]
}

export function detach({ actions }: Composing, ids: readonly string[]): void {
  for (const id of ids) {
    ;(actions.removeAttachment ?? actions.removeImage)?.(id)
    dataById.delete(id)
  }
}
