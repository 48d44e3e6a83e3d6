import { closeSync, fdatasyncSync, fstatSync } from 'node:fs'
import { dirname } from 'node:path'
import { syncFolder } from '../../platform/durable.ts'
import { openNew, writeAt } from '../../platform/io.ts'
import { CHUNK_BYTES, type Pack, ROW_BYTES } from './pack.ts'
import { compress } from './zstd.ts'

/** Small files compress better and faster together, but reading one unpacks its whole block. */
const BLOCK_BYTES = 32 << 10

/** Appends to one new pack. A write that fails loses nothing: the bytes wait in memory for the next try. */
export class PackWriter {
  readonly pack: Pack
  /** Set when the system could not make writes durable. It may then have dropped them, and their rows are gone. */
  broken = false
  readonly #data: number
  readonly #index: number
  readonly #block = Buffer.allocUnsafeSlow(CHUNK_BYTES)
  #blockBytes = 0
  #rowsWritten = 0
  #rowsDurable = 0

  constructor(pack: Pack) {
    this.pack = pack
    this.#data = openNew(pack.dataPath)
    try {
      this.#index = openNew(pack.indexPath)
    } catch (error) {
      closeSync(this.#data)
      throw error
    }
  }

  /** The bytes that are not yet in the pack's file. */
  get waitingBytes(): number {
    return this.#blockBytes
  }

  append(hash: string, bytes: Uint8Array, isList: boolean): number {
    if (this.#blockBytes + bytes.length > BLOCK_BYTES) this.#writeBlock()
    this.#block.set(bytes, this.#blockBytes)
    const row = this.pack.addRow(hash, this.#blockBytes, bytes.length, isList)
    this.#blockBytes += bytes.length
    return row
  }

  /** The row's blob, if it is still only in memory. */
  waiting(row: number): Buffer | undefined {
    return row >= this.#rowsWritten ? this.pack.slice(row, this.#block) : undefined
  }

  /** A row reaches the index only after its block is durable, so no crash leaves a row without its bytes. */
  sync(): void {
    const { pack } = this
    if (this.#rowsDurable === pack.count) return
    this.#writeBlock()
    this.#makeDurable(this.#data)
    const from = this.#rowsDurable * ROW_BYTES
    writeAt(this.#index, pack.rows.subarray(from, pack.count * ROW_BYTES), from)
    this.#makeDurable(this.#index)
    if (from === 0) syncFolder(dirname(pack.dataPath))
    this.#rowsDurable = pack.count
  }

  close(): void {
    closeSync(this.#data)
    closeSync(this.#index)
  }

  #writeBlock(): void {
    if (this.#rowsWritten === this.pack.count) return
    const block = compress(this.#block.subarray(0, this.#blockBytes))
    writeAt(this.#data, block, this.pack.dataBytes)
    this.pack.addBlock(this.#rowsWritten, block)
    this.#rowsWritten = this.pack.count
    this.#blockBytes = 0
  }

  #makeDurable(fd: number): void {
    try {
      fdatasyncSync(fd)
      if (fstatSync(fd).nlink === 0) throw new Error(`${this.pack.dataPath} was removed while it was being written.`)
    } catch (error) {
      this.broken = true
      this.pack.count = this.#rowsDurable
      throw error
    }
  }
}
