import { excerpt } from '../protocol.ts'

const WORD_JOINER = '\u2060'

/**
 * Text that stays text in a notification, a picker, a view's message or the status bar. Those turn `$(name)` into an
 * icon and `[label](command:…)` into a live link, and no one escape works in all of them.
 */
export function plain(text: string): string {
  return text.replace(/([$\]])\(/g, `$1${WORD_JOINER}(`)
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

const UTF16_MARKS = new Set(['fffe', 'feff'])

/** The editor saves a lone CR as LF or CRLF. Where `original` has no other line end, this gives `saved` its CRs back. */
export function keepLoneCr(original: Uint8Array, saved: Buffer): Buffer {
  const mark = saved.subarray(0, 2).toString('hex')
  const encoding = UTF16_MARKS.has(mark) ? 'utf16le' : 'latin1'
  // Read in the wrong byte order, a line end is still one unit.
  const [cr, lf] = mark === 'feff' ? ['\u0d00', '\u0a00'] : ['\r', '\n']
  const before = Buffer.from(original).toString(encoding)
  if (!before.includes(cr) || before.includes(lf)) return saved
  return Buffer.from(saved.toString(encoding).replace(new RegExp(`${cr}?${lf}`, 'g'), cr), encoding)
}
