import { closeSync, readFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { crc32 } from 'node:zlib'
import { removeFile, renamePath } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { openNew, writeAt } from '../../platform/io.ts'
import { listNames } from '../../platform/paths.ts'
import type { Pausable } from '../../platform/slices.ts'
import { sha256 } from '../blobs/blobs.ts'
import { type Credentials, mayHoldCredential } from '../blobs/credentials.ts'
import { ownedName } from '../blobs/leases.ts'
import { HASH_BYTES } from '../blobs/pack.ts'
import { attempt, look, type StatKey } from '../blobs/read-file.ts'
import { compress, decompress } from '../blobs/zstd.ts'
import type { Folder } from './tree.ts'

export const SAVED_SUFFIX = '.baseline'
const FIELDS = ['ctimeMs', 'mtimeMs', 'size', 'ino'] as const
const ROW_BYTES = HASH_BYTES + 8 * FIELDS.length

/** What the files that are saved of a root's baseline are called, without their suffixes. */
export function savedName(root: string): string {
  return sha256(Buffer.from(root, 'utf16le')).slice(0, 32)
}

/**
 * A folder's path, the names of its files joined by `/`, the row of the first, and its ctime when those were listed.
 * That is 0 or missing if unknown, and `REMOTE` for a folder on a network mount. `others` are all its other names at
 * that ctime, if they are known.
 */
type SavedFolder = [path: string, names: string, first: number, ctimeMs?: number, others?: string]
const REMOTE = -1

const split = (names: string): string[] => (names ? names.split('/') : [])

/** The hashes that files had when a baseline was saved. It spares reading them again, and proves nothing else. */
export class StatCache {
  readonly #rows: Buffer
  readonly #folders = new Map<string, SavedFolder>()
  readonly #numbers: DataView
  /** The folder that was asked about last, and where in its names the next file is likely to be. */
  #current: { path: string; names: string[]; first: number; next: number; places?: Map<string, number> } | undefined

  /** A file that is missing or damaged gives an empty cache. Credentials, which it may name, are left out. */
  constructor(path: string, credentials: Credentials) {
    const file = unlessMissing(() => readFileSync(path))
    const isWhole = file !== undefined && file.length >= 8 && file.readUInt32LE(0) === crc32(file.subarray(4))
    const rowsStart = isWhole ? 8 + file.readUInt32LE(4) : 0
    this.#rows = isWhole ? file.subarray(rowsStart) : Buffer.alloc(0)
    this.#numbers = new DataView(this.#rows.buffer, this.#rows.byteOffset, this.#rows.length)
    if (!isWhole) return
    for (const folder of JSON.parse(decompress(file.subarray(8, rowsStart)).toString()) as SavedFolder[]) {
      this.#folders.set(folder[0], folder)
      if (mayHoldCredential(folder[0], folder[1]))
        this.#dropWhere(folder, (name) => credentials.has(folder[0] + sep + name))
    }
  }

  get size(): number {
    return this.#rows.length / ROW_BYTES
  }

  /** All the names in a folder, if they were saved at this ctime. */
  namesIn(folder: string, ctimeMs: number): string[] | undefined {
    const [, names = '', , listedAt, others] = this.#folders.get(folder) ?? []
    return listedAt === ctimeMs && others !== undefined ? [...split(names), ...split(others)] : undefined
  }

  /** Leaves out the files that are no longer there. A network mount is not asked, as it may never answer. */
  *dropGoneFiles(): Pausable {
    for (const folder of this.#folders.values()) {
      const [path, , , ctimeMs] = folder
      if (ctimeMs === REMOTE) continue
      const stat = look(path)
      if (typeof stat === 'object' && stat.ctimeMs === ctimeMs) continue
      const present = new Set(attempt(() => listNames(path)))
      this.#dropWhere(folder, (name) => !present.has(name))
      yield
    }
  }

  /** The lease keys of the hashes that have not been taken. */
  *keys(): Generator<number> {
    for (let row = 0; row < this.size; row++) {
      const key = this.keyOf(row)
      if (key) yield key
    }
  }

  keyOf(row: number): number {
    return this.#numbers.getUint32(row * ROW_BYTES) * 0x1_0000 + this.#numbers.getUint16(row * ROW_BYTES + 4)
  }

  /** The file's row, if its metadata is as it was. It is fastest when asked in the order of `namesIn`. */
  find(folder: string, name: string, stat: StatKey): number | undefined {
    const row = this.#rowOf(folder, name)
    const isSame =
      row !== undefined &&
      this.#field(row, 0) === stat.ctimeMs &&
      this.#field(row, 1) === stat.mtimeMs &&
      this.#field(row, 2) === stat.size &&
      this.#field(row, 3) === stat.ino
    return isSame ? row : undefined
  }

  /** Takes out the row's hash. */
  take(row: number): string {
    const hash = this.#rows.toString('hex', row * ROW_BYTES, row * ROW_BYTES + HASH_BYTES)
    this.#drop(row)
    return hash
  }

  #rowOf(path: string, name: string): number | undefined {
    if (this.#current?.path !== path) {
      const [, names = '', first = 0] = this.#folders.get(path) ?? []
      this.#current = { path, names: split(names), first, next: 0, places: undefined }
    }
    const current = this.#current
    if (current.names[current.next] === name) return current.first + current.next++
    current.places ??= new Map(current.names.map((each, place) => [each, place]))
    const place = current.places.get(name)
    return place === undefined ? undefined : current.first + place
  }

  /** By its place in `FIELDS`. */
  #field(row: number, field: number): number {
    return this.#numbers.getFloat64(row * ROW_BYTES + HASH_BYTES + 8 * field, true)
  }

  #dropWhere([, names, first]: SavedFolder, isUnwanted: (name: string) => boolean): void {
    for (const [index, name] of split(names).entries()) if (isUnwanted(name)) this.#drop(first + index)
  }

  #drop(row: number): void {
    for (let at = row * ROW_BYTES; at < (row + 1) * ROW_BYTES; at += 8) this.#numbers.setFloat64(at, 0)
  }
}

/**
 * Nothing is synced: a torn file fails its checksum, and costs one full read of the workspace. In the middle of a walk,
 * a folder that is listed may still lack entries for some of its names.
 */
export function saveStatCache(path: string, top: Folder, maxRows: number, isMidWalk: boolean): void {
  const rows = Buffer.allocUnsafeSlow(maxRows * ROW_BYTES)
  const folders: SavedFolder[] = []
  const listedAt = new Map<Folder, number>()
  let count = 0
  for (const folder of top.subtree()) {
    const [names, others]: [string[], string[]] = [[], []]
    for (const [name, entry] of folder.entries) {
      if (entry.folder?.isListed && !entry.racySince) listedAt.set(entry.folder, entry.ctimeMs)
      if (typeof entry.value !== 'string' || entry.racySince) {
        others.push(name)
        continue
      }
      let at = (count + names.length) * ROW_BYTES
      at += rows.write(entry.value, at, 'hex')
      for (const field of FIELDS) at = rows.writeDoubleLE(entry[field], at)
      names.push(name)
    }
    const ctimeMs = folder.isLocal ? (listedAt.get(folder) ?? 0) : REMOTE
    const saved: SavedFolder = [folder.path, names.join('/'), count, ctimeMs]
    if (ctimeMs > 0 && folder.isComplete && !isMidWalk) saved.push(others.join('/'))
    folders.push(saved)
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
    renamePath(temporary, path)
  } finally {
    removeFile(temporary)
  }
}
