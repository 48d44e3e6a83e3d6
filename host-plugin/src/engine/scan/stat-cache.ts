import { closeSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { crc32 } from 'node:zlib'
import { unlessMissing } from '../../platform/errno.ts'
import { openNew, writeAt } from '../../platform/io.ts'
import { sha256 } from '../blobs/blobs.ts'
import { ownedName } from '../blobs/leases.ts'
import { HASH_BYTES } from '../blobs/pack.ts'
import type { StatKey } from '../blobs/read-file.ts'
import { compress, decompress } from '../blobs/zstd.ts'
import type { Folder } from './tree.ts'

export const SAVED_SUFFIX = '.baseline'
const FIELDS = ['ctimeMs', 'mtimeMs', 'size', 'ino'] as const
const ROW_BYTES = HASH_BYTES + 8 * FIELDS.length

export function savedName(root: string): string {
  return sha256(Buffer.from(root, 'utf16le')).slice(0, 32) + SAVED_SUFFIX
}

/** The hashes that files had when a baseline was saved. It spares reading them again, and proves nothing else. */
export class StatCache {
  readonly #rows: Buffer
  readonly #folders = new Map<string, { names: string; first: number }>()
  #current: { path: string; rows: Map<string, number> } | undefined

  /** A file that is missing or damaged gives an empty cache. */
  constructor(path: string) {
    const file = unlessMissing(() => readFileSync(path))
    this.#rows = Buffer.alloc(0)
    if (!file || file.length < 8 || file.readUInt32LE(0) !== crc32(file.subarray(4))) return
    const rowsStart = 8 + file.readUInt32LE(4)
    const folders: [string, string, number][] = JSON.parse(decompress(file.subarray(8, rowsStart)).toString())
    for (const [folder, names, first] of folders) this.#folders.set(folder, { names, first })
    this.#rows = file.subarray(rowsStart)
  }

  /** The lease keys of the hashes that have not been taken. */
  *keys(): Generator<number> {
    for (let at = 0; at < this.#rows.length; at += ROW_BYTES) {
      const key = this.#rows.readUIntBE(at, 6)
      if (key) yield key
    }
  }

  /** Takes out the file's hash, if its metadata is as it was. It is fastest when asked folder by folder. */
  take(folder: string, name: string, stat: StatKey): string | undefined {
    const saved = this.#folders.get(folder)
    if (!saved) return undefined
    if (this.#current?.path !== folder) {
      this.#current = { path: folder, rows: new Map(saved.names.split('/').map((each, i) => [each, saved.first + i])) }
    }
    const row = this.#current.rows.get(name)
    if (row === undefined) return undefined
    const at = row * ROW_BYTES
    const same = FIELDS.every((field, i) => this.#rows.readDoubleLE(at + HASH_BYTES + 8 * i) === stat[field])
    if (!same) return undefined
    const hash = this.#rows.toString('hex', at, at + HASH_BYTES)
    this.#rows.fill(0, at, at + ROW_BYTES)
    return hash
  }
}

/** Nothing is synced: a torn file fails its checksum, and costs one full read of the workspace. */
export function saveStatCache(path: string, top: Folder, maxRows: number): void {
  const rows = Buffer.allocUnsafeSlow(maxRows * ROW_BYTES)
  const folders: [string, string, number][] = []
  let count = 0
  for (const folder of top.subtree()) {
    const names: string[] = []
    for (const [name, entry] of folder.entries) {
      if (typeof entry.value !== 'string' || entry.racySince) continue
      let at = (count + names.length) * ROW_BYTES
      at += rows.write(entry.value, at, 'hex')
      for (const field of FIELDS) at = rows.writeDoubleLE(entry[field], at)
      names.push(name)
    }
    if (names.length > 0) folders.push([folder.path, names.join('/'), count])
    count += names.length
  }
  const head = Buffer.concat([Buffer.alloc(8), compress(Buffer.from(JSON.stringify(folders)))])
  const body = rows.subarray(0, count * ROW_BYTES)
  head.writeUInt32LE(head.length - 8, 4)
  const headCrc = crc32(head.subarray(4))
  head.writeUInt32LE(count > 0 ? crc32(body, headCrc) : headCrc, 0)

  const temporary = join(dirname(path), ownedName('.tmp'))
  const fd = openNew(temporary)
  try {
    try {
      writeAt(fd, head, 0)
      writeAt(fd, body, head.length)
    } finally {
      closeSync(fd)
    }
    renameSync(temporary, path)
  } finally {
    rmSync(temporary, { force: true })
  }
}
