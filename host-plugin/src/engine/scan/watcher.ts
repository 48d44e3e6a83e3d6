import { closeSync, type FSWatcher, readFileSync, rmSync, watch } from 'node:fs'
import { join } from 'node:path'
import { codeOf, isMissing } from '../../platform/errno.ts'
import { openNew } from '../../platform/io.ts'
import { fromBytes, fsPath, prefixOf } from '../../platform/paths.ts'
import { ownedName } from '../blobs/leases.ts'

/** Past this many paths a full scan costs about the same. */
const MAX_NAMED = 4000
const BARRIER_MS = 500

/** All watchers of a thread share one inotify queue, which drops events without a word when it is full. */
const queue = { burst: 0, overflows: 0, watches: 0 }
let limits: { events: number; watches: number } | undefined

/** A quarter of each: the queue also holds events that Node never shows, and editors need watches too. */
function inotifyLimits(): { events: number; watches: number } {
  const read = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'latin1')) / 4
  limits ??= { events: read('max_queued_events'), watches: read('max_user_watches') }
  return limits
}

/** Node empties the queue in one go, so a queue that was full shows as one long burst. */
function countEvent(): void {
  if (queue.burst++ === 0) setImmediate(() => (queue.burst = 0)).unref()
  if (queue.burst >= inotifyLimits().events) queue.overflows++
}

/** Names the paths that were touched, or says that it cannot. Only inotify orders its events well enough for that. */
export class Watcher {
  readonly #cookieFolder: string
  readonly #watches = new Map<object, FSWatcher>()
  /** These stay open until the queue is empty, since the events of a closed watch go uncounted. */
  #retired: FSWatcher[] = []
  #named = new Set<string>()
  #cookie: { name: string; arrived(): void } | undefined
  #working = process.platform === 'linux'
  #doubted = true
  #overflows = 0

  constructor(cookieFolder: string) {
    this.#cookieFolder = cookieFolder
  }

  /** Watches the folder that is at `path` now, in place of whatever `owner` watched before. */
  watch(owner: object, path: string): void {
    this.unwatch(owner)
    const prefix = prefixOf(path)
    this.#open(owner, path, (name) => this.name(prefix + name))
  }

  unwatch(owner: object): void {
    const watcher = this.#watches.get(owner)
    if (watcher) this.#retired.push(watcher)
    this.#watches.delete(owner)
  }

  name(path: string): void {
    if (this.#named.size < MAX_NAMED) this.#named.add(path)
    else this.doubt()
  }

  doubt(): void {
    this.#doubted = true
  }

  isWatching(owner: object): boolean {
    return this.#watches.has(owner)
  }

  /** Every path touched between the last call and this one, or `undefined` if some may be missing. */
  async take(): Promise<Set<string> | undefined> {
    const drained = await this.#barrier()
    const named = drained && !this.#doubted && this.#overflows === queue.overflows ? this.#named : undefined
    this.#named = new Set()
    this.#doubted = false
    this.#overflows = queue.overflows
    if (drained) this.#closeRetired()
    return named
  }

  /** Stops for good. Every later `take` gives `undefined`. */
  close(): void {
    this.#working = false
    for (const owner of [...this.#watches.keys()]) this.unwatch(owner)
    if (this.#retired.length > 0) queue.overflows++
    this.#closeRetired()
  }

  #open(owner: object, path: string, onName: (name: string) => void): void {
    if (!this.#working) return
    try {
      if (queue.watches >= inotifyLimits().watches) throw new Error('The share of inotify watches is used up.')
      const watcher = watch(fsPath(path), { persistent: false, encoding: 'buffer' }, (_, name) => {
        countEvent()
        if (name) onName(fromBytes(name))
        else this.doubt()
      })
      this.#watches.set(
        owner,
        watcher.on('error', () => this.close()),
      )
      queue.watches++
    } catch (error) {
      // Such a folder cannot be listed either, and its parent's watch tells when that changes.
      if (!isMissing(error) && codeOf(error) !== 'EACCES') this.close()
    }
  }

  #closeRetired(): void {
    // Closing a watch queues an event that Node does not show.
    if (limits && this.#retired.length >= limits.events) queue.overflows++
    for (const watcher of this.#retired) watcher.close()
    queue.watches -= this.#retired.length
    this.#retired = []
  }

  /** Events keep their order, so once that of a file made now is here, so are all earlier ones. */
  async #barrier(): Promise<boolean> {
    if (!this.#working) return false
    const name = ownedName('.tmp')
    const path = join(this.#cookieFolder, name)
    try {
      closeSync(openNew(path))
      if (!this.#watches.has(this)) {
        this.#open(this, this.#cookieFolder, (seen) => seen === this.#cookie?.name && this.#cookie.arrived())
      }
      rmSync(path)
    } catch {
      return false
    }
    const { promise, resolve } = Promise.withResolvers<boolean>()
    const timer = setTimeout(resolve, BARRIER_MS, false)
    this.#cookie = { name, arrived: () => resolve(true) }
    // A full queue drops the cookie too, and there is then no point in waiting for it.
    setImmediate(() => setImmediate(() => this.#overflows !== queue.overflows && resolve(false)))
    const arrived = await promise
    clearTimeout(timer)
    if (!arrived) this.unwatch(this)
    return arrived && this.#working
  }
}
