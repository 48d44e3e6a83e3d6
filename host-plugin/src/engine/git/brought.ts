import { createHash } from 'node:crypto'
import { resolve } from 'node:path'
import { statOf } from '../../platform/paths.ts'
import { sha256 } from '../blobs/blobs.ts'
import type { CheckoutChange, RepositoryChange } from './change.ts'
import type { RepositoryStep } from './group.ts'
import { blobsOf } from './index-file.ts'
import type { Objects } from './objects.ts'
import { MAX_FILE_BYTES, readSmallFile } from './read.ts'
import { stashId } from './refs.ts'
import { GitError } from './run.ts'
import { tickOf } from './snapshot.ts'
import { isOperationFile } from './state.ts'

/** Without git, or once the commits are pruned, the entries that changed in the index are the nearest answer. */
async function orElse<T>(answer: Promise<T> | undefined, fallback: T): Promise<T> {
  try {
    return (await answer) ?? fallback
  } catch (error) {
    if (error instanceof GitError) return fallback
    throw error
  }
}

/** The absolute path of an entry of the index. */
export function pathIn({ gitDir }: RepositoryChange, { top }: CheckoutChange, path: string): string {
  return resolve(gitDir, top, path)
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

/** The files that git itself wrote in one step, as opposed to the edits that a commit merely records. */
export interface Brought {
  readonly step: RepositoryStep
  readonly paths: readonly string[]
  /** The work tree does not follow the step even if the write is made. */
  readonly isPassedOver: boolean
  /** Those of `paths` that stay as they are if the work tree does not follow. */
  staying(): Promise<readonly string[]>
}

/**
 * The ids that git may know these bytes by: as they are, with LF for CRLF, and as a pointer of Git LFS.
 * `like` is any id of the repository's, and tells its hash function.
 */
function blobIdsOf(bytes: Buffer, like: string): string[] {
  const algorithm = like.length === 64 ? 'sha256' : 'sha1'
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(bytes)}\nsize ${bytes.length}\n`
  const withLf = bytes.includes('\r\n')
    ? [Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1')]
    : []
  return [bytes, ...withLf, Buffer.from(pointer)].map((form) =>
    createHash(algorithm).update(`blob ${form.length}\0`).update(form).digest('hex'),
  )
}

/**
 * `git reset --hard` and `git checkout -f` also write over uncommitted work. These are the files whose earlier version is
 * in no commit and no stash. It must come back even if the repository stays.
 */
async function overwritten(
  { change, wanted }: RepositoryStep,
  checkout: CheckoutChange,
  paths: readonly string[],
  objects: Objects | undefined,
): Promise<Set<string>> {
  const like = checkout.checkedOut.flat().find(Boolean) ?? ''
  const idsByPath = paths.flatMap((path) => {
    const bytes = wanted?.(pathIn(change, checkout, path))
    return bytes ? [[path, blobIdsOf(bytes, like)] as const] : []
  })
  if (idsByPath.length === 0) return new Set()
  const entries = new Map(Object.entries(checkout.index).map(([path, [, entry]]) => [path, blobsOf(entry)]))
  const known = new Set(
    await orElse(objects?.existing(idsByPath.flatMap(([, ids]) => ids)), [...entries.values()].flat()),
  )
  const committed = await orElse(objects?.tree(checkout.commit[1], new Set(paths)), undefined)
  const isOnlyStaged = (path: string, id: string): boolean =>
    !change.stash && committed !== undefined && !committed.get(path)?.includes(id) && !!entries.get(path)?.includes(id)
  return new Set(
    idsByPath.flatMap(([path, ids]) => (ids.some((id) => known.has(id) && !isOnlyStaged(path, id)) ? [] : path)),
  )
}

export async function broughtBy(
  steps: readonly RepositoryStep[],
  objects: Objects | undefined,
  passedOver: ReadonlySet<CheckoutChange> = new Set(),
): Promise<Brought[]> {
  const brought: Brought[] = []
  for (const step of steps) {
    const { change } = step
    for (const checkout of change.checkouts ?? []) {
      const staged = Object.keys(checkout.index)
      let checkedOut: readonly string[] = []
      for (const [from, to] of checkout.checkedOut)
        checkedOut = checkedOut.concat(await orElse(objects?.changedPaths(from, to), staged))
      // A merge that stops has moved no ref yet, and has put its files in the index.
      const merged = Object.keys(change.files ?? {}).some((key) => isOperationFile(key, checkout.dir)) ? staged : []
      const absolute = (paths: readonly string[]): string[] => paths.map((path) => pathIn(change, checkout, path))
      const staying = async (): Promise<string[]> => {
        const lost = await overwritten(step, checkout, checkedOut, objects)
        return absolute([...merged, ...checkedOut.filter((path) => !lost.has(path))])
      }
      brought.push({
        step,
        paths: absolute([...merged, ...checkedOut]),
        isPassedOver: passedOver.has(checkout),
        staying,
      })
    }
    // If the stash did not come back while its files went, its changes would be in neither place.
    const paths = await stashedFiles(change, 1, objects)
    brought.push({ step, paths, isPassedOver: false, staying: async () => paths })
  }
  return brought
}

/**
 * A file that git wrote in these steps and that no scan recorded, as it lies outside the workspace or is excluded. It
 * cannot go back with the rest, and would then show as an uncommitted change.
 */
export async function findUnstoredFile(
  write: RepositoryChange,
  brought: readonly Brought[],
  objects: Objects,
  isStored: (path: string) => boolean,
): Promise<string | undefined> {
  const wasWritten = (path: string, since: number): boolean => {
    const stat = statOf(path)
    return !stat || stat.ctimeMs > since - tickOf(stat)
  }
  // The files of a work tree that comes or goes whole are nobody's uncommitted changes.
  const checkouts = write.checkouts?.filter(({ head }) => !head.includes(null)) ?? []
  const entries = new Map(
    checkouts.flatMap((checkout) =>
      Object.entries(checkout.index).map(([path, [, entry]]) => [pathIn(write, checkout, path), entry]),
    ),
  )
  const isAsWanted = (path: string): boolean => {
    const [entry, stat] = [entries.get(path), statOf(path)]
    const [id] = blobsOf(entry ?? null)
    if (!id) return entry !== null || !stat || stat.isDirectory()
    const bytes = stat && !stat.isDirectory() && stat.size <= MAX_FILE_BYTES && readSmallFile(path)?.bytes
    return !!bytes && blobIdsOf(bytes, id).includes(id)
  }
  for (const { step, paths } of brought.filter(({ isPassedOver }) => !isPassedOver))
    for (const path of paths) {
      if (!entries.has(path) || isStored(path)) continue
      if (wasWritten(path, step.change.since) && !isAsWanted(path)) return path
    }
  const stashed = [...(await stashedFiles(write, 0, objects)), ...(await stashedFiles(write, 1, objects))]
  return stashed.find((path) => !isStored(path) && wasWritten(path, write.since))
}
