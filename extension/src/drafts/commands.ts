import { type Disposable, env, l10n, Uri, window } from 'vscode'
import { Problem } from '../errors.ts'
import type { MessageRef, Sessions } from '../host/sessions.ts'
import { MAX_REQUEST_BYTES, RewindError } from '../protocol.ts'
import { onRow, registerCommands } from '../ui/commands.ts'
import { sessionTitle } from '../ui/format.ts'
import { ask } from '../ui/notify.ts'
import { plain } from '../ui/text.ts'
import { type Drafts, type StoredDraft, textUri } from './store.ts'

/** A draft's row, its document, or nothing for the active editor. */
type Origin = { draft: StoredDraft } | Uri | undefined

export function registerDraftCommands(drafts: Drafts, sessions: Sessions): Disposable {
  const sending = new Set<string>()

  async function draftOf(origin: Origin): Promise<StoredDraft> {
    const uri = origin instanceof Uri ? origin : origin ? textUri(origin.draft) : window.activeTextEditor?.document.uri
    const draft = uri && (await drafts.at(uri))
    if (!draft) throw new Problem(l10n.t('This is not a draft, or it has been sent or discarded.'))
    return draft
  }

  async function show(draft: StoredDraft): Promise<void> {
    await window.showTextDocument(textUri(draft), { preview: false })
  }

  async function send(stored: StoredDraft): Promise<void> {
    const { sessionId } = stored
    const draft = await drafts.content(stored)
    if (draft.text.trim() === '' && draft.images.length === 0) throw new Problem(l10n.t('The draft is empty.'))
    // The host would close the socket without a word.
    const bytes = Buffer.byteLength(JSON.stringify(draft))
    if (bytes > MAX_REQUEST_BYTES - 1024) throw new RewindError('TOO_LARGE', String(bytes))
    await sessions.request('send', { sessionId, draft })
    window.setStatusBarMessage(plain(l10n.t('Sent to “{0}”', sessionTitle(sessions.get(sessionId)))), 5000)
    // What was typed while the message was on its way is not sent yet.
    if ((await drafts.text(stored)) === draft.text) await drafts.discard(stored)
  }

  return registerCommands({
    editMessage: onRow(async ({ sessionId, messageId }: MessageRef) => {
      const ref = { sessionId, messageId }
      await show(await drafts.create(ref, await sessions.request('draft', ref)))
    }),
    openDraft: async (origin: Origin) => show(await draftOf(origin)),
    async sendDraft(origin: Origin) {
      const draft = await draftOf(origin)
      if (sending.has(draft.folder)) return
      sending.add(draft.folder)
      await send(draft).finally(() => sending.delete(draft.folder))
    },
    copyDraft: async (origin: Origin) => env.clipboard.writeText(await drafts.text(await draftOf(origin))),
    async discardDraft(origin: Origin) {
      const draft = await draftOf(origin)
      const untouched = (await drafts.text(draft)) === draft.original
      const question = l10n.t('Discard this draft?')
      if (untouched || (await ask(question, l10n.t('Your edits to it will be lost.'), l10n.t('Discard')))) {
        await drafts.discard(draft)
      }
    },
    async removeAttachment(origin: Origin, file: string) {
      const draft = await draftOf(origin)
      await drafts.save({ ...draft, images: draft.images.filter((image) => image.file !== file) })
    },
  })
}
