import type { SessionView, Target } from '../protocol/index.ts'
import type { App } from './app.ts'
import type { PickerOption, Services } from './shell.ts'
import { timeText, type Words, wordsIn } from './words.ts'

const LABEL_CHARS = 200

function optionsOf({ messages, branches, canUndo }: SessionView, t: Words): PickerOption[] {
  const option = (target: Target, label: string, detail = '') => ({ id: JSON.stringify(target), label, detail })
  const start = (text = ''): string => text.trim().slice(0, LABEL_CHARS) || t('noText')
  return [
    ...messages.map(({ id, text, time, files }) =>
      option(
        { kind: 'recall', messageId: id },
        start(text),
        t('messageDetail', timeText(t.locale, time), files.length),
      ),
    ),
    ...(canUndo ? [option({ kind: 'undo' }, t('undoTitle'))] : []),
    ...branches.map(({ id, leftAt, messages }) =>
      option({ kind: 'switch', branchId: id }, t('branch', start(messages[0]?.text)), timeText(t.locale, leftAt)),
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
        optionsOf(await app.host.call('view', { sessionId }, signal), wordsIn(app.locale.getSnapshot())),
      onSelect: ({ id }, { sessionId }) => app.request.set({ sessionId, target: JSON.parse(id) }),
    },
  })
}
