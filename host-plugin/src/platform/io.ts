import { mkdirSync, openSync, readdirSync, readSync, writeSync } from 'node:fs'
import { dirname } from 'node:path'
import { unlessMissing } from './errno.ts'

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

/** The names in a folder of the store, which is made only with its first file. */
export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? []
}
