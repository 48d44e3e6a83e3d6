import { env, l10n } from 'vscode'
import { countText, excerpt, type Locale, type SessionSummary, titleText } from '../protocol.ts'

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

function thousands(count: number): string {
  return count < 1000 ? String(count) : `${Number((count / 1000).toFixed(count < 10_000 ? 1 : 0))}k`
}

/** `3 files`, or nothing where there are none. */
export function counted(count: number, noun: Parameters<typeof countText>[2]): string | undefined {
  return count > 0 ? countText(locale, count, noun) : undefined
}

export function savings({ foldedChars, reportChars }: { foldedChars: number; reportChars: number }): string {
  return l10n.t('{0} → {1} characters', thousands(foldedChars), thousands(reportChars))
}

export function sessionTitle(session: Pick<SessionSummary, 'title'> | undefined): string {
  return excerpt(session?.title ?? '', 100) || l10n.t('Untitled session')
}

export function messageTitle({ text }: { text: string }, most?: number): string {
  return titleText(locale, text, most)
}
