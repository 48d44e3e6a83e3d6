import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'

/** The fastest set-up found for these trees. It gives up durability, which Rewind does not. */
const SETTINGS = Object.entries({
  'core.autocrlf': 'false',
  'core.compression': '1',
  'core.fsync': 'none',
  'core.preloadIndex': 'true',
  'core.untrackedCache': 'true',
  // Without it, `status -uall` passes over the untracked cache.
  'status.showUntrackedFiles': 'all',
  'index.version': '4',
  'index.threads': 'true',
  'index.skipHash': 'true',
  'gc.auto': '0',
  'user.name': 'bench',
  'user.email': 'bench@example.invalid',
}).flatMap(([key, value]) => ['-c', `${key}=${value}`])

const MEMORY_POLL_MS = 20

/** Linux alone tells. */
function peakMemoryOf(pid: number | undefined): number {
  try {
    return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0)
  } catch {
    return 0
  }
}

/** Checkpoints in a private git folder whose work tree is the workspace. Calls must not overlap. */
export class ShadowGit {
  readonly #folder: string
  readonly #root: string
  /** The tree that the index holds. */
  #current = ''
  #peakMemory = 0

  constructor(folder: string, root: string) {
    this.#folder = folder
    this.#root = root
  }

  /** The first capture. With `seed`, another repository of the same files, it borrows that one's objects and index. */
  async start(seed?: string): Promise<string> {
    mkdirSync(join(this.#folder, 'info'), { recursive: true })
    await this.#git(['init', '-q', '--template='])
    if (seed) {
      writeFileSync(join(this.#folder, 'objects/info/alternates'), `${join(seed, 'objects')}\n`)
      copyFileSync(join(seed, 'index'), join(this.#folder, 'index'))
    }
    // The threshold sends every blob into one pack, which is much faster than a file for each.
    await this.#git([...(seed ? [] : ['-c', 'core.bigFileThreshold=1']), 'add', '-A'])
    this.#current = (await this.#git(['write-tree'])).trim()
    // Without a HEAD, `status` would print every file.
    await this.#git(['update-ref', 'HEAD', (await this.#git(['commit-tree', '-m', 'base', this.#current])).trim()])
    return this.#current
  }

  async capture(): Promise<string> {
    const rows = (await this.#git(['status', '--porcelain', '-z', '-uall', '--no-renames'])).split('\0')
    const changed = rows.filter((row) => row && row[1] !== ' ').map((row) => `${row.slice(3)}\0`)
    if (changed.length === 0) return this.#current
    await this.#git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], changed.join(''))
    this.#current = (await this.#git(['write-tree'])).trim()
    return this.#current
  }

  /** Captures the present, so that nothing is lost, and writes what differs from `tree`. */
  async restore(tree: string): Promise<void> {
    await this.#git(['read-tree', '-m', '-u', await this.capture(), tree])
    this.#current = tree
  }

  /** Of the largest git process so far. */
  async peakMemory(): Promise<number> {
    return this.#peakMemory
  }

  /** Latin-1 carries the bytes of any name through a string. */
  async #git(args: string[], input = ''): Promise<string> {
    const env = {
      PATH: process.env.PATH,
      GIT_DIR: this.#folder,
      GIT_WORK_TREE: this.#root,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: join(this.#folder, 'none'),
    }
    const child = spawn('git', [...SETTINGS, ...args], { cwd: this.#root, env })
    if (input) child.stdin.end(input, 'latin1')
    const poll = setInterval(() => {
      this.#peakMemory = Math.max(this.#peakMemory, peakMemoryOf(child.pid))
    }, MEMORY_POLL_MS)
    const ended = once(child, 'close').finally(() => clearInterval(poll))
    const [output, errors, [code]] = await Promise.all([buffer(child.stdout), buffer(child.stderr), ended])
    if (code !== 0) throw new Error(`git ${args.join(' ')}: ${errors}`)
    return output.toString('latin1')
  }
}
