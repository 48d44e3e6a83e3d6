import { mkdirSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { removeIfEmpty, removeTree, renamePath, syncPaths } from '../../platform/durable.ts'
import { isInside, statOf } from '../../platform/paths.ts'
import { messageOf, RewindError } from '../../protocol/errors.ts'
import { type RepositoryChange, reverseChange } from './change.ts'
import { differences, valuesMadeBy } from './compare.ts'
import { GitFiles } from './git-files.ts'
import { locationOf, placeOf } from './group.ts'
import {
  discardObjects,
  findKeptRepository,
  keepObjects,
  keptRepositoryPath,
  openObjects,
  restoreObjects,
} from './kept.ts'
import { isGitDir } from './locate.ts'
import { copyFolder, deleteFolder, moveFolder, syncTree, temporaryFolderOf } from './move-folder.ts'
import { type Objects, tipsOf } from './objects.ts'
import { readSmallFile } from './read.ts'
import { isObjectId, readRefs } from './refs.ts'
import { GitError } from './run.ts'
import { isPointer, noValues, readState } from './state.ts'
import { clearLeftovers, matchPresent, type WriteContext, writeFile, writeLocked } from './write.ts'

export interface ApplyContext extends WriteContext {
  /** The real path of the session's folder. */
  readonly workspace: string
  /** A folder of this operation's own for what it displaces. It is made when needed. */
  readonly quarantine: string
  /** The same folders of earlier operations, newest first. */
  readonly quarantines: readonly string[]
}

/**
 * The writes that this thread has not begun. Their roll-back must do nothing: a plan may be stale just because the
 * user has made the same change, and that change is not ours to take back.
 */
const notBegun = new Set<string>()

function keyOf(write: RepositoryChange, { operationId }: ApplyContext): string {
  return `${operationId} ${write.identity} ${write.gitDir}`
}

/** A submodule's git folder lies in its parent's, so it leaves first and comes back last. */
function innermostFirst(writes: readonly RepositoryChange[]): RepositoryChange[] {
  return writes.toSorted((a, b) => b.gitDir.length - a.gitDir.length)
}

/** The `.git` files on one side of a write, by path, each with its value. */
function pointersOf(
  write: RepositoryChange,
  side: 0 | 1,
  { workspace }: ApplyContext,
): [path: string, value: string][] {
  return Object.entries(write.files ?? {}).flatMap(([key, delta]) => {
    const path = resolve(placeOf(write)[side] ?? write.gitDir, key)
    return isPointer(key) && delta[side] && isInside(workspace, path) ? [[path, delta[side]]] : []
  })
}

async function removePointers(write: RepositoryChange, side: 0 | 1, context: ApplyContext): Promise<void> {
  const files = new GitFiles(write.gitDir, context.operationId)
  for (const [path, value] of pointersOf(write, side, context)) {
    files.unlock(path)
    if (statOf(path)?.isFile() && readSmallFile(path)?.value === value) files.remove(path)
  }
  await files.sync()
}

/** Gives the path of one whose place is taken, if any. */
async function writePointers(write: RepositoryChange, side: 0 | 1, context: ApplyContext): Promise<string | undefined> {
  const files = new GitFiles(write.gitDir, context.operationId)
  let taken: string | undefined
  for (const [path, value] of pointersOf(write, side, context)) {
    if (!statOf(path)) await writeFile(files, path, value, context)
    else if (!statOf(path)?.isFile() || readSmallFile(path)?.value !== value) taken = path
  }
  await files.sync()
  return taken
}

/** Brings back the pruned objects that the write needs. Gives the repository's objects, and the refs' ids after the write. */
async function prepareObjects(
  write: RepositoryChange,
  context: ApplyContext,
): Promise<{ own: Objects; staying: string[] }> {
  const objects = await openObjects(write.gitDir, [context.quarantine, ...context.quarantines])
  if (!objects) throw new RewindError('WRITE_FAILED', 'git')
  const wanted = [...(await objects.all.namedBy(write, 1, (hash) => context.content.read(hash))).values()]
  const { refs, stash } = readRefs(write.gitDir)
  await restoreObjects(objects, write.gitDir, { wanted, present: tipsOf({ ...noValues(), refs, stash }) })
  for (const [name, [, after]] of Object.entries(write.refs ?? {})) refs.set(name, after ?? '')
  // A stash can be dropped at any time, so nothing counts as safe for being in one.
  return { own: objects.own, staying: [...refs.values()].filter(isObjectId) }
}

/** Gives the write if the repository is as its plan found it. A `.git` file that is still to come is checked later. */
function checkPresent(write: RepositoryChange, context: ApplyContext): RepositoryChange {
  const files = Object.entries(write.files ?? {}).filter(([key, [before]]) => before || !isPointer(key))
  const { stale } = matchPresent({ ...write, files: Object.fromEntries(files) })
  if (stale) throw new RewindError('PLAN_STALE', `${write.root}: ${stale}`)
  notBegun.delete(keyOf(write, context))
  return write
}

async function changeInPlace(write: RepositoryChange, context: ApplyContext): Promise<void> {
  const { own, staying } = await prepareObjects(write, context)
  const displaced = await own.namedBy(write, 0, (hash) => context.content.read(hash))
  await keepObjects(own, write, { displaced, staying, quarantine: context.quarantine })
  await writeLocked(write, context, () => checkPresent(write, context))
}

/** Whether the repository holds no ref and no stash beyond those on the write's first side. */
function holdsNoMore(write: RepositoryChange): boolean {
  const { refs, stash } = readRefs(write.gitDir)
  return [...refs.keys()].every((name) => write.refs?.[name]) && (stash.length === 0 || write.stash !== undefined)
}

/** Whether the repository that a write takes away is there, with the same refs, stashes and entries. */
function isAsBefore(write: RepositoryChange): boolean {
  return isGitDir(write.gitDir) && holdsNoMore(write) && !matchPresent({ ...write, files: {} }).stale
}

async function takeAway(write: RepositoryChange, context: ApplyContext): Promise<void> {
  await writeLocked(write, context, () => {
    if (!holdsNoMore(write)) throw new RewindError('PLAN_STALE', write.root)
    checkPresent(write, context)
    return undefined
  })
  await moveFolder(write.gitDir, keptRepositoryPath(context.quarantine, write.identity), context.operationId)
  if (basename(dirname(write.gitDir)) === 'modules') removeIfEmpty(dirname(write.gitDir))
}

/** Copies the repository from the quarantine, and gives the copy the write's values before it takes its place. */
async function bringBack(write: RepositoryChange, context: ApplyContext): Promise<void> {
  const source = findKeptRepository(context.quarantines, write.identity)
  if (!source || statOf(write.gitDir)) throw new RewindError('PLAN_STALE', write.gitDir)
  notBegun.delete(keyOf(write, context))
  const gitDir = temporaryFolderOf(write.gitDir, context.operationId)
  mkdirSync(dirname(gitDir), { recursive: true })
  copyFolder(source, gitDir)
  const kept = readState(locationOf([write], gitDir, context.workspace))
  const { root, identity, since } = write
  const copy = { gitDir, root, identity, since, ...differences(kept, valuesMadeBy(write)) }
  await prepareObjects(copy, context)
  await writeLocked(copy, context, () => copy)
  await syncTree(gitDir)
  renamePath(gitDir, write.gitDir)
  await syncPaths([dirname(gitDir)])
}

/**
 * Makes the writes around the swap of the files; the journal must hold them already. Refs and indexes move first, while
 * each repository is where the plan found it, and so do the `.git` entries that must leave for their folders to go.
 * Those that come back do so last, when their folders exist.
 */
export async function applyRepositories(
  writes: readonly RepositoryChange[],
  context: ApplyContext,
  swapFiles: () => Promise<void>,
): Promise<void> {
  for (const write of writes) notBegun.add(keyOf(write, context))
  try {
    for (const write of innermostFirst(writes)) {
      const [from, to] = placeOf(write)
      if (from === null) continue
      if (!isGitDir(from)) throw new RewindError('PLAN_STALE', from)
      await (to === null ? takeAway(write, context) : changeInPlace(write, context))
      await removePointers(write, 0, context)
    }
    await swapFiles()
    for (const write of innermostFirst(writes).reverse()) {
      if (placeOf(write)[0] === null) await bringBack(write, context)
      const taken = await writePointers(write, 1, context)
      if (taken) throw new RewindError('PLAN_STALE', taken)
    }
  } catch (cause) {
    throw cause instanceof GitError ? new RewindError('WRITE_FAILED', messageOf(cause), { cause }) : cause
  }
}

/** Takes back the part of a write that was made. A value that someone has changed since stays, and so does the bundle. */
async function changeBack(write: RepositoryChange, context: ApplyContext): Promise<void> {
  const back = { ...reverseChange(write), gitDir: write.gitDir }
  await prepareObjects(back, context)
  await writeLocked(back, context, () => matchPresent(back).matching)
}

/**
 * Takes back whatever part of the writes was made, around the roll-back of the files, in the opposite order.
 * It can be run again if it is itself cut short.
 */
export async function rollBackRepositories(
  writes: readonly RepositoryChange[],
  context: ApplyContext,
  rollBackFiles: () => Promise<void>,
): Promise<void> {
  const { operationId, quarantine } = context
  const hasBegun = (write: RepositoryChange): boolean => !notBegun.has(keyOf(write, context))
  for (const write of innermostFirst(writes).filter(hasBegun)) {
    await removePointers(write, 1, context)
    if (placeOf(write)[0] !== null) continue
    removeTree(temporaryFolderOf(write.gitDir, operationId))
    // The quarantine still has the original. A copy that someone has worked in since stays.
    if (isAsBefore(reverseChange(write))) deleteFolder(write.gitDir, operationId)
  }
  await rollBackFiles()
  for (const write of innermostFirst(writes).reverse()) {
    const [from, to] = placeOf(write)
    if (from !== null && to === null) {
      const kept = keptRepositoryPath(quarantine, write.identity)
      for (const path of [from, kept]) removeTree(temporaryFolderOf(path, operationId))
      if (statOf(kept) && !statOf(from)) await moveFolder(kept, from, operationId)
      else if (statOf(kept) && isAsBefore(write)) deleteFolder(kept, operationId)
    }
    if (from === null || !isGitDir(from)) continue
    clearLeftovers(write, operationId)
    if (hasBegun(write) && to !== null) await changeBack(write, context)
    if (hasBegun(write)) await writePointers(write, 0, context)
    if (!hasBegun(write) || !matchPresent(write).stale) discardObjects(write, quarantine)
  }
  for (const write of writes) notBegun.delete(keyOf(write, context))
}
