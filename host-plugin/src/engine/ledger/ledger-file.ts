import { closeSync, existsSync, fdatasyncSync, openSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { replaceFile } from '../../platform/durable.ts'
import { chunksOf } from '../../platform/io.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { LedgerEntry } from './records.ts'

/** A build may rewrite thousands of files at each step. The lists of a longer line than this stay on disk. */
const MAX_RESIDENT_BYTES = 16 * 1024
const LISTS = ['changes', 'writes', 'flips', 'owed']
const NEWLINE = 10

interface Line {
  /** Missing if the line is damaged. */
  readonly entry: LedgerEntry | undefined
  readonly start: number
  readonly end: number
}

function encode(entry: LedgerEntry): Buffer {
  return Buffer.from(`${seal(entry)}\n`)
}

/** Differs once anyone has written the file. */
export function versionOf(file: string): string {
  const stat = statSync(file, { throwIfNoEntry: false })
  return stat ? `${stat.ino}:${stat.size}:${stat.mtimeMs}` : ''
}

/** A last line without its ending was never finished, and is left out. */
export function* readLines(file: string, position = 0): Generator<Line> {
  let [start, parts] = [position, [] as Buffer[]]
  for (let chunk of existsSync(file) ? chunksOf(file, position) : []) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE)) {
      const line = Buffer.concat([...parts, chunk.subarray(0, at)])
      const end = start + line.length + 1
      yield { entry: unseal<LedgerEntry>(line.toString()), start, end }
      ;[start, parts, chunk] = [end, [], chunk.subarray(at + 1)]
    }
    parts.push(chunk)
  }
}

/** The long entry that was read last, whose other lists are likely to be asked for next. */
let latest: { of: LedgerEntry; lists: object } | undefined

/** Drops a long entry's lists from memory, and has them read from the file whenever they are asked for. */
function leaveOnDisk(file: string, entry: LedgerEntry, start: number, end: number): void {
  if (end - start <= MAX_RESIDENT_BYTES || !('id' in entry)) return
  const reread = (): object => {
    const [line] = readLines(file, start)
    if (line?.entry && 'id' in line.entry && line.entry.id === entry.id) return line.entry
    throw new Error(`${file} changed while it was being read.`)
  }
  const get = (list: string): unknown => {
    if (latest?.of !== entry) latest = { of: entry, lists: reread() }
    return Reflect.get(latest.lists, list)
  }
  for (const list of LISTS) if (list in entry) Object.defineProperty(entry, list, { get: () => get(list) })
}

/** A damaged line reads as a loss. `length` is that of the finished lines. */
export function readEntries(file: string): { entries: LedgerEntry[]; length: number } {
  const read: (LedgerEntry | undefined)[] = []
  let length = 0
  for (const { entry, start, end } of readLines(file)) {
    if (entry) leaveOnDisk(file, entry, start, end)
    read.push(entry)
    length = end
  }
  // What was lost is no later than the next entry, or than the file's last write.
  let time = length > 0 ? statSync(file).mtimeMs + 1000 : 0
  const entries = read.reverse().map((entry): LedgerEntry => {
    time = entry?.time ?? time
    return entry ?? { type: 'loss', time }
  })
  return { entries: entries.reverse(), length }
}

/** Writes after the first `length` bytes, over anything unfinished, and gives the new length. */
export function appendEntries(file: string, length: number, entries: readonly LedgerEntry[]): number {
  const lines = entries.map(encode)
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > length) truncateSync(file, length)
  const descriptor = openSync(file, 'a', 0o600)
  try {
    writeFileSync(descriptor, Buffer.concat(lines))
    // An opening needs no sync: after a power cut, the call's missing record tells the same.
    if (entries.some(({ type }) => type !== 'open' && type !== 'folder')) fdatasyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
  return entries.reduce((start, entry, index) => {
    const end = start + (lines[index] as Buffer).length
    leaveOnDisk(file, entry, start, end)
    return end
  }, length)
}

/** Puts `entries` in the place of the file's first `length` bytes. */
export function replaceStart(file: string, length: number, entries: readonly LedgerEntry[]): void {
  function* parts(): Generator<Buffer> {
    yield* entries.map(encode)
    yield* chunksOf(file, length)
  }
  replaceFile(file, parts())
}
