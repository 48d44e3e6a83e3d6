import * as z from 'zod/mini'
import { FileDiff } from './files.ts'

export const SessionSummary = z.object({
  id: z.string(),
  /** Empty until DSH has named the session. */
  title: z.string(),
  cwd: z.string(),
  updatedAt: z.number(),
  /** `cold`: not open in the process that answers. Any other state means that this process holds it. */
  state: z.enum(['cold', 'idle', 'running', 'rewinding', 'folding']),
})
export type SessionSummary = z.infer<typeof SessionSummary>

/** What happened to the conversation after a message and before the next. */
export const Landmark = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('mark'), id: z.string(), objective: z.string(), state: z.enum(['open', 'folded']) }),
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

export const MessageSummary = z.object({
  id: z.string(),
  /** The first 2,000 characters. The method `draft` gives all of it. */
  text: z.string(),
  time: z.number(),
  images: z.number(),
  /** The model sees only a report or summary of this message. It is recallable all the same. */
  folded: z.boolean(),
  /** The net changes made between this message and the next, without line counts: `changes` gives those. */
  files: z.array(FileDiff),
  landmarks: z.array(Landmark),
})
export type MessageSummary = z.infer<typeof MessageSummary>

export const Branch = z.object({
  id: z.string(),
  leftAt: z.number(),
  /** The last message that it shares with the conversation; missing where it shares none. */
  afterMessageId: z.optional(z.string()),
  /** The messages that only the branch has, newest first. */
  messages: z.array(MessageSummary),
})
export type Branch = z.infer<typeof Branch>

export const SessionView = z.object({
  /** Newest first: message n of `/rewind` is `messages[n - 1]`. */
  messages: z.array(MessageSummary),
  /** Most recently left first. */
  branches: z.array(Branch),
  canUndo: z.boolean(),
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
