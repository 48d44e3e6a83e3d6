import { env, l10n } from 'vscode'
import type { Locale, MessageSummary, SessionSummary } from '../protocol.ts'
import { excerpt } from './text.ts'

/** The language of the protocol's phrases: the one that `l10n` has a bundle for. */
export const locale: Locale = env.language === 'zh-cn' ? 'zh' : 'en'

const MINUTE = 60_000
const HOUR = 60 * MINUTE
const DAY = 24 * HOUR

export function ago(time: number): string {
  const age = Date.now() - time
  if (age < MINUTE) return l10n.t('just now')
  if (age < HOUR) return l10n.t('{0} min ago', Math.floor(age / MINUTE))
  if (age < DAY) return l10n.t('{0} h ago', Math.floor(age / HOUR))
  return l10n.t('{0} d ago', Math.floor(age / DAY))
}

let dateFormat: Intl.DateTimeFormat | undefined

export function dateTime(time: number): string {
  // Building a format costs milliseconds, too much for activation or for each of 500 rows.
  dateFormat ??= new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short' })
  return dateFormat.format(time)
}

export function size(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB']
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1)
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`
}

export function thousands(count: number): string {
  return count < 1000 ? String(count) : `${Number((count / 1000).toFixed(count < 10_000 ? 1 : 0))}k`
}

export function fileCount(count: number): string {
  return count === 1 ? l10n.t('1 file') : l10n.t('{0} files', count)
}

export function messageCount(count: number): string {
  return count === 1 ? l10n.t('1 message') : l10n.t('{0} messages', count)
}

export function imageCount(count: number): string {
  return count === 1 ? l10n.t('1 image') : l10n.t('{0} images', count)
}

export function savings({ foldedChars, reportChars }: { foldedChars: number; reportChars: number }): string {
  return l10n.t('{0} → {1} characters', thousands(foldedChars), thousands(reportChars))
}

export function sessionTitle(session: Pick<SessionSummary, 'title'> | undefined): string {
  return excerpt(session?.title ?? '', 100) || l10n.t('Untitled session')
}

export function messageTitle({ text }: Pick<MessageSummary, 'text'>, most?: number): string {
  return excerpt(text, most) || l10n.t('(no text)')
}
