import { Session } from 'node:inspector'
import { getHeapStatistics } from 'node:v8'

const QUIET_MS = 100
const TOLERATED_BYTES = 16 << 20

function bytesInUse(): number {
  const { used_heap_size, external_memory } = getHeapStatistics()
  return used_heap_size + external_memory
}

/**
 * V8 lets a heap grow to four times what is alive, and a baseline is large. Gives a function to call after each piece of
 * work, which collects this thread's garbage at the next pause if there may be much.
 */
export function garbageCollector(isBusy: () => boolean): () => void {
  let alive = bytesInUse()
  const timer = setTimeout(() => {
    if (isBusy() || bytesInUse() < alive + Math.max(TOLERATED_BYTES, alive / 3)) return
    const inspector = new Session()
    inspector.connect()
    inspector.post('HeapProfiler.collectGarbage', () => {
      alive = bytesInUse()
      setImmediate(() => inspector.disconnect())
    })
  }, QUIET_MS).unref()
  return () => void timer.refresh()
}
