import { appendFileSync, linkSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createFile, removeFile, removeIfEmpty, removeTree, renamePath, syncPaths } from '../../platform/durable.ts'
import { codeOf } from '../../platform/errno.ts'
import { fsPath, isInside, statOf } from '../../platform/paths.ts'
import { realPath } from '../../platform/real-path.ts'
import { RewindError } from '../../protocol/errors.ts'
import { LINK } from './read.ts'
import { keyFor } from './state.ts'

/** An editor's `git status` holds the index for a moment. A `git commit` that waits for its message holds it for good. */
const LOCK_WAIT_MS = 3000

/** The folders that git makes with a repository, which stay when they are empty. */
const FIXED_FOLDER = /^(|refs|refs\/heads|refs\/tags|hooks|info)$/

/**
 * Writes files in a git folder by git's own rule: whoever made `<file>.lock` may replace the file. Our locks hold the
 * operation's id, so that recovery can tell one that we left behind from that of a git which is still running.
 */
export class GitFiles {
  readonly #gitDir: string
  readonly #operationId: string
  readonly #held = new Set<string>()
  readonly #written = new Set<string>()

  constructor(gitDir: string, operationId: string) {
    this.#gitDir = gitDir
    this.#operationId = operationId
  }

  async lock(path: string): Promise<void> {
    const temporary = this.#prepare(path)
    this.#held.add(path)
    writeFileSync(fsPath(temporary), this.#operationId)
    for (const deadline = Date.now() + LOCK_WAIT_MS; !this.#tryLock(temporary, `${path}.lock`); await sleep(20))
      if (Date.now() > deadline) throw new RewindError('WRITE_FAILED', `${path}.lock`)
    removeFile(temporary)
  }

  /** Removes our lock and our temporary file at `path`, also those left by a process that died. */
  unlock(path: string): void {
    this.#held.delete(path)
    if (!this.#isDirect(path)) return
    const lock = fsPath(`${path}.lock`)
    const isOurs =
      statOf(`${path}.lock`)?.size === this.#operationId.length && readFileSync(lock, 'utf8') === this.#operationId
    if (isOurs) removeFile(`${path}.lock`)
    removeFile(this.#temporaryOf(path))
    this.#prune(path)
  }

  unlockAll(): void {
    for (const path of [...this.#held].reverse()) this.unlock(path)
  }

  /** `mode` is in octal, or `LINK`. By default the file keeps its mode, or gets that of the repository's config. */
  async replace(path: string, data: Buffer | string, mode?: string): Promise<void> {
    const temporary = this.#prepare(path)
    const bytes = Buffer.from(typeof data === 'string' ? fsPath(data) : data)
    const model = statOf(path) ?? statOf(join(this.#gitDir, 'HEAD'))
    if (mode === LINK) symlinkSync(bytes, fsPath(temporary))
    else
      await createFile(temporary, (write) => write(bytes), {
        mode: mode ? Number.parseInt(mode, 8) : (model?.mode ?? 0o644) & 0o666,
        owner: model,
      })
    renamePath(temporary, path)
  }

  /** Adds a line to a reflog. */
  append(path: string, line: string): void {
    if (!this.#isDirect(path)) return
    this.#prepare(path)
    if (statOf(path)?.isFile() ?? true) appendFileSync(fsPath(path), line)
  }

  remove(path: string): void {
    if (!statOf(path) || !this.#isDirect(path)) return
    this.#prepare(path)
    removeTree(path)
    this.#prune(path)
  }

  async sync(): Promise<void> {
    await syncPaths(this.#written)
  }

  /** Git takes no file whose name ends like this for a ref. */
  #temporaryOf(path: string): string {
    return `${path}.${this.#operationId}.lock`
  }

  /** The agent can put a symlink in the place of any folder here, to have us write outside its sandbox. */
  #isDirect(path: string): boolean {
    return realPath(dirname(path)) === dirname(path)
  }

  #prepare(path: string): string {
    if (!this.#isDirect(path)) throw new RewindError('PLAN_STALE', path)
    const first = mkdirSync(fsPath(dirname(path)), { recursive: true })
    for (let folder = dirname(path); first && isInside(first, folder); folder = dirname(folder))
      this.#written.add(dirname(folder))
    this.#written.add(dirname(path))
    removeFile(this.#temporaryOf(path))
    return this.#temporaryOf(path)
  }

  /** A link makes the lock and its content appear at once. */
  #tryLock(temporary: string, lock: string): boolean {
    try {
      try {
        linkSync(fsPath(temporary), fsPath(lock))
      } catch (error) {
        if (codeOf(error) === 'EEXIST') throw error
        // FAT and some shared folders have no hard links.
        writeFileSync(fsPath(lock), this.#operationId, { flag: 'wx' })
      }
      return true
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false
      throw error
    }
  }

  /** To git an empty `rebase-merge` is a rebase under way, and an empty `refs/heads/x` is in the way of the branch `x`. */
  #prune(path: string): void {
    const gitDir = this.#gitDir
    for (
      let folder = dirname(path);
      isInside(gitDir, folder) && !FIXED_FOLDER.test(keyFor(gitDir, folder));
      folder = dirname(folder)
    )
      removeIfEmpty(folder)
  }
}
