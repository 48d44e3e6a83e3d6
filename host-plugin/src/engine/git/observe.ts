import { join } from 'node:path'
import type { CheckoutChange, RepositoryChange } from './change.ts'
import { deltasOf, differences, isEmpty } from './compare.ts'
import { IndexFile } from './index-file.ts'
import { explain, readReflog } from './reflog.ts'
import { linesOf, readText, TAGS } from './refs.ts'
import type { Snapshot } from './snapshot.ts'
import { noValues, type RepositoryState } from './state.ts'

export type Observed = Omit<RepositoryChange, 'gitDir' | 'root' | 'identity' | 'since' | 'place'>

/** The tags that the last fetch brought, each as `<name> <object id>`. */
function fetchedTags(gitDir: string, dirs: Iterable<string>): Set<string> {
  const lines = [...dirs].flatMap((dir) => linesOf(readText(join(gitDir, dir, 'FETCH_HEAD'))))
  return new Set(lines.map((line) => line.replace(/^(\w+)\t[^\t]*\ttag '(.+)' of .*/, `${TAGS}$2 $1`)))
}

/** `after`, less what is nobody's work in this workspace: fetched tags, and the branches of the other work trees. */
function ownPart(before: RepositoryState, after: RepositoryState, gitDir: string, ours: Set<string>): RepositoryState {
  const refs = new Map(after.refs)
  const theirs = [...before.others].flatMap(([dir, { branch }]) =>
    ours.has(dir) ? [] : [branch, after.others.get(dir)?.branch],
  )
  const added = [...refs].filter(([name]) => name.startsWith(TAGS) && !before.refs.has(name))
  const fetched = fetchedTags(gitDir, added.length > 0 ? after.checkouts.keys() : [])
  for (const [name, id] of added) if (fetched.has(`${name} ${id}`)) refs.delete(name)
  for (const name of theirs) {
    // A branch that is gone was checked out nowhere by then, so anyone may have deleted it.
    if (!name || !refs.has(name)) continue
    const earlier = before.refs.get(name)
    if (earlier) refs.set(name, earlier)
    else refs.delete(name)
  }
  return { ...after, refs }
}

function outsideTops(state: RepositoryState | undefined): Map<string, string> {
  return new Map([...(state?.others ?? [])].flatMap(([dir, { top }]) => (dir ? [[dir, top]] : [])))
}

/**
 * What was done to a repository between two states. `before` is missing if it was made. `ours` are the work trees
 * outside the workspace that were added from inside it.
 */
export function observe(
  before: { state: RepositoryState; logs: Snapshot['logs'] } | undefined,
  after: RepositoryState,
  { gitDir, since, ours }: { gitDir: string; since: number; ours: Set<string> },
): Observed {
  const earlier = before?.state
  const found = earlier ? differences(earlier, ownPart(earlier, after, gitDir, ours)) : differences(noValues(), after)
  if (earlier?.reftable !== undefined || after.reftable !== undefined)
    return earlier?.reftable === after.reftable && isEmpty(found) ? {} : { gap: 'reftable' }

  const made: string[] = []
  const checkouts = found.checkouts?.map((checkout): CheckoutChange => {
    const { dir, top, head, commit } = checkout
    const pointer = found.files?.[`${top}/.git`]
    if (head[1] === null || pointer?.[1] === null) return { ...checkout, checkedOut: [[commit[0], null]] }
    const entries = readReflog(join(gitDir, dir, 'logs', 'HEAD'), since, before?.logs.get(dir))
    const story = explain(entries, commit)
    made.push(...story.made)
    return { ...checkout, checkedOut: pointer?.[0] === null ? [[null, commit[1]]] : story.checkedOut }
  })
  const isSparse = checkouts?.some(({ dir, index }) =>
    [earlier, after].some((state) => {
      const file = state?.checkouts.get(dir)?.index
      return !isEmpty(index) && file instanceof IndexFile && file.isSparse
    }),
  )
  const outside = deltasOf(outsideTops(earlier), outsideTops(after))
  return {
    ...found,
    ...(checkouts && { checkouts }),
    ...(isSparse && { gap: 'sparse-index' }),
    ...(!isEmpty(outside) && { outside }),
    ...(made.length > 0 && { made }),
  }
}
