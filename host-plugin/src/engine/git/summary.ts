import { posix, resolve } from 'node:path'
import { labelOf } from '../../platform/label.ts'
import type { GitAction } from '../../protocol/git.ts'
import type { CheckoutChange, RepositoryChange } from './change.ts'
import type { Objects } from './objects.ts'
import { BRANCHES, shortName } from './refs.ts'
import { entriesOf, isOperationFile, isPointer, type Values } from './state.ts'

export interface SummaryInput {
  readonly present: Values
  /** By branch, the commits that the write takes off it. */
  readonly leaving: ReadonlyMap<string, readonly string[]>
  readonly objects: Objects
  readonly workspace: string
}

/** How the files that `git status` shows as staged differ after the write. */
async function indexActions(
  { dir, commit, index }: CheckoutChange,
  { present, objects }: SummaryInput,
): Promise<GitAction[]> {
  const deltas = new Map(Object.entries(index))
  if (deltas.size === 0 && commit[0] === commit[1]) return []
  const paths = new Set([...deltas.keys(), ...(await objects.changedPaths(...commit))])
  const [before, after] = await Promise.all([objects.tree(commit[0], paths), objects.tree(commit[1], paths)])
  const entries = entriesOf(present.checkouts.get(dir), paths)
  const counts = { unstage: 0, stage: 0 }
  for (const path of paths) {
    const now = entries.get(path) ?? null
    const next = deltas.has(path) ? deltas.get(path)?.[1] : now
    const wasStaged = now !== (before.get(path) ?? null)
    if (next === (after.get(path) ?? null)) counts.unstage += Number(wasStaged)
    else counts.stage += Number(!wasStaged || next !== now)
  }
  return (['unstage', 'stage'] as const).flatMap((kind) => (counts[kind] > 0 ? { kind, count: counts[kind] } : []))
}

async function refActions({ refs = {} }: RepositoryChange, { leaving, objects }: SummaryInput): Promise<GitAction[]> {
  const actions: GitAction[] = []
  for (const [ref, [from, to]] of Object.entries(refs)) {
    const name = shortName(ref)
    const commits = leaving.get(ref)?.length || undefined
    if (ref.startsWith('refs/tags/')) actions.push({ kind: to ? 'restore-tag' : 'remove-tag', name })
    else if (!ref.startsWith(BRANCHES)) actions.push({ kind: 'settings', name: ref })
    else if (!from || !to) actions.push({ kind: to ? 'restore-branch' : 'remove-branch', name, commits })
    else if ((await objects.commits([to], [from], '-1')).length > 0) actions.push({ kind: 'move-branch', name })
    else actions.push({ kind: 'rewind-branch', name, commits })
  }
  return actions
}

/** What the write does, for its row. */
export async function summarize(write: RepositoryChange, input: SummaryInput): Promise<GitAction[]> {
  const { place, stash, files = {}, checkouts = [] } = write
  if (place?.includes(null)) return [{ kind: place[0] ? 'remove-repository' : 'restore-repository', name: '' }]
  const first: GitAction[] = []
  const last: GitAction[] = []
  // By the top of its files, whether each work tree that comes or goes is there afterwards.
  const tops = new Map<string, boolean>()
  for (const [key, [, after]] of Object.entries(files)) if (isPointer(key)) tops.set(posix.dirname(key), after !== null)
  for (const { top, head } of checkouts) if (head.includes(null)) tops.set(top, head[1] !== null)
  for (const [top, comes] of tops)
    first.push({
      kind: comes ? 'restore-worktree' : 'remove-worktree',
      name: labelOf(input.workspace, resolve(write.gitDir, top)),
    })
  let unmentioned = Object.keys(files).filter((key) => !isPointer(key))
  for (const checkout of checkouts) {
    const { dir, top, head, operation } = checkout
    if (tops.has(top)) {
      unmentioned = unmentioned.filter((key) => !key.startsWith(`${dir}/`))
      continue
    }
    if (operation[0] && operation[0] !== operation[1]) first.push({ kind: 'abort', name: operation[0] })
    if (operation[1] && unmentioned.some((key) => isOperationFile(key, dir)))
      first.push({ kind: 'resume', name: operation[1] })
    if (operation.some(Boolean)) unmentioned = unmentioned.filter((key) => !isOperationFile(key, dir))
    if (head[0] !== head[1]) first.push({ kind: 'switch', name: shortName(head[1] as string) })
    last.push(...(await indexActions(checkout, input)))
  }
  for (const [kind, side] of [
    ['drop-stash', 0],
    ['restore-stash', 1],
  ] as const) {
    const count = stash?.[side]?.filter((entry) => !stash[1 - side]?.includes(entry)).length
    if (count) last.push({ kind, count })
  }
  for (const name of unmentioned) last.push({ kind: 'settings', name })
  const actions = [...first, ...(await refActions(write, input)), ...last]
  return actions.length > 0 ? actions : [{ kind: 'settings', name: stash ? 'stash' : 'index' }]
}
