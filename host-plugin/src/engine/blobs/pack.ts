import { closeSync, existsSync, openSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import { removeFile } from '../../platform/durable.ts'
import { codeOf, isMissing, unlessMissing } from '../../platform/errno.ts'
import { readAt } from '../../platform/io.ts'
import { decompress } from './zstd.ts'

/** The most that one blob holds. A longer file is a list of such chunks. */
export const CHUNK_BYTES = 1 << 20
export const HASH_BYTES = 32
export const ROW_BYTES = 52

const BLOCK_START = 32
const BLOCK_LENGTH = 36
const OFFSET = 40
const LENGTH = 44
const CHECK = 48
const IS_LIST = 2 ** 31

const stored = Buffer.allocUnsafeSlow(CHUNK_BYTES + (CHUNK_BYTES >> 6))
/** Neighbours are mostly read together. */
let unpacked: { pack: Pack; start: number; bytes: Buffer } | undefined

/** `<name>.pack`, a run of zstd blocks, and `<name>.index`, a row for each blob in them. */
export class Pack {
  readonly name: string
  readonly dataPath: string
  readonly indexPath: string
  /** While this file exists, a clean-up is about to remove the pack, and nothing new may come to depend on it. */
  readonly doomPath: string
  rows: Buffer = Buffer.alloc(0)
  count = 0
  dataBytes = 0
  /** As of the last look at the folder. */
  doomed = false
  /** The checksums of the blocks that were read since the thread last paused, by their starts. */
  readonly #justRead = new Map<number, number>()

  constructor(folder: string, name: string) {
    this.name = name
    this.dataPath = join(folder, `${name}.pack`)
    this.indexPath = join(folder, `${name}.index`)
    this.doomPath = join(folder, `${name}.doomed`)
  }

  get bytes(): number {
    return this.dataBytes + this.count * ROW_BYTES
  }

  /** Reads the rows that the pack's writer has added since the last call. A torn last row waits. */
  load(): void {
    const total = Math.floor((statSync(this.indexPath, { throwIfNoEntry: false })?.size ?? 0) / ROW_BYTES)
    this.dataBytes = statSync(this.dataPath, { throwIfNoEntry: false })?.size ?? 0
    if (total <= this.count) return
    this.#reserve(total)
    const known = this.count * ROW_BYTES
    const read = unlessMissing(() => readPart(this.indexPath, this.rows.subarray(known, total * ROW_BYTES), known))
    this.count += Math.floor((read ?? 0) / ROW_BYTES)
  }

  /** Adds the row of a blob in a block that is yet to be written. */
  addRow(hash: string, offset: number, length: number, isList: boolean): number {
    this.#reserve(this.count + 1)
    const at = this.count * ROW_BYTES
    this.rows.write(hash, at, 'hex')
    this.rows.writeUInt32LE(offset, at + OFFSET)
    this.rows.writeUInt32LE(length + (isList ? IS_LIST : 0), at + LENGTH)
    return this.count++
  }

  /** Completes the rows from `first` on, now that their block is at the end of the pack. */
  addBlock(first: number, block: Buffer): void {
    const crc = crc32(block)
    for (let row = first; row < this.count; row++) {
      this.rows.writeUInt32LE(this.dataBytes, row * ROW_BYTES + BLOCK_START)
      this.rows.writeUInt32LE(block.length, row * ROW_BYTES + BLOCK_LENGTH)
      this.rows.writeUInt32LE(this.#check(row, crc), row * ROW_BYTES + CHECK)
    }
    this.dataBytes += block.length
  }

  hash(row: number): string {
    return this.rows.toString('hex', row * ROW_BYTES, row * ROW_BYTES + HASH_BYTES)
  }

  /** The same as `keyOf(hash(row))`. */
  key(row: number): number {
    return this.rows.readUIntBE(row * ROW_BYTES, 6)
  }

  isList(row: number): boolean {
    return this.#field(row, LENGTH) >= IS_LIST
  }

  /** Whether the pack is long enough to hold the row's block. */
  reaches(row: number): boolean {
    return this.#field(row, BLOCK_START) + this.#field(row, BLOCK_LENGTH) <= this.dataBytes
  }

  /** The row's blob within its unpacked block. */
  slice(row: number, block: Buffer): Buffer {
    const offset = this.#field(row, OFFSET)
    return block.subarray(offset, offset + this.#length(row))
  }

  /** Whether the row and its block are on the disk as they were written. */
  isIntact(row: number): boolean {
    return this.#wasJustRead(row) || this.#readBlock(row) !== undefined
  }

  /** The row's blob, which the caller must not change, or `undefined` when it is gone or damaged. */
  read(row: number): Buffer | undefined {
    const start = this.#field(row, BLOCK_START)
    if (unpacked?.pack !== this || unpacked.start !== start) {
      const block = this.#readBlock(row)
      if (!block) return undefined
      unpacked = { pack: this, start, bytes: decompress(block) }
    }
    return this.isIntact(row) ? this.slice(row, unpacked.bytes) : undefined
  }

  /** The bytes on disk that each row accounts for: itself, and its share of its block. */
  weights(): Float64Array {
    const weights = new Float64Array(this.count)
    for (let first = 0, end = 0; first < this.count; first = end) {
      let total = 0
      for (; end < this.count && this.#field(end, BLOCK_START) === this.#field(first, BLOCK_START); end++) {
        total += this.#length(end) + 1
      }
      const ratio = this.reaches(first) ? this.#field(first, BLOCK_LENGTH) / total : 0
      for (let row = first; row < end; row++) weights[row] = ROW_BYTES + (this.#length(row) + 1) * ratio
    }
    return weights
  }

  isDoomedNow(): boolean {
    return existsSync(this.doomPath)
  }

  /** The mark goes last, so that whoever finds no mark and then finds the data can rely on it. */
  remove(): void {
    for (const path of [this.dataPath, this.indexPath, this.doomPath]) removeFile(path)
  }

  #wasJustRead(row: number): boolean {
    const crc = this.#justRead.get(this.#field(row, BLOCK_START))
    return crc !== undefined && this.#check(row, crc) === this.#field(row, CHECK)
  }

  #readBlock(row: number): Buffer | undefined {
    const bytes = stored.subarray(0, this.#field(row, BLOCK_LENGTH))
    try {
      if (readPart(this.dataPath, bytes, this.#field(row, BLOCK_START)) < bytes.length) return undefined
    } catch (error) {
      if (isMissing(error) || codeOf(error) === 'EIO') return undefined
      throw error
    }
    const crc = crc32(bytes)
    if (this.#check(row, crc) !== this.#field(row, CHECK)) return undefined
    if (this.#justRead.size === 0) queueMicrotask(() => this.#justRead.clear())
    this.#justRead.set(this.#field(row, BLOCK_START), crc)
    return bytes
  }

  #check(row: number, blockCrc: number): number {
    return crc32(this.rows.subarray(row * ROW_BYTES, row * ROW_BYTES + CHECK), blockCrc)
  }

  #field(row: number, field: number): number {
    return this.rows.readUInt32LE(row * ROW_BYTES + field)
  }

  #length(row: number): number {
    return this.#field(row, LENGTH) % IS_LIST
  }

  #reserve(count: number): void {
    if (count * ROW_BYTES <= this.rows.length) return
    const larger = Buffer.alloc(Math.max(count, Math.ceil(this.count * 1.5)) * ROW_BYTES)
    this.rows.copy(larger)
    this.rows = larger
  }
}

/** A pack is not kept open, so that removing it frees its space at once, on Windows too. */
function readPart(path: string, buffer: Buffer, position: number): number {
  const fd = openSync(path, 'r')
  try {
    return readAt(fd, buffer, position)
  } finally {
    closeSync(fd)
  }
}
