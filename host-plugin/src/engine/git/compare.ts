import type { CheckoutChange, Delta, Deltas, RepositoryChange } from './change.ts'
import { EditedIndex } from './edited-index.ts'
import { IndexFile } from './index-file.ts'
import { commitOf } from './refs.ts'
import { type Checkout, entriesOf, isOperationFile, operationOf, type Values } from './state.ts'

export type Differences = Pick<RepositoryChange, 'refs' | 'stash' | 'files' | 'checkouts'>

/** The keys whose values differ, sorted. */
export function deltasOf(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): Deltas {
  const deltas: [string, Delta][] = []
  for (const [key, value] of before) if (after.get(key) !== value) deltas.push([key, [value, after.get(key) ?? null]])
  for (const [key, value] of after) if (!before.has(key)) deltas.push([key, [null, value]])
  return Object.fromEntries(deltas.sort(([a], [b]) => (a < b ? -1 : 1)))
}

export function isEmpty(object: object | undefined): boolean {
  return Object.keys(object ?? {}).length === 0
}

export function sameList(a: readonly string[] | null, b: readonly string[] | null): boolean {
  return a?.join('\n') === b?.join('\n')
}

function indexDeltas(before: Checkout | undefined, after: Checkout | undefined): Deltas {
  const [a, b] = [before?.index, after?.index]
  if (a === b) return {}
  if (a instanceof IndexFile && b instanceof IndexFile) return deltasOf(...a.entriesBeside(b))
  const paths = b instanceof EditedIndex && b.base === a ? [...b.edits.keys()] : undefined
  return deltasOf(entriesOf(before, paths), entriesOf(after, paths))
}

/** How two states of a repository differ. The result is empty if they do not, and `checkedOut` is left to the caller. */
export function differences(before: Values, after: Values): Differences {
  const refs = deltasOf(before.refs, after.refs)
  const files = deltasOf(before.files, after.files)
  const checkouts: CheckoutChange[] = []
  for (const dir of [...new Set([...before.checkouts.keys(), ...after.checkouts.keys()])].sort()) {
    const [a, b] = [before.checkouts.get(dir), after.checkouts.get(dir)]
    const { top } = (b ?? a) as Checkout
    const head: Delta = [a?.head ?? null, b?.head ?? null]
    const commit: Delta = [commitOf(a?.head, before.refs), commitOf(b?.head, after.refs)]
    const operation: Delta = [operationOf(before.files.keys(), dir), operationOf(after.files.keys(), dir)]
    const index = indexDeltas(a, b)
    const ownsFile = Object.keys(files).some((key) => isOperationFile(key, dir) || key === `${top}/.git`)
    if (
      head[0] !== head[1] ||
      commit[0] !== commit[1] ||
      !isEmpty(index) ||
      ownsFile ||
      !sameList(before.stash, after.stash)
    )
      checkouts.push({ dir, top, head, commit, operation, index, checkedOut: [] })
  }
  return {
    ...(!isEmpty(refs) && { refs }),
    ...(!sameList(before.stash, after.stash) && { stash: [before.stash, after.stash] }),
    ...(!isEmpty(files) && { files }),
    ...(checkouts.length > 0 && { checkouts }),
  }
}

/** The values of a repository that this change makes from nothing. */
export function valuesMadeBy({ refs = {}, stash, files = {}, checkouts = [] }: Differences): Values {
  const after = (deltas: Deltas): Map<string, string> =>
    new Map(Object.entries(deltas).flatMap(([key, [, value]]) => (value === null ? [] : [[key, value]])))
  return {
    refs: after(refs),
    stash: stash?.[1] ?? [],
    files: after(files),
    checkouts: new Map(
      checkouts.map(({ dir, top, head, index }) => [dir, { top, head: head[1] ?? '', index: after(index) }]),
    ),
  }
}
