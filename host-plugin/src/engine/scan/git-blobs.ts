import { linkSync, mkdirSync, type Stats, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { removeTree } from '../../platform/durable.ts'
import { namesIn } from '../../platform/io.ts'
import { IS_WINDOWS } from '../../platform/system.ts'
import { ownedName } from '../blobs/leases.ts'
import { attempt, look } from '../blobs/read-file.ts'
import { gitFoldersOf } from '../git/locate.ts'
import { type Git, openGit } from '../git/run.ts'

const INDEX_BYTES_PER_FILE = 100
/** Fewer files are copied in the time that git takes to answer. */
const MIN_FILES = 1000
/** The files that git stores as they are, but for their line endings. */
const UNFILTERED = ':(attr:!filter !ident !working-tree-encoding)'
/** A plain file in `ls-files --stage --debug -z` that is not in conflict, and that git has not been told to overlook. */
const INDEX_ENTRY =
  /^100\d{3} (\w{40}) 0\t([^\0\n]+)\0 {2}ctime: (\d+):(\d+)\n {2}mtime: (\d+):(\d+)\n.*ino: (\d+)\n.*\n {2}size: (\d+)\tflags: 0$/gm

interface IndexEntry {
  id: string
  ctimeMs: number
  mtimeMs: number
  ino: number
  size: number
}

/**
 * The files whose exact bytes a repository holds. Its objects are hard-linked into a git folder of our own, so that
 * neither `git gc` nor `rm -rf .git` takes them away.
 */
export class GitBlobs {
  readonly #folder: string
  readonly #git: Git
  readonly #entries: Map<string, IndexEntry>

  private constructor(folder: string, git: Git, entries: Map<string, IndexEntry>) {
    this.#folder = folder
    this.#git = git
    this.#entries = entries
  }

  /**
   * Gives `undefined` unless `root` is the top of a work tree that has many more than `knownFiles` files, and git works.
   * Git for Windows records no ctime, and an mtime alone proves nothing.
   */
  static async open(root: string, linkFolder: string, knownFiles: number): Promise<GitBlobs | undefined> {
    const repository = IS_WINDOWS ? undefined : gitFoldersOf(root)
    const index = repository && look(join(repository.checkoutDir, 'index'))
    if (!repository || typeof index !== 'object') return undefined
    if (index.size / INDEX_BYTES_PER_FILE < MIN_FILES + 2 * knownFiles) return undefined
    const folder = join(linkFolder, ownedName('.tmp'))
    try {
      for (const name of ['refs', 'objects/pack']) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 })
      writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/none\n', { mode: 0o600 })
      const [theirs, ours] = await Promise.all([openGit(repository.checkoutDir, root), openGit(folder)])
      if (theirs && ours) {
        const entries = parseIndex(String(await theirs(['ls-files', '--stage', '--debug', '-z', '--', UNFILTERED])))
        linkObjects(join(repository.gitDir, 'objects'), join(folder, 'objects'), entries)
        await keepProven(entries, ours, index.mtimeMs)
        if (entries.size > 0) return new GitBlobs(folder, ours, entries)
      }
    } catch {
      // A damaged repository, or one on another volume than the store: the scan copies the files itself.
    }
    removeTree(folder)
    return undefined
  }

  /** The blob of a file that has not changed since git read or wrote it. Each `name` can be asked for once. */
  take(name: string, stat: Stats): string | undefined {
    const entry = this.#entries.get(name)
    this.#entries.delete(name)
    const isSame = entry?.ctimeMs === stat.ctimeMs && entry.mtimeMs === stat.mtimeMs && entry.size === stat.size
    return isSame && entry.ino === stat.ino % 2 ** 32 ? entry.id : undefined
  }

  /** The bytes of each blob. The list ends early at one that git cannot give. */
  read(ids: readonly string[]): Buffer[] {
    const output = attempt(() => this.#git.sync(['cat-file', '--batch=%(objectsize)'], `${ids.join('\n')}\n`))
    const blobs: Buffer[] = []
    for (let at = 0; output && at < output.length; ) {
      const start = output.indexOf('\n', at) + 1
      const size = Number(output.toString('latin1', at, start))
      if (Number.isNaN(size)) break
      blobs.push(output.subarray(start, start + size))
      at = start + size + 1
    }
    return blobs
  }

  close(): void {
    removeTree(this.#folder)
  }
}

function parseIndex(listing: string): Map<string, IndexEntry> {
  const entries = new Map<string, IndexEntry>()
  const timeOf = (seconds?: string, nanoseconds?: string): number => Number(seconds) * 1e3 + Number(nanoseconds) / 1e6
  for (const match of listing.matchAll(INDEX_ENTRY)) {
    entries.set(match[2] as string, {
      id: match[1] as string,
      ctimeMs: timeOf(match[3], match[4]),
      mtimeMs: timeOf(match[5], match[6]),
      ino: Number(match[7]),
      size: Number(match[8]),
    })
  }
  return entries
}

function linkObjects(from: string, to: string, entries: ReadonlyMap<string, IndexEntry>): void {
  const link = (folder: string, name: string): void => linkSync(join(from, folder, name), join(to, folder, name))
  for (const name of namesIn(join(from, 'pack'))) if (/\.(pack|idx)$/.test(name)) link('pack', name)
  let wanted: Set<string> | undefined
  for (const folder of namesIn(from).filter((name) => name.length === 2)) {
    wanted ??= new Set(Array.from(entries.values(), ({ id }) => id))
    mkdirSync(join(to, folder), { mode: 0o700 })
    for (const name of namesIn(join(from, folder))) if (wanted.has(folder + name)) link(folder, name)
  }
}

/**
 * Drops each entry whose blob is missing or has another size than the file, which is what converted line endings
 * leave, and each whose file may have been written again in the tick in which git wrote the index.
 */
async function keepProven(entries: Map<string, IndexEntry>, git: Git, indexWrittenAt: number): Promise<void> {
  const input = Array.from(entries.values(), ({ id }) => `${id}\n`).join('')
  const sizes = String(await git(['cat-file', '--batch-check=%(objectsize)', '--buffer'], { input })).split('\n')
  let line = 0
  for (const [name, { size, ctimeMs }] of entries) {
    if (sizes[line++] !== String(size) || ctimeMs >= indexWrittenAt) entries.delete(name)
  }
}
