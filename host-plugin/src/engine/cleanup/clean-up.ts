import { existsSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile, removeTree } from '../../platform/durable.ts'
import { namesIn } from '../../platform/io.ts'
import type { Pausable } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { isAbandoned, keyOf } from '../blobs/leases.ts'
import { COVERED_SUFFIX } from '../scan/marked-folders.ts'
import { SAVED_SUFFIX } from '../scan/stat-cache.ts'
import { choosePacks, compact } from './compaction.ts'
import { chooseEviction, LOW_WATER } from './eviction.ts'
import { type BlobUsers, LiveBlobs } from './live-blobs.ts'

const DAY_MS = 86_400_000

/** Removes what killed processes left, and tells whether there was any. Only the lock's holder dooms or removes packs. */
export function sweep({ folder, layout }: ContentStore): boolean {
  const leftovers = [folder, layout.baselines, layout.gitObjects].flatMap((parent) =>
    namesIn(parent)
      .filter((name) => {
        if (name.endsWith('.index')) return !existsSync(join(parent, name.replace(/index$/, 'pack')))
        return name.endsWith('.doomed') || (/\.(lease|tmp)$/.test(name) && isAbandoned(parent, name))
      })
      .map((name) => join(parent, name)),
  )
  for (const path of leftovers) removeTree(path)
  return leftovers.length > 0
}

/** Trims history by age, and by size if the store `isFull`, and frees what nothing needs. The caller holds the lock. */
export function* cleanUp(content: ContentStore, users: BlobUsers, retentionDays: number, isFull: boolean): Pausable {
  const { blobs } = content
  // Rewriting a large pack for the sake of one deleted file is costly, so that is done once a day.
  const purgeStamp = join(content.folder, 'purged')
  const isPurge = Math.abs(Date.now() - timeOf(purgeStamp)) > DAY_MS
  blobs.seal()
  content.leases.tidy()
  let live = yield* new LiveBlobs().gather(content, users)
  const gatherAgain = (): Pausable<LiveBlobs> => new LiveBlobs(live).gather(content, users)

  if (trimByAge(content, users, live, Date.now() - retentionDays * DAY_MS)) live = yield* gatherAgain()
  if (isFull) {
    const eviction = yield* chooseEviction(content, live)
    for (const key of eviction.blobs) live.evict(key)
    for (const [{ name }, count] of eviction.trims) users.ledgers.trimFirst(name, count)
    for (const { path } of eviction.baselines) removeFile(path)
    if (eviction.blobs.length + eviction.trims.size + eviction.baselines.length > 0) live = yield* gatherAgain()
  }
  const bytesToFree = isFull ? blobs.bytes + content.measureMetadata() - content.maxStoreBytes * LOW_WATER : 0
  const packs = yield* choosePacks(blobs, live, bytesToFree, isPurge)
  if (packs.length > 0) yield* compact(blobs, packs, gatherAgain)
  if (isPurge && existsSync(content.folder)) writeFileSync(purgeStamp, String(Date.now()), { mode: 0o600 })
}

/** Tells whether anything was older than `oldest`. */
function trimByAge({ layout }: ContentStore, { ledgers }: BlobUsers, live: LiveBlobs, oldest: number): boolean {
  let isTrimmed = false
  for (const { name, isHeld, entries } of live.ledgers) {
    const count = isHeld ? 0 : entries.findLastIndex(({ time }) => time < oldest) + 1
    // A trimmed ledger starts with two old entries, which name no blob and stay.
    if (count <= 2 && entries.slice(0, count).every(({ blobCount }) => blobCount === 0)) continue
    ledgers.trimFirst(name, count)
    isTrimmed = true
  }
  for (const name of namesIn(layout.baselines)) {
    const path = join(layout.baselines, name)
    const isSaved = name.endsWith(SAVED_SUFFIX) || name.endsWith(COVERED_SUFFIX)
    if (!isSaved || live.pinned.has(keyOf(name)) || timeOf(path) >= oldest) continue
    removeFile(path)
    isTrimmed = true
  }
  return isTrimmed
}

function timeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
}
