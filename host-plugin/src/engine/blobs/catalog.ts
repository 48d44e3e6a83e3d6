import { namesIn } from '../../platform/io.ts'
import { keyOf } from './leases.ts'
import { Pack } from './pack.ts'

export interface Place {
  pack: Pack
  row: number
}

/** Finds the copies of a blob in all packs. It is a flat hash table, as a map of strings takes long to fill. */
export class Catalog {
  readonly #folder: string
  #packs: Pack[] = []
  /** Pairs of a pack's position, counted from 1, and a row. */
  #slots = new Uint32Array(2048)
  #used = 0
  #loaded = false

  constructor(folder: string) {
    this.#folder = folder
  }

  get packs(): readonly Pack[] {
    if (!this.#loaded) this.refresh()
    return this.#packs
  }

  /** Catches up with other processes, and tells whether any blob came or went. `own` is the pack being written. */
  refresh(own?: Pack): boolean {
    const files = new Set(namesIn(this.#folder))
    const kept = this.#packs.filter((pack) => pack === own || files.has(`${pack.name}.pack`))
    let changed = kept.length < this.#packs.length
    this.#packs = kept
    if (changed) this.rebuild()
    const known = new Set(kept.map((pack) => `${pack.name}.pack`))
    for (const file of files) {
      if (file.endsWith('.pack') && !known.has(file)) kept.push(new Pack(this.#folder, file.slice(0, -5)))
    }
    for (const pack of kept) {
      if (pack === own) continue
      const first = pack.count
      pack.load()
      pack.doomed = files.has(`${pack.name}.doomed`)
      this.enter(pack, first)
      changed ||= pack.count > first
    }
    this.#loaded = true
    return changed
  }

  add(pack: Pack): void {
    this.#packs = [...this.packs, pack]
  }

  /** Enters the rows of `pack` from `first` on. */
  enter(pack: Pack, first: number): void {
    if ((this.#used + pack.count - first) * 4 > this.#slots.length) this.rebuild()
    else this.#insert(pack, first)
  }

  /** Enters every row anew, which is the only way to take one out. */
  rebuild(): void {
    const rows = this.#packs.reduce((sum, pack) => sum + pack.count, 0)
    this.#slots = new Uint32Array(2 ** Math.ceil(Math.log2(rows * 6 + 2048)))
    this.#used = 0
    for (const pack of this.#packs) this.#insert(pack, 0)
  }

  find(hash: string): Place[] {
    return this.withKey(keyOf(hash)).filter(({ pack, row }) => pack.hash(row) === hash)
  }

  /** The blobs whose hashes start with this key. */
  withKey(key: number): Place[] {
    const { packs } = this
    const slots = this.#slots
    const mask = slots.length - 2
    const places: Place[] = []
    for (let at = key & mask; slots[at]; at = (at + 2) & mask) {
      const pack = packs[(slots[at] as number) - 1] as Pack
      const row = slots[at + 1] as number
      if (pack.key(row) === key) places.push({ pack, row })
    }
    return places
  }

  #insert(pack: Pack, first: number): void {
    const position = this.#packs.lastIndexOf(pack) + 1
    const slots = this.#slots
    const mask = slots.length - 2
    for (let row = first; row < pack.count; row++) {
      const key = pack.key(row)
      // A run of zeroed rows would all probe from one slot.
      if (key === 0) continue
      let at = key & mask
      while (slots[at]) at = (at + 2) & mask
      slots[at] = position
      slots[at + 1] = row
      this.#used++
    }
  }
}
