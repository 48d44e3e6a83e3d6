import { Disposable, l10n, StatusBarAlignment, ThemeColor, window } from 'vscode'
import type { Sessions } from './host/sessions.ts'
import { headingText, moveText } from './protocol.ts'
import type { Preview } from './recall/preview.ts'
import { STATES } from './sessions/items.ts'
import { locale, sessionTitle } from './ui/format.ts'
import { plain } from './ui/text.ts'

/** The way to the picker, or the confirm button of an open preview. Hidden in a workspace without sessions. */
export function registerStatusBar(sessions: Sessions, preview: Preview): Disposable {
  const item = window.createStatusBarItem('dshRewind.status', StatusBarAlignment.Left)
  item.name = 'Rewind for DSH'

  function show(icon: string, text: string, tooltip: string, command: string): void {
    item.text = `$(${icon}) ${text}`
    item.tooltip = plain(tooltip)
    item.accessibilityInformation = { label: plain(`${text}: ${tooltip}`), role: 'button' }
    item.command = `dshRewind.${command}`
    item.show()
  }

  function update(): void {
    const plan = preview.shown?.plan
    const list = sessions.list()
    const working = list.find(({ state }) => state !== 'idle' && state !== 'cold')
    item.backgroundColor = plan ? new ThemeColor('statusBarItem.warningBackground') : undefined
    if (plan?.busy) {
      show('debug-stop', moveText(locale, plan.target.kind, 'stop'), headingText(locale, plan), 'stopAndConfirm')
    } else if (plan) {
      const text = l10n.t('Confirm: {0}', moveText(locale, plan.target.kind, 'confirm'))
      show('check', text, headingText(locale, plan), 'confirm')
    } else if (working) {
      const { icon, name } = STATES[working.state]
      show(icon, `DSH: ${name()}`, sessionTitle(working), 'rewindToMessage')
    } else if (list.length > 0) show('history', 'DSH', l10n.t('Rewind to message…'), 'rewindToMessage')
    else item.hide()
  }

  return Disposable.from(item, sessions.onDidChange(update), preview.onDidChange(update))
}
