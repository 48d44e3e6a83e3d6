import type { Stats } from 'node:fs'
import { type Pausable, runWithoutPause } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { type Found, look, type Reading, sameStat, unheld } from '../blobs/read-file.ts'
import { isSettled } from './clock.ts'
import { type Folder, TreeEntry } from './tree.ts'

/** The entry that follows `old`. `lookedAt` is the system's time before the path was read. */
export function nextEntry(
  stat: Stats,
  value: TreeEntry['value'],
  isLocal: boolean,
  old: TreeEntry | undefined,
  lookedAt = { time: Date.now(), monotonic: performance.now() },
): TreeEntry {
  const firstSeen = old && sameStat(old, stat) ? old.racySince : lookedAt.monotonic
  const settled = firstSeen === 0 || isSettled(stat, isLocal, lookedAt.time, lookedAt.monotonic - firstSeen)
  return new TreeEntry(stat, value, settled ? 0 : firstSeen)
}

/**
 * Reads a file, link or special file into a new entry, or gives `undefined` if it has become something else. Without
 * `mayStore` it can only confirm the bytes that are held already, and any others are over the budget.
 */
export function* readEntry(
  content: ContentStore,
  folder: Folder,
  name: string,
  found: Found,
  mayStore: boolean,
): Pausable<TreeEntry | undefined> {
  const path = folder.prefix + name
  const old = folder.entries.get(name)
  const lookedAt = { time: Date.now(), monotonic: performance.now() }
  const { state, stat } =
    mayStore || !content.isStorable(path, found)
      ? yield* content.readPath(path, found, true)
      : yield* confirm(content, path, found, old)
  if (state.kind === 'absent' || state.kind === 'folder') return undefined
  if (!stat) return TreeEntry.placeholder(state)
  // A file that is locked for a moment is still the file that is held.
  if (state.kind === 'unheld' && state.why === 'unreadable' && typeof old?.value === 'string' && sameStat(old, stat))
    return old
  return nextEntry(stat, state.kind === 'file' ? state.hash : state, folder.isLocal, old, lookedAt)
}

function* confirm(content: ContentStore, path: string, stat: Stats, old?: TreeEntry): Pausable<Reading> {
  if (typeof old?.value !== 'string' || old.size !== stat.size) return { state: unheld('over-budget', stat), stat }
  const reading = yield* content.readPath(path, stat, false)
  const isOther = reading.state.kind === 'file' && reading.state.hash !== old.value
  return isOther && reading.stat ? { state: unheld('over-budget', reading.stat), stat: reading.stat } : reading
}

/** Reads again the files that were read too soon after a write to be trusted, and tells whether any such is left. */
export function confirmRacyFiles(content: ContentStore, top: Folder): boolean {
  let isLeft = false
  for (const folder of top.subtree()) {
    for (const [name, old] of folder.entries) {
      if (!old.racySince || typeof old.value !== 'string') continue
      const found = look(folder.prefix + name)
      if (typeof found !== 'object' || !sameStat(old, found)) continue
      const entry = runWithoutPause(readEntry(content, folder, name, found, false))
      if (entry?.value === old.value && sameStat(old, entry)) old.racySince = entry.racySince
      isLeft ||= old.racySince !== 0
    }
  }
  return isLeft
}
