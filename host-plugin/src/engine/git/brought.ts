import { resolve } from 'node:path'
import type { CheckoutChange, RepositoryChange } from './change.ts'
import type { Objects } from './objects.ts'
import { stashId } from './refs.ts'
import { GitError } from './run.ts'
import { isOperationFile } from './state.ts'

/** Without git, or once the commits are pruned, the entries that changed in the index are the nearest answer. */
async function orElse(paths: Promise<string[]> | undefined, fallback: readonly string[]): Promise<readonly string[]> {
  try {
    return (await paths) ?? fallback
  } catch (error) {
    if (error instanceof GitError) return fallback
    throw error
  }
}

/** The absolute path of an entry of the index. */
export function pathIn({ gitDir }: RepositoryChange, { top }: CheckoutChange, path: string): string {
  return resolve(gitDir, top, path)
}

/** The files that a pull, a merge, a checkout or the like wrote, as opposed to the edits that a commit merely records. */
export async function checkedOutFiles(
  change: RepositoryChange,
  checkout: CheckoutChange,
  objects: Objects | undefined,
): Promise<string[]> {
  const staged = Object.keys(checkout.index)
  // A merge that stops has moved no ref yet, and has put its files in the index.
  const hasStopped = Object.keys(change.files ?? {}).some((key) => isOperationFile(key, checkout.dir))
  let paths: readonly string[] = hasStopped ? staged : []
  for (const [from, to] of checkout.checkedOut)
    paths = paths.concat(await orElse(objects?.changedPaths(from, to), staged))
  return paths.map((path) => pathIn(change, checkout, path))
}

/** The files of the stashes that only one side of the change has. */
export async function stashedFiles(
  change: RepositoryChange,
  side: 0 | 1,
  objects: Objects | undefined,
): Promise<string[]> {
  let paths: readonly string[] = []
  for (const entry of change.stash?.[side] ?? [])
    if (!change.stash?.[1 - side]?.includes(entry))
      paths = paths.concat(await orElse(objects?.stashedPaths(stashId(entry)), []))
  return (change.checkouts ?? []).flatMap((checkout) => paths.map((path) => pathIn(change, checkout, path)))
}
