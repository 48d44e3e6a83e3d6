import { labelOf } from '../../platform/label.ts'
import { type FileDiff, sameState } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import type { Change } from '../ledger/records.ts'
import { linesOf } from './line-counts.ts'
import type { Present } from './path.ts'

/** The net change of each path, for each group of anchors. Lines are counted where `present` is given. */
export function netChanges(
  history: History,
  root: string,
  groups: readonly string[][],
  present?: Pick<Present, 'read'>,
): FileDiff[][] {
  const nets = groups.map(() => new Map<string, Change>())
  const netOf = new Map(groups.flatMap((anchors, index) => anchors.map((anchor) => [anchor, nets[index]])))
  for (const { path, before, after, doubt, record } of history.changes) {
    const net = netOf.get(record.anchor)
    const earlier = net?.get(path)
    net?.set(path, { path, before: earlier?.before ?? before, after, doubt: earlier?.doubt ?? doubt })
  }
  const isOfFile = ({ before, after }: Change): boolean =>
    [before, after].some(({ kind }) => kind !== 'absent' && kind !== 'folder')
  return nets.map((net) =>
    [...net.values()]
      .filter((change) => isOfFile(change) && !sameState(change.before, change.after))
      .sort((a, b) => (a.path < b.path ? -1 : 1))
      .map((change) => ({ ...change, label: labelOf(root, change.path), lines: present && linesOf(change, present) })),
  )
}
