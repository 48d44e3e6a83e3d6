import type { Stats } from 'node:fs'
import { dirname } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { isInside } from '../../platform/paths.ts'
import { runWithoutPause } from '../../platform/slices.ts'
import { type FileState, sameState, type Unheld } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { look, type Reading, readState, type Sink, sameStat, unheld } from '../blobs/read-file.ts'
import type { Difference } from '../scan/baseline.ts'
import type { Window } from './window.ts'

/** What is read before one command starts, and again after it. A file past that is watched by its metadata. */
const BYTES_PER_COMMAND = 16 << 20
/** A second write this soon after the first may leave the metadata as it was. */
const COARSEST_TICK_MS = 2500

interface Copy extends Reading {
  readonly blobs: Parameters<Sink>[]
  readonly time: number
}

interface Named {
  copy: Copy
  windows: Window[]
}

function sizeOf({ state }: Copy): number {
  return state.kind === 'file' ? state.size : 0
}

/**
 * The files that open windows name and that no scan covers: outside the workspace, or in an excluded folder. Most are
 * only read, so a copy stays in memory, and goes into the store only if the file changes.
 */
export class NamedFiles {
  readonly #files = new Map<string, Named>()
  readonly #content: ContentStore

  constructor(content: ContentStore) {
    this.#content = content
  }

  watch(window: Window, paths: readonly string[]): void {
    let room = BYTES_PER_COMMAND
    const add = (path: string): void => {
      const file = this.#files.get(path) ?? { copy: this.#copy(path, room), windows: [] }
      if (file.windows.includes(window)) return
      const { state } = file.copy
      this.#files.set(path, { ...file, windows: [...file.windows, window] })
      room -= sizeOf(file.copy)
      // The command may make the folders above it too.
      if (state.kind === 'absent' && look(dirname(path)) === undefined) add(dirname(path))
    }
    for (const path of paths) add(path)
  }

  pathsOf(window: Window): string[] {
    return [...this.#files].flatMap(([path, { windows }]) => (windows.includes(window) ? path : []))
  }

  release(window: Window): void {
    for (const [path, file] of this.#files) {
      file.windows = file.windows.filter((other) => other !== window)
      if (file.windows.length === 0) this.#files.delete(path)
    }
  }

  /** How these paths changed since the last look, each with the windows that name it. */
  look(paths: readonly string[]): { difference: Difference; windows: readonly Window[] }[] {
    let room = BYTES_PER_COMMAND
    const found = paths.flatMap((path) => {
      const change = this.#lookAt(path, room)
      room -= change ? sizeOf(change.copy) : 0
      return change ?? []
    })
    // Only now, so that a failure of the store leaves the changes to be found again.
    for (const { file, copy } of found) file.copy = copy
    const files = found.filter(({ difference }) => difference.after.kind !== 'folder')
    // What else a folder holds is not known, so a new one counts only as the place of a named file.
    const counts = ({ path, before, after }: Difference): boolean =>
      after.kind !== 'folder' ||
      (before.kind !== 'absent' && before.kind !== 'unheld') ||
      (before.kind === 'absent' && files.some(({ difference }) => isInside(path, difference.path)))
    return found.flatMap(({ difference, file }) => (counts(difference) ? { difference, windows: file.windows } : []))
  }

  #lookAt(path: string, room: number): { difference: Difference; file: Named; copy: Copy } | undefined {
    const file = this.#files.get(path)
    if (!file) return undefined
    const [old, stat] = [file.copy, look(path)]
    const isUntouched = old.stat && typeof stat === 'object' && sameStat(old.stat, stat)
    if (isUntouched && (old.state.kind === 'unheld' || stat.ctimeMs < old.time - COARSEST_TICK_MS)) return undefined
    // A file that was read before is read again, or it would differ merely by being unheld.
    const copy = this.#copy(path, Math.max(room, sizeOf(old)))
    if (sameState(old.state, copy.state)) return undefined
    for (const blob of [...old.blobs, ...copy.blobs]) this.#content.sink(...blob)
    const before: FileState = old.stat?.isDirectory() ? unheld('not-seen', old.stat) : old.state
    const [beforeId, afterId] = [old.stat, copy.stat].map((each) => each && identityOf(each))
    const beforeMtimeMs = before.kind === 'file' ? old.stat?.mtimeMs : undefined
    return { difference: { path, before, after: copy.state, beforeId, afterId, beforeMtimeMs }, file, copy }
  }

  #copy(path: string, room: number): Copy {
    const { credentials, maxFileBytes } = this.#content
    const [blobs, time]: [Copy['blobs'], number] = [[], Date.now()]
    const keep: Sink = (hash, bytes, isList) => blobs.push([hash, Buffer.from(bytes), isList])
    const whyUnheld = ({ size }: Stats): Unheld | undefined =>
      credentials.has(path) ? 'credential' : size > Math.min(room, maxFileBytes) ? 'too-large' : undefined
    return { ...runWithoutPause(readState(path, look(path), whyUnheld, keep)), blobs, time }
  }
}
