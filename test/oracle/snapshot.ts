import { createHash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'

/** What is at one path. A script never writes the same line twice, so a line tells who wrote it. */
export interface Entry {
  readonly kind: 'file' | 'folder' | 'link'
  readonly mode: number
  /** The bytes as Latin-1, or a link's target. */
  readonly text: string
  /** A binary file and a link are one line each. */
  readonly lines: readonly string[]
  /** Stays the same through a rename. */
  readonly identity: string
}

/** A workspace without its `.git`, by relative path. */
export type Snapshot = ReadonlyMap<string, Entry>

export const hashOf = (text: string): string => createHash('sha256').update(text, 'latin1').digest('hex')

export function linesOf(text: string): string[] {
  return text.includes('\0') ? [`binary:${hashOf(text).slice(0, 8)}`] : text.split('\n').filter(Boolean)
}

export function takeSnapshot(root: string, prefix = '', entries = new Map<string, Entry>()): Snapshot {
  for (const name of readdirSync(`${root}/${prefix}`).sort()) {
    if (name === '.git') continue
    const [path, full] = [prefix + name, `${root}/${prefix}${name}`]
    const stat = lstatSync(full)
    const common = { mode: stat.mode & 0o777, identity: `${stat.ino} ${stat.birthtimeMs}` }
    if (stat.isSymbolicLink()) {
      const text = readlinkSync(full)
      entries.set(path, { ...common, kind: 'link', mode: 0, text, lines: [`link:${text}`] })
    } else if (stat.isFile()) {
      const text = readFileSync(full, 'latin1')
      entries.set(path, { ...common, kind: 'file', text, lines: linesOf(text) })
    } else {
      entries.set(path, { ...common, kind: 'folder', text: '', lines: [] })
      takeSnapshot(root, `${path}/`, entries)
    }
  }
  return entries
}

export function same(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.kind === b?.kind && a?.mode === b?.mode && a?.text === b?.text
}

export function pathsOf(...trees: Snapshot[]): string[] {
  return [...new Set(trees.flatMap((tree) => [...tree.keys()]))]
}

export function differingPaths(a: Snapshot, b: Snapshot): string[] {
  return pathsOf(a, b).filter((path) => !same(a.get(path), b.get(path)))
}

export function allLines(entries: Iterable<Entry | undefined>): Set<string> {
  return new Set([...entries].flatMap((entry) => entry?.lines ?? []))
}

export const less = (some: readonly string[] = [], others: readonly string[] = []): string[] =>
  some.filter((line) => !others.includes(line))

export const isUnder = (folder: string, path: string): boolean => path === folder || path.startsWith(`${folder}/`)
export const areNested = (a: string, b: string): boolean => isUnder(a, b) || isUnder(b, a)

export interface Hunk {
  /** Where it starts in the later version, from 1. */
  readonly line: number
  readonly removed: string[]
  readonly added: string[]
}

/** The runs of lines that lie between those which both versions have. */
export function hunksOf(before: readonly string[] = [], after: readonly string[] = []): Hunk[] {
  const hunks: Hunk[] = []
  for (let [i, j] = [0, 0]; i < before.length || j < after.length; [i, j] = [i + 1, j + 1]) {
    const hunk: Hunk = { line: j + 1, removed: [], added: [] }
    while (i < before.length && !after.includes(before[i])) hunk.removed.push(before[i++])
    while (j < after.length && !before.includes(after[j])) hunk.added.push(after[j++])
    if (hunk.removed.length + hunk.added.length > 0) hunks.push(hunk)
  }
  return hunks
}

export function describeEntry(entry: Entry | undefined): string {
  return entry ? `${entry.kind} ${entry.mode.toString(8)} [${entry.lines.join(' ')}]` : 'nothing'
}
