import { lstatSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { unlessMissing } from '../../platform/errno.ts'
import { namesIn } from '../../platform/io.ts'
import { acquireLock } from '../../platform/lock.ts'
import { fsPath, listNames } from '../../platform/paths.ts'
import { runInSlices, type Steps } from '../../platform/slices.ts'
import { type ContentStore, HIGH_WATER } from '../blobs/content-store.ts'
import { isAbandoned, LOAN_MS } from '../blobs/leases.ts'
import type { Baseline } from '../scan/baseline.ts'
import { choosePacks, compact } from './compaction.ts'
import { LiveBlobs, PINNED, type RecordArchive } from './live-blobs.ts'

export type { RecordArchive }

const DAY_MS = 86_400_000
/** A clean-up goes this far below the budget, so that the next is not due at once. */
const LOW_WATER = 0.7
const BACK_OFF_MS = 30_000
const MAX_BACK_OFF_MS = 3_600_000

export interface CleanUpOptions {
  content: ContentStore
  /** Those open in this worker. */
  baselines: readonly Baseline[]
  baselineFolder: string
  lockFolder: string
  archive: RecordArchive
  maxStoreBytes: number
  retentionDays: number
}

interface History {
  failures: number
  notBefore: number
  /** The last look at who needs what, and the size of the store after it. */
  collected?: { at: number; bytes: number; wasOver: boolean }
}

const histories = new WeakMap<ContentStore, History>()

/**
 * Trims history by age and size, and frees what nothing needs. It does nothing while another process is at it.
 * It rejects on a failure, and from the second in a row it lets ever more time pass before it tries again.
 */
export async function cleanUp(options: CleanUpOptions): Promise<void> {
  const history = histories.get(options.content) ?? { failures: 0, notBefore: 0 }
  histories.set(options.content, history)
  if (Date.now() < history.notBefore) return
  let release: (() => void) | undefined
  try {
    release = await acquireLock(options.lockFolder, 'clean-up', 0)
    if (!release) return
    await runInSlices(clean(options, history))
    history.failures = 0
  } catch (error) {
    if (++history.failures > 1) {
      history.notBefore = Date.now() + Math.min(MAX_BACK_OFF_MS, BACK_OFF_MS * 2 ** (history.failures - 2))
    }
    throw error
  } finally {
    release?.()
  }
}

/** The size of all files below a folder, which need not exist. */
export function folderBytes(folder: string): number {
  let total = 0
  for (const name of unlessMissing(() => listNames(folder)) ?? []) {
    const path = join(folder, name)
    const stat = unlessMissing(() => lstatSync(fsPath(path)))
    total += stat?.isDirectory() ? folderBytes(path) : (stat?.size ?? 0)
  }
  return total
}

function* clean(options: CleanUpOptions, history: History): Steps {
  const { content, baselineFolder, archive, maxStoreBytes } = options
  const { blobs } = content
  const swept = sweep(content.folder) + sweep(baselineFolder)
  const oldest = Date.now() - options.retentionDays * DAY_MS
  const trimmed = yield* trimByAge(archive, oldest)
  blobs.refresh()
  const size = (): number => folderBytes(content.folder) + folderBytes(baselineFolder)
  const isOver = content.lacksRoom || size() > maxStoreBytes * HIGH_WATER
  const { collected } = history
  const isDue =
    !collected ||
    (isOver && !collected.wasOver) ||
    Date.now() - collected.at > (isOver ? BACK_OFF_MS : LOAN_MS) ||
    blobs.bytes - collected.bytes > (isOver ? 0 : blobs.packBytes)
  if (!isDue && !swept && !trimmed) return

  if (isOver || trimmed) blobs.seal()
  if (isOver) for (const baseline of options.baselines) yield baseline.save()
  content.leases.tidy()
  const gather = (earlier?: LiveBlobs): Steps<LiveBlobs> =>
    new LiveBlobs(earlier).gather(content, archive, baselineFolder)
  let needs = yield* gather()
  const cut = isOver ? yield* findCut(content, needs, size() - blobs.bytes, maxStoreBytes) : undefined
  const stale = needs.saved.filter(({ savedAt, rank }) => savedAt < oldest || (cut !== undefined && rank <= cut))
  for (const { path } of stale) rmSync(path, { force: true })
  if (cut !== undefined && cut > 0) archive.trim(Math.floor(cut) + 1)
  if (cut !== undefined || stale.length > 0) needs = yield* gather(needs)
  const packs = yield* choosePacks(blobs, needs, isOver ? size() - maxStoreBytes * LOW_WATER : 0)
  if (packs.length > 0) yield* compact(blobs, packs, () => gather(needs))
  content.lacksRoom = false
  history.collected = { at: Date.now(), bytes: blobs.bytes, wasOver: isOver }
}

function* trimByAge(archive: RecordArchive, oldest: number): Steps<boolean> {
  let isDue = false
  for (const { time, pinned } of archive.inventory()) {
    isDue = !pinned && time < oldest
    if (isDue) break
    yield
  }
  if (isDue) archive.trim(oldest)
  return isDue
}

/**
 * The highest rank that has to go for the rest to fit. Loans do not count, as they end by themselves, and history
 * keeps half of the room that pinned blobs leave.
 */
function* findCut(
  content: ContentStore,
  needs: LiveBlobs,
  otherBytes: number,
  budget: number,
): Steps<number | undefined> {
  const bytesByRank = new Map(needs.saved.map(({ rank, bytes }) => [rank, bytes]))
  let total = otherBytes
  const seen = new Set<number>()
  for (const pack of content.blobs.packs) {
    for (const [row, weight] of pack.weights().entries()) {
      const key = pack.key(row)
      const rank = needs.ranks.get(key)
      if (rank === undefined || seen.has(key)) continue
      seen.add(key)
      bytesByRank.set(rank, (bytesByRank.get(rank) ?? 0) + weight)
      total += weight
    }
    yield
  }
  bytesByRank.delete(PINNED)
  const floor = [...bytesByRank.values()].reduce((rest, bytes) => rest - bytes, total)
  const target = Math.max(budget * LOW_WATER, (floor + budget) / 2)
  let cut: number | undefined
  for (const [rank, bytes] of [...bytesByRank].sort(([a], [b]) => a - b)) {
    if (total <= target) break
    total -= bytes
    cut = rank
  }
  return cut
}

/** Removes what killed processes left, and tells how much. Only the holder of the lock dooms or removes packs. */
function sweep(folder: string): number {
  const names = namesIn(folder)
  const leftovers = names.filter((name) => {
    if (name.endsWith('.index')) return !unlessMissing(() => lstatSync(join(folder, `${name.slice(0, -6)}.pack`)))
    return name.endsWith('.doomed') || (/\.(lease|tmp)$/.test(name) && isAbandoned(folder, name))
  })
  for (const name of leftovers) rmSync(join(folder, name), { force: true })
  return leftovers.length
}
