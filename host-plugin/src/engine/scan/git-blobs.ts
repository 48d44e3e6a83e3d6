import { linkSync, mkdirSync, type Stats, writeFileSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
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
  /** Resolves once `holds` knows. Git's processes work on that while the scan goes on. */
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
    const objects = join(repository.gitDir, 'objects')
    for (const name of namesIn(join(objects, 'pack')))
      if (/\.(pack|idx)$/.test(name)) linkSync(join(objects, 'pack', name), join(folder, 'objects/pack', name))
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

  /** Whether that file's blob is proven to be its bytes. */
  holds(file: number): boolean {
    return this.#isProven[file] === true
  }

  /** The bytes of each of these files. The list ends early at one that git cannot give. */
  read(files: readonly number[]): Buffer[] {
    const ids = files.map(this.#files.idOf)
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
  async #prove(root: string, { gitDir, checkoutDir }: GitFolders, index: Stats): Promise<void> {
    const { count, idLines, idOf, sizeOf } = this.#files
    const listSizes = async (): Promise<Buffer | undefined> => {
      const [git] = await Promise.all([openGit(this.#folder), this.#linkLoose(join(gitDir, 'objects'))])
      this.#git = git
      return git?.(['cat-file', '--batch-check=%(objectsize)', '--buffer'], { input: idLines })
    }
    const [sizes, listing] = await Promise.all([
      listSizes(),
      openGit(checkoutDir, root).then((git) => git?.(['ls-files', '--stage', '-z', '--', FILTERED])),
    ])
    // The listing must be of the index that was read.
    const indexNow = look(join(checkoutDir, 'index'))
    if (!sizes || !listing || typeof indexNow !== 'object' || !sameStat(index, indexNow)) return
    const filtered = new Set(
      String(listing)
        .split('\0')
        .flatMap((entry) => entry.split(' ')[1] ?? []),
    )
    const lines = String(sizes).split('\n')
    const isFiltered = (file: number): boolean => filtered.size > 0 && filtered.has(idOf(file))
    this.#isProven = Array.from(
      { length: count },
      (_, file) => Number(lines[file]) === sizeOf(file) && !isFiltered(file),
    )
  }

  /** Node's pool of threads lists the folders of loose objects, so that the scan need not wait. */
  async #linkLoose(objects: string): Promise<void> {
    const folders = namesIn(objects).filter((name) => name.length === 2)
    const listings = await Promise.all(folders.map((folder) => readdir(join(objects, folder)).catch(() => [])))
    const wanted = new Set(folders.length > 0 ? this.#files.idLines.toString('latin1').split('\n') : [])
    for (const [at, folder] of folders.entries()) {
      const names = listings[at]?.filter((name) => wanted.has(folder + name)) ?? []
      if (names.length > 0) mkdirSync(join(this.#folder, 'objects', folder), { mode: 0o700 })
      for (const name of names) linkSync(join(objects, folder, name), join(this.#folder, 'objects', folder, name))
    }
  }
}
