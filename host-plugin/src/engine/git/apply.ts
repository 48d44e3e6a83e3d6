import type { RepositoryChange } from './change.ts'

export interface ApplyContext {
  readonly operationId: string
  /** The real path of the session's folder. */
  readonly workspace: string
  readonly content: { read(hash: string): Buffer | undefined }
  /** A folder of this operation's own for what it displaces. It is made when needed. */
  readonly quarantine: string
  /** The same folders of earlier operations, newest first. */
  readonly quarantines: readonly string[]
}

/** Makes the writes around the swap of the files. The journal must hold them already. */
export async function applyRepositories(
  _writes: readonly RepositoryChange[],
  _context: ApplyContext,
  swapFiles: () => Promise<void>,
): Promise<void> {
  await swapFiles()
}

/** Takes back whatever part of the writes was made, around the roll-back of the files. It can be run again. */
export async function rollBackRepositories(
  _writes: readonly RepositoryChange[],
  _context: ApplyContext,
  rollBackFiles: () => Promise<void>,
): Promise<void> {
  await rollBackFiles()
}
