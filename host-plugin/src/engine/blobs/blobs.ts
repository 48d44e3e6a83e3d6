import { hash as digest, randomBytes } from 'node:crypto'
import { Catalog, type Place } from './catalog.ts'
import { keyOf, type Leases } from './leases.ts'
import { HASH_BYTES, Pack } from './pack.ts'
import { PackWriter } from './pack-writer.ts'

export function sha256(bytes: Uint8Array): string {
  return digest('sha256', bytes)
}

/** The blobs in the packs of all processes, and the one pack that this instance appends to. */
export class Blobs {
  /** The size at which a pack is closed. */
  readonly packBytes: number
  /** How often blobs were dropped because the system could not make them durable. */
  losses = 0
  readonly #folder: string
  readonly #leases: Leases
  readonly #catalog: Catalog
  #writer: PackWriter | undefined

  constructor(folder: string, leases: Leases, packBytes: number) {
    this.packBytes = packBytes
    this.#folder = folder
    this.#leases = leases
    this.#catalog = new Catalog(folder)
  }

  get packs(): readonly Pack[] {
    return this.#catalog.packs
  }

  get bytes(): number {
    let total = this.#writer?.waitingBytes ?? 0
    for (const pack of this.packs) total += pack.bytes
    return total
  }

  refresh(): boolean {
    return this.#catalog.refresh(this.#writer?.pack)
  }

  /** Stores a blob, unless a copy can be relied on. For a list, `hash` is that of the whole file. */
  add(hash: string, bytes: Uint8Array, isList = false): void {
    this.#leases.lend(keyOf(hash))
    if (!this.#catalog.find(hash).some((place) => this.#isReliable(place))) this.#append(hash, bytes, isList)
  }

  /** Copies a blob out of a doomed pack, unless it has a sound copy elsewhere. */
  rescue({ pack, row }: Place): void {
    const hash = pack.hash(row)
    if (this.#catalog.find(hash).some((other) => !other.pack.doomed && this.#isIntact(other))) return
    const bytes = pack.read(row)
    if (bytes) this.#append(hash, bytes, pack.isList(row))
  }

  /** Whether all the bytes are there and undamaged. */
  has(hash: string): boolean {
    return this.#catalog
      .find(hash)
      .some((place) => this.#isIntact(place) && this.chunksOf(place).every((chunk) => this.has(chunk)))
  }

  /**
   * Whether the indexes, as last read, list all the bytes of a hash with this key in packs that are to stay. It reads no
   * file's bytes. Should a lost blob share its key with another, the loss shows later, as a gap.
   */
  lists(key: number): boolean {
    return this.#catalog.withKey(key).some((place) => {
      const { pack, row } = place
      if (pack.doomed || !pack.reaches(row)) return false
      return (
        !pack.isList(row) || (this.#isIntact(place) && this.chunksOf(place).every((chunk) => this.lists(keyOf(chunk))))
      )
    })
  }

  read(hash: string): Buffer | undefined {
    for (const place of this.#catalog.find(hash)) {
      const parts = place.pack.isList(place.row)
        ? this.chunksOf(place).map((chunk) => this.read(chunk))
        : [this.#bytesAt(place)]
      if (!parts.every((part) => part !== undefined)) continue
      const bytes = Buffer.concat(parts)
      if (sha256(bytes) === hash) return bytes
    }
    return undefined
  }

  /** The blobs that make up a file, in order. A small file is its own only chunk. */
  chunksOfFile(hash: string): string[] | undefined {
    const place = this.#catalog.find(hash).find((each) => this.#isIntact(each))
    return place && (place.pack.isList(place.row) ? this.chunksOf(place) : [hash])
  }

  /** The hashes that a list names. Any other blob has none. */
  chunksOf(place: Place): string[] {
    const list = place.pack.isList(place.row) ? this.#bytesAt(place) : undefined
    if (!list) return []
    return Array.from({ length: list.length / HASH_BYTES }, (_, i) =>
      list.toString('hex', i * HASH_BYTES, (i + 1) * HASH_BYTES),
    )
  }

  sync(): void {
    const writer = this.#writer
    try {
      writer?.sync()
    } finally {
      if (writer?.broken) {
        this.losses++
        this.#release()
        this.#catalog.rebuild()
      }
    }
  }

  /** Ends the pack being written, which opens it to clean-up. */
  seal(): void {
    this.sync()
    this.#release()
    this.#leases.flush()
  }

  close(): void {
    try {
      this.sync()
    } finally {
      this.#release()
    }
  }

  #append(hash: string, bytes: Uint8Array, isList: boolean): void {
    if (this.#writer && this.#writer.pack.bytes >= this.packBytes) this.seal()
    this.#writer ??= this.#startPack()
    this.#catalog.enter(this.#writer.pack, this.#writer.append(hash, bytes, isList))
  }

  #startPack(): PackWriter {
    this.refresh()
    const pack = new Pack(this.#folder, randomBytes(6).toString('hex'))
    this.#leases.pin(keyOf(pack.name))
    try {
      this.#leases.flush()
      const writer = new PackWriter(pack)
      this.#catalog.add(pack)
      return writer
    } catch (error) {
      this.#leases.unpin(keyOf(pack.name))
      throw error
    }
  }

  #release(): void {
    const writer = this.#writer
    if (!writer) return
    this.#writer = undefined
    this.#leases.unpin(keyOf(writer.pack.name))
    writer.close()
  }

  /**
   * A clean-up dooms a pack and then reads the leases; this writes the lease and then looks for the doom.
   * In any order of the two, either the clean-up keeps the blob or this stores it again.
   */
  #isReliable(place: Place): boolean {
    if (place.pack !== this.#writer?.pack) {
      this.#leases.flush()
      if (place.pack.isDoomedNow()) return false
    }
    return this.#isIntact(place)
  }

  #waiting({ pack, row }: Place): Buffer | undefined {
    return pack === this.#writer?.pack ? this.#writer.waiting(row) : undefined
  }

  #isIntact(place: Place): boolean {
    return this.#waiting(place) !== undefined || place.pack.isIntact(place.row)
  }

  #bytesAt(place: Place): Buffer | undefined {
    return this.#waiting(place) ?? place.pack.read(place.row)
  }
}
