import * as z from 'zod/mini'
import type { Refusal } from './errors.ts'
import { Operation } from './operations.ts'
import { Try } from './sessions.ts'

// What the browser half, in DSH's own page, needs beside the requests that every client has.

/** DSH's channel for the page's requests. Where plugins can only add routes, they lie under `/api` by this name. */
export const PAGE_CHANNEL = 'dsh-rewind'

/** The channel has no token of Rewind's, so it serves these and no more. */
export const PAGE_METHODS = [
  'page',
  'view',
  'steps',
  'changes',
  'hunks',
  'transcript',
  'draft',
  'continue',
  'stop',
  'plan',
  'apply',
  'outcome',
  'fold',
  'content',
  'quarantine',
  'quarantineRead',
  'quarantinePutBack',
  'quarantineDiscard',
  'doctor',
] as const
export type PageMethod = (typeof PAGE_METHODS)[number]

/** The answer to `hello` on the page's channel. */
export interface PageInfo {
  /** Missing where another plugin has taken the name. */
  readonly commandName: string | undefined
  readonly quarantineFolder: string
}

/** DSH's own errors have a closed set of codes, so a refusal travels as a value. */
export type PageReply = { readonly result: unknown } | { readonly refusal: Refusal }

/** The key under which DSH pushes a `PageRevision`. */
export const PAGE_PROJECTION = 'dshRewind'

/** Changes whenever a session's `PageView` does. Both are log positions, and -1 until a move or a fold is made. */
export const PageRevision = z.object({
  /** The latest move or fold. */
  moved: z.number(),
  changed: z.number(),
  /** What will change the view next, short of another move or fold. */
  awaits: z.enum(['turn-end', 'prompt', 'nothing']),
})
export type PageRevision = z.infer<typeof PageRevision>

/** How the id of a fold's report begins. */
export const FOLD_ID_PREFIX = 'dsh-rewind:fold:'

/** The log positions from the first up to, and without, the second. */
export const LogRange = z.tuple([z.number(), z.number()])
export type LogRange = z.infer<typeof LogRange>

export const PageFold = z.object({
  id: z.string(),
  steps: z.number(),
  foldedChars: z.number(),
  report: z.string(),
  /** False once DSH has compacted it. */
  canUnfold: z.boolean(),
})
export type PageFold = z.infer<typeof PageFold>

/** The method `outcome` tells what it did to the files, what it left, and which queued prompts it took. */
export const PageMove = z.extend(Operation, {
  /** Whether an undo that names this operation would be accepted. */
  canUndo: z.boolean(),
  /** The message whose `draft`, with `step` if there is one, is due in the composer. */
  recalled: z.optional(z.string()),
  /** As in `SessionView`. */
  canContinue: z.boolean(),
})
export type PageMove = z.infer<typeof PageMove>

export const PageView = z.object({
  /** How many events of the log it reflects. */
  length: z.number(),
  /** A row that is anchored in one of these is not part of the conversation. In order. */
  hidden: z.array(LogRange),
  folds: z.array(PageFold),
  /** A subagent's session can only be read. */
  readOnly: z.boolean(),
  /** The messages of the conversation that have other tries. */
  tries: z.array(z.extend(Try, { messageId: z.string() })),
  /** The messages of the conversation that were typed as a command, such as `/goal`, and have that command's row. */
  commands: z.array(z.object({ messageId: z.string(), commandId: z.string() })),
  /** The latest operation made in this session, until the user sends a message or continues. An unfold does not displace another. */
  latest: z.optional(PageMove),
})
export type PageView = z.infer<typeof PageView>
