import type { ContentStore } from '../blobs/content-store.ts'
import type { RepositoryChange } from './change.ts'

/** Watches the repository around a workspace and those inside it. It starts no process. */
export class RepositoryWatcher {
  readonly workspace: string
  readonly content: Pick<ContentStore, 'put'>

  constructor(workspace: string, content: Pick<ContentStore, 'put'>) {
    this.workspace = workspace
    this.content = content
  }

  /** Takes the present as the state to compare with. `gitEntries` are the paths named `.git` that the scans know. */
  skip(_gitEntries: Iterable<string>): void {}

  /** What changed since the last call of either method. */
  look(_gitEntries: Iterable<string>): RepositoryChange[] {
    return []
  }
}
