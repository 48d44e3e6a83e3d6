import type { Doubt } from '../../protocol/index.ts'
import type { Change, ChangeRecord, LedgerEntry, Opening, Operation } from './records.ts'

/** A recorded change, with what later entries have said of it. */
export interface TrackedChange extends Change {
  readonly id: string
  readonly anchor: string
  readonly record: ChangeRecord
}

/** Something that the session did to the files, in its place among the others. */
export interface Event<E extends ChangeRecord | Operation = ChangeRecord | Operation> {
  readonly entry: E
  /** Its index in `History.events`. */
  readonly order: number
  /** When it began: for a record, when its call did. */
  readonly began: number
  /** The same for all events in one folder, or in the folders that the session put in its place. Missing if not known. */
  readonly lineage: number | undefined
  /** The folders that could not be looked into. */
  readonly blind: readonly string[]
}

function isRecord(event: Event): event is Event<ChangeRecord> {
  return event.entry.type === 'record'
}

interface Amendment {
  readonly doubt: Doubt
  readonly anchor: string | undefined
}

/** What a session's ledger adds up to. */
export class History {
  /** Oldest first. */
  readonly events: Event[] = []
  readonly openings: Opening[] = []
  readonly closed = new Set<string>()
  readonly provenCalls = new Set<string>()
  /** For each background's opening, the anchors of the calls that ran beside it. What it wrote then counts as theirs. */
  readonly callsBeside = new Map<Opening, Set<string>>()
  /** History up to this time was trimmed or damaged. */
  lostUntil = 0
  /** How many events came before the last entry that was lost, or -1. */
  lostAt = -1
  lastBlind: readonly string[] | undefined
  /** The identity of the session's folder when it was last seen. */
  folder: string | undefined

  private readonly byId = new Map<string, Event>()
  /** By the id of the record, and then of the change. */
  private readonly amendments = new Map<string, Map<string, Amendment>>()
  private readonly timesAmended = new Map<string, number>()
  private readonly byAnchor = new Map<string, Set<Event<ChangeRecord>>>()
  private readonly anchors = new Map<string, { time: number; order: number }>()
  private readonly windows = new Map<string, number>()
  private readonly lineages = new Map<string, number>()
  private lineage: number | undefined

  /** The event of a record or an operation, or of the record that a change id names. */
  event(id: string): Event | undefined {
    return this.byId.get(id.split(':', 1)[0] as string)
  }

  records(): Event<ChangeRecord>[] {
    return this.events.filter(isRecord)
  }

  /** The records that have, or may have, a change under one of these anchors, oldest first. */
  recordsUnder(anchors: readonly string[]): ChangeRecord[] {
    const events = new Set(anchors.flatMap((anchor) => [...(this.byAnchor.get(anchor) ?? [])]))
    return [...events].sort((a, b) => a.order - b.order).map(({ entry }) => entry)
  }

  /** Names a record, and differs once a later entry has said more of it. */
  versionOf({ id }: ChangeRecord): string {
    return `${id} ${this.timesAmended.get(id) ?? 0}`
  }

  /** The operations among the events from `start` up to `end`. */
  operations(start: number, end?: number): Operation[] {
    return this.events.slice(start, end).flatMap(({ entry }) => (entry.type === 'operation' ? entry : []))
  }

  changesOf(record: ChangeRecord): TrackedChange[] {
    const amended = this.amendments.get(record.id)
    return record.changes.map((change, index) => {
      const id = `${record.id}:${index}`
      const { doubt, anchor = record.anchor } = amended?.get(id) ?? {}
      return { ...change, doubt: change.doubt ?? doubt, id, anchor, record }
    })
  }

  /** The changes that were recorded at `time` or later, oldest first. */
  changesSince(time: number): TrackedChange[] {
    return this.records().flatMap(({ entry }) => (entry.time >= time ? this.changesOf(entry) : []))
  }

  /** Every anchor that one of the record's changes has, or may have. */
  anchorsOf(record: ChangeRecord): string[] {
    const amended = [...(this.amendments.get(record.id)?.values() ?? [])]
    return [...new Set([record.anchor, ...(record.rivals ?? []), ...amended.flatMap(({ anchor }) => anchor ?? [])])]
  }

  /** How many events came before the first call under this anchor. */
  orderOf(anchor: string): number {
    return this.anchors.get(anchor)?.order ?? this.events.length
  }

  /** The order of a window's first record. Its last, with the renames, may come after records of the next window. */
  startOf(window: string): number | undefined {
    return this.windows.get(window)
  }

  /** The lineage of the folder with this identity, if the session has worked in it. */
  lineageOf(identity: string): number | undefined {
    return identity === this.folder ? this.lineage : this.lineages.get(identity)
  }

  add(entry: LedgerEntry): void {
    if ('anchor' in entry && entry.anchor !== undefined && !this.anchors.has(entry.anchor))
      this.anchors.set(entry.anchor, { time: entry.time, order: this.events.length })
    switch (entry.type) {
      case 'open':
        this.openings.push(entry)
        if (entry.kind === 'background') this.callsBeside.set(entry, new Set())
        if (entry.kind === 'call')
          for (const [{ id }, anchors] of this.callsBeside) if (!this.closed.has(id)) anchors.add(entry.anchor)
        break
      case 'loss':
        this.lostUntil = Math.max(this.lostUntil, entry.time)
        this.lostAt = this.events.length
        break
      case 'folder':
        this.folder = entry.identity
        this.lineage = (entry.own ? this.lineage : this.lineages.get(entry.identity)) ?? this.events.length + 1
        if (entry.identity) this.lineages.set(entry.identity, this.lineage)
        break
      case 'save':
        for (const id of entry.changeIds) this.amend(id, { doubt: entry.doubt ?? 'save', anchor: entry.anchor })
        break
      case 'operation':
        this.append(entry, entry.time, [])
        break
      case 'record': {
        if (entry.window && !this.windows.has(entry.window)) this.windows.set(entry.window, this.events.length)
        if (entry.closes) this.closed.add(entry.closes)
        for (const call of entry.calls ?? []) this.provenCalls.add(call)
        this.lastBlind = entry.blind ?? this.lastBlind
        // The record that listed the folders may have been trimmed, and any of them may then be blind.
        const blind = entry.stillBlind ? (this.lastBlind ?? ['.']) : (entry.blind ?? [])
        this.index(this.append(entry, this.anchors.get(entry.anchor)?.time ?? entry.time, blind), this.anchorsOf(entry))
      }
    }
  }

  private append<E extends Event['entry']>(entry: E, began: number, blind: readonly string[]): Event<E> {
    const event = { entry, order: this.events.length, began, lineage: this.lineage, blind }
    this.events.push(event)
    this.byId.set(entry.id, event)
    return event
  }

  private index(event: Event<ChangeRecord>, anchors: readonly string[]): void {
    for (const anchor of anchors) this.byAnchor.set(anchor, (this.byAnchor.get(anchor) ?? new Set()).add(event))
  }

  private amend(changeId: string, amendment: Amendment): void {
    const event = this.event(changeId)
    if (!event || !isRecord(event)) return
    const recordId = event.entry.id
    this.timesAmended.set(recordId, (this.timesAmended.get(recordId) ?? 0) + 1)
    if (amendment.anchor !== undefined) this.index(event, [amendment.anchor])
    const amended = this.amendments.get(recordId) ?? new Map<string, Amendment>()
    const earlier = amended.get(changeId)
    amended.set(changeId, { doubt: earlier?.doubt ?? amendment.doubt, anchor: amendment.anchor ?? earlier?.anchor })
    this.amendments.set(recordId, amended)
  }
}
