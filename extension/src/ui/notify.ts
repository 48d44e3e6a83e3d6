import { commands, env, l10n, window } from 'vscode'
import { NotConnected, Problem } from '../errors.ts'
import { messageOf, RewindError, refusalText } from '../protocol.ts'
import { locale } from './format.ts'
import { log } from './log.ts'
import { plain } from './text.ts'

export type Action = { title: string; command: string; arguments?: unknown[] } | { title: string; copies: string }

const SHOW = {
  info: window.showInformationMessage,
  warning: window.showWarningMessage,
  error: window.showErrorMessage,
}

function perform(action: Action): Thenable<unknown> {
  if ('copies' in action) return env.clipboard.writeText(action.copies)
  return commands.executeCommand(action.command, ...(action.arguments ?? []))
}

/** Returns at once: a notification may stay unanswered for ever. */
export function notify(level: keyof typeof SHOW, message: string, ...actions: Action[]): void {
  void SHOW[level](plain(message), ...actions).then((action) => action && perform(action))
}

/** A modal question. Resolves to the choice taken, or to undefined on Cancel. */
export async function ask(question: string, detail: string, ...choices: string[]): Promise<string | undefined> {
  return window.showWarningMessage(plain(question), { modal: true, detail: plain(detail) }, ...choices)
}

export function explain(error: unknown): string {
  if (error instanceof RewindError) return refusalText(locale, error)
  if (error instanceof NotConnected) return l10n.t('No DSH with the Rewind plugin is running.')
  if (error instanceof Problem) return error.message
  return refusalText(locale, { code: 'INTERNAL', subject: messageOf(error) })
}

export function isRefusal(error: unknown, ...codes: RewindError['code'][]): error is RewindError {
  return error instanceof RewindError && codes.includes(error.code)
}

export function report(error: unknown): void {
  const text = explain(error)
  if (isRefusal(error, 'CANCELLED', 'NOTHING_TO_UNDO', 'NOTHING_TO_UNFOLD', 'EMPTY_REGION')) notify('info', text)
  else if (error instanceof Problem) notify('warning', text)
  else if (error instanceof NotConnected) {
    notify('warning', text, { title: l10n.t('Show Setup'), command: 'dshRewind.sessions.focus' })
  } else {
    log.error(error instanceof Error ? error : text)
    notify('error', text, { title: l10n.t('Show Log'), command: 'dshRewind.showLog' })
  }
}
