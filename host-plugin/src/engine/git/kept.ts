import { closeSync, createReadStream, createWriteStream, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { removeFile, removeIfEmpty, syncPaths } from '../../platform/durable.ts'
import { readAt } from '../../platform/io.ts'
import { statOf } from '../../platform/paths.ts'
import { sha256 } from '../blobs/blobs.ts'
import type { RepositoryChange } from './change.ts'
import { isGitDir } from './locate.ts'
import { Objects } from './objects.ts'
import { GitError, openGit } from './run.ts'
import { idBytesOf } from './state.ts'

// What a move displaces from a repository lies in the operation's quarantine folder:
//   <key>.bundle          its commits, stashes and staged files, for the user's `git fetch`
//   objects-<n>/pack/     the same as a pack, which git can read in place, for later plans; <n> is the length of an id
//   <key>.git/            a whole repository

function keyOf(identity: string): string {
  return sha256(Buffer.from(identity)).slice(0, 12)
}

export function keptRepositoryPath(quarantine: string, identity: string): string {
  return join(quarantine, `${keyOf(identity)}.git`)
}

/** The newest copy of a repository that an earlier move took away. */
export function findKeptRepository(quarantines: readonly string[], identity: string): string | undefined {
  return quarantines.map((quarantine) => keptRepositoryPath(quarantine, identity)).find(isGitDir)
}

function objectFolder(quarantine: string, gitDir: string): string {
  return join(quarantine, `objects-${idBytesOf(gitDir)}`)
}

function keptFiles(
  quarantine: string,
  { gitDir, identity }: RepositoryChange,
): Record<'bundle' | 'pack' | 'idx', string> {
  const pack = join(objectFolder(quarantine, gitDir), 'pack', `pack-${keyOf(identity)}`)
  return { bundle: join(quarantine, `${keyOf(identity)}.bundle`), pack: `${pack}.pack`, idx: `${pack}.idx` }
}

/** A repository's `own` objects, and `all` of them with those in the quarantine. Without git there are neither. */
export async function openObjects(
  gitDir: string,
  quarantines: readonly string[],
): Promise<{ own: Objects; all: Objects } | undefined> {
  const git = await openGit(gitDir)
  if (!git) return undefined
  const own = new Objects(git)
  const folders = quarantines.map((quarantine) => objectFolder(quarantine, gitDir)).filter((folder) => statOf(folder))
  return { own, all: folders.length > 0 ? new Objects(git.borrowing(folders)) : own }
}

/** Keeps the objects that only `displaced` leads to, durably. `staying` keeps the rest. */
export async function keepObjects(
  objects: Objects,
  write: RepositoryChange,
  {
    displaced,
    staying,
    quarantine,
  }: { displaced: Map<string, string>; staying: readonly string[]; quarantine: string },
): Promise<void> {
  const ids = displaced.size > 0 ? await objects.existing(displaced.values()) : []
  if (ids.length === 0) return
  // What was only pulled can be pulled again. A commit made here is kept even if it was pushed, as that branch may go.
  const exclude = [...staying, ...(write.made?.length ? [] : await objects.lines(['rev-parse', '--remotes']))]
  const { bundle, pack } = keptFiles(quarantine, write)
  const folders = [join(pack, '..'), join(pack, '..', '..'), quarantine, join(quarantine, '..')]
  mkdirSync(folders[0] as string, { recursive: true, mode: 0o700 })
  const start = Buffer.alloc(12)
  const descriptor = openSync(pack, 'w+', 0o600)
  try {
    await objects.pack(ids, exclude, descriptor)
    readAt(descriptor, start, 0)
  } finally {
    closeSync(descriptor)
  }
  if (start.readUInt32BE(8) === 0) return discardObjects(write, quarantine)
  await objects.git(['index-pack', pack])

  // `git bundle create` takes only refs that exist, and the stashes and staged files have none.
  const exists = new Set(ids)
  const walked = await objects.commits(ids, exclude, '--boundary')
  const header = [
    idBytesOf(write.gitDir) === 20 ? '# v2 git bundle' : '# v3 git bundle\n@object-format=sha256',
    ...walked.filter((line) => line.startsWith('-')),
    ...[...displaced].flatMap(([name, id]) => (exists.has(id) ? `${id} ${name}` : [])),
  ]
  writeFileSync(bundle, `${header.join('\n')}\n\n`, { mode: 0o600 })
  await pipeline(createReadStream(pack), createWriteStream(bundle, { flags: 'a', flush: true }))
  writeFileSync(pack, '', { flag: 'a', flush: true })
  await syncPaths(folders)
}

/** Removes what `keepObjects` wrote, and the folders that this leaves empty. */
export function discardObjects(write: RepositoryChange, quarantine: string): void {
  const { bundle, pack, idx } = keptFiles(quarantine, write)
  for (const path of [bundle, idx, pack, pack.replace(/pack$/, 'rev')]) removeFile(path)
  for (const folder of [join(pack, '..'), join(pack, '..', '..'), quarantine]) removeIfEmpty(folder)
}

/** Copies from the quarantine into the repository whichever of these objects `git gc` has pruned. */
export async function restoreObjects(
  { own, all }: { own: Objects; all: Objects },
  gitDir: string,
  { wanted, present }: { wanted: readonly string[]; present: readonly string[] },
): Promise<void> {
  if (await own.areWhole(wanted, present)) return
  await all.pack(wanted, await own.existing(present), join(gitDir, 'objects', 'pack', 'pack'))
  // A ref to a missing commit would break the repository.
  if (!(await own.areWhole(wanted, present))) throw new GitError(`objects are missing from ${gitDir}`)
}
