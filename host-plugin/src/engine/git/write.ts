import { join, resolve } from 'node:path'
import { statOf } from '../../platform/paths.ts'
import { RewindError } from '../../protocol/errors.ts'
import { type CheckoutChange, type Delta, type Deltas, hashIn, type RepositoryChange } from './change.ts'
import { sameList } from './compare.ts'
import { GitFiles } from './git-files.ts'
import { IndexFile } from './index-file.ts'
import { namesOf, readRegular, readSmallFile } from './read.ts'
import { BRANCHES, commitOf, isObjectId, readRef, readRefs, STASH, shortName, stashId, withoutPacked } from './refs.ts'
import { checkoutFiles, idBytesOf, isLeftover, isPointer, operationOf } from './state.ts'

export interface WriteContext {
  readonly operationId: string
  readonly content: { read(hash: string): Buffer | undefined }
}

/** The part of the change whose present values are its `before`, and a key of the rest, if any. */
export function matchPresent(change: RepositoryChange): { matching: RepositoryChange; stale?: string } {
  const { gitDir } = change
  let stale: string | undefined
  const check = (key: string, isAsExpected: boolean): boolean => {
    if (!isAsExpected) stale ??= key
    return isAsExpected
  }
  const filter = (deltas: Deltas, now: (key: string, before: string | null) => string | null | undefined): Deltas =>
    Object.fromEntries(
      Object.entries(deltas).filter(([key, [before]]) => check(key, (now(key, before) ?? null) === before)),
    )
  const { refs, stash } = readRefs(gitDir)
  const checkouts = change.checkouts?.map((checkout): CheckoutChange => {
    const folder = join(gitDir, checkout.dir)
    const head = readRef(join(folder, 'HEAD')) ?? null
    const commit = commitOf(head, refs)
    check('HEAD', commit === checkout.commit[0])
    check('HEAD', operationOf(checkoutFiles(gitDir, checkout.dir), checkout.dir) === checkout.operation[0])
    const entries = new IndexFile(folder, idBytesOf(gitDir)).entries(Object.keys(checkout.index))
    const index = filter(checkout.index, (path) => entries.get(path))
    // A crash can leave `HEAD` on any commit that the change names. On another, the user has been at work here since.
    if (commit && ![checkout.commit, ...Object.values(change.refs ?? {})].some((delta) => delta.includes(commit)))
      return { ...checkout, index: {}, head: [head, head], commit: [commit, commit] }
    const isAsExpected = check('HEAD', head === checkout.head[0]) || head === checkout.head[1]
    return { ...checkout, index, head: [head, isAsExpected ? checkout.head[1] : head] }
  })
  // The stash list is two files. Even if it reads as written, a crash may have come between them.
  const isStashOurs =
    change.stash && (check('stash', sameList(stash, change.stash[0])) || sameList(stash, change.stash[1]))
  const files = filter(change.files ?? {}, (key, before) =>
    isLeftover(key) ? before : readSmallFile(resolve(gitDir, key))?.value,
  )
  const matching = {
    ...change,
    refs: filter(change.refs ?? {}, (name) => refs.get(name)),
    stash: isStashOurs ? change.stash : undefined,
    files,
    checkouts,
  }
  return { matching, stale }
}

/** Writes or removes one of `RepositoryChange.files`. */
export async function writeFile(
  files: GitFiles,
  path: string,
  value: string | null,
  { content }: WriteContext,
): Promise<void> {
  if (value === null) return files.remove(path)
  const bytes = content.read(hashIn(value))
  if (!bytes) throw new RewindError('WRITE_FAILED', path)
  await files.replace(path, bytes, value.slice(0, value.indexOf(' ')))
}

/** The paths to lock before the present is compared, in the order in which git takes them. */
function guardedPaths({ gitDir, checkouts = [], refs = {}, stash, files = {} }: RepositoryChange): string[] {
  const keys = [
    ...checkouts.flatMap(({ dir }) => [join(dir, 'index'), join(dir, 'HEAD')]),
    ...Object.entries(refs).flatMap(([name, [before]]) => (before === null ? [] : name)),
    ...(stash ? [STASH] : []),
    'packed-refs',
    ...Object.keys(files).filter((key) => key === 'config'),
  ]
  return keys.map((key) => join(gitDir, key))
}

/** Removes the locks and temporary files that a write of this operation may have left when it was cut short. */
export function clearLeftovers(change: RepositoryChange, operationId: string): void {
  const { gitDir, refs = {}, files = {} } = change
  const gitFiles = new GitFiles(gitDir, operationId)
  const others = [...Object.keys(refs), ...Object.keys(files), `logs/${STASH}`].map((key) => resolve(gitDir, key))
  for (const path of [...others, ...guardedPaths(change)]) gitFiles.unlock(path)
}

function log(files: GitFiles, path: string, [from, to]: Delta, message = 'rewind: moved'): void {
  if (!to || !isObjectId(to)) return
  const old = isObjectId(from) ? from : '0'.repeat(to.length)
  files.append(path, `${old} ${to} Rewind <> ${Math.floor(Date.now() / 1000)} +0000\t${message}\n`)
}

async function writeRefs({ gitDir, refs = {}, stash }: RepositoryChange, files: GitFiles): Promise<void> {
  const newest = stash?.[1]?.at(-1)
  const removed = Object.entries(refs).flatMap(([name, [, after]]) => (after === null ? name : []))
  if (stash && !newest) removed.push(STASH)
  // The packed value goes first, or it would show through once the loose one is gone.
  const packed = readRegular(join(gitDir, 'packed-refs'))
  const kept = packed && withoutPacked(packed, new Set(removed))
  if (kept && kept.length !== packed.length) await files.replace(join(gitDir, 'packed-refs'), kept)
  for (const name of removed) {
    for (const key of [name, `logs/${name}`]) files.remove(join(gitDir, key))
    files.unlock(join(gitDir, name))
  }
  for (const [name, delta] of Object.entries(refs)) {
    if (delta[1] === null) continue
    const path = join(gitDir, name)
    // A new ref is locked only now, because `feat/x` can be made only once `feat` is gone.
    if (delta[0] === null) {
      await files.lock(path)
      if (statOf(path)?.isFile()) throw new RewindError('PLAN_STALE', name)
    }
    await files.replace(path, `${delta[1]}\n`)
    if (name.startsWith(BRANCHES)) log(files, join(gitDir, 'logs', name), delta)
  }
  if (!newest) return
  const entries = stash?.[1] ?? []
  const older = (i: number): string => (i > 0 ? stashId(entries[i - 1] as string) : stashId(newest).replace(/./g, '0'))
  await files.replace(join(gitDir, 'logs', STASH), entries.map((entry, i) => `${older(i)} ${entry}\n`).join(''))
  await files.replace(join(gitDir, STASH), `${stashId(newest)}\n`)
}

async function writeCheckout(
  gitDir: string,
  { dir, head, commit, index }: CheckoutChange,
  files: GitFiles,
): Promise<void> {
  const folder = join(gitDir, dir)
  if (head[1] === null) {
    // The git folders of the worktree's own submodules are repositories of their own.
    for (const name of namesOf(folder)) if (dir && name !== 'modules') files.remove(join(folder, name))
    return
  }
  const values = new Map(Object.entries(index).map(([path, [, after]]) => [path, after]))
  if (values.size > 0) await files.replace(join(folder, 'index'), new IndexFile(folder, idBytesOf(gitDir)).with(values))
  const reflog = join(folder, 'logs', 'HEAD')
  if (head[0] !== head[1]) {
    await files.replace(join(folder, 'HEAD'), `${head[1]}\n`)
    // `git switch -` and `git status` look for these very words.
    log(files, reflog, commit, `checkout: moving from ${shortName(head[0] ?? head[1])} to ${shortName(head[1])}`)
  } else if (commit[0] !== commit[1]) log(files, reflog, commit)
}

/**
 * Writes all of a change that lies in its git folder, under git's locks. With them held, `choose` looks at the present
 * and gives the part to write, or throws.
 */
export async function writeLocked(
  change: RepositoryChange,
  context: WriteContext,
  choose: () => RepositoryChange | undefined,
): Promise<void> {
  const { gitDir } = change
  const files = new GitFiles(gitDir, context.operationId)
  try {
    for (const path of guardedPaths(change)) await files.lock(path)
    const chosen = choose()
    if (!chosen) return
    await writeRefs(chosen, files)
    for (const [key, [, after]] of Object.entries(chosen.files ?? {}))
      if (!isPointer(key)) await writeFile(files, join(gitDir, key), after, context)
    for (const checkout of chosen.checkouts ?? []) await writeCheckout(gitDir, checkout, files)
  } finally {
    files.unlockAll()
  }
  await files.sync()
}
