const WORD_JOINER = '\u2060'

/**
 * Text that stays text in a notification, a picker, a view's message or the status bar. Those turn `$(name)` into an
 * icon and `[label](command:…)` into a live link, and no one escape works in all of them.
 */
export function plain(text: string): string {
  return text.replace(/([$\]])\(/g, `$1${WORD_JOINER}(`)
}

/** `text` on one line, in at most `most` characters. */
export function excerpt(text: string, most = 60): string {
  const characters = [...text.replace(/\s+/g, ' ').trim()]
  return characters.length > most ? `${characters.slice(0, most - 1).join('')}…` : characters.join('')
}

/** A name from `text` that every file system takes. */
export function fileName(text: string): string {
  return wellFormed(excerpt(text.replace(/[\p{Cc}<>:"/\\|?*]/gu, ' '), 40)).replace(/[. ]+$/, '')
}

/** A URI cannot hold the lone surrogates that stand for the bytes of a name that is not UTF-8. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Cs}/gu, '\uFFFD')
}

/** Drops leading folders from a long path, so that a narrow view still shows the name and what follows it. */
export function shortPath(label: string, most = 32): string {
  const parts = label.split(/[/\\]/)
  let short = label
  while (short.length > most && parts.length > 1) {
    parts.shift()
    short = `…/${parts.join('/')}`
  }
  return short
}

/** Every byte outside ASCII as `\xNN`, so that different bytes never read the same. */
export function escapeBytes(bytes: Uint8Array): string {
  return Buffer.from(bytes)
    .toString('latin1')
    .replace(/[\x80-\xff]|\\(?=x[0-9A-F]{2})/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).toUpperCase()}`)
}

/** The parts that are there, in one line. */
export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' · ')
}
