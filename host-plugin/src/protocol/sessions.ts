import * as z from 'zod/mini'
import { ListedFiles } from './files.ts'
import { Operation, Work } from './operations.ts'

export const SessionSummary = z.object({
  id: z.string(),
  /** Empty until DSH has named the session. */
  title: z.string(),
  cwd: z.string(),
  updatedAt: z.number(),
  /** `cold`: not open in the process that answers. Any other state means that this process holds it. */
  state: z.enum(['cold', 'idle', 'running', 'rewinding', 'folding']),
  /** The jobs and subagents that are running, if any. They can outlast a turn. */
  background: z.optional(z.array(Work)),
})
export type SessionSummary = z.infer<typeof SessionSummary>

/** What happened to the conversation after a message and before the next. */
export const Landmark = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('mark'),
    id: z.string(),
    objective: z.string(),
    /** `reopened`: it was folded, and the user has unfolded that. */
    state: z.enum(['open', 'folded', 'reopened']),
  }),
  z.object({
    kind: z.enum(['fold', 'compaction']),
    id: z.string(),
    steps: z.number(),
    foldedChars: z.number(),
    reportChars: z.number(),
    /** `standing`: the model sees the report. `reopened`: unfolded. `covered`: inside a later fold or compaction. */
    state: z.enum(['standing', 'reopened', 'covered']),
  }),
])
export type Landmark = z.infer<typeof Landmark>

/** One of several ways in which the conversation went on from the same point: try `number` of `of`, oldest first. */
export const Try = z.object({
  number: z.number(),
  of: z.number(),
  /** The ids of the branches that hold the try before and the try after. Missing at the ends, and for the present one. */
  previous: z.optional(z.string()),
  next: z.optional(z.string()),
})
export type Try = z.infer<typeof Try>

/** How the agent's work on a message ended. */
export const Ending = z.object({
  /** `open`: it is still under way, or a recall has taken away its last steps. */
  kind: z.enum(['answered', 'stopped', 'failed', 'open']),
  /** The first 200 characters of the last thing that the model said. */
  text: z.string(),
})
export type Ending = z.infer<typeof Ending>

export const Step = z.object({
  number: z.number(),
  time: z.number(),
  /** The first 200 characters of what the model said. */
  text: z.string(),
  /** `subject` is the start of the call's command, path or the like. */
  calls: z.array(z.object({ name: z.string(), subject: z.string(), failed: z.boolean() })),
  ...ListedFiles.shape,
  /** The model sees only a report or summary of this step. It is recallable all the same. */
  folded: z.boolean(),
  /** Where the step asked the user a question: their answer. A recall to before the step takes back both. */
  answer: z.optional(z.string()),
})
export type Step = z.infer<typeof Step>

export const MessageSummary = z.object({
  id: z.string(),
  /** The first 2,000 characters. The method `draft` gives all of it. */
  text: z.string(),
  time: z.number(),
  images: z.number(),
  /** The model sees only a report or summary of this message. It is recallable all the same. */
  folded: z.boolean(),
  ...ListedFiles.shape,
  landmarks: z.array(Landmark),
  /** How many steps it has. The method `steps` lists them. */
  steps: z.number(),
  ending: Ending,
  /** Missing where there is no other try. */
  try: z.optional(Try),
})
export type MessageSummary = z.infer<typeof MessageSummary>

export const Branch = z.object({
  id: z.string(),
  /** Its name everywhere: the start of its first own message, or of `afterMessageId` if it has none. */
  title: z.string(),
  leftAt: z.number(),
  /** The last message that it shares with the conversation; missing where it shares none. */
  afterMessageId: z.optional(z.string()),
  /** Where it parts from the conversation amid that message: the number of its first own step. */
  step: z.optional(z.number()),
  /** The messages that only the branch has, newest first. Empty only if there is a `step`. */
  messages: z.array(MessageSummary),
  /** Which try it is at the point where it parts. Missing where there is no other. */
  try: z.optional(Try),
  /** Of its last message. */
  ending: Ending,
})
export type Branch = z.infer<typeof Branch>

export const SessionView = z.object({
  /** Newest first: message n of `/rewind` is `messages[n - 1]`. */
  messages: z.array(MessageSummary),
  /** Most recently left first. */
  branches: z.array(Branch),
  canUndo: z.boolean(),
  /** What an undo would reverse. */
  undoes: z.optional(Operation),
  /** The conversation ends where the model would reply, as after a recall to a step, so `continue` can go on. */
  canContinue: z.boolean(),
})
export type SessionView = z.infer<typeof SessionView>

export const Image = z.object({
  mediaType: z.enum(['image/png', 'image/jpeg', 'image/webp', 'image/gif']),
  /** Base64. */
  data: z.string(),
  name: z.optional(z.string()),
})
export type Image = z.infer<typeof Image>

export const Draft = z.object({ text: z.string(), images: z.array(Image) })
export type Draft = z.infer<typeof Draft>

export const TranscriptEntry = z.object({
  role: z.enum(['user', 'assistant', 'reasoning', 'call', 'result', 'context', 'report']),
  /** The tool, for a call. */
  name: z.optional(z.string()),
  text: z.string(),
  time: z.number(),
})
export type TranscriptEntry = z.infer<typeof TranscriptEntry>
