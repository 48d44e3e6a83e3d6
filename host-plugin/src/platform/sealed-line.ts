import { crc32 } from 'node:zlib'

// Ledgers, journals and activity files hold lines of one form: a CRC-32 in eight hex digits, a space, and its JSON.

function checksum(json: string): string {
  return crc32(json).toString(16).padStart(8, '0')
}

/** One checked line, without its ending. */
export function seal(value: unknown): string {
  const json = JSON.stringify(value)
  return `${checksum(json)} ${json}`
}

/** The value of a line that `seal` made, or `undefined` if it is damaged. */
export function unseal<T>(line: string): T | undefined {
  const json = line.slice(9)
  return json && line.slice(0, 8) === checksum(json) ? (JSON.parse(json) as T) : undefined
}
