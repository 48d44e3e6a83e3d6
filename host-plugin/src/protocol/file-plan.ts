import * as z from 'zod/mini'
import { FileDiff, Hash, Unheld } from './files.ts'

// The files' share of a plan.

export const Scope = z.enum(['both', 'chat', 'files'])
export type Scope = z.infer<typeof Scope>

export const PlanOptions = z.strictObject({
  /** Only a recall takes a scope other than `both`, the default. */
  scope: z.optional(Scope),
  /** Never merge: restore, and quarantine what others wrote. */
  exact: z.optional(z.boolean()),
  /** Take uncertain changes too. */
  all: z.optional(z.boolean()),
  /** Leave every git repository's state as it is. */
  keepGit: z.optional(z.boolean()),
  /** The user's tick boxes, by `PlanRow.path` or `Unit.id`. One in neither list keeps its default. */
  tick: z.optional(z.array(z.string())),
  untick: z.optional(z.array(z.string())),
  /** The bytes that the user chose for a conflict. They count for as long as the file still has the hash `over`. */
  resolved: z.optional(z.array(z.strictObject({ path: z.string(), over: Hash, base64: z.string() }))),
})
export type PlanOptions = z.infer<typeof PlanOptions>

export const Obstacle = z.enum([...Unheld.options, 'not-held', 'blocked'])
export type Obstacle = z.infer<typeof Obstacle>

/** `before` is the path now. `after` is what it becomes, or would become if the row were ticked. */
export const PlanRow = z.extend(FileDiff, {
  /**
   * `conflict` and `uncertain` start unticked. A `gap` has no tick box, and an `obstacle`. A `rescue` brings back a
   * version of the user's that the agent destroyed, and that still holds earlier work of the agent's.
   */
  action: z.enum(['restore', 'merge', 'remove', 'rescue', 'conflict', 'uncertain', 'gap']),
  /** Whether the plan writes this path. */
  ticked: z.boolean(),
  obstacle: z.optional(Obstacle),
  /** Who else changed the path, in a merge or a conflict. `agent` is later work of this session that stays. */
  changedBy: z.optional(z.enum(['user', 'session', 'process', 'agent'])),
  /**
   * For a conflict in a text file, what a merge editor needs beside `before`: the common `base`, the `wanted` side,
   * and a `draft` with the clean hunks taken and the present lines wherever the two clash.
   */
  sides: z.optional(z.object({ base: Hash, wanted: Hash, draft: Hash })),
  /** The id of the unit that it belongs to. It then has no tick box of its own. */
  unit: z.optional(z.string()),
})
export type PlanRow = z.infer<typeof PlanRow>

/** Why coverage is not full. `subjects` are labels of paths or units, but tool names for `unrecorded`. */
export const Shortfall = z.object({
  kind: z.enum([
    'conflict',
    'uncertain',
    'unticked',
    'gap',
    'unit',
    'checked-out',
    'unrecorded',
    'trimmed',
    'remote',
    'chat-only',
  ]),
  subjects: z.array(z.string()),
  /** The tools that made those changes. */
  tools: z.array(z.string()),
})
export type Shortfall = z.infer<typeof Shortfall>

export const Coverage = z.object({ verdict: z.enum(['full', 'partial', 'none']), reasons: z.array(Shortfall) })
export type Coverage = z.infer<typeof Coverage>
