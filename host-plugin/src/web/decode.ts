/** `bytes`: no encoding fits, and each byte outside ASCII stands as `\xNN`. */
export type Encoding = 'UTF-8' | 'UTF-16LE' | 'UTF-16BE' | 'GBK' | 'bytes'

function attempt(label: string, bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder(label, { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    return undefined
  }
}

/** A file as text, or nothing where it is binary. No byte is replaced, so files that differ never read the same. */
export function decode(bytes: Uint8Array): { text: string; encoding: Encoding } | undefined {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0)
  const wide = mark === 0xfffe ? 'UTF-16LE' : mark === 0xfeff ? 'UTF-16BE' : undefined
  if (!wide && bytes.includes(0)) return undefined
  for (const encoding of wide ? ([wide] as const) : (['UTF-8', 'GBK'] as const)) {
    const text = attempt(encoding, bytes)
    if (text !== undefined) return { text, encoding }
  }
  const escaped = Array.from(bytes, (byte) =>
    byte < 0x80 ? String.fromCharCode(byte) : `\\x${byte.toString(16).toUpperCase()}`,
  )
  return { text: escaped.join(''), encoding: 'bytes' }
}
