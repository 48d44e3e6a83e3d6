import { branchTitle, endingText, fileTree, type SessionView, type Target, titleText } from '../protocol/index.ts'
import type { App, OpenDialog } from './app.ts'
import type { PickerOption, Services } from './shell.ts'
import { type Words, wordsIn } from './words.ts'

const LABEL_CHARS = 200

/** DSH searches labels and details alike, so a message's detail has no date or count that a typed number would match. */
function optionsOf(sessionId: string, { messages, branches, undoes }: SessionView, t: Words): PickerOption[] {
  const { locale } = t
  const option = (dialog: OpenDialog, label: string, detail = '') => ({ id: JSON.stringify(dialog), label, detail })
  const preview = (target: Target): OpenDialog => ({ kind: 'preview', sessionId, target })
  return [
    ...messages.map(({ id, text, files }, index) =>
      option(
        preview({ kind: 'recall', messageId: id }),
        `${index + 1}. ${titleText(locale, text, LABEL_CHARS)}`,
        fileTree(locale, files)
          .slice(0, 3)
          .map(({ name }) => name)
          .join(', '),
      ),
    ),
    ...(undoes
      ? [
          option(
            preview({ kind: 'undo', operationId: undoes.operationId }),
            t('undoTitle'),
            titleText(locale, undoes.title),
          ),
        ]
      : []),
    ...(messages.length > 0
      ? [option({ kind: 'steps', sessionId }, t('pickSteps')), option({ kind: 'fold', sessionId }, t('pickFold'))]
      : []),
    ...branches.map((branch) =>
      option(
        preview({ kind: 'switch', branchId: branch.id }),
        t('branch', branchTitle(locale, branch)),
        endingText(locale, branch.ending),
      ),
    ),
  ]
}

/** Makes the bare command a list to pick from. With arguments it still goes to the host. */
export function decorateCommand(app: App, commandUi: Services['commandUi'], name: string): () => void {
  return commandUi.decorate({
    name,
    available: () => true,
    ui: {
      kind: 'popupSelect',
      options: async ({ sessionId }, signal) =>
        optionsOf(sessionId, await app.host.call('view', { sessionId }, signal), wordsIn(app.locale.getSnapshot())),
      onSelect: ({ id }) => app.dialog.set(JSON.parse(id)),
    },
  })
}
