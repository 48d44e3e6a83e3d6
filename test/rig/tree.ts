import { isUtf8 } from 'node:buffer'
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { scratch } from './lifetime.ts'

export type TreeEntry =
  { bytes: string | Uint8Array; mode?: number } | { link: string } | { folder: true; mode?: number }

/** By relative path with forward slashes. Text or bytes alone stand for a file. */
export type Tree = Record<string, TreeEntry | string | Uint8Array>

/** Adds to `root`, making the folders on the way. */
export function writeTree(root: string, tree: Tree): void {
  const modes: [path: string, mode: number][] = []
  for (const [name, value] of Object.entries(tree)) {
    const entry: TreeEntry = typeof value === 'string' || value instanceof Uint8Array ? { bytes: value } : value
    const path = join(root, name)
    mkdirSync('folder' in entry ? path : dirname(path), { recursive: true })
    if ('link' in entry) symlinkSync(entry.link, path)
    if ('bytes' in entry) writeFileSync(path, entry.bytes)
    // About one ctime in 40,000 is a round 10 ms. A scan takes that for a coarse clock's, and reads the file once more.
    if ('bytes' in entry && lstatSync(path).ctimeMs % 10 === 0) writeFileSync(path, entry.bytes)
    if ('mode' in entry && entry.mode !== undefined) modes.unshift([path, entry.mode])
  }
  // Last, since a read-only folder takes no files.
  for (const [path, mode] of modes) chmodSync(path, mode)
}

/** Every file, link and folder under `root`, with bytes and modes. Two readings compare with `deepEqual`. */
export function readTree(root: string): Record<string, TreeEntry> {
  return Object.fromEntries(entriesOf(Buffer.from(root), ''))
}

function* entriesOf(folder: Buffer, prefix: string): Generator<[string, TreeEntry]> {
  for (const bytes of readdirSync(folder, 'buffer').sort(Buffer.compare)) {
    const path = Buffer.concat([folder, Buffer.from('/'), bytes])
    // Two names that are not UTF-8 must not read as one.
    const name = prefix + (isUtf8(bytes) ? bytes.toString() : `<${bytes.toString('hex')}>`)
    const stat = lstatSync(path)
    const mode = stat.mode & 0o7777
    if (stat.isSymbolicLink()) yield [name, { link: readlinkSync(path) }]
    else if (stat.isFile()) yield [name, { bytes: readFileSync(path), mode }]
    else if (stat.isDirectory()) {
      yield [name, { folder: true, mode }]
      yield* entriesOf(path, `${name}/`)
    }
  }
}

/** The files alone, as text. */
export function readTexts(root: string): Record<string, string> {
  const entries = Object.entries(readTree(root))
  return Object.fromEntries(entries.flatMap(([name, entry]) => ('bytes' in entry ? [[name, `${entry.bytes}`]] : [])))
}

/** A new folder that holds `tree`. */
export function workspace(tree: Tree = {}): string {
  const root = scratch('work')
  writeTree(root, tree)
  return root
}
