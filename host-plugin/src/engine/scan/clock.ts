import { closeSync, fstatSync, futimesSync, realpathSync, statfsSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile } from '../../platform/durable.ts'
import { openNew } from '../../platform/io.ts'
import { fsPath } from '../../platform/paths.ts'
import { IS_LINUX, IS_WINDOWS } from '../../platform/system.ts'
import { ownedName } from '../blobs/leases.ts'
import type { StatKey } from '../blobs/read-file.ts'

/** ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, overlayfs and bcachefs: this kernel makes, stamps and reports each change. */
const LOCAL_TYPES = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x01021994, 0xf2f52010, 0x2fc12fc1, 0x794c7630, 0xca451a4e,
])
const FINE_TICK_MS = 50
const COARSE_TICK_MS = 2500
const MAX_SKEW_MS = 24 * 3_600_000
/** A write is stamped when it starts, and its bytes may arrive this slowly. */
const SLOWEST_BYTES_PER_MS = 50_000

/** FAT, exFAT, HFS+ and some servers keep hundredths of a second at best. */
export function isCoarse(timeMs: number): boolean {
  return timeMs % 10 === 0
}

/**
 * A second write in the same tick of the file system's clock leaves the metadata as it was. This tells whether that
 * tick was surely over at `now`, going by the file's age or by how long this metadata has been seen.
 */
export function isSettled(stat: StatKey, isLocal: boolean, now: number, seenForMs: number): boolean {
  const tick = (isLocal && !isCoarse(stat.ctimeMs) ? FINE_TICK_MS : COARSE_TICK_MS) + stat.size / SLOWEST_BYTES_PER_MS
  const age = isLocal ? now - stat.ctimeMs : now - Math.max(stat.ctimeMs, stat.mtimeMs) - MAX_SKEW_MS
  return age > tick || seenForMs > tick
}

/** Whether, on a local disk, any later change is sure to move this metadata. */
export function showsLaterChanges(stat: StatKey): boolean {
  return !isCoarse(stat.ctimeMs) && isSettled(stat, true, Date.now(), 0)
}

/** Reads the file system's clock, which runs behind the system's, from a nameless file in the store. */
export class Clock {
  readonly #folder: string
  readonly #local = new Map<number, boolean>()
  #probe: number | undefined
  /** How far it was ahead of `performance.now()` at the last reading. */
  #lead = Number.NEGATIVE_INFINITY
  /** By `performance.now()`: when it was last found to have stepped back, and when the last whole scan began. */
  #steppedBackAt = 0
  #scanBeganAt = 0

  constructor(folder: string) {
    this.#folder = folder
  }

  now(): number {
    const probe = this.#open()
    const stamp = (): number => {
      futimesSync(probe, 0, 0)
      return fstatSync(probe).ctimeMs
    }
    const before = performance.now()
    // Linux 6.13 and later give a finer time, past all earlier ones, to a file whose last was just looked at.
    stamp()
    const now = stamp()
    if (now - before < this.#lead - (isCoarse(now) ? COARSE_TICK_MS : FINE_TICK_MS)) this.#steppedBackAt = before
    this.#lead = now - performance.now()
    return now
  }

  /** To be called as a full scan begins. The function that it gives is called if that scan reaches its end. */
  beginScan(): () => void {
    this.now()
    const beganAt = performance.now()
    return () => {
      this.#scanBeganAt = beganAt
    }
  }

  /** Whether ctimes tell the order of the changes that no full scan has seen yet. After a step back they do not. */
  isSteady(): boolean {
    this.now()
    return this.#steppedBackAt <= this.#scanBeganAt
  }

  /** After a step back the clock gives old ctimes again. This tells whether it may have, since the last full scan. */
  mayRepeat(ctimeMs: number): boolean {
    if (this.#steppedBackAt === 0) return false
    const at = ctimeMs - this.#lead
    return at > this.#scanBeganAt - COARSE_TICK_MS && at < performance.now() + COARSE_TICK_MS
  }

  /** Whether changes on the volume of `path` are all made by this machine, and stamped by the clock of `now()`. */
  isLocal(path: string, device: number): boolean {
    let local = this.#local.get(device)
    if (local === undefined) {
      const probeDevice = fstatSync(this.#open()).dev
      local = isLocalVolume(this.#folder, true) && isLocalVolume(path, device === probeDevice)
      this.#local.set(device, local)
    }
    return local
  }

  close(): void {
    if (this.#probe !== undefined) closeSync(this.#probe)
    this.#probe = undefined
  }

  #open(): number {
    if (this.#probe === undefined) {
      const path = join(this.#folder, ownedName('.tmp'))
      this.#probe = openNew(path)
      removeFile(path)
    }
    return this.#probe
  }
}

function isLocalVolume(path: string, holdsStore: boolean): boolean {
  try {
    if (IS_LINUX) return LOCAL_TYPES.has(statfsSync(fsPath(path)).type >>> 0)
    return IS_WINDOWS ? !realpathSync.native(path).startsWith('\\\\') : holdsStore
  } catch {
    return false
  }
}
