import { CodeLens, type Command, Disposable, EventEmitter, l10n, languages, Range } from 'vscode'
import type { Sessions } from '../host/sessions.ts'
import { excerpt } from '../protocol.ts'
import { sessionTitle } from '../ui/format.ts'
import { plain } from '../ui/text.ts'
import { type Drafts, imageUri } from './store.ts'

/** The line of buttons and attachments above a draft. */
export function registerDraftLenses(drafts: Drafts, sessions: Sessions): Disposable {
  const changed = new EventEmitter<void>()
  const provider = languages.registerCodeLensProvider(
    { language: 'dsh-draft' },
    {
      onDidChangeCodeLenses: changed.event,
      async provideCodeLenses({ uri }) {
        const draft = await drafts.at(uri)
        if (!draft) return []
        const action = (name: string, title: string, ...rest: unknown[]): Command => ({
          title,
          command: `dshRewind.${name}`,
          arguments: [uri, ...rest],
        })
        const session = plain(excerpt(sessionTitle(sessions.get(draft.sessionId)), 40))
        const goOn: Command = {
          title: `$(debug-continue)\u00A0${l10n.t('Continue without a correction')}`,
          command: 'dshRewind.continue',
          arguments: [{ sessionId: draft.sessionId }],
        }
        const buttons = [
          action('sendDraft', `$(send)\u00A0${l10n.t('Send to “{0}”', session)}`),
          ...(draft.step === undefined ? [] : [goOn]),
          action('copyDraft', l10n.t('Copy')),
          action('discardDraft', l10n.t('Discard')),
          ...draft.images.flatMap(({ file, name }): Command[] => [
            {
              title: `$(file-media)\u00A0${plain(excerpt(name ?? file, 30))}`,
              command: 'vscode.open',
              arguments: [imageUri(draft, file)],
            },
            action('removeAttachment', l10n.t('Remove'), file),
          ]),
        ]
        return buttons.map((button) => new CodeLens(new Range(0, 0, 0, 0), button))
      },
    },
  )
  return Disposable.from(
    changed,
    provider,
    drafts.onDidChange(() => changed.fire()),
  )
}
