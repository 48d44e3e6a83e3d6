import { setTimeout as sleep } from 'node:timers/promises'
import { folderIdentity } from '../../platform/identity.ts'
import { realPath } from '../../platform/real-path.ts'
import type { SessionRef } from '../ledger/records.ts'
import { Workspace, type WorkspaceParts } from './workspace.ts'

/** The call that waited for a first scan goes before the saving of its stat cache. */
const SAVE_DELAY_MS = 1000

/** The folders that this worker has been asked about. */
export class Workspaces {
  readonly #byRoot = new Map<string, Workspace>()
  readonly #parts: WorkspaceParts
  /** Is being scanned only because it is likely to be asked about. */
  #guessed: Workspace | undefined

  constructor(parts: WorkspaceParts) {
    this.#parts = parts
  }

  get all(): Workspace[] {
    return [...this.#byRoot.values()]
  }

  find({ cwd }: SessionRef): Workspace | undefined {
    return this.#byRoot.get(realPath(cwd))
  }

  /** Starts the first scan of a folder that is new. */
  of({ cwd }: SessionRef): Workspace {
    const root = realPath(cwd)
    if (this.#guessed?.root !== root) this.#dropGuess()
    this.#guessed = undefined
    return this.#byRoot.get(root) ?? this.#open(root)
  }

  /** Starts the first scan of a folder before anyone asks, if it is still that folder. It gives way to any other. */
  scanAhead(root: string, identity: string): void {
    if (this.#byRoot.size === 0 && folderIdentity(root) === identity) this.#guessed = this.#open(root)
  }

  /** Looks again at the files that a call seemed to append to. One that has grown since is a process's log. */
  checkSuspects(): void {
    for (const workspace of this.all) {
      for (const path of workspace.repeated.suspectPaths()) workspace.observe(path)
      workspace.record()
    }
  }

  close(): void {
    this.#dropGuess()
    for (const { baseline } of this.all) {
      baseline.save()
      baseline.close()
    }
  }

  #open(root: string): Workspace {
    const workspace = new Workspace(root, this.#parts)
    this.#byRoot.set(root, workspace)
    workspace
      .refresh()
      .then(() => Promise.all([workspace.baseline.copied, sleep(SAVE_DELAY_MS, undefined, { ref: false })]))
      .then(() => workspace.baseline.saveIfMissing())
      // The scan of a guess that was dropped ends with an error.
      .catch((error) => this.#byRoot.get(root) === workspace && this.#parts.onError(error))
    return workspace
  }

  #dropGuess(): void {
    if (!this.#guessed) return
    this.#byRoot.delete(this.#guessed.root)
    this.#guessed.baseline.close()
    this.#guessed = undefined
  }
}
