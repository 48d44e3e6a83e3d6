import { closeSync, mkdirSync, openSync, readdirSync, readSync, writeSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { unlessMissing } from './errno.ts'
import { fsPath, listNames, statOf } from './paths.ts'

const CHUNK_BYTES = 1 << 16

/** Makes a new owner-only file, and its folder, and opens it for writing. */
export function openNew(path: string): number {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  return openSync(path, 'wx', 0o600)
}

/** Writing at a position makes a failed write safe to repeat. */
export function writeAt(fd: number, bytes: Uint8Array, position: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done)
}

/** Fills `buffer`, and gives the number of bytes read, which is less only at the end of the file. */
export function readAt(fd: number, buffer: Uint8Array, position: number): number {
  let done = 0
  while (done < buffer.length) {
    const count = readSync(fd, buffer, done, buffer.length - done, position + done)
    if (count === 0) break
    done += count
  }
  return done
}

/** A file's bytes from `position` on, in pieces, so that memory does not follow its size. */
export function* chunksOf(path: string, position = 0): Generator<Buffer> {
  const fd = openSync(fsPath(path), 'r')
  try {
    for (let at = position, length = CHUNK_BYTES; length === CHUNK_BYTES; at += length) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES)
      length = readAt(fd, chunk, at)
      if (length > 0) yield chunk.subarray(0, length)
    }
  } finally {
    closeSync(fd)
  }
}

/** The names in a folder of the store, which is made only with its first file. */
export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? []
}

/** The size of all files below a folder, which need not exist. */
export function folderBytes(folder: string): number {
  let total = 0
  for (const name of unlessMissing(() => listNames(folder)) ?? []) {
    const path = join(folder, name)
    const stat = statOf(path)
    total += stat?.isDirectory() ? folderBytes(path) : (stat?.size ?? 0)
  }
  return total
}
