import * as z from 'zod/mini'

export const QuarantinedFile = z.object({
  /** Its path inside the slot's folder, with forward slashes. */
  name: z.string(),
  /** Where it came from. */
  path: z.string(),
  label: z.string(),
  /** A symlink is kept as a plain file that holds its target. A `repository` is a folder of git bundles and whole `.git`s. */
  kind: z.enum(['file', 'link', 'repository']),
  /** Of a file's bytes when it was displaced. */
  hash: z.optional(z.string()),
  size: z.number(),
  mode: z.number(),
  /**
   * Whose version it is: as the `agent` left it; changed by the `user` or another program since; or an `earlier` one of
   * the user's that the agent had destroyed. Missing where that is not known.
   */
  whose: z.optional(z.enum(['agent', 'user', 'earlier'])),
})
export type QuarantinedFile = z.infer<typeof QuarantinedFile>

/** The files that one operation displaced. */
export const QuarantineSlot = z.object({
  sessionId: z.string(),
  slot: z.string(),
  /** The session's title and folder at that time: a slot outlives its session. */
  title: z.string(),
  cwd: z.string(),
  time: z.number(),
  operation: z.enum(['recall', 'revert', 'undo', 'switch', 'put-back']),
  /** The start of the message that the operation was about. */
  subject: z.optional(z.string()),
  files: z.array(QuarantinedFile),
})
export type QuarantineSlot = z.infer<typeof QuarantineSlot>

export const DiskUsage = z.object({ storeBytes: z.number(), maxStoreBytes: z.number(), quarantineBytes: z.number() })
export type DiskUsage = z.infer<typeof DiskUsage>
