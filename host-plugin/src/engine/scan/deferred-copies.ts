import type { Stats } from 'node:fs'
import { type Pausable, runWithoutPause } from '../../platform/slices.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { look, sameStat, unheld } from '../blobs/read-file.ts'
import { showsLaterChanges } from './clock.ts'
import { GitBlobs } from './git-blobs.ts'
import type { StorageBudget } from './storage-budget.ts'
import type { Folder, TreeEntry } from './tree.ts'

/** Git's answer is held in memory, so this bounds one file and one request. */
const BATCH_BYTES = 16 << 20
/** Each request starts a process. After this many it pays to look for all the files that have changed. */
const SINGLE_REQUESTS = 16

interface Deferred {
  folder: Folder
  name: string
  /** Its number in git's index. */
  file: number
}

/**
 * Spares the first command in a git repository the wait for our copy. Files whose bytes git holds are copied in the
 * background, and one that changes before its turn is read from git instead.
 */
export class DeferredCopies {
  readonly #content: ContentStore
  readonly #budget: StorageBudget
  readonly #waiting = new Map<TreeEntry, Deferred>()
  #git: GitBlobs | undefined
  #requests = 0

  constructor(content: ContentStore, budget: StorageBudget) {
    this.#content = content
    this.#budget = budget
  }

  get isOpen(): boolean {
    return this.#git !== undefined
  }

  /** To be called before the first scan, which already has the bytes of `knownFiles` files. */
  open(root: string, knownFiles: number): void {
    this.#git ??= GitBlobs.open(root, this.#content.layout.gitObjects, knownFiles)
  }

  /** Resolves once `holds` knows. */
  get proved(): Promise<void> | undefined {
    return this.#git?.proved
  }

  /** The number in git's index of a file on a local disk that need not be read now, if git then `holds` it. */
  find(stat: Stats): number | undefined {
    const isWanted = stat.size <= Math.min(BATCH_BYTES, this.#content.maxFileBytes) && showsLaterChanges(stat)
    return isWanted ? this.#git?.find(stat) : undefined
  }

  holds(file: number): boolean {
    return this.#git?.holds(file) === true
  }

  /** Has an entry that is `NOT_COPIED` wait for its copy. */
  add(entry: TreeEntry, deferred: Deferred): void {
    this.#waiting.set(entry, deferred)
  }

  forget(entry: TreeEntry): void {
    this.#waiting.delete(entry)
  }

  /** Gives the entry of a file that has changed its old bytes. If git fails, the change is one from an unseen state. */
  fetch(entry: TreeEntry): void {
    const wanted = this.#waiting.get(entry)
    if (!wanted || !this.#git) return void this.forget(entry)
    const batch = new Map([[entry, wanted]])
    if (++this.#requests > SINGLE_REQUESTS && this.#addChanged(batch)) this.#requests = 0
    const blobs = this.#git.read(Array.from(batch.values(), ({ file }) => file))
    for (const [index, [each, { name }]] of [...batch].entries()) {
      const bytes = blobs[index]
      if (bytes?.length === each.size) this.#fill(each, name, true, () => this.#content.put(bytes))
    }
    this.forget(entry)
  }

  /** Copies the files that wait, and then lets go of git's objects. */
  *copyAll(): Pausable {
    for (const [entry, { folder, name }] of this.#waiting) {
      const path = folder.prefix + name
      this.#fill(entry, name, false, () => {
        const found = look(path)
        if (typeof found !== 'object' || !sameStat(entry, found)) return undefined
        const { state, stat } = runWithoutPause(this.#content.readPath(path, found, true))
        return state.kind === 'file' && stat && sameStat(entry, stat) ? state.hash : undefined
      })
      // It still waits if it has changed, or cannot be read.
      this.fetch(entry)
      yield
    }
    this.close()
  }

  close(): void {
    this.#git?.close()
    this.#git = undefined
  }

  /** Adds the files that have changed too, and tells whether all of them fitted. */
  #addChanged(batch: Map<TreeEntry, Deferred>): boolean {
    let bytes = 0
    for (const [entry, deferred] of this.#waiting) {
      const found = look(deferred.folder.prefix + deferred.name)
      if (typeof found === 'object' && sameStat(entry, found)) continue
      bytes += entry.size
      if (bytes > BATCH_BYTES) return false
      batch.set(entry, deferred)
    }
    return true
  }

  #fill(entry: TreeEntry, name: string, isChange: boolean, store: () => string | undefined): void {
    const value = this.#budget.admits(name, entry.size, entry, isChange) ? store() : unheld('over-budget', entry)
    if (!value) return
    this.#budget.remove(name, entry)
    entry.value = value
    this.#budget.add(name, entry)
    this.forget(entry)
  }
}
