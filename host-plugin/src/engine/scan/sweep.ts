import type { Stats } from 'node:fs'
import { sep } from 'node:path'
import { listNames } from '../../platform/paths.ts'
import type { Pausable } from '../../platform/slices.ts'
import { mayHoldCredential } from '../blobs/credentials.ts'
import { attempt, look } from '../blobs/read-file.ts'
import { showsLaterChanges } from './clock.ts'
import { isBulkFolder } from './exclusions.ts'
import { WIDE_FOLDER } from './file-limit.ts'
import type { KnownFiles } from './known-files.ts'
import { markerIn } from './marked-folders.ts'
import { SweptFolder } from './swept-folder.ts'
import type { Folder } from './tree.ts'
import type { ScanParts } from './tree-index.ts'

const LOOKS_PER_PAUSE = 256

/**
 * The quick part of a first scan, for which the first command waits. It watches and looks at all that is ordinary: folders
 * that no rule excludes, and files whose bytes are known. It only notes their metadata, since making their entries takes
 * longer than the looks do. Any other name it leaves to a `Walk`, which has all the rules.
 */
export class Sweep {
  readonly #parts: ScanParts
  readonly #known: KnownFiles
  /** As in a walk, source has its turn first, in case the names run out. */
  readonly #source: SweptFolder[] = []
  readonly #bulk: SweptFolder[] = []
  #namesLeft: number

  constructor(parts: ScanParts, known: KnownFiles, maxFiles: number) {
    this.#parts = parts
    this.#known = known
    this.#namesLeft = maxFiles
  }

  *run(root: Folder): Pausable<SweptFolder> {
    const top = new SweptFolder(root, root.device, root.isBulk)
    this.#source.push(top)
    // Each visit adds the folders that it finds to the end.
    for (const queue of [this.#source, this.#bulk]) {
      for (const folder of queue) {
        const names = folder.names ?? this.#list(folder, folder === top)
        if (names && queue === this.#source && names.length > WIDE_FOLDER) this.#bulk.push(folder)
        else if (names && names.length <= this.#namesLeft) {
          this.#namesLeft -= names.length
          const mayHoldSecrets = mayHoldCredential(folder.path, names.join('/'))
          for (let at = 0; at < names.length; at += LOOKS_PER_PAUSE) {
            this.#lookAt(folder, names.slice(at, at + LOOKS_PER_PAUSE), mayHoldSecrets, queue)
            yield
          }
          folder.isSwept = true
        } else this.#parts.touched.unwatch(folder)
      }
    }
    return top
  }

  #list(folder: SweptFolder, isRoot: boolean): string[] | undefined {
    const { exclusions, touched } = this.#parts
    const { path } = folder
    if (this.#namesLeft <= 0) return undefined
    // The watch comes first, so that no change falls between the listing and the events.
    touched.watch(folder)
    const names = this.#savedNames(path) ?? attempt(() => listNames(path))
    if (!names || (!isRoot && markerIn(path, names))) return undefined
    folder.names = exclusions.withoutPrivate(folder.prefix, names)
    return folder.names
  }

  #savedNames(path: string): string[] | undefined {
    const { cache } = this.#known
    const stat = cache.size > 0 ? look(path) : undefined
    return typeof stat === 'object' && showsLaterChanges(stat) ? cache.namesIn(path, stat.ctimeMs) : undefined
  }

  #lookAt(folder: SweptFolder, names: readonly string[], mayHoldSecrets: boolean, queue: SweptFolder[]): void {
    for (const name of names) {
      const path = folder.prefix + name
      const stat = look(path)
      if (typeof stat !== 'object' || !this.#isOrdinary(folder, path, name, stat)) folder.add()
      else if (stat.isDirectory()) {
        const child = new SweptFolder({ path, prefix: path + sep }, stat.dev, folder.isBulk || isBulkFolder(name))
        folder.add(stat, child)
        if (child.isBulk) this.#bulk.push(child)
        else queue.push(child)
      } else if (mayHoldSecrets && this.#parts.content.credentials.has(path)) folder.add()
      else folder.add(stat, this.#known.find(folder, name, stat))
    }
  }

  #isOrdinary(folder: SweptFolder, path: string, name: string, stat: Stats): boolean {
    const isFolder = stat.isDirectory()
    if (stat.dev !== folder.device || this.#parts.exclusions.isExcluded(path, name, isFolder)) return false
    return isFolder ? showsLaterChanges(stat) : stat.isFile() && stat.nlink <= 1
  }
}
