import { type FSWatcher, readFileSync, watch } from 'node:fs'
import { fromBytes, fsPath } from '../../platform/paths.ts'
import { IS_LINUX, IS_MACOS } from '../../platform/system.ts'

// All watches of a thread share one queue of events, which inotify and FSEvents cut short without a word when it is
// full. This module opens and closes them all, and counts the occasions on which any of them may have lost events.

let losses = 0
let burst = 0
let openWatches = 0
let limits: { events: number; watches: number } | undefined

/** A quarter of inotify's: its queue also holds events that Node never shows, and editors need watches too. */
function getLimits(): { events: number; watches: number } {
  const read = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'latin1')) / 4
  limits ??= IS_LINUX
    ? { events: read('max_queued_events'), watches: read('max_user_watches') }
    : { events: 4096, watches: Number.POSITIVE_INFINITY }
  return limits
}

export function possibleLosses(): number {
  return losses
}

/** `onEvent` gets no name when the system says that it dropped events. */
export function openWatch(
  path: string,
  recursive: boolean,
  onEvent: (name: string | undefined, type: 'rename' | 'change') => void,
): FSWatcher {
  if (openWatches >= getLimits().watches) throw new Error('The share of inotify watches is used up.')
  const watcher = watch(fsPath(path), { persistent: false, encoding: 'buffer', recursive }, (type, name) => {
    // Node empties the queue in one go, so a queue that was full shows as one long burst.
    if (burst++ === 0) setImmediate(() => (burst = 0)).unref()
    if (burst >= getLimits().events) losses++
    onEvent(name ? fromBytes(name) : undefined, type)
  })
  openWatches++
  // On macOS, Node starts the thread's one stream of events anew for each watch that opens or closes.
  if (IS_MACOS) losses++
  return watcher
}

/** The events that still wait for a closed watch go uncounted, so that only `isQueueEmpty` rules out a loss. */
export function closeWatches(watchers: readonly FSWatcher[], isQueueEmpty: boolean): void {
  if (watchers.length === 0) return
  // Closing a watch also queues an event that Node does not show.
  if (!isQueueEmpty || IS_MACOS || watchers.length >= getLimits().events) losses++
  for (const watcher of watchers) watcher.close()
  openWatches -= watchers.length
}
