import { closeSync, type FSWatcher, unlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { codeOf, isMissing } from '../../platform/errno.ts'
import { openNew } from '../../platform/io.ts'
import { IS_LINUX, IS_MACOS, IS_WINDOWS } from '../../platform/system.ts'
import { ownedName } from '../blobs/leases.ts'
import type { Folder } from './tree.ts'
import { closeWatches, openWatch, possibleLosses } from './watches.ts'

/** Past this many paths a full scan costs about the same. */
const MAX_PATHS = 4000
const COOKIE_MS = 500
const MAX_LOST_COOKIES = 3
/** FSEvents holds events back for up to 50 ms, in which a tree with fewer folders than this is scanned in full. */
const MIN_FOLDERS = IS_MACOS ? 1000 : 0

/**
 * Names the paths that were touched, or says that it cannot. On Linux each covered folder has a watch of its own.
 * Windows and macOS have one recursive watch on the root.
 */
export class TouchedPaths {
  readonly #root: string
  readonly #cookieFolder: string
  readonly #isRecursive: boolean
  /** By the path of the folder. Below a recursive watch, a covered folder has none of its own. */
  readonly #watches = new Map<string, FSWatcher | undefined>()
  #cookieWatch: FSWatcher | undefined
  /** Watches that are to be closed once the queue is empty. */
  #retired: FSWatcher[] = []
  #paths = new Set<string>()
  #cookie: { name: string; arrived(): void } | undefined
  #lostCookies = 0
  #isOpen = true
  #isInDoubt = true
  #losses = 0

  constructor(root: string, cookieFolder: string, isRecursive = !IS_LINUX) {
    this.#root = root
    this.#cookieFolder = cookieFolder
    this.#isRecursive = isRecursive
  }

  /** Watches what is at the folder's path now. */
  watch(folder: Pick<Folder, 'path' | 'prefix'>): void {
    const { path, prefix } = folder
    if (!this.#isOpen || (this.#isRecursive && this.#watches.has(path))) return
    this.unwatch(folder)
    if (this.#isRecursive && path !== this.#root) {
      this.#watches.set(path, undefined)
      return
    }
    const watcher = this.#open(path, this.#isRecursive, (name, type) => {
      if (this.#isRecursive) this.#addFromBelow(name, type)
      else this.add(prefix + name)
    })
    if (watcher) this.#watches.set(path, watcher)
  }

  unwatch({ path }: Pick<Folder, 'path'>): void {
    const watcher = this.#watches.get(path)
    if (watcher) this.#retired.push(watcher)
    this.#watches.delete(path)
  }

  get isWatchingRoot(): boolean {
    return this.#watches.has(this.#root)
  }

  add(path: string): void {
    if (this.#paths.size < MAX_PATHS) this.#paths.add(path)
    else this.doubt()
  }

  doubt(): void {
    this.#isInDoubt = true
  }

  /** Every path touched between the last call and this one, or `undefined` if some may be missing. */
  async take(): Promise<Set<string> | undefined> {
    let isDrained = this.#watches.size >= MIN_FOLDERS && (await this.#passCookie())
    // A recursive watch hands its events over apart from the cookie's, so those of the same moment may come just after
    // it. They are here before a second cookie.
    if (isDrained && this.#isRecursive) isDrained = await nextTurn().then(() => this.#passCookie())
    const paths = isDrained && !this.#isInDoubt && this.#losses === possibleLosses() ? this.#paths : undefined
    this.#paths = new Set()
    this.#isInDoubt = this.#isRecursive && !isDrained
    this.#losses = possibleLosses()
    if (isDrained) closeWatches(this.#retired.splice(0), true)
    return paths
  }

  /** Stops for good. Every later `take` gives `undefined`. */
  close(): void {
    this.#isOpen = false
    for (const path of [...this.#watches.keys()]) this.unwatch({ path })
    this.#retireCookieWatch()
    closeWatches(this.#retired.splice(0), false)
  }

  /** A recursive watch also tells of what happens inside `node_modules` and `.git`. Only their own names are kept. */
  #addFromBelow(name: string, type: 'rename' | 'change'): void {
    // Windows may tell of a removal by the file's short name, such as `LONGNA~1.TXT`, which matches no entry.
    if (type === 'rename' && /~\d+(\.[^.]{1,3})?$/.test(name)) this.doubt()
    let path = join(this.#root, name)
    // It also tells of a `change` to a folder whenever something in it changes, and names that too.
    if (IS_WINDOWS && type === 'change' && this.#watches.has(path)) return
    while (path.length > this.#root.length && !this.#watches.has(dirname(path))) path = dirname(path)
    if (path.length >= this.#root.length) this.add(path)
  }

  #open(path: string, recursive: boolean, onName: (name: string, type: 'rename' | 'change') => void) {
    try {
      const watcher = openWatch(path, recursive, (name, type) => (name ? onName(name, type) : this.doubt()))
      return watcher.on('error', () => this.close())
    } catch (error) {
      // Such a folder cannot be listed either, and its parent's watch tells when that changes.
      if (!isMissing(error) && codeOf(error) !== 'EACCES') this.close()
      return undefined
    }
  }

  #retireCookieWatch(): void {
    if (this.#cookieWatch) this.#retired.push(this.#cookieWatch)
    this.#cookieWatch = undefined
  }

  /** Makes a file in the store and waits for its event. Events keep their order, so all earlier ones are then here. */
  async #passCookie(): Promise<boolean> {
    if (!this.#isOpen) return false
    const name = ownedName('.tmp')
    const path = join(this.#cookieFolder, name)
    try {
      closeSync(openNew(path))
      this.#cookieWatch ??= this.#open(this.#cookieFolder, false, (seen) => {
        if (seen === this.#cookie?.name) this.#cookie.arrived()
      })
      unlinkSync(path)
    } catch {
      return false
    }
    const { promise, resolve } = Promise.withResolvers<'arrived' | 'late' | 'dropped'>()
    const timer = setTimeout(resolve, COOKIE_MS, 'late')
    this.#cookie = { name, arrived: () => resolve('arrived') }
    // A full queue drops the cookie too, and there is then no point in waiting for it.
    setImmediate(() => setImmediate(() => this.#losses !== possibleLosses() && resolve('dropped')))
    const outcome = await promise
    clearTimeout(timer)
    if (outcome === 'arrived') this.#lostCookies = 0
    if (outcome === 'late') this.#retireCookieWatch()
    if (outcome === 'late' && ++this.#lostCookies >= MAX_LOST_COOKIES) this.close()
    return outcome === 'arrived' && this.#isOpen
  }
}
