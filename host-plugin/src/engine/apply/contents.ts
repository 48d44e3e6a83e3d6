import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { codeOf } from '../../platform/errno.ts'
import { chunksOf } from '../../platform/io.ts'
import { fsPath } from '../../platform/paths.ts'
import { sha256 } from '../blobs/blobs.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { attempt } from '../blobs/read-file.ts'
import type { Bytes } from '../plan/present.ts'

/** A plan reads each small file to count its lines, and apply then wants it again. */
const MAX_CACHED_BYTES = 32 * 1024 * 1024
const MAX_READ_AHEAD = 64 * 1024

type Take = (bytes: Buffer) => void

/** Hands over a plain file's bytes, and tells whether they have this hash. */
function readFile(path: string, hash: string, take: Take): boolean {
  const digest = createHash('sha256')
  const chunks = chunksOf(path)
  try {
    for (;;) {
      let chunk: Buffer | undefined
      try {
        chunk = chunks.next().value
      } catch (error) {
        // Only a failure to read means that the file is of no use. One of `take` is the caller's.
        if (codeOf(error)) return false
        throw error
      }
      if (!chunk) return digest.digest('hex') === hash
      digest.update(chunk)
      take(chunk)
    }
  } finally {
    chunks.return(undefined)
  }
}

function readWhole(path: string | undefined, hash: string): Buffer | undefined {
  const bytes = path === undefined ? undefined : attempt(() => readFileSync(fsPath(path)))
  return bytes && sha256(bytes) === hash ? bytes : undefined
}

/** File contents for one move: from the store, or else from a file in the workspace or the quarantine that has them. */
export class Contents implements Bytes {
  private readonly store: ContentStore
  private readonly files = new Map<string, string>()
  /** The quarantine's files by their hashes. It is asked only for what the store lacks. */
  private readonly listDisplaced: () => [hash: string, path: string][]
  private displaced: Map<string, [string, string][]> | undefined
  /** Spares a large file one reading. Its copy is checked again as it is made. */
  private readonly verified = new Map<string, string>()
  private readonly cache = new Map<string, Buffer>()
  private cachedBytes = 0
  private readonly cachedEarlier: ReadonlyMap<string, Buffer> | undefined

  /** What an `earlier` plan has read is not unpacked again. */
  constructor(store: ContentStore, listDisplaced: () => [hash: string, path: string][] = () => [], earlier?: Contents) {
    this.cachedEarlier = earlier?.cache
    this.store = store
    this.listDisplaced = listDisplaced
  }

  /** Tells of a file that had these bytes a moment ago. */
  foundAt(hash: string, path: string): void {
    this.files.set(hash, path)
  }

  read(hash: string): Buffer | undefined {
    const cached = this.cache.get(hash)
    if (cached) return cached
    // A file that was just looked at is quicker to read than its block of the store is to unpack.
    const bytes =
      this.cachedEarlier?.get(hash) ??
      readWhole(this.files.get(hash), hash) ??
      this.store.read(hash) ??
      readWhole(this.fileWith(hash), hash)
    if (bytes && this.cachedBytes + bytes.length <= MAX_CACHED_BYTES) {
      this.cachedBytes += bytes.length
      this.cache.set(hash, bytes)
    }
    return bytes
  }

  has(hash: string, size?: number): boolean {
    // A small file is about to be read anyway.
    if (size !== undefined && size <= MAX_READ_AHEAD && this.cachedBytes < MAX_CACHED_BYTES)
      return this.read(hash) !== undefined
    return (
      this.cache.has(hash) || this.cachedEarlier?.has(hash) || this.store.has(hash) || this.fileWith(hash) !== undefined
    )
  }

  /** Hands the bytes to `take` piece by piece. After `false` they were not whole, and must be discarded. */
  copy(hash: string, take: Take): boolean {
    const cached = this.cache.get(hash) ?? this.cachedEarlier?.get(hash)
    if (cached) take(cached)
    return (
      cached !== undefined || (this.store.has(hash) ? this.store.readChunks(hash, take) : this.copyFile(hash, take))
    )
  }

  keep(bytes: Buffer): string {
    return this.store.put(bytes)
  }

  private copyFile(hash: string, take: Take): boolean {
    const path = this.fileWith(hash)
    return path !== undefined && readFile(path, hash, take)
  }

  /** A file in the workspace may be about to be replaced, so the quarantine comes first. */
  private fileWith(hash: string): string | undefined {
    this.displaced ??= Map.groupBy(this.listDisplaced(), ([each]) => each)
    const paths = [...(this.displaced.get(hash) ?? []).map(([, path]) => path), this.files.get(hash)]
    const found = this.verified.get(hash) ?? paths.find((path) => path !== undefined && readFile(path, hash, () => {}))
    if (found !== undefined) this.verified.set(hash, found)
    return found
  }
}
