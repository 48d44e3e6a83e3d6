import type { FileView } from '../../engine/api.ts'
import { type Plan, type PlanOptions, type PlanRow, RewindError } from '../../protocol/index.ts'

/** A user confirms one of the last few previews, if any. */
const KEPT = 32

/** The rows and units that take what is, or may be, someone else's: each one's label, by its exact state. */
function takings(
  { rows, units }: Pick<Plan, 'rows' | 'units'>,
  { tick = [], exact }: PlanOptions,
): Map<string, string> {
  const chosen = new Set(tick)
  // With `exact`, a row that overwrites the user's edit reads like any other.
  const takes = ({ action, doubt, unit }: PlanRow): boolean =>
    exact === true || action === 'conflict' || doubt !== undefined || (unit !== undefined && chosen.has(unit))
  return new Map([
    ...rows
      .filter((row) => row.ticked && takes(row))
      .map(({ path, before, label }) => [JSON.stringify([path, before]), label] as const),
    ...units
      .filter(({ id, ticked }) => ticked && chosen.has(id))
      .map((unit) => [JSON.stringify(unit), unit.label] as const),
  ])
}

/**
 * The previews that were made while the agent worked. Such a plan cannot run as it was shown, since the agent writes on
 * until it is stopped. More of the agent's work may go than the user saw, but nothing more of their own.
 */
export class BusyPreviews {
  private readonly shown = new Map<string, Map<string, string>>()

  add(plan: Plan, options: PlanOptions): void {
    this.shown.delete(plan.id)
    this.shown.set(plan.id, takings(plan, options))
    for (const id of [...this.shown.keys()].slice(0, -KEPT)) this.shown.delete(id)
  }

  has(planId: string): boolean {
    return this.shown.has(planId)
  }

  /** Refuses `now` if it takes something of the user's that the preview `planId` did not show. */
  assertNoMoreTaken(planId: string, now: FileView, options: PlanOptions): void {
    for (const [state, label] of takings(now, options))
      if (!this.shown.get(planId)?.has(state)) throw new RewindError('PLAN_STALE', label)
  }
}
