import { isInside } from '../../platform/paths.ts'
import type { History } from '../ledger/history.ts'
import {
  changesIn,
  flipAt,
  type Pending,
  type PendingChanges,
  type PendingPath,
  type Rename,
} from '../ledger/records.ts'
import { everythingSince, type Kind } from './way-back.ts'

export const RENAMES: Kind<Rename> = {
  letter: 'r',
  recorded: ({ renames = [] }) => renames,
  written: ({ renames = [] }) => renames,
  keyOf: ({ from, to }) => [from, to].sort().join('\0'),
  reverse: ({ from, to }) => ({ from: to, to: from }),
}

/**
 * A rename that stays, of later work or of an earlier move, may have taken a changed file somewhere else. The change is
 * then taken back there.
 */
export function followingRenames(history: History, start: number, pending: PendingChanges): PendingChanges {
  const goingBack = new Set(pending.renames.map(({ source, change }) => `${source} ${change && RENAMES.keyOf(change)}`))
  const staying = everythingSince(history, start, RENAMES).filter(
    ([key, { source }]) => !goingBack.has(`${source} ${key}`),
  )
  if (staying.length === 0) return pending
  const known = new Map<string, Rename[]>()
  const renamesAfter = ({ order, window }: PendingPath): Rename[] => {
    // The second mention of a rename undoes the first, whether by a rename or file by file. A third makes it again.
    const [net, first] = [new Map<string, Pending<Rename>>(), new Map<string, Pending<Rename>>()]
    for (const [key, back] of staying) {
      if ((history.startOf(back.window) ?? back.order) <= order || back.window === window || net.delete(key)) continue
      if (!first.has(key)) first.set(key, back)
      net.set(key, back.change ? back : (first.get(key) as Pending<Rename>))
    }
    return changesIn([...net.values()]).map(RENAMES.reverse)
  }
  const moved = (each: PendingPath): PendingPath => {
    if (!known.has(each.source)) known.set(each.source, renamesAfter(each))
    const follow = (path: string, { from, to }: Rename): string =>
      isInside(from, path) ? to + path.slice(from.length) : path
    const path = (known.get(each.source) ?? []).reduce(follow, each.path)
    return path === each.path ? each : { ...each, path, flips: each.flips.map((flip) => flipAt(flip, path)) }
  }
  // A move that renamed a file back has already taken back its arrival, so the way leads over neither of the two.
  const byMoves = Map.groupBy(
    staying.map(([, back]) => back),
    ({ source }) => source,
  )
  const isCarried = ({ source, path, flips }: PendingPath): boolean =>
    flips.length > 0 &&
    flips.every(([, on]) => on) &&
    changesIn(byMoves.get(source)).some(({ from, to }) => isInside(from, path) || isInside(to, path))
  const settled = new Set(pending.paths.filter(isCarried).flatMap(({ flips }) => flips.map(([id]) => id)))
  const paths = pending.paths.filter(({ flips }) => !flips.some(([id]) => settled.has(id)))
  return { ...pending, paths: paths.map(moved) }
}
