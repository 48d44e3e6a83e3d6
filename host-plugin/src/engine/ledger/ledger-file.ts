import { closeSync, fdatasyncSync, openSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { unlessMissing } from '../../platform/errno.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { LedgerEntry } from './records.ts'

export function encodeEntries(entries: readonly LedgerEntry[]): string {
  return entries.map((entry) => `${seal(entry)}\n`).join('')
}

/** Differs once anyone has written the file. */
export function versionOf(file: string): string {
  const stat = statSync(file, { throwIfNoEntry: false })
  return stat ? `${stat.ino}:${stat.size}:${stat.mtimeMs}` : ''
}

/** A damaged line reads as a loss. A last line without its ending was never finished, and `length` leaves it out. */
export function readEntries(file: string): { entries: LedgerEntry[]; length: number } {
  const bytes = unlessMissing(() => readFileSync(file)) ?? Buffer.alloc(0)
  const length = bytes.lastIndexOf('\n') + 1
  const lines = bytes.toString('utf8', 0, length).split('\n').slice(0, -1)
  const entries = new Array<LedgerEntry>(lines.length)
  let time = lines.length > 0 ? statSync(file).mtimeMs + 1000 : 0
  for (let index = lines.length - 1; index >= 0; index--) {
    const entry = unseal<LedgerEntry>(lines[index] as string) ?? { type: 'loss', time }
    entries[index] = entry
    time = entry.time
  }
  return { entries, length }
}

/** Writes after the first `length` bytes, over anything unfinished, and gives the new length. */
export function appendEntries(file: string, length: number, entries: readonly LedgerEntry[]): number {
  const bytes = Buffer.from(encodeEntries(entries))
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > length) truncateSync(file, length)
  const descriptor = openSync(file, 'a', 0o600)
  try {
    writeFileSync(descriptor, bytes)
    // An opening needs no sync: after a power cut, the call's missing record tells the same.
    if (entries.some((entry) => entry.type !== 'open')) fdatasyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
  return length + bytes.length
}
