import { createHash } from 'node:crypto'
import type { Stats } from 'node:fs'
import { join } from 'node:path'
import { folderBytes } from '../../platform/io.ts'
import { type Layout, layoutOf } from '../../platform/layout.ts'
import { type Pausable, runWithoutPause } from '../../platform/slices.ts'
import type { FileState, Unheld } from '../../protocol/files.ts'
import { Blobs } from './blobs.ts'
import { Credentials } from './credentials.ts'
import { Leases } from './leases.ts'
import { CHUNK_BYTES } from './pack.ts'
import { type Found, look, type Reading, readState, type Sink, split } from './read-file.ts'

/** The share of the budget above which a clean-up is due. Scans go on storing source until the budget itself. */
export const HIGH_WATER = 0.85
const MEASURE_EVERY_MS = 1000

export interface ContentStoreOptions {
  dshHome: string
  /** Where the packs lie. */
  folder: string
  exclude: readonly string[]
  maxFileBytes: number
  maxStoreBytes: number
}

/** File contents by their SHA-256, in a folder that several processes share. */
export class ContentStore {
  readonly folder: string
  /** `gitObjects` holds links to repositories' objects, which take no room of their own. */
  readonly layout: Layout & { readonly gitObjects: string }
  readonly maxFileBytes: number
  readonly maxStoreBytes: number
  readonly credentials: Credentials
  /** For baselines and clean-up. */
  readonly leases: Leases
  readonly blobs: Blobs
  /** Whether a scan has turned a file away since the last clean-up, because the store was too full for it. */
  lacksRoom = false
  #metadata = { bytes: 0, measuredAt: Number.NEGATIVE_INFINITY }

  constructor({ dshHome, folder, exclude, maxFileBytes, maxStoreBytes }: ContentStoreOptions) {
    const layout = layoutOf(dshHome)
    this.folder = folder
    this.layout = { ...layout, gitObjects: join(layout.root, 'git-objects') }
    this.maxFileBytes = maxFileBytes
    this.maxStoreBytes = maxStoreBytes
    this.credentials = new Credentials(exclude)
    this.leases = new Leases(folder)
    // Clean-up cannot touch the pack that another process is writing, so a pack is a small part of the budget.
    this.blobs = new Blobs(folder, this.leases, Math.min(32 << 20, maxStoreBytes / 16))
  }

  readonly sink: Sink = (hash, bytes, isList) => {
    this.blobs.add(hash, bytes, isList)
    // Other processes learn only from the list that its chunks are needed for as long as the file is.
    if (isList) this.blobs.sync()
  }

  /** What counts toward `maxStoreBytes`: the packs, and the ledgers and saved baselines as of the last second. */
  get usedBytes(): number {
    if (performance.now() - this.#metadata.measuredAt > MEASURE_EVERY_MS) this.measureMetadata()
    return this.blobs.bytes + this.#metadata.bytes
  }

  /** Whether the store is so near its budget, or past it, that a clean-up is due. */
  get overBudget(): boolean {
    return this.lacksRoom || this.usedBytes > this.maxStoreBytes * HIGH_WATER
  }

  /** The size of the ledgers and the saved baselines now. */
  measureMetadata(): number {
    const bytes = folderBytes(this.layout.ledgers) + folderBytes(this.layout.baselines)
    this.#metadata = { bytes, measuredAt: performance.now() }
    return bytes
  }

  /** Whether it is a file that is neither too large nor a credential. */
  isStorable(path: string, found: Found): found is Stats {
    return typeof found === 'object' && found.isFile() && !this.#whyUnheld(path, found)
  }

  /** What is at `path` now, with its bytes stored whatever the budget. Throws if the store cannot be written. */
  capture(path: string, found: Found = look(path)): FileState {
    return runWithoutPause(this.readPath(path, found, true)).state
  }

  /** What `capture` would give, with nothing stored. */
  identify(path: string, found: Found = look(path)): FileState {
    return runWithoutPause(this.readPath(path, found, false)).state
  }

  /** `capture` or `identify` for a scan, which pauses in a long file. */
  readPath(path: string, found: Found, store: boolean): Pausable<Reading> {
    return readState(path, found, (stat) => this.#whyUnheld(path, stat), store ? this.sink : () => {})
  }

  put(bytes: Uint8Array): string {
    const readChunk = (position: number): Uint8Array => bytes.subarray(position, position + CHUNK_BYTES)
    return runWithoutPause(split(bytes.length, readChunk, this.sink)) as string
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

  #whyUnheld(path: string, { size }: Stats): Unheld | undefined {
    if (this.credentials.has(path)) return 'credential'
    return size > this.maxFileBytes ? 'too-large' : undefined
  }

  /** Another process may have stored the blob, or moved it to a new pack, even while the folder is being read. */
  #catchingUp<T>(find: () => T): T {
    for (let found = find(), quiet = 0; ; found = find()) {
      if (found || quiet === 2) return found
      if (!this.blobs.refresh()) quiet++
    }
  }
}
