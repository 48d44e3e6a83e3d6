import { gitHead } from '../git/head.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { type Change, type ChangeRecord, recordId, type SessionRef } from '../ledger/records.ts'
import type { Baseline, Difference } from '../scan/baseline.ts'
import type { ActivityBoard } from './activity-board.ts'
import { attribute, type Period } from './authorship.ts'

/** A period, with what its record needs. */
export interface Span extends Period {
  readonly id: string
  readonly session: SessionRef
  readonly tool: string
  /** Where in the conversation its changes stand, from each time on. */
  readonly anchors: { readonly from: number; readonly key: string }[]
  readonly excluded: Set<string>
  closedAt?: number
  /** The calls that its record proves. */
  calls?: readonly string[]
}

export interface Listener {
  onDifference(difference: Difference): void
  onExcluded(path: string): void
}

/** Accepts a difference whose author is known, so that it is credited to no span. */
export type Explained = (difference: Difference) => boolean

/** One folder that sessions work in. Turns the differences that its baseline sees into their sessions' records. */
export class Workspace {
  readonly root: string
  readonly baseline: Baseline
  /** Open, or closed with no full scan since. Oldest first. */
  spans: readonly Span[] = []

  private readonly ledgers: Ledgers
  private readonly board: ActivityBoard
  private seen: { difference: Difference; spans: readonly Span[] }[] = []
  private muted: Explained | undefined
  private readonly holds = new Set<Promise<void>>()
  private scanning: Promise<void> | undefined

  constructor(root: string, makeBaseline: (listener: Listener) => Baseline, ledgers: Ledgers, board: ActivityBoard) {
    this.root = root
    this.ledgers = ledgers
    this.board = board
    this.baseline = makeBaseline({
      onDifference: (difference) => {
        if (this.spans.length > 0 && !this.muted?.(difference)) this.seen.push({ difference, spans: this.spans })
      },
      onExcluded: (path) => {
        for (const span of this.spans) span.excluded.add(path)
      },
    })
  }

  /** Brings the baseline up to now, as it must be before anyone writes. */
  async refresh(isUrgent = false): Promise<void> {
    try {
      await this.baseline.refresh(isUrgent)
    } finally {
      this.record()
    }
  }

  /** Looks at one path now. */
  observe(path: string, explained?: Explained): void {
    this.muted = explained
    try {
      this.baseline.observe(path)
    } finally {
      this.muted = undefined
    }
  }

  /** Has scans pass over a path until the release. */
  hold(path: string): () => void {
    const release = this.baseline.hold(path)
    const { promise, resolve } = Promise.withResolvers<void>()
    this.holds.add(promise)
    return () => {
      release()
      this.holds.delete(promise)
      resolve()
    }
  }

  open(session: SessionRef, kind: Span['kind'], tool: string, anchor: string, openedAt = this.baseline.now()): Span {
    const id = recordId()
    const span: Span = { id, session, sessionId: session.id, kind, tool, openedAt, anchors: [], excluded: new Set() }
    this.moveAnchor(span, anchor)
    this.spans = [...this.spans, span]
    return span
  }

  moveAnchor(span: Span, anchor: string): void {
    span.anchors.push({ from: this.baseline.now(), key: anchor })
    const { id, tool } = span
    this.ledgers.add(span.session, { type: 'open', id, time: Date.now(), anchor, tool, head: gitHead(this.root) })
  }

  /** Scans in full, and writes the last record of each span closed by now. Watchers lose events, so nothing less will do. */
  async settle(): Promise<void> {
    // The failure of a scan that began earlier is for its own callers.
    if (this.scanning) await this.scanning.catch(() => {})
    await this.scan()
  }

  /** One scan serves all who wait. If it fails, its spans stay unclosed in the ledger. */
  private scan(): Promise<void> {
    this.scanning ??= (async () => {
      const closed = this.spans.filter((span) => span.closedAt !== undefined)
      try {
        // A span may have written a path that is held, and its record is not whole until that is looked at.
        await Promise.all(this.holds)
        await this.baseline.scan()
        this.record(closed)
      } finally {
        this.spans = this.spans.filter((span) => !closed.includes(span))
        this.scanning = undefined
      }
    })()
    return this.scanning
  }

  /** Writes what has been seen to the ledgers, and closes `finished`. */
  record(finished: readonly Span[] = []): void {
    const found = new Map<Span, Map<string, Change[]>>(finished.map((span) => [span, new Map()]))
    const earliest = this.seen[0]?.spans[0]?.openedAt
    const activities = earliest === undefined ? [] : this.board.since(earliest)
    for (const { difference, spans } of this.seen) {
      const { path, before, after, changedAt = Number.POSITIVE_INFINITY } = difference
      for (const { period: span, doubt } of attribute(difference, spans, activities)) {
        const anchor = (span.anchors.findLast(({ from }) => from <= changedAt) ?? span.anchors[0])?.key ?? ''
        const byAnchor = found.get(span) ?? new Map<string, Change[]>()
        const changes = byAnchor.get(anchor) ?? []
        changes.push({ path, before, after, doubt })
        found.set(span, byAnchor.set(anchor, changes))
      }
    }
    this.seen = []
    for (const [span, byAnchor] of found) {
      const add = (anchor: string, rest: Partial<ChangeRecord>): void =>
        this.ledgers.add(span.session, {
          type: 'record',
          id: recordId(),
          time: Date.now(),
          anchor,
          tool: span.tool,
          changes: [],
          ...rest,
        })
      for (const [anchor, changes] of byAnchor) add(anchor, { changes })
      if (!finished.includes(span)) continue
      const [excluded, blind] = [[...span.excluded], [...this.baseline.blindSpots]].map((list) =>
        list.length > 0 ? list : undefined,
      )
      add(span.anchors.at(-1)?.key ?? '', { closes: span.id, calls: span.calls, excluded, blind })
    }
  }
}
