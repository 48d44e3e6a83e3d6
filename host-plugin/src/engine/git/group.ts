import { dirname, join, relative, resolve } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { isInside, statOf } from '../../platform/paths.ts'
import type { Delta, RepositoryChange } from './change.ts'
import { gitFoldersOf, isGitDir, workTreeAround } from './locate.ts'
import { isPointer, type Location } from './state.ts'

/** One change to make, already reversed if it is to be taken back. */
export interface RepositoryStep {
  /** The caller's name for the window or the operation that it comes from. Several steps may share one. */
  readonly id: string
  readonly change: RepositoryChange
  /** It may not be the agent's. */
  readonly uncertain?: boolean
  /** The user chose not to make it in an earlier move. */
  readonly declined?: boolean

  /** The bytes that the same window or operation would give a file. */
  wanted?(path: string): Buffer | undefined
}

export type Renames = readonly { readonly from: string; readonly to: string }[]

/** The steps of one repository. */
export interface Group {
  readonly steps: RepositoryStep[]
  /** A copy has another identity than its original, so a repository that came back from the quarantine has several. */
  readonly identities: Set<string>
  /** Where its git folder is before the first step and after the last. */
  readonly from: string | null
  to: string | null
}

export function placeOf({ place, gitDir }: RepositoryChange): Delta {
  return place ?? [gitDir, gitDir]
}

export function groupSteps(steps: readonly RepositoryStep[]): Group[] {
  const groups: Group[] = []
  for (const step of steps) {
    const { identity, gap, gitDir } = step.change
    const [from, to] = placeOf(step.change)
    // After `rm -rf .git; git init` the old repository cannot come back, so the new one must not go either.
    const tookItsPlace = (group: Group): boolean => gap === 'deleted' && group.steps.at(-1)?.change.gitDir === gitDir
    const group =
      groups.find(({ identities }) => identities.has(identity)) ??
      groups.find((each) => each.to === from && (from !== null || tookItsPlace(each)))
    if (group) {
      group.steps.push(step)
      group.identities.add(identity)
      group.to = to
    } else groups.push({ steps: [step], identities: new Set([identity]), from, to })
  }
  return groups
}

/** Where the renames take a path. */
export function renamed(path: string, renames: Renames): string {
  const rename = renames.filter(({ from }) => isInside(from, path)).sort((a, b) => b.from.length - a.from.length)[0]
  return rename ? join(rename.to, relative(rename.from, path)) : path
}

export function identityAt(path: string): string | undefined {
  const stat = statOf(path)
  return stat?.isDirectory() && isGitDir(path) ? identityOf(stat) : undefined
}

/** The present path of the group's git folder, if it exists. */
export function findRepository({ steps, identities, from }: Group, renames: Renames): string | undefined {
  const backwards = renames.map(({ from, to }) => ({ from: to, to: from }))
  const named = steps.flatMap(({ change }) => placeOf(change).flatMap((place) => place ?? []))
  const candidates = new Set([...named, ...named.map((path) => renamed(path, backwards))])
  const found = [...candidates].find((path) => identities.has(identityAt(path) ?? ''))
  // Another repository in the same place, such as a copy, is judged by its refs and entries like any other change.
  return found ?? (from !== null && identityAt(from) ? from : undefined)
}

/** Where to read the repository that the changes are about, which now lies in `gitDir`. */
export function locationOf(changes: readonly RepositoryChange[], gitDir: string, workspace: string): Location {
  const main = changes.flatMap(({ checkouts = [] }) => checkouts).find(({ dir }) => dir === '')
  const pointers = changes.flatMap(({ files = {} }) => Object.keys(files).filter(isPointer))
  const known = [workTreeAround(workspace), dirname(gitDir), ...changes.map(({ root }) => root)].find(
    (top) =>
      top &&
      (isInside(workspace, top) || top === workTreeAround(workspace)) &&
      gitFoldersOf(top)?.checkoutDir === gitDir,
  )
  const tops = pointers.map((key) => dirname(resolve(gitDir, key)))
  return { gitDir, workspace, main: main ? resolve(gitDir, main.top) : known, tops }
}
