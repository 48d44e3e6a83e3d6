import type { Plan, PlanOptions, PlanRow } from '../../host-plugin/src/protocol/index.ts'
import type { Move } from './history.ts'
import type { Repository } from './repository.ts'
import type { Snapshot } from './snapshot.ts'

/** What the user is shown. */
export type Preview = Pick<Plan, 'rows' | 'units' | 'coverage'>

/** A move as the user saw it run. It is judged against a history that still ends just before it. */
export interface Result {
  readonly move: Move
  readonly options: PlanOptions
  readonly preview: Preview
  readonly tree: Snapshot
  readonly repository: Repository | undefined
  /** The text of each file in the quarantine. */
  readonly quarantined: readonly string[]
  /** These two are as in `Event`. */
  readonly offered: readonly string[]
  readonly forced: ReadonlySet<string>
}

export class Fault extends Error {
  /** Which promise is broken. A shorter script must break the same one. */
  readonly rule: string

  constructor(rule: string, detail: string) {
    super(`${rule}: ${detail}`)
    this.rule = rule
  }
}

/** Notes that a check had something to check. */
export type Count = (what: string) => void

/** The rows that leave the user something to do. */
export const leftRows = ({ rows }: Preview): PlanRow[] => rows.filter((row) => !row.ticked || row.action === 'rescue')

export const isGitLeft = ({ units }: Preview): boolean => units.some(({ kind, ticked }) => kind === 'git' && !ticked)

/** Both ends of each rename. It also moves what lies in a folder and has no row. */
export function renamedPaths({ units }: Preview, ticked: boolean): string[] {
  return units.flatMap((unit) => (unit.kind === 'rename' && unit.ticked === ticked ? [unit.label, unit.to] : []))
}
