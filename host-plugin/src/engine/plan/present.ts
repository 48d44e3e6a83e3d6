import type { FileState } from '../../protocol/index.ts'
import type { Rename } from '../ledger/records.ts'

/** File contents by their hash. */
export interface Bytes {
  /** `undefined` where the bytes are missing or damaged. */
  read(hash: string): Buffer | undefined
  /** Holds the result of a merge, and gives its hash. */
  keep(bytes: Buffer): string
}

export interface Metadata {
  readonly size: number
  readonly mtimeMs: number
  readonly ctimeMs: number
  readonly birthtimeMs: number
  isDirectory(): boolean
}

/** All that a plan may know of the disk. */
export interface Present extends Bytes {
  /** Whether the bytes are there and undamaged, without loading a large file. */
  has(hash: string, size?: number): boolean
  /** What is at a path now. Beyond a symlink or a file there is nothing. */
  look(path: string): FileState
  /** Like `look`, but reads no bytes. `undefined` where there is nothing, or nothing readable. */
  stat(path: string): Metadata | undefined
  /** The paths in a folder, or `undefined` where it cannot be read. */
  list(folder: string): string[] | undefined
  /** Whether the file starts with this text. */
  startsWith(path: string, text: string): boolean
  /** Whether a path that was watched by its metadata alone, and left in this state, has not changed since. */
  isStill(path: string, state: FileState): boolean
  /** On a disk that ignores case, the existing path that a write to this absent one would land on. */
  twinOf(path: string): string | undefined
  /** Whether a program has one of these files open. */
  isOpen(paths: readonly string[]): boolean
  /** Which of these paths git ignores. */
  ignored(paths: Iterable<string>): Set<string>
  /** From now on, answers as if these folders had been made, and then these renames. */
  assume(folders: ReadonlyMap<string, FileState>, renames: readonly Rename[]): void
}
