import { basename, dirname, join, relative, resolve, sep } from 'node:path'
import { identityOf } from '../../platform/identity.ts'
import { isInside, statOf } from '../../platform/paths.ts'
import type { GitOperation } from '../../protocol/git.ts'
import type { EditedIndex } from './edited-index.ts'
import { type Entries, IndexFile } from './index-file.ts'
import { readPointer, workTreeAround } from './locate.ts'
import { filesAt, namesOf, readSmallFile, type Stat, UnreadableError } from './read.ts'
import { readRef, readRefs, readText, refNamedBy } from './refs.ts'

/** The files that show an operation to be unfinished. The first that matches names it. */
const OPERATIONS: readonly (readonly [RegExp, GitOperation])[] = [
  [/^rebase-apply\/applying$/, 'am'],
  [/^rebase-(merge|apply)\//, 'rebase'],
  [/^MERGE_HEAD$/, 'merge'],
  [/^REVERT_HEAD$/, 'revert'],
  [/^(CHERRY_PICK_HEAD$|sequencer\/)/, 'cherry-pick'],
  [/^BISECT_START$/, 'bisect'],
]
const OPERATION_FILE =
  /^(MERGE_[A-Z]+|SQUASH_MSG|AUTO_MERGE|(CHERRY_PICK|REVERT|REBASE)_HEAD|BISECT_[A-Z_]+|rebase-merge|rebase-apply|sequencer|refs\/(bisect|rewritten))(\/|$)/
/** Git leaves these behind after an operation, so they count only during one. */
const LEFTOVER = /^(worktrees\/[^/]+\/)?(AUTO_MERGE|MERGE_RR|REBASE_HEAD)$/

/** One work tree's own share of a repository. */
export interface Checkout {
  /** The top of its files, relative to the git folder. */
  readonly top: string
  readonly head: string
  readonly index: IndexFile | EditedIndex | Entries
}

/** All of a repository that a move can write. The keys and values are those of `RepositoryChange`. */
export interface Values {
  readonly refs: Map<string, string>
  stash: readonly string[]
  readonly files: Map<string, string>
  readonly checkouts: Map<string, Checkout>
}

export interface RepositoryState extends Values {
  readonly identity: string
  /** The bytes of `files`, by value. */
  readonly contents: ReadonlyMap<string, Buffer>
  /** The work trees that are not the workspace's, by folder in the git folder. Other people may be working there. */
  readonly others: ReadonlyMap<string, { readonly top: string; readonly branch: string | undefined }>
  /** In a reftable repository, a text that changes whenever a ref does. */
  readonly reftable: string | undefined
}

export interface Location {
  readonly gitDir: string
  readonly workspace: string
  /** The top of the main work tree, if that is the workspace's. */
  readonly main: string | undefined
  /** Further folders whose `.git` file may lead here. */
  readonly tops: readonly string[]
}

export function noValues(): Values {
  return { refs: new Map(), stash: [], files: new Map(), checkouts: new Map() }
}

/** All entries of its index, or at least those of these `paths`. */
export function entriesOf(checkout: Checkout | undefined, paths?: Iterable<string>): Entries {
  const index = checkout?.index ?? new Map()
  return index instanceof Map ? index : index.entries(paths)
}

export function keyFor(gitDir: string, path: string): string {
  return relative(gitDir, path).replaceAll(sep, '/')
}

/** Whether a key of `files` is the `.git` file of a submodule or of a linked worktree. */
export function isPointer(key: string): boolean {
  return basename(key) === '.git' && !key.startsWith('hooks/')
}

export function isLeftover(key: string): boolean {
  return LEFTOVER.test(key)
}

function prefixFor(dir: string): string {
  return dir && `${dir}/`
}

/** Whether a key of `files` is part of an unfinished operation in the work tree `dir`. */
export function isOperationFile(key: string, dir: string): boolean {
  return key.startsWith(prefixFor(dir)) && OPERATION_FILE.test(key.slice(prefixFor(dir).length))
}

export function operationOf(keys: Iterable<string>, dir: string): GitOperation | null {
  const names = [...keys].filter((key) => isOperationFile(key, dir)).map((key) => key.slice(prefixFor(dir).length))
  return OPERATIONS.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1] ?? null
}

function readConfig(gitDir: string): string {
  return readText(join(gitDir, 'config')) ?? ''
}

/** The length of an object id in bytes. */
export function idBytesOf(gitDir: string): number {
  return /^\s*objectformat\s*=\s*sha256/im.test(readConfig(gitDir)) ? 32 : 20
}

/** The keys of the files that belong to one work tree. */
export function checkoutFiles(gitDir: string, dir: string, stat: Stat = statOf): string[] {
  const names = [...namesOf(join(gitDir, dir), stat), 'refs/bisect', 'refs/rewritten']
  const own = (name: string): boolean => /^(config\.worktree|gitdir|commondir|locked)$/.test(name)
  const keys = names
    .filter((name) => own(name) || OPERATION_FILE.test(name))
    .flatMap((name) => filesAt(gitDir, prefixFor(dir) + name, stat))
  const inProgress = operationOf(keys, dir) !== null
  return [...keys.filter((key) => inProgress || !isLeftover(key)), `${prefixFor(dir)}info/sparse-checkout`]
}

/** The branch that a work tree occupies, also while a rebase has detached it. */
function branchOf(folder: string, head: string | undefined): string | undefined {
  const rebased = ['rebase-merge', 'rebase-apply'].map((name) => readPointer(join(folder, name, 'head-name')))
  return refNamedBy(head) ?? rebased.find(Boolean)
}

/** Reads a repository from its files, with no git process. Each path whose stat shows a change goes through `stat`. */
export function readState({ gitDir, workspace, main, tops }: Location, stat: Stat = statOf): RepositoryState {
  const folder = stat(gitDir)
  if (!folder) throw new UnreadableError(`${gitDir} is gone`)
  for (const name of ['refs', 'logs', 'logs/refs', 'info'])
    if (statOf(join(gitDir, name))?.isSymbolicLink()) throw new UnreadableError(`${name} is a symlink`)
  const { refs, stash } = readRefs(gitDir, stat)
  const keys = ['config', 'info/exclude', 'info/attributes', ...filesAt(gitDir, 'hooks', stat)]
  const checkouts = new Map<string, Checkout>()
  const others = new Map<string, { top: string; branch: string | undefined }>()
  const pointerTops = [...tops]
  const idBytes = idBytesOf(gitDir)
  const tables = [readText(join(gitDir, 'reftable', 'tables.list'), stat)]

  const linked = namesOf(join(gitDir, 'worktrees'), stat).map((name) => `worktrees/${name}`)
  const home = linked.length > 0 ? workTreeAround(workspace) : undefined
  for (const dir of ['', ...linked]) {
    const path = join(gitDir, dir)
    if (dir) stat(path)
    const pointer = dir && readPointer(join(path, 'gitdir'))
    const top = dir ? pointer && dirname(resolve(path, pointer)) : main
    const head = readRef(join(path, 'HEAD'), stat)
    if (head === undefined || (dir && !top)) continue
    // Nobody works in a worktree whose folder is gone, so its entry here is all there is to it.
    if (!top || (dir && top !== home && !isInside(workspace, top) && readPointer(join(top, '.git')))) {
      const isBare = !dir && /^\s*bare\s*=\s*true/im.test(readConfig(gitDir))
      if (!isBare) others.set(dir, { top: top || dirname(gitDir), branch: branchOf(path, head) })
      continue
    }
    // Git replaces a ref by a rename, which its folder shows. Only the current branch is also checked for a write in place.
    const branch = refNamedBy(head)
    if (branch && refs.has(branch)) stat(join(gitDir, branch))
    checkouts.set(dir, { top: keyFor(gitDir, top), head, index: new IndexFile(path, idBytes, stat) })
    keys.push(...checkoutFiles(gitDir, dir, stat))
    pointerTops.push(top)
    if (dir) tables.push(readText(join(path, 'reftable', 'tables.list')))
  }
  for (const top of new Set(pointerTops))
    if (isInside(workspace, top) && stat(join(top, '.git'))?.isFile()) keys.push(keyFor(gitDir, join(top, '.git')))

  const files = new Map<string, string>()
  const contents = new Map<string, Buffer>()
  for (const key of keys.filter((key) => !key.endsWith('.sample')).sort()) {
    const file = readSmallFile(resolve(gitDir, key), stat)
    if (!file) continue
    files.set(key, file.value)
    contents.set(file.value, file.bytes)
  }
  const reftable = tables[0] === undefined ? undefined : tables.join()
  return { identity: identityOf(folder), refs, stash, files, contents, checkouts, others, reftable }
}
