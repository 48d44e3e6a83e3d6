import { labelOf } from '../../platform/label.ts'
import { ancestorsOf } from '../../platform/paths.ts'
import type { Unit } from '../../protocol/index.ts'
import type { History } from '../ledger/history.ts'
import type { PathPlan } from './path.ts'
import { type Chain, type Renames, unitIdOf } from './renames.ts'

/** The unit of each rename. The files of one that stays are left with it. */
export function renameUnits(
  renames: Renames,
  plans: Map<string, PathPlan>,
  history: History,
  root: string,
): Map<Chain, Unit> {
  const below = new Map<string, PathPlan[]>()
  for (const plan of renames.piecemeal.length + renames.unticked.length > 0 ? plans.values() : [])
    for (const name of [plan.path, ...ancestorsOf(plan.path)]) {
      if (!below.has(name)) below.set(name, [])
      below.get(name)?.push(plan)
    }
  const membersOf = ({ names }: Chain): PathPlan[] => names.flatMap((name) => below.get(renames.finalPath(name)) ?? [])
  const began = ({ pending }: Chain): number => history.event(pending.at(-1)?.source ?? '')?.began ?? 0
  const split = renames.piecemeal.filter((chain) => renames.wouldSplit(chain, membersOf(chain), began(chain)))
  const unitOf = (chain: Chain, state: Pick<Unit, 'ticked' | 'tickable'>): [Chain, Unit] => [
    chain,
    { kind: 'rename', id: unitIdOf(chain), label: labelOf(root, chain.from), to: labelOf(root, chain.to), ...state },
  ]
  for (const chain of [...split, ...renames.unticked])
    for (const plan of membersOf(chain)) plans.set(plan.path, { ...plan, ticked: false, unit: unitIdOf(chain) })
  return new Map([
    ...renames.direct
      .filter(({ from, to }) => from !== to)
      .map((chain) => unitOf(chain, { ticked: true, tickable: true })),
    ...renames.unticked.map((chain) => unitOf(chain, { ticked: false, tickable: true })),
    ...split.map((chain) => unitOf(chain, { ticked: false, tickable: false })),
  ])
}
