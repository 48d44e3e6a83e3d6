import type { GitLeft } from '../../protocol/git.ts'
import { type CheckoutChange, type Delta, hashIn, type RepositoryChange } from './change.ts'
import { mergeConfig } from './config-file.ts'
import { EditedIndex } from './edited-index.ts'
import type { RepositoryStep } from './group.ts'
import { type Entries, withoutFlags } from './index-file.ts'
import type { Objects } from './objects.ts'
import { fileValue, LINK } from './read.ts'
import { BRANCHES, commitOf, isObjectId, shortName, TAGS } from './refs.ts'
import { isLeftover, isOperationFile, noValues, operationOf, type Values } from './state.ts'

/** A reason to leave a repository as it is. */
export interface Objection {
  readonly left: GitLeft
  readonly subject?: string
  /** Whether a tick overrules it. */
  readonly yields: boolean
}

export interface MergeInput {
  readonly objects: Objects
  /** The bytes of values of `files`. Those of a merged config are added. */
  readonly contents: Map<string, Buffer>
  read(hash: string): Buffer | undefined
}

function put(map: Map<string, string>, key: string, value: string | null): void {
  if (value === null) map.delete(key)
  else map.set(key, value)
}

/** The stash list with the entries dropped and added that the delta drops and adds. */
function mergeStash(now: readonly string[], [from, to]: Delta<readonly string[]>): string[] {
  const merged = now.filter((entry) => to?.includes(entry) || !from?.includes(entry))
  for (const [i, entry] of to?.entries() ?? []) {
    if (from?.includes(entry) || merged.includes(entry)) continue
    const older = to?.slice(0, i) ?? []
    merged.splice(merged.findLastIndex((each) => older.includes(each)) + 1, 0, entry)
  }
  return merged
}

/**
 * Makes steps on a copy of a repository's present values, key by key, so that what others did stays. Where another's
 * work is in the way it objects and goes on as if overruled, so `values` is always what a tick would write.
 */
export class Merge {
  values: Values
  readonly objections: Objection[] = []
  /** The changes to work trees whose `HEAD` did not go along, because the user has taken it elsewhere. */
  readonly passedOver = new Set<CheckoutChange>()
  readonly #input: MergeInput
  #later: readonly RepositoryChange[] = []

  constructor(present: Values, input: MergeInput) {
    const { refs, stash, files, checkouts } = present
    this.values = { refs: new Map(refs), stash, files: new Map(files), checkouts: new Map(checkouts) }
    this.#input = input
  }

  async make(steps: readonly RepositoryStep[], endsRemoved: boolean): Promise<void> {
    const changes = steps.map(({ change }) => change)
    for (const [i, change] of changes.entries()) {
      this.#later = changes.slice(i + 1)
      await this.#makeOne(change)
      if (change.place?.[1] !== null) continue
      this.#removeRepository()
      if (endsRemoved) return
    }
    // Where the user went back to the very commit that the steps end on, all the files can follow.
    const last = new Map(changes.flatMap(({ checkouts = [] }) => checkouts.map(({ dir, commit }) => [dir, commit[1]])))
    for (const checkout of this.passedOver)
      if (this.#commitIn(checkout.dir) === last.get(checkout.dir)) this.passedOver.delete(checkout)
  }

  #object(left: GitLeft, subject: string, yields: boolean): void {
    this.objections.push({ left, subject, yields })
  }

  #commitIn(dir: string): string | null {
    return commitOf(this.values.checkouts.get(dir)?.head, this.values.refs)
  }

  /** Whether a value is neither side of its delta, nor one that a later step passes through: then it is another's work. */
  #isThird(now: string | null, delta: Delta, deltaIn: (change: RepositoryChange) => Delta | undefined): boolean {
    return !delta.includes(now) && !this.#later.some((change) => deltaIn(change)?.includes(now))
  }

  async #makeOne(change: RepositoryChange): Promise<void> {
    const { checkouts, files } = this.values
    const dirs = [...new Set([...checkouts.keys(), ...(change.checkouts ?? []).map(({ dir }) => dir)])]
    const earlier = dirs.map((dir) => ({ dir, commit: this.#commitIn(dir), operation: operationOf(files.keys(), dir) }))
    this.#mergeRefs(change)
    if (change.stash) this.values.stash = mergeStash(this.values.stash, change.stash)
    if (change.place?.[1] !== null) this.#mergeFiles(change)
    for (const { dir, commit, operation } of earlier) {
      const checkout = change.checkouts?.find((each) => each.dir === dir)
      if (checkout) await this.#mergeCheckout(checkout, commit, operation)
      else if (this.#commitIn(dir) !== commit)
        this.#object('checked-out', shortName(checkouts.get(dir)?.head ?? ''), false)
    }
  }

  #mergeRefs({ refs = {} }: RepositoryChange): void {
    for (const [name, delta] of Object.entries(refs)) {
      const now = this.values.refs.get(name) ?? null
      // A ref that the user deleted stays deleted.
      const isInTheWay = now !== null && this.#isThird(now, delta, (change) => change.refs?.[name])
      if (isInTheWay)
        this.#object(delta[0] && name.startsWith(BRANCHES) ? 'user-commit' : 'clash', shortName(name), true)
      if (isInTheWay || now === delta[0]) put(this.values.refs, name, delta[1])
    }
  }

  #mergeFiles({ files = {}, checkouts = [] }: RepositoryChange): void {
    const present = this.values.files
    for (const [key, delta] of Object.entries(files)) {
      const now = present.get(key) ?? null
      if (now === delta[0] || isLeftover(key)) put(present, key, delta[1])
      else if (this.#isThird(now, delta, (change) => change.files?.[key])) {
        const config = /(^|\/)config(\.worktree)?$/.test(key) ? this.#mergeConfig(now, delta) : undefined
        // Half of one rebase and half of another is no state to leave a repository in.
        const mixesOperations = checkouts.some(({ dir, operation }) => operation[1] && isOperationFile(key, dir))
        if (config?.clashes ?? true) this.#object('clash', key, !mixesOperations)
        put(present, key, config?.value ?? delta[1])
      }
    }
  }

  #mergeConfig(now: string | null, delta: Delta): { value: string; clashes: boolean } | undefined {
    const { contents, read } = this.#input
    const [present, from, to] = [now, ...delta].map((value) =>
      value && !value.startsWith(LINK) ? (contents.get(value) ?? read(hashIn(value))) : undefined,
    )
    if (!now || !present || !from || !to) return undefined
    const { bytes, clashes } = mergeConfig(present, from, to)
    const value = fileValue(now.slice(0, now.indexOf(' ')), bytes)
    contents.set(value, bytes)
    return { value, clashes }
  }

  /** `commit` and `operation` are the work tree's before this step. */
  async #mergeCheckout(change: CheckoutChange, commit: string | null, operation: string | null): Promise<void> {
    const { checkouts, files } = this.values
    const { dir } = change
    const now = checkouts.get(dir)
    const [from, to] = change.head
    if (!now && from !== null) return void this.passedOver.add(change)
    const head = now?.head ?? null
    const name = shortName(head ?? '')
    const isElsewhere = this.#isThird(head, change.head, (each) => each.checkouts?.find((c) => c.dir === dir)?.head)
    const hasCommitted = isElsewhere && from !== to && isObjectId(from) && isObjectId(head)
    const isInTheWay = hasCommitted || (isElsewhere && to === null)
    if (isInTheWay) this.#object(hasCommitted ? 'user-commit' : 'clash', 'HEAD', true)
    const next = head === from || isInTheWay ? to : head
    const index = now?.index instanceof EditedIndex ? now.index : new EditedIndex(now?.index ?? new Map())
    checkouts.set(dir, { top: now?.top ?? change.top, head: next ?? '', index })

    const commits: Delta = [commit, this.#commitIn(dir)]
    const follows = commits[0] === change.commit[0] && commits[1] === change.commit[1]
    const moves = commits[0] !== commits[1]
    if (
      operation &&
      !change.operation.includes(operation) &&
      (moves || next !== head || change.operation.some(Boolean))
    )
      this.#object('busy', operation, false)
    else if (next && commit && !commits[1] && change.commit[1]) this.#object('checked-out', shortName(next), false)
    else if (moves && !follows) this.#object('user-commit', name, true)
    // The user has concluded the agent's merge, which is now part of a commit of theirs.
    else if (
      change.operation[0] &&
      !operation &&
      !isElsewhere &&
      !change.commit.includes(commit) &&
      !this.#leadsTo(dir, commit)
    )
      this.#object('user-commit', name, false)
    if (!follows && !moves) this.passedOver.add(change)

    await this.#mergeIndex(index, change, follows ? undefined : commits)
    const hasEnded = change.operation[0] !== null && change.operation[1] === null && operation === change.operation[0]
    for (const key of [...files.keys()])
      if ((hasEnded && isOperationFile(key, dir)) || (next === null && key.startsWith(`${dir}/`))) files.delete(key)
    if (next !== null) return
    const [left] = index.entries().keys()
    if (left !== undefined) this.#object('clash', left, true)
    checkouts.delete(dir)
  }

  #leadsTo(dir: string, commit: string | null): boolean {
    return this.#later.some(({ checkouts }) => checkouts?.some((each) => each.dir === dir && each.commit[1] === commit))
  }

  /**
   * An entry that equals its commit's is not staged work, and only mirrors `HEAD`. So where `HEAD` goes between
   * `otherCommits` and not as in the change, such entries follow those commits, and only staged ones follow the change.
   */
  async #mergeIndex(index: EditedIndex, change: CheckoutChange, otherCommits: Delta | undefined): Promise<void> {
    const { objects } = this.#input
    const deltas = new Map(Object.entries(change.index))
    const paths = new Set([...deltas.keys(), ...(otherCommits ? await objects.changedPaths(...otherCommits) : [])])
    const trees: Entries[] = []
    if (otherCommits)
      for (const commit of [...otherCommits, ...change.commit]) trees.push(await objects.tree(commit, paths))
    const entries = index.entries(paths)
    for (const path of paths) {
      const now = entries.get(path) ?? null
      const delta = deltas.get(path) ?? [now, now]
      const [headNow, headNext, headFrom, headTo] = trees.map((tree) => tree.get(path) ?? null)
      let wanted = delta[1]
      if (headNow !== headFrom || headNext !== headTo) {
        if (withoutFlags(now) === headNow) {
          if (headNext !== headNow) index.edits.set(path, headNext ?? null)
          continue
        }
        if (deltas.has(path) && withoutFlags(wanted) === headTo) wanted = headNext ?? null
      }
      if (now === delta[0]) index.edits.set(path, wanted)
      else if (now !== wanted && this.#isThird(now, delta, (each) => entryDelta(each, change.dir, path))) {
        // What the user staged on a branch that the change does not touch is no business of the change's.
        if (
          otherCommits &&
          withoutFlags(delta[0]) === headFrom &&
          withoutFlags(delta[1]) === headTo &&
          headNow === headNext
        )
          continue
        this.#object('clash', path, true)
        index.edits.set(path, wanted)
      }
    }
  }

  /** What is left of a repository after its making was taken back is the user's, but for the tags that fetches brought. */
  #removeRepository(): void {
    const { refs, stash, checkouts } = this.values
    const ref = [...refs.keys()].find((name) => !name.startsWith(TAGS))
    if (ref) this.#object('user-commit', shortName(ref), true)
    else if (stash.length + checkouts.size > 0) this.#object('clash', stash.length > 0 ? 'stash' : 'HEAD', true)
    this.values = noValues()
  }
}

function entryDelta({ checkouts }: RepositoryChange, dir: string, path: string): Delta | undefined {
  const index = checkouts?.find((each) => each.dir === dir)?.index
  return index && Object.hasOwn(index, path) ? index[path] : undefined
}
