import { commands, env, l10n, ProgressLocation, window } from 'vscode'
import { NotConnected, Problem } from '../errors.ts'
import { messageOf, RewindError, refusalText } from '../protocol.ts'
import { locale } from './format.ts'
import { log } from './log.ts'
import { plain } from './text.ts'

/** A button, which runs a command or copies a text. */
export interface Action {
  title: string
  command?: string
  arguments?: unknown[]
  copies?: string
}

const SLOW_MS = 400
/** In characters. */
const ONE_LINE = locale === 'zh' ? 24 : 50

const SHOW = {
  info: window.showInformationMessage,
  warning: window.showWarningMessage,
  error: window.showErrorMessage,
}

async function perform({ command, arguments: args = [], copies }: Action): Promise<void> {
  if (copies !== undefined) await env.clipboard.writeText(copies)
  if (command) await commands.executeCommand(command, ...args)
}

/** Returns at once: a notification may stay unanswered for ever. */
export function notify(level: keyof typeof SHOW, message: string, ...actions: Action[]): void {
  // The editor cuts a notification off after one line, unless it has a button.
  const buttons = actions.length === 0 && message.length > ONE_LINE ? [{ title: l10n.t('OK') }] : actions
  void SHOW[level]<Action>(plain(message), ...buttons).then((action) => action && perform(action))
}

/** Shows `title` for as long as `work` lasts, unless it is over at once. */
export function withSlowNotice<T>(title: string, work: Promise<T>): Promise<T> {
  const options = { location: ProgressLocation.Notification, title: plain(title) }
  const timer = setTimeout(() => window.withProgress(options, () => Promise.allSettled([work])), SLOW_MS)
  return work.finally(() => clearTimeout(timer))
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

/** The refusals that are no fault of anyone's. */
const NOTHING_TO_DO: RewindError['code'][] = [
  'CANCELLED',
  'NOTHING_TO_UNDO',
  'NOT_LATEST',
  'NOTHING_TO_UNFOLD',
  'NOTHING_TO_CONTINUE',
  'EMPTY_REGION',
  'SHRINK',
]

export function report(error: unknown): void {
  const text = explain(error)
  if (isRefusal(error, ...NOTHING_TO_DO)) notify('info', text)
  else if (error instanceof Problem) notify('warning', text)
  else if (error instanceof NotConnected) {
    notify('warning', text, { title: l10n.t('Show Setup'), command: 'dshRewind.sessions.focus' })
  } else {
    log.error(error instanceof Error ? error : text)
    notify('error', text, { title: l10n.t('Show Log'), command: 'dshRewind.showLog' })
  }
}
