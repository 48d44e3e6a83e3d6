import { dirname } from 'node:path'
import { isInside, statOf } from '../../platform/paths.ts'
import type { GitAction, GitLeft } from '../../protocol/git.ts'
import { type Brought, broughtBy, findUnstoredFile } from './brought.ts'
import { hashIn, type RepositoryChange } from './change.ts'
import { differences, isEmpty } from './compare.ts'
import { findRepository, type Group, identityAt, locationOf, type Renames, renamed } from './group.ts'
import { findKeptRepository, openObjects } from './kept.ts'
import { Merge, type Objection } from './merge.ts'
import { commitsLeaving, findImpossible, findOutsideWorktrees, findPushed } from './objections.ts'
import { type Objects, tipsOf } from './objects.ts'
import { isUnreadable } from './read.ts'
import { GitError } from './run.ts'
import { noValues, readState } from './state.ts'
import { summarize } from './summary.ts'

export interface ProposalContext {
  /** The real path of the session's folder. */
  readonly workspace: string
  readonly content: { read(hash: string): Buffer | undefined }
  /** The folders that earlier operations were given as `ApplyContext.quarantine`, newest first. */
  readonly quarantines: readonly string[]
  /** The renames that the same plan makes, from the present path. */
  readonly renames: Renames
  /** Whether the scans leave out a path of the workspace. */
  isExcluded?(path: string): boolean
}

/** All about one repository that does not depend on the user's ticks. */
export interface Proposal {
  readonly group: Group
  /** Its git folder, now or to be. */
  readonly gitDir: string
  readonly objections: readonly Objection[]
  readonly brought: readonly Brought[]
  /** What a tick would write, and what that does. */
  readonly write?: RepositoryChange
  readonly actions?: readonly GitAction[]
  /** Bytes that the write names and the content store may not have. */
  readonly contents?: readonly Buffer[]
}

/** `vacated` are the git folders that the same plan takes away. */
export async function propose(group: Group, context: ProposalContext, vacated: ReadonlySet<string>): Promise<Proposal> {
  const { workspace, quarantines, renames, content } = context
  const changes = group.steps.map(({ change }) => change)
  const named = group.to ?? (changes[0] as RepositoryChange).gitDir
  let gitDir = named
  let objects: Objects | undefined
  const leave = async (left: GitLeft, subject?: string): Promise<Proposal> => {
    return {
      group,
      gitDir,
      objections: [{ left, subject, yields: false }],
      brought: await broughtBy(group.steps, objects),
    }
  }
  try {
    const found = findRepository(group, renames)
    if (!found && group.to === null) return { group, gitDir, objections: [], brought: [] }
    gitDir = found ?? named
    const identity = [...group.identities].find((each) => found || findKeptRepository(quarantines, each))
    const source = found ?? (identity && findKeptRepository(quarantines, identity))
    objects = source ? (await openObjects(source, quarantines))?.all : undefined

    // A `.git` that was only renamed looks deleted, and the plan's renames take it where it belongs.
    const arrives = found && renamed(found, renames)
    const isRenamed = (change: RepositoryChange): boolean =>
      change.gap === 'deleted' &&
      found !== undefined &&
      identityAt(found) === change.identity &&
      (group.to === null ? arrives !== found : arrives === group.to)
    const steps = group.steps.filter(({ change }) => !isRenamed(change))
    const endsRemoved = group.to === null && steps.length === group.steps.length
    const removedAt = endsRemoved ? steps.findIndex(({ change }) => change.place?.[1] === null) + 1 : steps.length
    const gap = steps.slice(0, removedAt).find(({ change }) => change.gap)?.change.gap
    if (gap) return await leave(gap === 'deleted' && identityAt(named) ? 'replaced' : gap)
    if (!found && group.from !== null) return await leave('deleted')
    if (!source || !identity) return await leave('not-held')
    if (!objects) return await leave('no-git')
    if (!found && statOf(named) && !vacated.has(named)) return await leave('clash', '.git')
    const wasMoved = changes.some(({ place }) => place && !place.includes(null))
    if (found && wasMoved && group.to !== null && arrives !== group.to) return await leave('moved', dirname(group.to))

    const state = found ? readState(locationOf(changes, found, workspace)) : undefined
    const present = state ?? noValues()
    const contents = new Map(state?.contents)
    const merge = new Merge(present, { objects, contents, read: (hash) => content.read(hash) })
    await merge.make(steps, endsRemoved)
    const objections = [...merge.objections, ...findOutsideWorktrees(steps, state)]
    const brought = await broughtBy(steps, objects, merge.passedOver)
    const delta = differences(present, merge.values)
    if (isEmpty(delta)) return { group, gitDir, objections: objections.filter(({ yields }) => !yields), brought }

    const to = endsRemoved ? null : (arrives ?? named)
    const all = changes.flatMap(({ checkouts = [] }) => checkouts).filter((each) => !merge.passedOver.has(each))
    const write: RepositoryChange = {
      gitDir,
      root: (changes[0] as RepositoryChange).root,
      identity,
      since: Math.min(...changes.map(({ since }) => since)),
      ...((found ?? null) !== to && { place: [found ?? null, to] }),
      ...delta,
      checkouts: delta.checkouts?.map((checkout) => ({
        ...checkout,
        checkedOut: all.flatMap(({ dir, checkedOut }) => (dir === checkout.dir ? checkedOut : [])),
      })),
      made: [...new Set(changes.flatMap(({ made = [] }) => made))],
    }
    const values = Object.values(write.files ?? {}).flatMap((each) => each.flatMap((value) => value ?? []))
    const read = (hash: string): Buffer | undefined => content.read(hash)
    const needed = [...(await objects.namedBy(write, 1, read)).values()]
    const isHeld = values.every((value) => contents.has(value) || read(hashIn(value)))
    if (!isHeld || !(await objects.areWhole(needed, tipsOf(present)))) return await leave('not-held')

    const leaving = await commitsLeaving(write, merge.values, objects)
    objections.push(...findImpossible(write, state, merge.values), ...(await findPushed(write, leaving, objects)))
    const isStored = (path: string): boolean => isInside(workspace, path) && !context.isExcluded?.(path)
    const outside = await findUnstoredFile(write, brought, objects, isStored)
    if (outside) objections.push({ left: 'outside', subject: outside, yields: false })
    const actions = await summarize(write, { present, leaving, objects, workspace })
    return {
      group,
      gitDir,
      objections,
      brought,
      write,
      actions,
      contents: values.flatMap((value) => contents.get(value) ?? []),
    }
  } catch (error) {
    if (!(error instanceof GitError) && !isUnreadable(error)) throw error
    objects = undefined
    return leave('unreadable')
  }
}
