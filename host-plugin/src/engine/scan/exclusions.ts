import { realpathSync } from 'node:fs'
import { join, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { unlessMissing } from '../../platform/errno.ts'
import { isInside, prefixOf } from '../../platform/paths.ts'
import { CHUNK_BYTES } from '../blobs/pack.ts'

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/))

const VERSION_CONTROL = words('.git .hg .svn .jj .bzr .sl .pijul _darcs')

/** Only names that a tool owns. People keep their own work in `dist`, `build`, `vendor`, `target` and `env`. */
const TOOL_FOLDERS = words(`node_modules bower_components jspm_packages .pnpm-store __pycache__ __pypackages__
  .pytest_cache .mypy_cache .ruff_cache .tox .nox .gradle .next .nuxt .svelte-kit .turbo .parcel-cache .terraform
  .dart_tool .stack-work .zig-cache`)

const BUILD_FOLDERS = words('dist build out target obj coverage logs tmp temp cache .cache')
/** These are covered too, but last. */
const BULK_FOLDERS = new Set([...BUILD_FOLDERS, ...words('vendor third_party data dataset datasets')])
const BULK_EXTENSIONS = words(`png jpg jpeg gif webp bmp ico tif tiff psd mp3 mp4 mov avi mkv wav flac ogg pdf ttf otf
  woff woff2 zip gz tgz bz2 xz zst 7z rar tar jar whl iso bin dat exe dll so dylib o a obj class pyc wasm node map log
  csv tsv jsonl ndjson parquet arrow npy npz pkl h5 pt pth ckpt onnx safetensors db sqlite sqlite3`)
/** A larger file is never taken for source. */
export const SOURCE_BYTES = CHUNK_BYTES

export function isVersionControl(name: string): boolean {
  return VERSION_CONTROL.has(name)
}

/** Whether the name suggests a folder that builds and running programs write. */
export function isBuildFolder(name: string): boolean {
  return BUILD_FOLDERS.has(name)
}

export function isBulkFolder(name: string): boolean {
  return BULK_FOLDERS.has(name)
}

/** Whether a file yields to source files when a tree is over a budget. */
export function isBulkFile(name: string, size: number): boolean {
  return size > SOURCE_BYTES || BULK_EXTENSIONS.has(name.slice(name.lastIndexOf('.') + 1).toLowerCase())
}

/** What a scan leaves out by its name. The root itself never is. */
export class Exclusions {
  readonly #root: string
  readonly #patterns: string[]
  readonly #private: string[]
  #matcher: Ignore | undefined

  constructor(root: string, patterns: string[], dshHome: string, storeFolders: string[]) {
    this.#root = root
    this.#patterns = patterns
    // The root may be the home itself, and what DSH writes there at every step still stays out.
    this.#private = [dshHome, join(dshHome, 'sessions'), join(dshHome, 'storages'), ...storeFolders]
      .flatMap((folder) => [folder, unlessMissing(() => realpathSync.native(folder)) ?? folder])
      .filter((folder) => !isInside(folder, root))
  }

  /** Whether the path is one of DSH's own folders, which are not even mentioned. */
  isPrivate(path: string): boolean {
    return this.#private.includes(path)
  }

  /** The names in a folder, less those of DSH's own folders. */
  withoutPrivate(prefix: string, names: string[]): string[] {
    const mayHold = this.#private.some((folder) => folder.startsWith(prefix))
    return mayHold ? names.filter((name) => !this.isPrivate(prefix + name)) : names
  }

  isInsidePrivate(path: string): boolean {
    return this.#private.some((folder) => isInside(folder, path))
  }

  /** Whether its name excludes a path. It is `undefined` where no rule speaks of it, so that a marker may. */
  isExcluded(path: string, name: string, isFolder: boolean): boolean | undefined {
    if (path === this.#root) return false
    if (isVersionControl(name)) return true
    if (this.#patterns.length > 0) {
      this.#matcher ??= ignore({ ignorecase: false, allowRelativePaths: true }).add(this.#patterns)
      const relative = path.slice(prefixOf(this.#root).length).replaceAll(sep, '/')
      const { ignored, unignored } = this.#matcher.test(isFolder ? `${relative}/` : relative)
      if (ignored || unignored) return ignored
    }
    return (isFolder && TOOL_FOLDERS.has(name)) || undefined
  }

  /** The matcher remembers every path that it was asked about. */
  forgetPaths(): void {
    this.#matcher = undefined
  }
}
