import type { GitGap } from '../../protocol/git.ts'

/** A value before and after. `null` stands for one that does not exist. */
export type Delta<T = string> = readonly [before: T | null, after: T | null]

export type Deltas = Readonly<Record<string, Delta>>

/** What changed in one work tree's own share of a repository. */
export interface CheckoutChange {
  /** Its folder in `gitDir`: empty for the main work tree, or `worktrees/<name>`. */
  readonly dir: string
  /** The top of its files, relative to `gitDir`. */
  readonly top: string
  /** `ref: <name>`, or a commit. This and the next two are given even where they stayed the same. */
  readonly head: Delta
  /** The commit that `head` leads to. */
  readonly commit: Delta
  /** The merge, rebase or the like that is unfinished. */
  readonly operation: Delta
  /** By path, the entries as `index-file.ts` spells them. */
  readonly index: Deltas
  /** The pairs of commits between which git itself rewrote the files, as in a pull, a merge or a checkout. */
  readonly checkedOut: readonly Delta[]
}

/** What changed in one repository. It is stored as JSON, and only this folder looks inside. */
export interface RepositoryChange {
  /** The real path of the folder that holds the objects and the branches. */
  readonly gitDir: string
  /** The top of the work tree that the repository is named for. */
  readonly root: string
  /** Of `gitDir`, to know it again after a rename. */
  readonly identity: string
  /** The change began no earlier than this, in ms. */
  readonly since: number
  /** Why the change cannot be made or taken back. */
  readonly gap?: GitGap
  /** The path of `gitDir`, if the repository was made, moved or deleted. */
  readonly place?: Delta
  readonly refs?: Deltas
  /** The whole stash list, oldest first, each entry as its line in the reflog without the first field. */
  readonly stash?: Delta<readonly string[]>
  /** Config, hooks, unfinished operations and `.git` files, by path relative to `gitDir`, each as `<mode> <hash>`. */
  readonly files?: Deltas
  readonly checkouts?: readonly CheckoutChange[]
  /** By folder in `gitDir`, the top of each linked worktree outside the workspace that came or went. */
  readonly outside?: Deltas
  /** The commits that were made here, as opposed to fetched or there already. */
  readonly made?: readonly string[]
}

function swap<T>([before, after]: Delta<T>): Delta<T> {
  return [after, before]
}

function swapAll(deltas: Deltas): Deltas {
  return Object.fromEntries(Object.entries(deltas).map(([key, delta]) => [key, swap(delta)]))
}

/** The change that takes this one back. */
export function reverseChange(change: RepositoryChange): RepositoryChange {
  const { place, refs, stash, files, checkouts, outside } = change
  return {
    ...change,
    ...(place && { place: swap(place) }),
    ...(refs && { refs: swapAll(refs) }),
    ...(stash && { stash: swap(stash) }),
    ...(files && { files: swapAll(files) }),
    ...(outside && { outside: swapAll(outside) }),
    ...(checkouts && {
      checkouts: checkouts.map((checkout) => ({
        ...checkout,
        head: swap(checkout.head),
        commit: swap(checkout.commit),
        operation: swap(checkout.operation),
        index: swapAll(checkout.index),
        checkedOut: checkout.checkedOut.map(swap),
      })),
    }),
  }
}

/** The hash in a value of `files`. */
export function hashIn(file: string): string {
  return file.slice(file.indexOf(' ') + 1)
}

/** What the content store must keep for the change to be made or taken back. */
export function hashesOfChange({ files = {} }: RepositoryChange): string[] {
  return Object.values(files).flatMap((delta) => delta.flatMap((file) => (file ? hashIn(file) : [])))
}
