import { realPath } from '../../platform/real-path.ts'
import type { SessionRef } from '../ledger/records.ts'
import { Workspace, type WorkspaceParts } from './workspace.ts'

/** The folders that this worker has been asked about. */
export class Workspaces {
  readonly #byRoot = new Map<string, Workspace>()
  readonly #parts: WorkspaceParts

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
    const known = this.#byRoot.get(root)
    if (known) return known
    const workspace = new Workspace(root, this.#parts)
    this.#byRoot.set(root, workspace)
    workspace
      .refresh()
      .then(() => workspace.baseline.copied)
      .then(() => workspace.baseline.save())
      .catch(this.#parts.onError)
    return workspace
  }

  /** Looks again at the files that a call seemed to append to. One that has grown since is a process's log. */
  checkSuspects(): void {
    for (const workspace of this.all) {
      for (const path of workspace.repeated.suspectPaths()) workspace.observe(path)
      workspace.record()
    }
  }

  close(): void {
    for (const { baseline } of this.all) {
      baseline.save()
      baseline.close()
    }
  }
}
