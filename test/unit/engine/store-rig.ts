import { createCipheriv, createHash } from 'node:crypto'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join, relative, sep } from 'node:path'
import { ContentStore } from '../../../host-plugin/src/engine/blobs/content-store.ts'
import { Cleaner } from '../../../host-plugin/src/engine/cleanup/cleaner.ts'
import { Baseline, type Difference, type UncoveredChange } from '../../../host-plugin/src/engine/scan/baseline.ts'
import { type Layout, layoutOf, openStore } from '../../../host-plugin/src/platform/layout.ts'
import type { FileState } from '../../../host-plugin/src/protocol/files.ts'

export interface Limits {
  maxFileBytes?: number
  maxStoreBytes?: number
  maxFiles?: number
  exclude?: string[]
}

/** Bytes that do not compress, the same for the same seed. */
export function noise(seed: string | number, length: number): Buffer {
  const key = createHash('md5').update(String(seed)).digest()
  return createCipheriv('aes-128-ctr', key, key).update(Buffer.alloc(length))
}

/** A ledger's entry. */
export interface RigRecord {
  time: number
  hashes: string[]
  session?: string
  path?: string
  isOperation?: boolean
}

/** One worker's view of a store in `home`, with a baseline of `root` and a list of records. */
export class Rig {
  readonly home: string
  readonly root: string
  readonly content: ContentStore
  readonly baseline: Baseline
  differences: Difference[] = []
  excluded: string[] = []
  uncovered: UncoveredChange[] = []
  records: RigRecord[] = []
  /** The sessions that another process has open. */
  heldSessions: string[] = []
  readonly layout: Layout
  readonly #cleaner: Cleaner
  readonly #errors: unknown[] = []

  constructor(home: string, root: string, limits: Limits = {}) {
    const { maxFileBytes = 100 << 20, maxStoreBytes = 2 ** 31, maxFiles = 300_000, exclude = [] } = limits
    this.home = home
    this.root = root
    this.layout = openStore(layoutOf(home))
    this.content = new ContentStore({ dshHome: home, folder: this.layout.packs, exclude, maxFileBytes, maxStoreBytes })
    this.baseline = new Baseline({
      root,
      folder: this.layout.baselines,
      content: this.content,
      exclude,
      dshHome: home,
      maxFiles,
      onDifference: (difference) => this.differences.push(difference),
      onExcluded: (path) => this.excluded.push(this.label(path)),
      onUncovered: (change) => this.uncovered.push(change),
    })
    this.#cleaner = new Cleaner({
      content: this.content,
      retentionDays: 30,
      baselines: () => [this.baseline],
      journalHashes: () => [],
      onError: (error) => this.#errors.push(error),
      ledgers: {
        usage: () => this.#usage(),
        trimFirst: (name, count) => {
          const trimmed = this.records.filter(({ session = '' }) => session === name).slice(0, count)
          this.records = this.records.filter((record) => !trimmed.includes(record))
        },
      },
    })
    // Only a test starts a clean-up.
    void this.#cleaner.close()
  }

  at(name: string): string {
    return join(this.root, name)
  }

  label(path: string): string {
    return relative(this.root, path).replaceAll(sep, '/') || '.'
  }

  /** The differences since the last call, each as `path: before > after`, in order of path. */
  async changes(how: 'scan' | 'refresh' = 'scan'): Promise<string[]> {
    await this.baseline[how]()
    const lines = this.differences.map((d) => `${this.label(d.path)}: ${this.#show(d.before)} > ${this.#show(d.after)}`)
    this.differences = []
    return lines.sort()
  }

  /** Scans, and keeps what changed as one record. */
  async turn(rest: Partial<RigRecord> = {}): Promise<string[]> {
    await this.baseline.scan()
    const states = this.differences.splice(0).flatMap(({ before, after }) => [before, after])
    const hashes = states.flatMap((state) => (state.kind === 'file' ? [state.hash] : []))
    this.content.sync()
    this.records.push({ time: Date.now(), hashes, ...rest })
    return hashes
  }

  async cleanUp(): Promise<void> {
    await this.#cleaner.run()
    if (this.#errors.length > 0) throw this.#errors.pop()
  }

  close(): void {
    this.baseline.close()
    this.content.close()
  }

  #usage() {
    return Array.from(
      Map.groupBy(this.records, ({ session = '' }) => session),
      ([name, records]) => ({
        name,
        isHeld: this.heldSessions.includes(name),
        entries: records.map(({ time, hashes, path = '', isOperation = false }) => ({
          time,
          bytes: 0,
          isOperation,
          hashes: [],
          writes: hashes.map((hash) => ({
            path,
            before: { kind: 'absent' as const },
            after: { kind: 'file' as const, hash, size: 0, mode: 0 },
          })),
        })),
      }),
    )
  }

  #show(state: FileState): string {
    if (state.kind === 'file') return `${this.content.read(state.hash)}${state.mode & 0o004 ? '' : ' (private)'}`
    if (state.kind === 'link') return `link to ${state.target}`
    return state.kind === 'unheld' ? state.why : state.kind
  }
}

type Call = (...args: unknown[]) => unknown

/** Runs `task` with one function of `node:fs` wrapped. */
export async function withFs<T>(
  name: 'lstatSync' | 'fstatSync' | 'openSync' | 'writeSync' | 'fdatasyncSync' | 'readdirSync' | 'watch',
  wrap: (real: Call, ...args: unknown[]) => unknown,
  task: () => T | Promise<T>,
): Promise<T> {
  const real = fs[name] as Call
  Object.assign(fs, { [name]: (...args: unknown[]) => wrap(real, ...args) })
  syncBuiltinESMExports()
  try {
    return await task()
  } finally {
    Object.assign(fs, { [name]: real })
    syncBuiltinESMExports()
  }
}

/** The paths inside the root that `task` hands to a function of `node:fs`. */
export async function touchedBy(rig: Rig, name: 'openSync' | 'lstatSync', task: () => unknown): Promise<string[]> {
  const paths = new Set<string>()
  const note = (real: Call, ...args: unknown[]): unknown => {
    if (String(args[0]).startsWith(rig.root + sep)) paths.add(rig.label(String(args[0])))
    return real(...args)
  }
  await withFs(name, note, task)
  return [...paths].sort()
}

/** Holds the thread, as a slow disk would. */
export function stall(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
}

export function failWith(code: string): never {
  throw Object.assign(new Error(code), { code })
}

/** Runs `task` with the system's clock ahead. */
export async function later<T>(ms: number, task: () => T | Promise<T>): Promise<T> {
  const { now } = Date
  Date.now = () => now() + ms
  try {
    return await task()
  } finally {
    Date.now = now
  }
}
