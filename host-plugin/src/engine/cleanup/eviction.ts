import type { Pausable } from '../../platform/slices.ts'
import { type ContentStore, HIGH_WATER } from '../blobs/content-store.ts'
import { CHUNK_BYTES } from '../blobs/pack.ts'
import type { ClosedBaseline, EntrySummary, LedgerSummary, LiveBlobs } from './live-blobs.ts'

/** A clean-up goes this far below the budget, so that the next is not due at once. */
export const LOW_WATER = 0.7
/** Within about this time, a blob's size counts and its age does not. */
const RECENT_MS = 3_600_000

/** What a full store gives up. */
export interface Eviction {
  readonly blobs: number[]
  /** How many entries go from the start of each ledger. */
  readonly trims: Map<LedgerSummary, number>
  readonly baselines: ClosedBaseline[]
}

/** The lines of one ledger, or its small blobs, in the order in which they are given up. */
interface Account {
  bytes: number
  readonly items: { bytes: number; giveUp(): void }[]
}

/**
 * Fills the budget by priority, and gives what is left over. First comes what cannot go: open baselines and the newest
 * operations. Then come ledgers and files of up to 1 MiB, then larger files, and last the baselines of closed workspaces.
 */
export function* chooseEviction(content: ContentStore, live: LiveBlobs): Pausable<Eviction> {
  const eviction: Eviction = { blobs: [], trims: new Map(), baselines: [] }
  const budget = content.maxStoreBytes
  const weights = yield* weigh(content)
  /** A blob counts once, for the first that needs it. */
  const count = (key: number): number => {
    const own = weights.get(key) ?? 0
    weights.delete(key)
    return (
      own +
      sum(
        (live.chunks.get(key) ?? []).filter((chunk) => weights.has(chunk)),
        count,
      )
    )
  }
  const isLarge = (key: number): boolean => live.chunks.has(key)
  /** History keeps at least half of what the rest leaves. */
  const roomBeside = (bytes: number): number => Math.max(budget * LOW_WATER - bytes, (budget - bytes) / 2)

  const operations = [...live.operationKeys].sort(([a], [b]) => timeOfOperation(b) - timeOfOperation(a))
  const kept = [
    ...live.pinned,
    ...operations.flatMap(([, keys], index) => keys.filter((key) => !index || !isLarge(key))),
  ]
  const lineBytes = sum(live.ledgers, ({ entries }) => sum(entries, (entry) => entry.lineBytes))
  const openBaselines = content.measureMetadata() - lineBytes - sum(live.closedBaselines, ({ bytes }) => bytes)
  const keptSmall =
    openBaselines +
    sum(
      kept.filter((key) => !isLarge(key)),
      count,
    )
  const keptAll = keptSmall + sum(kept.filter(isLarge), count)
  yield

  const owned = [...live.owners].filter(([key]) => weights.has(key))
  const small = owned.filter(([key]) => !isLarge(key))
  const accounts = [
    ...live.ledgers.map((ledger) => lineAccount(ledger, budget, eviction)),
    ...blobAccounts(small, count, eviction),
  ]
  let history = sum(accounts, ({ bytes }) => bytes)
  // Large files that must stay cost small ones their place only when not even a source file can be stored.
  const isFull = keptAll + history + CHUNK_BYTES > budget
  history = shrink(accounts, history, roomBeside(isFull ? Math.min(keptAll, budget * HIGH_WATER) : keptSmall))
  yield

  let room = roomBeside(keptAll) - history
  const inOperation = new Set(operations.flatMap(([, keys]) => keys.filter(isLarge)))
  const large = owned
    .filter(([key]) => isLarge(key))
    .map(([key, { time }]) => ({
      key,
      time,
      cost: inOperation.has(key) ? 0 : costOf(live.chunks.get(key)?.length ?? 0, time),
    }))
  for (const { key } of large.reverse().sort((a, b) => a.cost - b.cost)) {
    room -= count(key)
    if (room < 0) eviction.blobs.push(key)
  }
  for (const baseline of live.closedBaselines.toSorted((a, b) => b.savedAt - a.savedAt)) {
    room -= baseline.bytes + sum(baseline.keys, count)
    if (room < 0) eviction.baselines.push(baseline)
  }
  return eviction
}

/** The bytes on disk of each blob. */
function* weigh(content: ContentStore): Pausable<Map<number, number>> {
  const weights = new Map<number, number>()
  for (const pack of content.blobs.packs) {
    for (const [row, weight] of pack.weights().entries()) weights.set(pack.key(row), weight)
    yield
  }
  return weights
}

/** What is large and old costs most. Sizes are rounded, so that among like ones the oldest goes first. */
function costOf(size: number, time: number): number {
  return 2 ** Math.ceil(Math.log2(size)) * (Math.max(0, Date.now() - time) + RECENT_MS)
}

function timeOfOperation(ledger: LedgerSummary): number {
  return ledger.newestOperation?.time ?? 0
}

/** A ledger can only lose its start. It keeps its newest operation, unless what follows that fills half of the budget. */
function lineAccount(ledger: LedgerSummary, budget: number, { trims }: Eviction): Account {
  const { entries, newestOperation, isHeld } = ledger
  const bytesOf = (some: EntrySummary[]): number => sum(some, ({ lineBytes }) => lineBytes)
  const operation = newestOperation ? entries.indexOf(newestOperation) : -1
  const keepsOperation = operation >= 0 && bytesOf(entries.slice(operation + 1)) <= budget / 2
  const items = entries
    .slice(0, isHeld ? 0 : keepsOperation ? operation : -1)
    .map(({ lineBytes }, index) => ({ bytes: lineBytes, giveUp: () => trims.set(ledger, index + 1) }))
  return { bytes: bytesOf(entries), items }
}

/** The small blobs of one entry go together. */
function blobAccounts(owned: [number, EntrySummary][], count: (key: number) => number, eviction: Eviction): Account[] {
  const groups = Array.from(
    Map.groupBy(owned, ([, entry]) => entry),
    ([entry, pairs]) => {
      const bytes = sum(pairs, ([key]) => count(key))
      const giveUp = (): void => {
        for (const [key] of pairs) eviction.blobs.push(key)
      }
      return { ledger: entry.ledger, bytes, cost: costOf(bytes, entry.time), giveUp }
    },
  )
  return Array.from(Map.groupBy(groups, ({ ledger }) => ledger).values(), (items) => ({
    bytes: sum(items, ({ bytes }) => bytes),
    items: items.sort((a, b) => b.cost - a.cost),
  }))
}

/**
 * Takes from whichever account is largest until the `total` fits the `room`, and gives the new total. What cannot be
 * taken from an account is not made up for by the smaller ones.
 */
function shrink(accounts: Account[], total: number, room: number): number {
  const queue = accounts.flatMap(({ bytes, items }) => {
    let level = bytes
    const steps = items.map((item) => {
      level -= item.bytes
      return { ...item, level: level + item.bytes }
    })
    return [...steps, { bytes: level, level, giveUp: undefined }]
  })
  let [left, excess] = [total, total - room]
  for (const { bytes, giveUp } of queue.sort((a, b) => b.level - a.level)) {
    if (excess <= 0) break
    excess -= bytes
    if (giveUp) left -= bytes
    giveUp?.()
  }
  return left
}

function sum<T>(items: Iterable<T>, measure: (item: T) => number): number {
  let total = 0
  for (const item of items) total += measure(item)
  return total
}
