import { type Locale, type Phrase, say } from './locale.ts'

/** The parts that are there, in one line. */
export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' · ')
}

/** Sentences in one line. Chinese puts no space between them. */
export function sentences(locale: Locale, ...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(locale === 'en' ? ' ' : '')
}

/** `text` on one line, in at most `most` characters. */
export function excerpt(text: string, most = 60): string {
  const characters = [...text.replace(/\s+/g, ' ').trim()]
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : characters.join('')
}

/** How a message is named: the start of its text. */
export function titleText(locale: Locale, text: string, most?: number): string {
  return excerpt(text, most) || say(locale, ['(no text)', '（无文字）'])
}

/** A list for one line of text. */
export function nameSome(names: readonly string[], most = 20, total = names.length): string {
  const more = total - Math.min(most, names.length)
  return names.slice(0, most).join(', ') + (more > 0 ? `, … (+${more})` : '')
}

export function sizeText(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB']
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1)
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`
}

const NOUNS = {
  file: ['{0} file', '{0} 个文件'],
  message: ['{0} message', '{0} 条消息'],
  image: ['{0} image', '{0} 张图片'],
  step: ['{0} step', '{0} 个步骤'],
} satisfies Record<string, Phrase>

/** `1 file`, `3 files`. */
export function countText(locale: Locale, count: number, noun: keyof typeof NOUNS): string {
  return say(locale, NOUNS[noun], count) + (locale === 'en' && count !== 1 ? 's' : '')
}

/** `3 files · 1.2 KiB` */
export function amountText(locale: Locale, files: readonly { size: number }[]): string {
  return dotted(countText(locale, files.length, 'file'), sizeText(files.reduce((sum, { size }) => sum + size, 0)))
}

const timeFormats: Partial<Record<Locale, Intl.DateTimeFormat>> = {}

export function timeText(locale: Locale, time: number): string {
  // Building a format costs milliseconds, too much for each of 500 rows.
  timeFormats[locale] ??= new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short' })
  return timeFormats[locale].format(time)
}
