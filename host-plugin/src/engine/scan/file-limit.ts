import { isBulkFile } from './exclusions.ts'
import type { StorageBudget } from './storage-budget.ts'
import type { Folder } from './tree.ts'
import type { TreeIndex } from './tree-index.ts'

/** A folder with more names than this is likelier to hold data than source. */
export const WIDE_FOLDER = 1000

/** Keeps one walk within `maxFiles`. A folder that is not covered in full becomes a blind spot. */
export class FileLimit {
  readonly maxFiles: number
  readonly #index: TreeIndex
  readonly #budget: StorageBudget
  readonly #blindSpots: Set<string>
  #nonSource: Generator<[Folder, string], undefined> | undefined

  constructor(maxFiles: number, index: TreeIndex, budget: StorageBudget, blindSpots: Set<string>) {
    this.maxFiles = maxFiles
    this.#index = index
    this.#budget = budget
    this.#blindSpots = blindSpots
  }

  get isReached(): boolean {
    return this.#budget.files >= this.maxFiles
  }

  /** Whether a new file may be covered. At the limit, a source file takes the place of one that is not source. */
  admits(folder: Folder, name: string, size: number): boolean {
    if (!this.isReached) return true
    this.#nonSource ??= nonSourceFiles(this.#index.top)
    const displaced = isSource(folder, name, size) ? this.#nonSource.next().value : undefined
    if (displaced) this.#index.put(...displaced, undefined)
    this.markOver(displaced?.[0] ?? folder)
    return displaced !== undefined
  }

  markOver(folder: Folder): void {
    folder.isOverLimit = true
    folder.isComplete = false
    this.#blindSpots.add(folder.path)
  }
}

function isSource(folder: Folder, name: string, size: number): boolean {
  return !folder.isBulk && folder.entries.size <= WIDE_FOLDER && !isBulkFile(name, size)
}

function* nonSourceFiles(top: Folder): Generator<[Folder, string], undefined> {
  for (const folder of top.subtree()) {
    for (const [name, entry] of folder.entries) {
      if (entry.isFile && !isSource(folder, name, entry.size)) yield [folder, name]
    }
  }
}
