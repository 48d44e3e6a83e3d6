import { dirname } from 'node:path'
import { ancestorsOf, isInside } from '../../platform/paths.ts'
import { ABSENT, type FileState, sameState } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import { type Change, changesIn, type Pending, type PendingPath, type Rename, type Write } from '../ledger/records.ts'
import type { Choice, PathPlan } from './path.ts'
import type { Present } from './present.ts'
import { NEW_FOLDER, type TreePlan } from './writes.ts'

// A record holds a rename twice: as itself, and as the removal and the arrival of each file that the scans cover. Where
// it can, a move renames back, which carries along what the store does not hold and what the user has changed since.
// Where the old name is taken, the files go back one by one, and only if every one of them can.

/** The renames of one file or folder, joined into one. */
export interface Chain extends Rename {
  /** Every name that it has on the way. */
  readonly names: readonly string[]
  readonly pending: readonly Pending<Rename>[]
}

export function unitIdOf({ from }: Rename): string {
  return `rename:${from}`
}

function chainsOf(renames: readonly Pending<Rename>[]): Chain[] {
  const chains: Chain[] = []
  const ends = new Map<string, number>()
  for (const pending of renames) {
    if (!pending.change) continue
    const { from, to } = pending.change
    const index = ends.get(from) ?? chains.length
    const earlier = chains[index] ?? { from, names: [from], pending: [] }
    chains[index] = { from: earlier.from, to, names: [...earlier.names, to], pending: [...earlier.pending, pending] }
    ends.delete(from)
    ends.set(to, index)
  }
  // A folder goes first, and what moved inside it then moves file by file.
  return chains.sort((a, b) => ancestorsOf(a.from).length - ancestorsOf(b.from).length)
}

/** A rename moves a file's ctime, which ends the stamp of one that is watched by its metadata alone. */
function withoutCtime(state: FileState): FileState {
  return state.kind === 'unheld' ? { ...state, stamp: state.stamp.split(':').slice(0, 4).join(':') } : state
}

/** Decides how each rename goes back. */
export class Renames {
  /** Those that one rename takes back. With `from` equal to `to`, the renames cancel out. */
  readonly direct: Chain[] = []
  /** Those whose files go back one by one. */
  readonly piecemeal: Chain[] = []
  /** Those that the user unticked. */
  readonly unticked: Chain[] = []
  /** The folders to make first, for the renames to land in. */
  readonly folders = new Map<string, FileState>()
  private readonly byName = new Map<string, Chain>()
  /** The folders above the names in `byName`. */
  private readonly above = new Set<string>()
  private readonly byPath: Map<string, PendingPath[]>
  private readonly present: Present

  constructor(
    renames: readonly Pending<Rename>[],
    paths: readonly PendingPath[],
    present: Present,
    choose: (key: string) => Choice,
  ) {
    this.byPath = Map.groupBy(renames.length > 0 ? paths : [], ({ path }) => path)
    this.present = present
    for (const chain of chainsOf(renames)) {
      // What the agent made and then moved is simply removed, and what the user has deleted is simply restored.
      if (this.changesAt(chain.to).at(-1)?.after.kind === 'absent' || !this.isStillThere(chain)) continue
      const { all, exact, ticked: tick } = choose(unitIdOf(chain))
      const isUncertain = chain.names.some((name) => this.changesAt(name).some(({ doubt }) => doubt))
      const ticked = tick ?? !((isUncertain && !all) || (chain.pending.every(({ declined }) => declined) && !exact))
      if (!ticked && chain.from !== chain.to) this.unticked.push(chain)
      else if (this.isFree(chain)) this.take(chain)
      else this.piecemeal.push(chain)
    }
    present.assume(this.folders, this.moves)
  }

  /** The renames to make. */
  get moves(): Rename[] {
    return this.direct.flatMap(({ from, to }) => (from === to ? [] : { from, to }))
  }

  /** The changes of each path, under the name that it has once the renames are made. */
  regroup(paths: readonly PendingPath[]): Map<string, PendingPath[]> {
    const groups = Map.groupBy(paths, ({ path }) => this.finalPath(path))
    for (const [path, group] of groups) {
      const chain = this.chainOf(path)?.chain
      if (!chain && group.every(({ change }) => !change || change.path === path)) continue
      // Within one call, the file leaves its new name before it arrives at its old one.
      const arrives = ({ path: name, window, change }: PendingPath): number =>
        chain?.pending.findLastIndex(
          (each) => each.window === window && each.change && isInside(each.change.to, name),
        ) ?? Number(change?.before.kind === 'absent')
      // The same holds where a call removed it under one name and wrote it under the other, as `git stash -u` does.
      const isNew = ({ path: name, window }: PendingPath): number =>
        Number(group.find((each) => each.window === window && each.path === name)?.change?.before.kind === 'absent')
      const orders = new Map(group.map(({ window, order }) => [window, order]))
      const orderOf = ({ window }: PendingPath): number => orders.get(window) ?? 0
      const ordered = group.toSorted(
        (a, b) => orderOf(b) - orderOf(a) || arrives(a) - arrives(b) || isNew(a) - isNew(b),
      )
      groups.set(
        path,
        ordered.map((pending) => ({ ...pending, change: this.carried(chain, pending) })),
      )
    }
    return groups
  }

  /** The writes as the ledger needs them: what a rename carries is removed under one name, and added under the other. */
  recorded(
    tree: TreePlan,
    writes: readonly Write[],
    groups: ReadonlyMap<string, PendingPath[]>,
    history: History,
  ): Write[] {
    const isCarried = (path: string): boolean => {
      const chain = this.chainOf(path)?.chain
      return chain?.from !== chain?.to
    }
    const made = [...this.folders].map(([path, after]) => ({ path, before: ABSENT, after }))
    const carried = [...new Set([...groups.keys(), ...tree.writes.keys()])]
      .filter(isCarried)
      .flatMap((path): Write[] => {
        const { chain, rest } = this.chainOf(path) as { chain: Chain; rest: string }
        const source = chain.from + rest
        const known = this.changesAt(source)[0]?.before ?? this.changesAt(path).at(-1)?.after ?? ABSENT
        // Only a file that was touched since is read, as a rename may carry a great many.
        const recordedAt = history.event(groups.get(path)?.[0]?.source ?? '')?.began ?? 0
        const isUntouched = !tree.plans.has(path) && (this.present.stat(path)?.ctimeMs ?? recordedAt) < recordedAt
        const before = isUntouched ? known : this.present.look(path)
        // A file that is written as well needs both sides, or an undo would only rename it back.
        const isKnown = (name: string): boolean => this.byPath.has(name) || tree.writes.has(path)
        const sides = [
          isKnown(chain.from) ? { path: source, before, after: ABSENT } : [],
          isKnown(chain.to) ? { path, before: ABSENT, after: tree.writes.get(path)?.after ?? before } : [],
        ]
        return sides.flat().filter((write) => !sameState(write.before, write.after))
      })
    return [...made, ...carried, ...writes.filter(({ path }) => !isCarried(path))]
  }

  /** Whether taking a piecemeal chain back would lose a file or leave one behind. `began` is when it was renamed. */
  wouldSplit({ from, to }: Chain, members: readonly PathPlan[], began: number): boolean {
    if (!this.byPath.has(from) || !this.byPath.has(to)) return true
    const isStranded = (path: string): boolean =>
      !this.byPath.has(path) && !this.chainOf(path) && (this.present.stat(path)?.birthtimeMs ?? began) < began
    return members.some(
      ({ path, action, before, after }) =>
        action === 'gap' ||
        (before.kind === 'folder' && after.kind === 'absent' && this.present.list(path)?.some(isStranded)),
    )
  }

  /** Whether the path is, or lies in, something that was renamed, and is still there under one of its names. */
  carries(path: string): boolean {
    return [...this.direct, ...this.piecemeal, ...this.unticked].some(({ names }) => {
      const name = names.find((each) => isInside(each, path))
      return name !== undefined && names.some((other) => this.present.stat(other + path.slice(name.length)))
    })
  }

  /** The name that a path has once the renames are made. */
  finalPath(path: string): string {
    const found = this.chainOf(path)
    return found ? found.chain.to + found.rest : path
  }

  private changesAt(path: string): Change[] {
    return changesIn(this.byPath.get(path))
  }

  /** A file that has taken a renamed folder's name is not that folder, nor the other way round. */
  private isStillThere({ from }: Chain): boolean {
    const [stat, left] = [this.present.stat(from), this.changesAt(from)[0]?.before.kind ?? 'absent']
    return stat !== undefined && (left === 'absent' || stat.isDirectory() === (left === 'folder'))
  }

  private chainOf(path: string): { chain: Chain; rest: string } | undefined {
    const name = this.byName.size > 0 ? [path, ...ancestorsOf(path)].find((each) => this.byName.has(each)) : undefined
    return name === undefined ? undefined : { chain: this.byName.get(name) as Chain, rest: path.slice(name.length) }
  }

  /** Whether nothing else has, or is to get, any of the chain's names. */
  private isFree({ from, to, names }: Chain): boolean {
    const isOwn = (name: string): boolean => {
      const changes = this.changesAt(name)
      const [before = ABSENT, after = ABSENT] = [changes[0]?.before, changes.at(-1)?.after]
      return (name === from || before.kind === 'absent') && (name === to || after.kind === 'absent')
    }
    if (!names.every((name) => isOwn(name) && !this.chainOf(name) && !this.above.has(name))) return false
    if (from === to) return true
    // The outermost name that has to be made, and the folder that it lands in.
    const landing = [to, ...ancestorsOf(to)].findLast((each) => this.present.look(each).kind === 'absent') ?? to
    const folder = dirname(landing)
    const twin = this.present.twinOf(landing)
    const isVacant =
      this.present.look(to).kind === 'absent' && (twin === undefined || (twin === from && landing === to))
    return isVacant && this.present.look(folder).kind === 'folder' && !ancestorsOf(to).includes(from)
  }

  private take(chain: Chain): void {
    this.direct.push(chain)
    for (const name of chain.names) {
      this.byName.set(name, chain)
      for (const folder of ancestorsOf(name)) this.above.add(folder)
    }
    for (const folder of ancestorsOf(chain.to).reverse()) {
      const recorded = this.changesAt(folder).at(-1)?.after
      if (this.present.look(folder).kind === 'absent')
        this.folders.set(folder, recorded?.kind === 'folder' ? recorded : NEW_FOLDER)
    }
  }

  private carried(chain: Chain | undefined, { change, window }: PendingPath): Change | undefined {
    const { from, to } = chain?.pending.find((pending) => pending.window === window)?.change ?? {}
    const isSeen = (name: string | undefined): boolean =>
      name === undefined || (this.byPath.get(name) ?? []).some((pending) => pending.window === window)
    // The scans cover only one of the two names, as with `.git`, so the files that seem to come or go merely moved.
    if (!change || !isSeen(from) || !isSeen(to)) return undefined
    return { ...change, before: withoutCtime(change.before), after: withoutCtime(change.after) }
  }
}
