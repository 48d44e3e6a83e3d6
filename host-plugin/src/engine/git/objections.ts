import { join } from 'node:path'
import { statOf } from '../../platform/paths.ts'
import type { RepositoryChange } from './change.ts'
import type { RepositoryStep } from './group.ts'
import type { Objection } from './merge.ts'
import type { Objects } from './objects.ts'
import { readReflog } from './reflog.ts'
import { BRANCHES, isObjectId, refNamedBy, shortName } from './refs.ts'
import { tickOf } from './snapshot.ts'
import type { RepositoryState, Values } from './state.ts'

/** By branch, the commits that the write takes off it. A branch that it removes loses those that no other branch has. */
export async function commitsLeaving(
  write: RepositoryChange,
  target: Values,
  objects: Objects,
): Promise<Map<string, string[]>> {
  const branches = [...target.refs].flatMap(([name, id]) => (name.startsWith(BRANCHES) && isObjectId(id) ? id : []))
  const leaving = new Map<string, string[]>()
  for (const [name, [from, to]] of Object.entries(write.refs ?? {}))
    if (name.startsWith(BRANCHES) && from && isObjectId(from))
      leaving.set(name, await objects.commits([from], to && isObjectId(to) ? [to] : branches))
  return leaving
}

/** The commits that a branch of this name was pushed at, from here, since the time in ms. */
function pushedSince(gitDir: string, remoteRefs: readonly string[], branch: string, since: number): string[] {
  return remoteRefs.flatMap((name) => {
    const log = join(gitDir, 'logs', name)
    const stat = name.endsWith(`/${branch}`) && statOf(log)
    if (!stat || stat.mtimeMs < since - tickOf(stat)) return []
    const isNewPush = ({ message, time }: { message: string; time: number }): boolean =>
      message === 'update by push' && time >= Math.floor(since / 1000)
    return readReflog(log, since).flatMap((entry) => (isNewPush(entry) && entry.commits[1]) || [])
  })
}

/** Objects to taking a commit off a branch if it went to a remote from here. One that came from a remote can be pulled again. */
export async function findPushed(
  write: RepositoryChange,
  leaving: ReadonlyMap<string, readonly string[]>,
  objects: Objects,
): Promise<Objection[]> {
  const branches = [...leaving].filter(([, commits]) => commits.length > 0)
  const remoteRefs =
    branches.length > 0 ? await objects.lines(['for-each-ref', '--format=%(refname)', 'refs/remotes']) : []
  if (remoteRefs.length === 0) return []
  const made = new Set(write.made)
  const unpublished = new Set(await objects.commits(made, [], '--not', '--remotes'))
  return branches.flatMap(([name, commits]) => {
    const pushed = pushedSince(write.gitDir, remoteRefs, shortName(name), write.since)
    const wasPushed = commits.some((id) => pushed.includes(id) || (made.has(id) && !unpublished.has(id)))
    return wasPushed ? { left: 'pushed' as const, subject: shortName(name), yields: true } : []
  })
}

/** Objects to what git itself would refuse, or what would break a work tree that is not ours to write. */
export function findImpossible(
  write: RepositoryChange,
  present: RepositoryState | undefined,
  target: Values,
): Objection[] {
  const objections: Objection[] = []
  const theirs = [...(present?.others.values() ?? [])].flatMap(({ branch }) => branch ?? [])
  const ours = [...target.checkouts].map(([dir, { head }]) => ({ dir, branch: refNamedBy(head) }))
  const object = (left: Objection['left'], name: string): unknown =>
    objections.push({ left, subject: shortName(name), yields: false })
  for (const [name, [from]] of Object.entries(write.refs ?? {})) {
    if (theirs.includes(name)) object('checked-out', name)
    // A ref is a file, so `feat` and `feat/x` cannot both exist.
    const isNested = (other: string): boolean => other.startsWith(`${name}/`) || name.startsWith(`${other}/`)
    const nested = from === null && [...target.refs.keys()].find(isNested)
    if (nested) object('clash', nested)
  }
  for (const { dir, head } of write.checkouts ?? []) {
    const branch = head[0] !== head[1] && refNamedBy(head[1])
    if (branch && (theirs.includes(branch) || ours.some((other) => other.dir !== dir && other.branch === branch)))
      object('checked-out', branch)
  }
  return objections
}

/** Objects if the steps would add or remove a linked worktree outside the workspace, whose files are not stored. */
export function findOutsideWorktrees(
  steps: readonly RepositoryStep[],
  present: RepositoryState | undefined,
): Objection[] {
  const last = new Map(steps.flatMap(({ change }) => Object.entries(change.outside ?? {})))
  return [...last].flatMap(([dir, [from, to]]) => {
    const top = present?.others.get(dir)?.top ?? null
    return top === to ? [] : { left: 'outside-worktree' as const, subject: top ?? to ?? from ?? dir, yields: false }
  })
}
