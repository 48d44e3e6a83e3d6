import { linkSync, mkdirSync, type Stats, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { removeTree } from '../../platform/durable.ts'
import { namesIn } from '../../platform/io.ts'
import { IS_WINDOWS } from '../../platform/system.ts'
import { ownedName } from '../blobs/leases.ts'
import { attempt, look, sameStat } from '../blobs/read-file.ts'
import { type CleanFiles, IndexFile } from '../git/index-file.ts'
import { type GitFolders, gitFoldersOf } from '../git/locate.ts'
import { type Git, openGit } from '../git/run.ts'
import { idBytesOf } from '../git/state.ts'

const INDEX_BYTES_PER_FILE = 100
/** Fewer files are copied in the time that git takes to answer. */
const MIN_FILES = 1000
/** The files that git does not store as they are, even apart from their line endings. */
const FILTERED = ':(exclude,attr:!filter !ident !working-tree-encoding)'

/**
 * The files whose exact bytes a repository holds. Its objects are hard-linked into a git folder of our own, so that
 * neither `git gc` nor `rm -rf .git` takes them away.
 */
export class GitBlobs {
  /** Resolves once `blobOf` knows. Git's processes work on that while the scan goes on. */
  readonly proved: Promise<void>
  readonly #folder: string
  readonly #files: CleanFiles
  #git: Git | undefined
  #isProven: readonly boolean[] = []

  private constructor(root: string, repository: GitFolders, index: Stats, folder: string) {
    this.#folder = folder
    this.#files = new IndexFile(repository.checkoutDir, idBytesOf(repository.gitDir)).cleanFiles()
    for (const name of ['refs', 'objects/pack']) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 })
    writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/none\n', { mode: 0o600 })
    linkObjects(join(repository.gitDir, 'objects'), join(folder, 'objects'), this.#files.ids)
    // If git fails, no blob is proven, and the scan copies the files itself.
    this.proved = this.#prove(root, repository, index).catch(() => {})
  }

  /**
   * Gives `undefined` unless `root` is the top of a work tree that has many more than `knownFiles` files.
   * Git for Windows records no ctime, and an mtime alone proves nothing.
   */
  static open(root: string, linkFolder: string, knownFiles: number): GitBlobs | undefined {
    const repository = IS_WINDOWS ? undefined : gitFoldersOf(root)
    const index = repository && look(join(repository.checkoutDir, 'index'))
    if (!repository || typeof index !== 'object') return undefined
    if (index.size / INDEX_BYTES_PER_FILE < MIN_FILES + 2 * knownFiles) return undefined
    const folder = join(linkFolder, ownedName('.tmp'))
    // It fails on a damaged repository, and on one on another volume than the store.
    const blobs = attempt(() => new GitBlobs(root, repository, index, folder))
    if (!blobs) removeTree(folder)
    return blobs
  }

  /** The number by which the index knows a file that it shows as clean. */
  find(stat: Stats): number | undefined {
    return this.#files.find(stat)
  }

  /** The blob that is proven to be that file's bytes. */
  blobOf(file: number): string | undefined {
    return this.#isProven[file] ? this.#files.ids[file] : undefined
  }

  /** The bytes of each blob. The list ends early at one that git cannot give. */
  read(ids: readonly string[]): Buffer[] {
    const output = attempt(() => this.#git?.sync(['cat-file', '--batch=%(objectsize)'], `${ids.join('\n')}\n`))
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

  /** A blob must be there, pass through no filter, and have its file's size, which converted line endings change. */
  async #prove(root: string, { checkoutDir }: GitFolders, index: Stats): Promise<void> {
    const { ids, sizeOf } = this.#files
    const listSizes = async (): Promise<Buffer | undefined> => {
      this.#git = await openGit(this.#folder)
      return this.#git?.(['cat-file', '--batch-check=%(objectsize)', '--buffer'], { input: `${ids.join('\n')}\n` })
    }
    const [sizes, listing] = await Promise.all([
      listSizes(),
      openGit(checkoutDir, root).then((git) => git?.(['ls-files', '--stage', '-z', '--', FILTERED])),
    ])
    // The listing must be of the index that was read.
    const indexNow = look(join(checkoutDir, 'index'))
    if (!sizes || !listing || typeof indexNow !== 'object' || !sameStat(index, indexNow)) return
    const filtered = new Set(Array.from(String(listing).split('\0'), (entry) => entry.split(' ')[1]))
    const lines = String(sizes).split('\n')
    this.#isProven = ids.map((id, file) => Number(lines[file]) === sizeOf(file) && !filtered.has(id))
  }
}

function linkObjects(from: string, to: string, ids: readonly string[]): void {
  const link = (folder: string, name: string): void => linkSync(join(from, folder, name), join(to, folder, name))
  for (const name of namesIn(join(from, 'pack'))) if (/\.(pack|idx)$/.test(name)) link('pack', name)
  const loose = new Set<string>()
  for (const folder of namesIn(from).filter((name) => name.length === 2)) {
    mkdirSync(join(to, folder), { mode: 0o700 })
    for (const name of namesIn(join(from, folder))) loose.add(folder + name)
  }
  for (const id of ids) if (loose.delete(id)) link(id.slice(0, 2), id.slice(2))
}
