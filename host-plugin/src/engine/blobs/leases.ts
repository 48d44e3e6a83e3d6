import { randomBytes } from 'node:crypto'
import { closeSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { namesIn, openNew, writeAt } from '../../platform/io.ts'
import { isAlive, SELF } from '../../platform/processes.ts'

/** How long a hash that was handed out is kept for the record that it may be about to enter. */
export const LOAN_MS = 10 * 60_000

const PIN = Number.POSITIVE_INFINITY
const UNPIN = Number.NEGATIVE_INFINITY
const ROW_BYTES = 16
const TIDY_BYTES = 64 << 10
const SUFFIX = '.lease'

/** The lease files of this thread. */
const ours = new Set<string>()

/** The first 48 bits of a hash or of a file's name. Two things that share a key are merely kept together. */
export function keyOf(hex: string): number {
  return Number.parseInt(hex.slice(0, 12), 16)
}

export interface Claims {
  /** How many times each key is pinned. */
  pins: Map<number, number>
  /** When each key was last handed out. */
  loans: Map<number, number>
}

/** Tells the clean-up of every process what this one needs, in a log of rows `key, time | PIN | UNPIN`. */
export class Leases {
  readonly #folder: string
  #file: { path: string; fd: number; bytes: number } | undefined
  #rows: number[] = []
  #pinned = 0
  #tidyAbove = TIDY_BYTES

  constructor(folder: string) {
    this.#folder = folder
  }

  lend(key: number): void {
    this.#rows.push(key, Date.now())
  }

  pin(key: number): void {
    this.#pinned++
    this.#addPinRow(key, PIN)
  }

  unpin(key: number): void {
    this.#pinned--
    this.#addPinRow(key, UNPIN)
  }

  /** Shows other processes the claims made so far. They end with this process, so nothing is synced. */
  flush(): void {
    if (this.#rows.length === 0) return
    this.#file ??= this.#create()
    const bytes = new Uint8Array(new Float64Array(this.#rows).buffer)
    writeAt(this.#file.fd, bytes, this.#file.bytes)
    this.#file.bytes += bytes.length
    this.#rows = []
  }

  /** Replaces a log that has grown with one that holds only the claims in force. */
  tidy(): void {
    this.flush()
    const old = this.#file
    if (!old || old.bytes < Math.max(this.#tidyAbove, 3 * this.#pinned * ROW_BYTES)) return
    const { pins, loans } = fold(readFileSync(old.path))
    const rows: number[] = []
    for (const [key, count] of pins) for (let i = 0; i < count; i++) rows.push(key, PIN)
    for (const [key, time] of loans) rows.push(key, time)
    const fresh = this.#create()
    try {
      writeAt(fresh.fd, new Uint8Array(new Float64Array(rows).buffer), 0)
    } catch (error) {
      remove(fresh)
      throw error
    }
    this.#file = { ...fresh, bytes: rows.length * 8 }
    this.#tidyAbove = Math.max(TIDY_BYTES, 2 * this.#file.bytes)
    remove(old)
  }

  close(): void {
    if (this.#file) remove(this.#file)
    this.#file = undefined
    this.#rows = []
  }

  /** A row that only reverses the one before it is not written, nor is that one. */
  #addPinRow(key: number, value: number): void {
    const rows = this.#rows
    if (rows.at(-1) === -value && rows.at(-2) === key) rows.length -= 2
    else rows.push(key, value)
  }

  #create(): { path: string; fd: number; bytes: number } {
    const path = join(this.#folder, ownedName(SUFFIX))
    const fd = openNew(path)
    ours.add(path)
    return { path, fd, bytes: 0 }
  }
}

function remove({ path, fd }: { path: string; fd: number }): void {
  ours.delete(path)
  closeSync(fd)
  removeFile(path)
}

/** A fresh file name that tells which process made it. */
export function ownedName(suffix: string): string {
  return `${SELF}.${randomBytes(6).toString('hex')}${suffix}`
}

/** Whether a file with an `ownedName` is left from a process, or a worker of this one, that has died. */
export function isAbandoned(folder: string, name: string): boolean {
  const owner = name.slice(0, name.indexOf('.'))
  const path = join(folder, name)
  if (owner !== SELF) return !isAlive(owner)
  return !ours.has(path) && (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - LOAN_MS
}

function fold(log: Buffer): Claims {
  const pins = new Map<number, number>()
  const loans = new Map<number, number>()
  const rows = new Float64Array(new Uint8Array(log.subarray(0, log.length - (log.length % ROW_BYTES))).buffer)
  for (let i = 0; i < rows.length; i += 2) {
    const key = rows[i] as number
    const value = rows[i + 1] as number
    if (Number.isFinite(value)) {
      loans.set(key, value)
      continue
    }
    const count = (pins.get(key) ?? 0) + Math.sign(value)
    if (count > 0) pins.set(key, count)
    else pins.delete(key)
  }
  const expiry = Date.now() - LOAN_MS
  for (const [key, time] of loans) if (time < expiry) loans.delete(key)
  return { pins, loans }
}

/** The claims of all live processes. */
export function readClaims(folder: string): Claims {
  const all: Claims = { pins: new Map(), loans: new Map() }
  for (const name of namesIn(folder)) {
    if (!name.endsWith(SUFFIX) || isAbandoned(folder, name)) continue
    const log = unlessMissing(() => readFileSync(join(folder, name)))
    // Its owner may have moved to a new log, which the listing lacks.
    if (!log) return readClaims(folder)
    const { pins, loans } = fold(log)
    for (const [key, count] of pins) all.pins.set(key, count)
    for (const [key, time] of loans) all.loans.set(key, Math.max(time, all.loans.get(key) ?? 0))
  }
  return all
}
