import type { PlanRow } from '../../protocol/index.ts'

/** Enough for a preview of 25,000 files. */
const KEPT = 50_000

/**
 * The hashes that the latest answers have named, each with its row's path. The ledger does not know a file as it is now,
 * or a merge's result, so `content` serves those only on the word of this list.
 */
export class NamedContent {
  /** Oldest first. */
  private readonly paths = new Map<string, string>()

  add(sessionId: string, rows: readonly Pick<PlanRow, 'path' | 'before' | 'after' | 'sides'>[]): void {
    const name = (hash: string, path: string): void => {
      this.paths.delete(`${hash} ${sessionId}`)
      this.paths.set(`${hash} ${sessionId}`, path)
    }
    for (const { path, after, sides } of rows) {
      for (const hash of Object.values(sides ?? {})) name(hash, path)
      if (after.kind === 'file') name(after.hash, path)
    }
    // These come last: a large file is not stored, and is read from the path where it lies now.
    for (const { path, before } of rows) if (before.kind === 'file') name(before.hash, path)
    for (const key of this.paths.keys()) {
      if (this.paths.size <= KEPT) break
      this.paths.delete(key)
    }
  }

  pathOf(sessionId: string, hash: string): string | undefined {
    return this.paths.get(`${hash} ${sessionId}`)
  }
}
