import * as z from 'zod/mini'
import { Coverage, PlanRow, Scope } from './file-plan.ts'
import { Note } from './notes.ts'
import { Operation, Work } from './operations.ts'
import { Draft } from './sessions.ts'
import { Unit } from './units.ts'

export const Id = z.string().check(z.minLength(1), z.maxLength(512))

/** A step is one reply of the model with its tool calls. Steps are counted from 1 within their message. */
export const StepNumber = z.int().check(z.gte(1))

export const Target = z.discriminatedUnion('kind', [
  /** Back to just before the message; with `step`, the message and its earlier steps stay. */
  z.strictObject({ kind: z.literal('recall'), messageId: Id, step: z.optional(StepNumber) }),
  /** Takes back the file changes of one message, a branch's too, or of one step. Later work and the conversation stay. */
  z.strictObject({
    kind: z.literal('revert'),
    messageId: Id,
    step: z.optional(StepNumber),
    /** Only these files and folders, each absolute or relative to the session's folder. */
    paths: z.optional(z.array(z.string().check(z.minLength(1))).check(z.minLength(1))),
    /** Only the hunk with this `Hunk.line`. It needs exactly one path. */
    line: z.optional(z.int().check(z.gte(1))),
  }),
  /** Reverses the user's latest operation. One that is named, and is no longer the latest, is refused with `NOT_LATEST`. */
  z.strictObject({ kind: z.literal('undo'), operationId: z.optional(Id) }),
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
  /** The start of the message recalled or reverted, the `Branch.title`, or the objective of the fold. */
  title: z.string(),
  /** For an undo: what it reverses. */
  undoes: z.optional(Operation),
  /** How many of the user's messages leave the conversation, and how many come back. */
  messages: z.object({ removed: z.number(), restored: z.number() }),
  rows: z.array(PlanRow),
  units: z.array(Unit),
  coverage: Coverage,
  notes: z.array(Note),
  /** What has to end first, if anything. `apply` then refuses with `AGENT_BUSY`, unless it is told to `stop`. */
  busy: z.optional(z.array(Work)),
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
  /** The prompts that were queued behind the conversation that was left. They will not run: hand them to the user. */
  queued: z.array(Draft),
})
export type Outcome = z.infer<typeof Outcome>
