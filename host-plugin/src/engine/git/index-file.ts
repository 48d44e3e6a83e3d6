import { createHash } from 'node:crypto'
import type { Stats } from 'node:fs'
import { join } from 'node:path'
import { fromBytes, fsPath, statOf } from '../../platform/paths.ts'
import { readRegular, type Stat, UnreadableError } from './read.ts'

// Reads and writes git's index (gitformat-index), versions 2 to 4. Git's plumbing could not read the index as it was
// before a command without a process at every step, and cannot write an intent-to-add entry at all.

const HEADER_BYTES = 12
/** Offsets in an entry. All before `ID` but the mode is stat data. */
const CTIME = 0
const MTIME = 8
const INODE = 20
const MODE = 24
const SIZE = 36
const ID = 40
const REGULAR_FILE = 0o10
const EXTENDED = 0x4000
const STAGE = 0x3000
const NAME_LENGTH = 0xfff
/** In the two 16-bit fields of flags, read as one number: assume-unchanged, skip-worktree and intent-to-add. */
const FLAGS = { a: 0x8000_0000, s: 0x4000, i: 0x2000 }

/**
 * By path, `<mode> <object id> <stage><letters of FLAGS>`. The stages of a path in conflict are joined by `;`.
 */
export type Entries = Map<string, string>

interface RawEntry {
  /** Everything before the name. */
  readonly fields: Buffer
  /** The name's bytes as Latin-1, which sorts as they do and is quick to make. */
  readonly key: string
}

const keyOf = (path: string): string => Buffer.from(fsPath(path)).toString('latin1')
const keysOf = (paths: Iterable<string>): Set<string> => new Set(Array.from(paths, keyOf))

/** The offsets at which an entry starts, its name starts, and its name ends. */
type Span = Readonly<Record<'start' | 'name' | 'end', number>>

/** The plain files of an index, numbered from 0, as git last found them on the disk. */
export interface CleanFiles {
  readonly count: number
  /** The id of each file's blob, on a line of its own. */
  readonly idLines: Buffer
  idOf(file: number): string
  sizeOf(file: number): number
  /** The file that has exactly this metadata, under whatever name. It has not changed since git read or wrote it. */
  find(stat: Stats): number | undefined
}

/** The positions of the bits that are set in each of the EWAH bitmaps in `bytes`. */
function readBitmaps(bytes: Buffer): number[][] {
  const bitmaps: number[][] = []
  for (let at = 0; at < bytes.length; at += 4) {
    const set: number[] = []
    const bits = bytes.readUInt32BE(at)
    const end = at + 8 + 8 * bytes.readUInt32BE(at + 4)
    let bit = 0
    for (at += 8; at < end; ) {
      const marker = bytes.readBigUInt64BE(at)
      const run = 64 * Number((marker >> 1n) & 0xffff_ffffn)
      if (marker & 1n) for (let i = bit; i < Math.min(bit + run, bits, 1 << 24); i++) set.push(i)
      bit += run
      at += 8
      for (let words = Number(marker >> 33n); words > 0; words--, at += 8)
        for (let word = bytes.readBigUInt64BE(at), i = 0; i < 64; i++, bit++, word >>= 1n) if (word & 1n) set.push(bit)
    }
    bitmaps.push(set)
  }
  return bitmaps
}

/** The ids of the entries at `starts`, each on a line. A string for each would take most of the time of reading an index. */
function hexLines(bytes: Buffer, starts: readonly number[], idBytes: number): Buffer {
  const digits = Buffer.from('0123456789abcdef')
  const lines = Buffer.alloc(starts.length * (2 * idBytes + 1), '\n')
  let to = 0
  for (const start of starts) {
    for (let from = start + ID; from < start + ID + idBytes; from++) {
      lines[to++] = digits[(bytes[from] as number) >> 4] as number
      lines[to++] = digits[(bytes[from] as number) & 15] as number
    }
    to++
  }
  return lines
}

/** One version of a work tree's index. It holds the bytes, and parses them only when asked. */
export class IndexFile {
  readonly #folder: string
  readonly #idBytes: number
  readonly #bytes: Buffer | undefined
  readonly #mtimeMs: number

  constructor(folder: string, idBytes: number, stat: Stat = statOf, name = 'index') {
    this.#folder = folder
    this.#idBytes = idBytes
    this.#mtimeMs = statOf(join(folder, name))?.mtimeMs ?? 0
    this.#bytes = readRegular(join(folder, name), stat)
  }

  /** It lists whole folders in place of their files. */
  get isSparse(): boolean {
    return this.#walk(() => {}).has('sdir')
  }

  /** The entries of this index and of a later one, less most of those that are the same in both, as decoding is slow. */
  entriesBeside(later: IndexFile): [Entries, Entries] {
    const [a, b] = [this.#bytes, later.#bytes]
    if (a && b?.equals(a)) return [new Map(), new Map()]
    const [ours, theirs] = [this.#spans(), later.#spans()]
    if (!a || !b || !ours || !theirs) return [this.entries(), later.entries()]
    const isSame = (x: Span, y: Span): boolean => {
      // The stages of a conflict are one value, so none of them is left out.
      if (a.readUInt16BE(x.start + ID + this.#idBytes) & STAGE || x.end - x.start !== y.end - y.start) return false
      for (let at = ID; at < x.end - x.start; at++) if (a[x.start + at] !== b[y.start + at]) return false
      return a.readUInt32BE(x.start + MODE) === b.readUInt32BE(y.start + MODE)
    }
    const raw = (bytes: Buffer, { start, name, end }: Span): RawEntry => ({
      fields: bytes.subarray(start, name),
      key: bytes.toString('latin1', name, end),
    })
    const [before, after]: [RawEntry[], RawEntry[]] = [[], []]
    // Both are sorted by name.
    for (let i = 0, j = 0; i < ours.length || j < theirs.length; ) {
      const [x, y] = [ours[i], theirs[j]]
      if (x && y && isSame(x, y)) [i, j] = [i + 1, j + 1]
      else if (x && (!y || a.compare(b, y.name, y.end, x.name, x.end) <= 0)) before.push(raw(a, ours[i++] as Span))
      else after.push(raw(b, theirs[j++] as Span))
    }
    return [this.#decode(before), this.#decode(after)]
  }

  /** All entries, or only those of these `paths`, which is much quicker. */
  entries(paths?: Iterable<string>): Entries {
    const wanted = paths && keysOf(paths)
    const entries = this.#rawEntries(wanted && new Set(Array.from(wanted, (key) => key.length)))
    return this.#decode(wanted ? entries.filter(({ key }) => wanted.has(key)) : entries)
  }

  /**
   * Leaves out what is in conflict, what git has been told to overlook, what may have been written again in the tick in
   * which git wrote the index, and the shared part of a split index. It decodes no name, as that is slow.
   */
  cleanFiles(): CleanFiles {
    const bytes = this.#bytes as Buffer
    const numbers = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
    const timeAt = (at: number): number => numbers.getUint32(at) * 1e3 + numbers.getUint32(at + 4) / 1e6
    const [starts, byInode] = [[] as number[], new Map<number, number>()]
    this.#walk((start) => {
      const isPlain = numbers.getUint32(start + MODE) >> 12 === REGULAR_FILE
      const hasFlags = numbers.getUint16(start + ID + this.#idBytes) > NAME_LENGTH
      if (!isPlain || hasFlags || timeAt(start + CTIME) >= this.#mtimeMs) return
      byInode.set(numbers.getInt32(start + INODE), starts.length)
      starts.push(start)
    })
    const sizeOf = (file: number): number => numbers.getUint32((starts[file] as number) + SIZE)
    const idLines = hexLines(bytes, starts, this.#idBytes)
    const line = 2 * this.#idBytes + 1
    return {
      count: starts.length,
      idLines,
      idOf: (file) => idLines.toString('latin1', file * line, (file + 1) * line - 1),
      sizeOf,
      find({ ino, ctimeMs, mtimeMs, size }) {
        // Git keeps the low 32 bits.
        const file = byInode.get(ino | 0)
        if (file === undefined || sizeOf(file) !== size) return undefined
        const start = starts[file] as number
        return timeAt(start + CTIME) === ctimeMs && timeAt(start + MTIME) === mtimeMs ? file : undefined
      },
    }
  }

  #decode(raw: readonly RawEntry[]): Entries {
    const entries: Entries = new Map()
    for (const { fields, key } of raw) {
      const at = ID + this.#idBytes
      const flags = fields.readUInt16BE(at) * 0x1_0000 + (fields.length > at + 2 ? fields.readUInt16BE(at + 2) : 0)
      let value = `${fields.readUInt32BE(MODE).toString(8)} ${fields.toString('hex', ID, at)} ${(flags >>> 28) & 3}`
      if (flags & (FLAGS.a | FLAGS.s | FLAGS.i))
        for (const [letter, bit] of Object.entries(FLAGS)) if (flags & bit) value += letter
      const path = fromBytes(Buffer.from(key, 'latin1'))
      entries.set(path, entries.has(path) ? `${entries.get(path)};${value}` : value)
    }
    return entries
  }

  /**
   * The bytes of an index in which these paths have these values. The new entries have no stat data, so git compares
   * their files' contents. The extensions are caches that git builds again, and are dropped.
   */
  with(values: ReadonlyMap<string, string | null>): Buffer {
    const replaced = keysOf(values.keys())
    const entries = this.#rawEntries().filter(({ key }) => !replaced.has(key))
    for (const [path, value] of values)
      for (const stage of value?.split(';') ?? []) entries.push({ fields: this.#fieldsOf(stage), key: keyOf(path) })
    const flagsAt = ID + this.#idBytes
    const stageOf = ({ fields }: RawEntry): number => fields.readUInt16BE(flagsAt) & STAGE
    entries.sort((a, b) => (a.key === b.key ? stageOf(a) - stageOf(b) : a.key < b.key ? -1 : 1))
    const sizeOf = ({ fields, key }: RawEntry): number => (fields.length + key.length + 8) & ~7
    const bytes = Buffer.alloc(entries.reduce((sum, entry) => sum + sizeOf(entry), HEADER_BYTES))
    bytes.write('DIRC')
    bytes.writeUInt32BE(entries.some(({ fields }) => fields.length > flagsAt + 2) ? 3 : 2, 4)
    bytes.writeUInt32BE(entries.length, 8)
    let at = HEADER_BYTES
    for (const entry of entries) {
      const { fields, key } = entry
      fields.copy(bytes, at)
      bytes.write(key, at + fields.length, 'latin1')
      const flags = fields.readUInt16BE(flagsAt) & ~NAME_LENGTH
      bytes.writeUInt16BE(flags | Math.min(key.length, NAME_LENGTH), at + flagsAt)
      // Git distrusts the stat data of a file that is as new as the index. The new index is newer, so a size of 0 must
      // say that now, or an edit made in that same second would pass for clean.
      if (fields.readUInt32BE(MTIME) >= Math.floor(this.#mtimeMs / 1000)) bytes.writeUInt32BE(0, at + SIZE)
      at += sizeOf(entry)
    }
    const checksum = createHash(this.#idBytes === 20 ? 'sha1' : 'sha256')
    return Buffer.concat([bytes, checksum.update(bytes).digest()])
  }

  #fieldsOf(value: string): Buffer {
    const [mode = '', id = '', rest = ''] = value.split(' ')
    let flags = Number.parseInt(rest, 10) << 28
    for (const [letter, bit] of Object.entries(FLAGS)) if (rest.includes(letter)) flags |= bit
    const isExtended = (flags & 0xffff) !== 0
    const fields = Buffer.alloc(ID + this.#idBytes + 4)
    fields.writeUInt32BE(Number.parseInt(mode, 8), MODE)
    fields.write(id, ID, 'hex')
    fields.writeInt32BE(flags | (isExtended ? EXTENDED << 16 : 0), ID + this.#idBytes)
    return isExtended ? fields : fields.subarray(0, -2)
  }

  /** Missing where an entry's bytes do not hold its whole name. */
  #spans(): Span[] | undefined {
    const spans: Span[] = []
    const extensions = this.#walk((start, _fieldsEnd, name, end) => spans.push({ start, name, end }))
    return this.#bytes?.readUInt32BE(4) === 4 || extensions.has('link') ? undefined : spans
  }

  /** All entries, or at least those whose names have one of these `lengths`. Making a string of each name is slow. */
  #rawEntries(lengths?: ReadonlySet<number>): RawEntry[] {
    const bytes = this.#bytes as Buffer
    const own: RawEntry[] = []
    let [name, length] = [Buffer.alloc(256), 0]
    const extensions = this.#walk((start, fieldsEnd, nameStart, nameEnd, dropped = length) => {
      const kept = Math.max(0, length - dropped)
      length = kept + nameEnd - nameStart
      if (length > name.length) name = Buffer.concat([name], 2 * length)
      for (let at = kept; at < length; at++) name[at] = bytes[nameStart + at - kept] as number
      if (lengths?.has(length) ?? true)
        own.push({ fields: bytes.subarray(start, fieldsEnd), key: name.toString('latin1', 0, length) })
    })
    const link = extensions.get('link')
    if (!link) return own
    return lengths ? this.#rawEntries() : this.#joinedWithShared(own, link)
  }

  /** A split index holds only how it differs from a shared one: first the entries that replace others, then new ones. */
  #joinedWithShared(own: RawEntry[], link: Buffer): RawEntry[] {
    const id = link.toString('hex', 0, this.#idBytes)
    if (/^0+$/.test(id)) return own
    const shared = new IndexFile(this.#folder, this.#idBytes, statOf, `sharedindex.${id}`)
    if (!shared.#bytes || shared.#walk(() => {}).has('link')) throw new UnreadableError('the shared index is missing')
    const entries = shared.#rawEntries()
    const [deleted, replaced = []] = readBitmaps(link.subarray(this.#idBytes))
    for (const [i, position] of replaced.entries()) {
      const [fields, key] = [own[i]?.fields, entries[position]?.key]
      if (!fields || !key) throw new UnreadableError('the split index does not fit its shared one')
      entries[position] = { fields, key }
    }
    const gone = new Set(deleted)
    return [...entries.filter((_, position) => !gone.has(position)), ...own.slice(replaced.length)]
  }

  /** Visits the entries and gives the extensions. In version 4 a name is the previous one, less `dropped` bytes, plus its own. */
  #walk(
    visit: (start: number, fieldsEnd: number, nameStart: number, nameEnd: number, dropped?: number) => void,
  ): Map<string, Buffer> {
    const bytes = this.#bytes
    const extensions = new Map<string, Buffer>()
    if (!bytes) return extensions
    const version = bytes.readUInt32BE(4)
    if (bytes.toString('latin1', 0, 4) !== 'DIRC' || version < 2 || version > 4)
      throw new UnreadableError('the index has an unknown format')
    let at = HEADER_BYTES
    for (let left = bytes.readUInt32BE(8); left > 0; left--) {
      const flagsAt: number = at + ID + this.#idBytes
      const fieldsEnd: number = flagsAt + (bytes.readUInt16BE(flagsAt) & EXTENDED ? 4 : 2)
      let nameStart = fieldsEnd
      let dropped: number | undefined
      for (let more = version === 4; more; nameStart++) {
        const byte = bytes.readUInt8(nameStart)
        dropped = (dropped === undefined ? 0 : (dropped + 1) * 128) + (byte & 127)
        more = byte > 127
      }
      const length: number = version === 4 ? NAME_LENGTH : bytes.readUInt16BE(flagsAt) & NAME_LENGTH
      const nameEnd: number = length < NAME_LENGTH ? nameStart + length : bytes.indexOf(0, nameStart)
      if (bytes[nameEnd] !== 0) throw new UnreadableError('the index is cut short')
      visit(at, fieldsEnd, nameStart, nameEnd, dropped)
      at = version === 4 ? nameEnd + 1 : at + ((nameEnd - at + 8) & ~7)
    }
    while (at < bytes.length - this.#idBytes) {
      const name = bytes.toString('latin1', at, at + 4)
      // A name in lower case marks an extension that a reader must understand.
      if (!/^([A-Z]|link|sdir)/.test(name)) throw new UnreadableError('the index has an unknown extension')
      const end = at + 8 + bytes.readUInt32BE(at + 4)
      extensions.set(name, bytes.subarray(at + 8, end))
      at = end
    }
    return extensions
  }
}

/** The value of a path that is not in conflict, without its flags. */
export function withoutFlags(value: string | null): string | null {
  return value?.replace(/ 0[a-z]+$/, ' 0') ?? null
}

/** The blobs that an entry needs. A submodule's commit and a file outside a sparse checkout need none. */
export function blobsOf(value: string | null): string[] {
  return (value?.split(';') ?? []).flatMap((stage) => /^1[02]\d{4} (\w+) \da?i?$/.exec(stage)?.[1] ?? [])
}
