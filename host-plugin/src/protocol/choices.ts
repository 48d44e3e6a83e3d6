import type { PlanOptions } from './file-plan.ts'
import { sameState } from './files.ts'
import type { Plan, Target } from './plan.ts'

// What becomes of the user's choices between a preview and the move. The host keeps no state for them.

export interface PlanRequest {
  readonly sessionId: string
  readonly target: Target
  readonly options: PlanOptions
}

/** A plan on screen, with the request that gave it. */
export interface Shown {
  readonly request: PlanRequest
  readonly plan: Plan
}

export interface Planner {
  plan(request: PlanRequest): Promise<Plan>
}

/** `options` after the user has set the boxes that `keys` stand for. */
export function withTicks(options: PlanOptions, keys: readonly string[], ticked: boolean): PlanOptions {
  const changed = new Set(keys)
  const others = (list: readonly string[] = []): string[] => list.filter((key) => !changed.has(key))
  const [tick, untick] = [others(options.tick), others(options.untick)]
  return ticked ? { ...options, tick: [...tick, ...keys], untick } : { ...options, tick, untick: [...untick, ...keys] }
}

/** The keys of the rows and units that differ between two plans of one request. */
function changedKeys(before: Plan, after: Plan): Set<string> {
  const rows = new Map(before.rows.map((row) => [row.path, row]))
  const units = new Map(before.units.map((unit) => [unit.id, JSON.stringify(unit)]))
  const changedRows = after.rows.filter((row) => {
    const seen = rows.get(row.path)
    return !seen || !sameState(seen.before, row.before) || !sameState(seen.after, row.after)
  })
  const changedUnits = after.units.filter((unit) => units.get(unit.id) !== JSON.stringify(unit))
  return new Set([...changedRows.map(({ path, unit }) => unit ?? path), ...changedUnits.map(({ id }) => id)])
}

/**
 * Plans again with the same choices. A tick agrees to replace a file as it was shown, so it is dropped once that file
 * has changed. An untick always stays.
 */
export async function planAgain(host: Planner, shown: Shown): Promise<Shown> {
  const plan = await host.plan(shown.request)
  const changed = changedKeys(shown.plan, plan)
  const { tick = [] } = shown.request.options
  const kept = tick.filter((key) => !changed.has(key))
  if (kept.length === tick.length) return { request: shown.request, plan }
  const request = { ...shown.request, options: { ...shown.request.options, tick: kept } }
  return planAgain(host, { request, plan: await host.plan(request) })
}
