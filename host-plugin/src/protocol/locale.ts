export type Locale = 'en' | 'zh'

/** One sentence in English and in Simplified Chinese. `{0}`, `{1}` stand for its arguments. */
export type Phrase = readonly [en: string, zh: string]

export function say(locale: Locale, phrase: Phrase, ...args: (string | number)[]): string {
  return phrase[locale === 'en' ? 0 : 1].replace(/\{(\d)\}/g, (_, index: string) => String(args[Number(index)]))
}
