import * as z from 'zod/mini'
import { Coverage, PlanRow, Scope } from './file-plan.ts'
import { Note } from './notes.ts'
import { Unit } from './units.ts'

export const Id = z.string().check(z.minLength(1), z.maxLength(512))

export const Target = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('recall'), messageId: Id }),
  z.strictObject({ kind: z.literal('undo') }),
  z.strictObject({ kind: z.literal('switch'), branchId: Id }),
  /** Without `foldId`, the latest fold. */
  z.strictObject({ kind: z.literal('unfold'), foldId: z.optional(Id) }),
])
export type Target = z.infer<typeof Target>

export const Plan = z.object({
  /** A digest of all that the plan would do. `apply` refuses with `PLAN_STALE` when it no longer matches. */
  id: z.string(),
  sessionId: z.string(),
  target: Target,
  scope: Scope,
  /** The start of the message recalled, undone or switched to, or the objective of the fold. */
  title: z.string(),
  /** How many of the user's messages leave the conversation, and how many come back. */
  messages: z.object({ removed: z.number(), restored: z.number() }),
  rows: z.array(PlanRow),
  units: z.array(Unit),
  coverage: Coverage,
  notes: z.array(Note),
  /** What is still running. `apply` then refuses with `AGENT_BUSY` until `stop` is called. */
  busy: z.optional(z.string()),
  /** Where displaced bytes go. */
  quarantineFolder: z.string(),
})
export type Plan = z.infer<typeof Plan>

export const Outcome = z.object({
  /** Unique to this run, and the name of its quarantine slot. */
  operationId: z.string(),
  plan: Plan,
  /** How many files went to the quarantine. */
  quarantined: z.number(),
})
export type Outcome = z.infer<typeof Outcome>
