import { readdirSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { removeFile, TEMPORARY } from '../../platform/durable.ts'
import { otherHolders } from '../../platform/holders.ts'
import { folderIdentity } from '../../platform/identity.ts'
import { fileNameOf, type Layout } from '../../platform/layout.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { History } from './history.ts'
import { appendEntries, readEntries, readLines, replaceStart, versionOf } from './ledger-file.ts'
import { type Change, changesOf, type LedgerEntry, repositoryHashesOf, type SessionRef } from './records.ts'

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
  const doubted = <T>(change: T): T => ({ ...change, doubt: 'fork' })
  if (entry.type !== 'record' && entry.type !== 'operation') return entry
  const repositories = entry.repositories?.map(doubted)
  return entry.type === 'record'
    ? { ...entry, repositories, changes: entry.changes.map(doubted) }
    : { ...entry, repositories, writes: entry.writes.map(doubted) }
}

/** Whether the entry tells of what the session has just done, and so explains that its folder came or went. */
function isOwnWork(entry: LedgerEntry): boolean {
  if (entry.type !== 'record') return entry.type === 'operation'
  return entry.changes.length > 0 ? entry.changes.every(({ doubt }) => !doubt) : entry.closes !== undefined
}

/** What one entry costs. */
export interface EntryUsage {
  readonly time: number
  /** Of its line. */
  readonly bytes: number
  readonly isOperation: boolean
  readonly writes: readonly Change[]
  /** The other blobs that it needs. */
  readonly hashes: readonly string[]
}

function* usageOf(file: string): Generator<EntryUsage> {
  for (const { entry = { type: 'loss' as const, time: 0 }, start, end } of readLines(file)) {
    const hashes = entry.type === 'record' || entry.type === 'operation' ? repositoryHashesOf(entry) : []
    yield {
      time: entry.time,
      bytes: end - start,
      isOperation: entry.type === 'operation',
      writes: changesOf(entry),
      hashes,
    }
  }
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
    const identity = folderIdentity(session.cwd)
    const seen: LedgerEntry[] =
      identity === ledger.history.folder ? [] : [{ type: 'folder', time: entry.time, identity, own: isOwnWork(entry) }]
    for (const each of [...seen, entry]) {
      ledger.history.add(each)
      ledger.unwritten.push(each)
    }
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

  /** Each ledger with its entries, read as a stream. One that another process holds cannot be trimmed. */
  *usage(): Iterable<{ name: string; isHeld: boolean; entries: Iterable<EntryUsage> }> {
    this.flush()
    for (const { file, isHeld } of this.files()) yield { name: basename(file), isHeld, entries: usageOf(file) }
  }

  /** Replaces a ledger's first `count` entries with one `loss`. It goes by position, as the clock may have stepped back. */
  trimFirst(name: string, count: number): void {
    this.flush()
    if (otherHolders(this.layout).has(name.slice(0, -EXTENSION.length))) return
    const file = join(this.layout.ledgers, name)
    let [index, length, time, isNews] = [0, 0, 0, false]
    let folder: LedgerEntry[] = []
    for (const { entry, end } of readLines(file)) {
      if (index++ === count) break
      length = end
      time = Math.max(time, entry?.time ?? 0)
      // What follows still happened in that folder.
      if (entry?.type === 'folder') folder = [entry]
      else isNews ||= entry?.type !== 'loss'
    }
    if (isNews) replaceStart(file, length, [{ type: 'loss', time }, ...folder])
  }

  private *files(): Iterable<{ file: string; isHeld: boolean }> {
    const held = otherHolders(this.layout)
    for (const name of readdirSync(this.layout.ledgers)) {
      const file = join(this.layout.ledgers, name)
      if (name.endsWith(EXTENSION)) yield { file, isHeld: held.has(name.slice(0, -EXTENSION.length)) }
      else if (
        TEMPORARY.test(name) &&
        (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - ABANDONED_MS
      ) {
        removeFile(file)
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

  private inheritance({ id, fork }: SessionRef): LedgerEntry[] {
    if (!fork) return []
    this.flush()
    const file = fork.parentId ? this.fileOf(fork.parentId) : this.parentOf(id, fork.inherited ?? [])
    const entries = file ? readEntries(file).entries : []
    return entries.filter((entry) => entry.time <= fork.time || entry.type === 'loss').map(inherited)
  }

  /** Later DSH does not say which session a fork came from. It is the one whose ledger has the newest of its anchors. */
  private parentOf(sessionId: string, anchors: readonly string[]): string | undefined {
    const ranks = new Map(anchors.map((anchor, rank) => [anchor, rank]))
    let best = { file: undefined as string | undefined, rank: -1 }
    for (const { file } of anchors.length > 0 ? this.files() : []) {
      if (file === this.fileOf(sessionId)) continue
      for (const { entry } of readLines(file)) {
        const rank = entry?.type === 'record' ? (ranks.get(entry.anchor) ?? -1) : -1
        if (rank > best.rank) best = { file, rank }
      }
    }
    return best.file
  }
}
