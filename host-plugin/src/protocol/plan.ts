import * as z from 'zod/mini'
import { FileDiff, Unheld } from './files.ts'

export const Id = z.string().check(z.minLength(1), z.maxLength(512))

export const Target = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('recall'), messageId: Id }),
  z.strictObject({ kind: z.literal('undo') }),
  z.strictObject({ kind: z.literal('switch'), branchId: Id }),
  /** Without `foldId`, the latest fold. */
  z.strictObject({ kind: z.literal('unfold'), foldId: z.optional(Id) }),
])
export type Target = z.infer<typeof Target>

export const Scope = z.enum(['both', 'chat', 'files'])
export type Scope = z.infer<typeof Scope>

export const PlanOptions = z.strictObject({
  /** Only a recall takes a scope other than `both`, the default. */
  scope: z.optional(Scope),
  /** Never merge: restore, and quarantine the other hand's version. */
  exact: z.optional(z.boolean()),
  /** Take uncertain changes too. */
  all: z.optional(z.boolean()),
  /** The user's tick boxes, by `PlanRow.path`. A path in neither list keeps its default. */
  tick: z.optional(z.array(z.string())),
  untick: z.optional(z.array(z.string())),
})
export type PlanOptions = z.infer<typeof PlanOptions>

export const Obstacle = z.enum([...Unheld.options, 'not-held', 'blocked'])
export type Obstacle = z.infer<typeof Obstacle>

/** `before` is the path now. `after` is what it becomes, or would become if the row were ticked. */
export const PlanRow = z.extend(FileDiff, {
  /** `conflict` and `uncertain` start unticked. A `gap` has no tick box, and an `obstacle`. */
  action: z.enum(['restore', 'merge', 'remove', 'conflict', 'uncertain', 'gap']),
  /** Whether the plan writes this path. */
  ticked: z.boolean(),
  obstacle: z.optional(Obstacle),
})
export type PlanRow = z.infer<typeof PlanRow>

/** Why coverage is not full. `subjects` are path labels, but tool names for `unrecorded`. */
export const Shortfall = z.object({
  kind: z.enum(['conflict', 'uncertain', 'unticked', 'gap', 'unrecorded', 'trimmed', 'remote', 'chat-only']),
  subjects: z.array(z.string()),
  /** The tools that made those changes. */
  tools: z.array(z.string()),
})
export type Shortfall = z.infer<typeof Shortfall>

export const Coverage = z.object({ verdict: z.enum(['full', 'partial', 'none']), reasons: z.array(Shortfall) })
export type Coverage = z.infer<typeof Coverage>

/** Something to know that does not bear on coverage. */
export const Note = z.object({
  kind: z.enum([
    'head-moved',
    'excluded-changed',
    'process-running',
    'near-compaction',
    'todos-reset',
    'goal-restored',
    'goal-cleared',
    'plan-mode-on',
    'plan-mode-off',
    'queued-prompts',
  ]),
  subject: z.string(),
})
export type Note = z.infer<typeof Note>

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
