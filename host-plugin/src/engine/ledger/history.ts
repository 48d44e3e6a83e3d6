import { type Doubt, sameState } from '../../protocol/index.ts'
import type { Change, ChangeRecord, LedgerEntry, Opening, Operation } from './records.ts'

export interface TrackedChange extends Change {
  readonly id: string
  doubt?: Doubt
  readonly record: ChangeRecord
  /** How many operations came before it. */
  readonly epoch: number
  /** The operations that reverted it or applied it again, by their place in `History.operations`. */
  readonly flips: { readonly epoch: number; readonly inEffect: boolean }[]
}

/** Whether a change was in the files once `epoch` operations had run. */
export function inEffect(change: TrackedChange, epoch = Number.POSITIVE_INFINITY): boolean {
  return change.flips.findLast((flip) => flip.epoch < epoch)?.inEffect ?? change.epoch <= epoch
}

/** What a session's ledger adds up to. */
export class History {
  readonly records: ChangeRecord[] = []
  /** Oldest first. */
  readonly changes: TrackedChange[] = []
  readonly operations: Operation[] = []
  readonly openings: Opening[] = []
  readonly closed = new Set<string>()
  readonly provenCalls = new Set<string>()
  /** History up to this time was trimmed or damaged. */
  lostUntil = 0

  private readonly byId = new Map<string, TrackedChange>()

  change(id: string): TrackedChange | undefined {
    return this.byId.get(id)
  }

  /** How many operations came before this one, or -1. */
  epochOf(operationId: string): number {
    return this.operations.findLastIndex((operation) => operation.id === operationId)
  }

  add(entry: LedgerEntry): void {
    const epoch = this.operations.length
    if (entry.type === 'open') this.openings.push(entry)
    else if (entry.type === 'loss') this.lostUntil = Math.max(this.lostUntil, entry.time)
    else if (entry.type === 'save') {
      for (const change of entry.changeIds.flatMap((id) => this.byId.get(id) ?? [])) change.doubt ??= 'save'
    } else if (entry.type === 'operation') {
      const learnt = new Map(entry.writes.filter((write) => write.knownAs).map((write) => [write.path, write]))
      for (const [id, inEffect] of entry.flips) {
        const change = this.byId.get(id)
        if (!change) continue
        change.flips.push({ epoch, inEffect })
        // Metadata does not outlast the file being written again, but the operation has read its bytes.
        const { knownAs, before } = learnt.get(change.path) ?? {}
        if (knownAs && sameState(knownAs, change.after)) Object.assign(change, { after: before })
      }
      this.operations.push(entry)
    } else {
      this.records.push(entry)
      if (entry.closes) this.closed.add(entry.closes)
      for (const call of entry.calls ?? []) this.provenCalls.add(call)
      for (const [index, change] of entry.changes.entries()) {
        const tracked = { ...change, id: `${entry.id}:${index}`, record: entry, epoch, flips: [] }
        this.changes.push(tracked)
        this.byId.set(tracked.id, tracked)
      }
    }
  }
}
