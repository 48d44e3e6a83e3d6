import { appendFileSync, readFileSync, type Stats, truncateSync, writeFileSync } from 'node:fs'
import { join, sep } from 'node:path'
import { crc32 } from 'node:zlib'
import { unlessMissing } from '../../platform/errno.ts'
import { identityOf } from '../../platform/identity.ts'
import { listNames } from '../../platform/paths.ts'
import { attempt, look } from '../blobs/read-file.ts'
import { type EntryStat, EXCLUDED, type Folder } from './tree.ts'

export const COVERED_SUFFIX = '.covered'

const VIRTUALENV = 'pyvenv.cfg'
/** What shows a folder of any name to be a virtualenv, a cache or a conda environment. */
const MARKERS = [VIRTUALENV, 'CACHEDIR.TAG', join('conda-meta', 'history')]
const MARKER_NAME = new RegExp(`^(${MARKERS.map((marker) => marker.split(sep)[0]).join('|')})$`, 'i')
const VIRTUALENV_NAME = /^(bin|scripts|lib|lib64|include|share|etc|man|local|pyvenv\.cfg|cachedir\.tag|\..*)$/i

const KEY_BYTES = 4
/** Past this many keys of folders that are gone, the file is written anew without them. */
const MAX_STALE_KEYS = 200_000

/** The folder's `names`, if they are known, mostly spare the look. */
export function markerIn(folder: string, names?: readonly string[]): string | undefined {
  if (names && !names.some((name) => MARKER_NAME.test(name))) return undefined
  return MARKERS.find((marker) => typeof look(folder + sep + marker) === 'object')
}

/**
 * Decides what a marker excludes. A folder that was ever covered stays covered, or `python -m venv src` would hide the
 * source from all later scans. Such folders are remembered in a file, each by the CRC of its path and of its identity.
 * Two that share a CRC are merely both covered.
 */
export class MarkedFolders {
  readonly #file: string
  #earlier: Set<number> | undefined
  readonly #covered = new Set<number>()
  #unsaved: number[]

  constructor(file: string, root: string) {
    this.#file = file
    // One key is written at each start, so that the file's age tells clean-up when the workspace was last open.
    this.#unsaved = [crc32(root)]
  }

  /** Whether to leave out the folder `name`, which holds `marker` or none. */
  excludes(parent: Folder, name: string, stat: Stats, marker: string | undefined): boolean {
    if (!marker && !parent.marker) return false
    const path = parent.prefix + name
    if (keysOf(path, stat).some((key) => this.#covered.has(key) || this.#load().has(key))) return false
    const cameWithMarker = parent.isNewlyMarked || parent.entries.get(name)?.value === EXCLUDED
    if (parent.marker && cameWithMarker && (parent.marker !== VIRTUALENV || VIRTUALENV_NAME.test(name))) return true
    if (marker !== VIRTUALENV) return marker !== undefined
    // A virtualenv that was made over source, before any scan, has other names too.
    return (attempt(() => listNames(path)) ?? []).every((each) => VIRTUALENV_NAME.test(each))
  }

  noteCovered(folder: Folder, stat: EntryStat, marker: string | undefined): void {
    folder.isNewlyMarked = marker !== undefined && (folder.isNewlyMarked || marker !== folder.marker)
    folder.marker = marker
    for (const key of keysOf(folder.path, stat)) {
      if (!this.#covered.has(key) && !this.#load().has(key)) this.#unsaved.push(key)
      this.#covered.add(key)
    }
  }

  /** To be called after a scan, when every folder that exists has been noted. */
  save(): void {
    if (this.#unsaved.length === 0) return
    if (this.#load().size > this.#covered.size + MAX_STALE_KEYS) {
      writeFileSync(this.#file, bytesOf(this.#covered))
      this.#earlier = new Set()
    } else {
      appendFileSync(this.#file, bytesOf(this.#unsaved), { mode: 0o600 })
    }
    this.#unsaved = []
  }

  #load(): Set<number> {
    if (this.#earlier) return this.#earlier
    const bytes = unlessMissing(() => readFileSync(this.#file)) ?? Buffer.alloc(0)
    const whole = bytes.length - (bytes.length % KEY_BYTES)
    // A torn last key would shift all that are appended after it.
    if (whole < bytes.length) truncateSync(this.#file, whole)
    this.#earlier = new Set(new Uint32Array(new Uint8Array(bytes.subarray(0, whole)).buffer))
    return this.#earlier
  }
}

function keysOf(path: string, stat: EntryStat): number[] {
  return [crc32(path), crc32(identityOf(stat))]
}

function bytesOf(keys: Iterable<number>): Uint8Array {
  return new Uint8Array(Uint32Array.from(keys).buffer)
}
