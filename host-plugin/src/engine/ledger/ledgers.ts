import { readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { replaceFile, TEMPORARY } from '../../platform/durable.ts'
import { otherHolders } from '../../platform/holders.ts'
import { fileNameOf, type Layout } from '../../platform/layout.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { History } from './history.ts'
import { appendEntries, encodeEntries, readEntries, versionOf } from './ledger-file.ts'
import { type Change, changesOf, hashesOf, type LedgerEntry, type SessionRef } from './records.ts'

const EXTENSION = '.log'
const ABANDONED_MS = 60 * 60 * 1000

interface Ledger {
  readonly session: SessionRef
  readonly file: string
  readonly history: History
  /** In the history already, and not yet in the file. */
  readonly unwritten: LedgerEntry[]
  version: string
  length: number
}

/** A fork starts with its parent's history. Whether those changes are its own to revert is uncertain. */
function inherited(entry: LedgerEntry): LedgerEntry {
  const doubted = (change: Change): Change => ({ ...change, doubt: 'fork' })
  if (entry.type === 'record') return { ...entry, changes: entry.changes.map(doubted) }
  return entry.type === 'operation' ? { ...entry, writes: entry.writes.map(doubted) } : entry
}

/** The change records of all sessions: one append-only file each. */
export class Ledgers {
  private readonly open = new Map<string, Ledger>()
  private readonly layout: Layout
  private readonly content: ContentStore
  private readonly onError: (error: unknown) => void
  private scheduled = false

  constructor(layout: Layout, content: ContentStore, onError: (error: unknown) => void) {
    this.layout = layout
    this.content = content
    this.onError = onError
  }

  history(session: SessionRef): History {
    return this.load(session).history
  }

  /** The sessions whose ledgers this worker has read or written. */
  sessions(): SessionRef[] {
    return [...this.open.values()].map(({ session }) => session)
  }

  /** The entry counts at once, and is written once the caller has its answer. */
  add(session: SessionRef, entry: LedgerEntry): void {
    // Nothing may fail for a session that has a window open, or its changes would be dropped and its call proved.
    const ledger = this.open.get(session.id) ?? this.load(session)
    ledger.history.add(entry)
    ledger.unwritten.push(entry)
    if (this.scheduled) return
    this.scheduled = true
    setImmediate(() => {
      this.scheduled = false
      this.tryFlush()
    })
  }

  tryFlush(): void {
    try {
      this.flush()
    } catch (error) {
      this.onError(error)
    }
  }

  /** Makes every entry durable, after the bytes that it names. What cannot be written waits for the next flush. */
  flush(): void {
    for (const { session, unwritten } of [...this.open.values()]) {
      if (unwritten.length === 0) continue
      // Another process may have written the file since, and its entries must not pass for an unfinished line.
      const ledger = this.load(session)
      this.content.sync()
      try {
        ledger.length = appendEntries(ledger.file, ledger.length, ledger.unwritten)
        ledger.unwritten.length = 0
      } finally {
        ledger.version = versionOf(ledger.file)
      }
    }
  }

  /** The bytes that each entry needs. The entries of a session that another process holds cannot be trimmed. */
  *inventory(): Iterable<{ time: number; hashes: readonly string[]; pinned: boolean }> {
    this.flush()
    for (const { file, pinned } of this.files()) {
      for (const entry of readEntries(file).entries) {
        if (entry.type !== 'loss') yield { time: entry.time, hashes: hashesOf(changesOf(entry)), pinned }
      }
    }
  }

  trim(before: number): void {
    this.flush()
    for (const { file, pinned } of this.files()) {
      const { entries } = readEntries(file)
      const last = entries.findLast((entry) => entry.time < before && entry.type !== 'loss')
      if (pinned || !last) continue
      replaceFile(file, encodeEntries([{ type: 'loss', time: last.time }, ...entries.slice(entries.indexOf(last) + 1)]))
    }
  }

  private *files(): Iterable<{ file: string; pinned: boolean }> {
    const held = otherHolders(this.layout)
    for (const name of readdirSync(this.layout.ledgers)) {
      const file = join(this.layout.ledgers, name)
      if (name.endsWith(EXTENSION)) yield { file, pinned: held.has(name.slice(0, -EXTENSION.length)) }
      else if (
        TEMPORARY.test(name) &&
        (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - ABANDONED_MS
      ) {
        rmSync(file, { force: true })
      }
    }
  }

  private fileOf(sessionId: string): string {
    return join(this.layout.ledgers, fileNameOf(sessionId) + EXTENSION)
  }

  private load(session: SessionRef): Ledger {
    const file = this.fileOf(session.id)
    const version = versionOf(file)
    const known = this.open.get(session.id)
    if (known?.version === version) return known
    const { entries, length } = readEntries(file)
    const unwritten = known?.unwritten ?? (length === 0 ? this.inheritance(session) : [])
    const ledger = { session, file, history: new History(), unwritten, version, length }
    for (const entry of entries.concat(unwritten)) ledger.history.add(entry)
    this.open.set(session.id, ledger)
    return ledger
  }

  private inheritance({ fork }: SessionRef): LedgerEntry[] {
    if (!fork) return []
    this.flush()
    const { entries } = readEntries(this.fileOf(fork.parentId))
    return entries.filter((entry) => entry.time <= fork.time || entry.type === 'loss').map(inherited)
  }
}
