import * as z from 'zod/mini'

/** What the user can do to a session. `files` is a recall of the files alone. */
export const OperationKind = z.enum(['recall', 'files', 'revert', 'undo', 'switch', 'unfold', 'fold'])
export type OperationKind = z.infer<typeof OperationKind>

/** A move has a plan, which a fold has not. */
export type MoveKind = Exclude<OperationKind, 'fold'>

/** One thing that the user did to a session. */
export const Operation = z.object({
  operationId: z.string(),
  kind: OperationKind,
  /** As in `Plan.title`. */
  title: z.string(),
  /** For a recall or a revert of a step: its number. */
  step: z.optional(z.number()),
})
export type Operation = z.infer<typeof Operation>

/** Something that is running in a session. A `move` and a `fold` are Rewind's own, and `maintenance` is DSH's. */
export const Work = z.object({
  kind: z.enum(['turn', 'job', 'subagent', 'process', 'move', 'fold', 'maintenance']),
  /** The command of a job or of a process that a shell left running, or a subagent's task. */
  label: z.optional(z.string()),
})
export type Work = z.infer<typeof Work>

/** Unique, and sorts by time: `20270102-142804-9f3c1a`, in UTC. */
export function newOperationId(): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')
  return `${stamp}-${crypto.randomUUID().slice(0, 6)}`
}
