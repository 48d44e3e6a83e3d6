import { type Disposable, env, l10n, Range, Uri, window, workspace } from 'vscode'
import { Problem } from '../errors.ts'
import type { MessageRef, SessionRef, Sessions } from '../host/sessions.ts'
import { MAX_REQUEST_BYTES, RewindError } from '../protocol.ts'
import { ignoringDoubleClick, onRow, registerCommands } from '../ui/commands.ts'
import { sessionTitle } from '../ui/format.ts'
import { ask, withSlowNotice } from '../ui/notify.ts'
import { plain } from '../ui/text.ts'
import { type Drafts, type StoredDraft, textUri } from './store.ts'

/** A draft's row, its document, or nothing for the active editor. */
type Origin = { draft: StoredDraft } | Uri | undefined

export function registerDraftCommands(drafts: Drafts, sessions: Sessions): Disposable {
  const { sending } = drafts

  async function draftOf(origin: Origin): Promise<StoredDraft> {
    const uri = origin instanceof Uri ? origin : origin ? textUri(origin.draft) : window.activeTextEditor?.document.uri
    const draft = uri && (await drafts.at(uri))
    if (!draft) throw new Problem(l10n.t('This is not a draft, or it has been sent or discarded.'))
    return draft
  }

  async function show(draft: StoredDraft): Promise<void> {
    const document = await workspace.openTextDocument(textUri(draft))
    const { end } = document.lineAt(document.lineCount - 1).range
    await window.showTextDocument(document, { preview: false, selection: new Range(end, end) })
  }

  async function send(stored: StoredDraft): Promise<void> {
    const { sessionId } = stored
    const draft = await drafts.content(stored)
    if (draft.text.trim() === '' && draft.images.length === 0) throw new Problem(l10n.t('The draft is empty.'))
    // The host would close the socket without a word.
    const bytes = Buffer.byteLength(JSON.stringify(draft))
    if (bytes > MAX_REQUEST_BYTES - 1024) throw new RewindError('TOO_LARGE', String(bytes))
    const session = sessionTitle(sessions.get(sessionId))
    await withSlowNotice(l10n.t('Sending to “{0}”…', session), sessions.request('send', { sessionId, draft }))
    window.setStatusBarMessage(plain(l10n.t('Sent to “{0}”', session)), 5000)
    // What was typed while the message was on its way is not sent yet.
    const left = await drafts.at(textUri(stored))
    if (left && (await drafts.text(left)) === draft.text) await drafts.discard(left)
  }

  /** The newest open session that a recall has left amid a message. */
  async function pausedSession(): Promise<string> {
    for (const { id } of sessions.list().filter(({ state }) => state === 'idle')) {
      if ((await sessions.view(id)).canContinue) return id
    }
    throw new RewindError('NOTHING_TO_CONTINUE')
  }

  return registerCommands({
    editMessage: onRow(async ({ sessionId, messageId, step }: MessageRef) => {
      const ref = { sessionId, messageId, step }
      await show(await drafts.create(ref, await sessions.request('draft', ref)))
    }),
    continue: ignoringDoubleClick(async (ref?: SessionRef) => {
      const sessionId = ref?.sessionId ?? (await pausedSession())
      await withSlowNotice(l10n.t('Continuing…'), sessions.request('continue', { sessionId }))
      await drafts.discardUnedited(sessionId, ({ step }) => step !== undefined)
    }),
    openDraft: async (origin: Origin) => show(await draftOf(origin)),
    async sendDraft(origin: Origin) {
      const draft = await draftOf(origin)
      if (sending.has(draft.folder)) return
      sending.add(draft.folder)
      await send(draft).finally(() => sending.delete(draft.folder))
    },
    copyDraft: async (origin: Origin) => env.clipboard.writeText(await drafts.text(await draftOf(origin))),
    discardDraft: ignoringDoubleClick(async (origin: Origin) => {
      const draft = await draftOf(origin)
      const agreed = () =>
        ask(l10n.t('Discard this draft?'), l10n.t('Its text is kept nowhere else.'), l10n.t('Discard'))
      if ((await drafts.isUnedited(draft)) || (await agreed())) await drafts.discard(draft)
    }),
    removeAttachment: ignoringDoubleClick(async (origin: Origin, file: string) => {
      const draft = await draftOf(origin)
      await drafts.save({ ...draft, images: draft.images.filter((image) => image.file !== file) })
    }),
  })
}
