import { createHash } from 'node:crypto'
import { runAtOnce } from '../../platform/slices.ts'
import type { FileState } from '../../protocol/files.ts'
import { Blobs } from './blobs.ts'
import { Leases } from './leases.ts'
import { CHUNK_BYTES } from './pack.ts'
import { type Found, look, type Sink, sight, split } from './read-file.ts'

/** The share of the budget above which a clean-up is due. Scans go on storing until the budget itself. */
export const HIGH_WATER = 0.85

export interface ContentStoreOptions {
  folder: string
  maxFileBytes: number
  maxStoreBytes: number
}

/** File contents by their SHA-256, in a folder that several processes share. */
export class ContentStore {
  readonly folder: string
  readonly maxFileBytes: number
  readonly maxStoreBytes: number
  /** For baselines and clean-up. */
  readonly leases: Leases
  readonly blobs: Blobs
  /** Whether a scan has turned a file away since the last clean-up, because the store was too full for it. */
  lacksRoom = false

  constructor({ folder, maxFileBytes, maxStoreBytes }: ContentStoreOptions) {
    this.folder = folder
    this.maxFileBytes = maxFileBytes
    this.maxStoreBytes = maxStoreBytes
    this.leases = new Leases(folder)
    // Clean-up cannot touch the pack that another process is writing, so a pack is a small part of the budget.
    this.blobs = new Blobs(folder, this.leases, Math.min(32 << 20, maxStoreBytes / 16))
  }

  readonly sink: Sink = (hash, bytes, isList) => {
    this.blobs.add(hash, bytes, isList)
    // Other processes learn only from the list that its chunks are needed for as long as the file is.
    if (isList) this.blobs.sync()
  }

  /** Whether the store is so near its budget, or past it, that a clean-up is due. */
  get overBudget(): boolean {
    return this.lacksRoom || this.blobs.bytes > this.maxStoreBytes * HIGH_WATER
  }

  /** What is at `path` now, with its bytes stored whatever the budget. Throws if the store cannot be written. */
  capture(path: string, found: Found = look(path)): FileState {
    return runAtOnce(sight(path, found, this.maxFileBytes, this.sink)).state
  }

  /** What `capture` would give, with nothing stored. */
  identify(path: string, found: Found = look(path)): FileState {
    return runAtOnce(sight(path, found, this.maxFileBytes, () => {})).state
  }

  put(bytes: Uint8Array): string {
    const readChunk = (position: number): Uint8Array => bytes.subarray(position, position + CHUNK_BYTES)
    return runAtOnce(split(bytes.length, readChunk, this.sink)) as string
  }

  has(hash: string): boolean {
    return this.#catchingUp(() => this.blobs.has(hash))
  }

  /** The bytes, verified against the hash, or `undefined` when they are missing or damaged. */
  read(hash: string): Buffer | undefined {
    return this.#catchingUp(() => this.blobs.read(hash))
  }

  /**
   * Hands the bytes to `take` in order, at most 1 MiB at a time and valid only during the call. Gives false if they are
   * missing or damaged, which may show only at the end: the caller must then discard what it took.
   */
  readChunks(hash: string, take: (bytes: Buffer) => void): boolean {
    const chunks = this.#catchingUp(() => this.blobs.chunksOfFile(hash))
    if (!chunks) return false
    const whole = createHash('sha256')
    for (const chunk of chunks) {
      const bytes = this.read(chunk)
      if (!bytes) return false
      if (chunks.length > 1) whole.update(bytes)
      take(bytes)
    }
    return chunks[0] === hash || whole.digest('hex') === hash
  }

  /** Makes all that was stored so far durable, and visible to other processes. */
  sync(): void {
    this.blobs.sync()
    this.leases.flush()
  }

  close(): void {
    try {
      this.blobs.close()
    } finally {
      this.leases.close()
    }
  }

  /** Another process may have stored the blob, or moved it to a new pack, even while the folder is being read. */
  #catchingUp<T>(find: () => T): T {
    for (let found = find(), quiet = 0; ; found = find()) {
      if (found || quiet === 2) return found
      if (!this.blobs.refresh()) quiet++
    }
  }
}
