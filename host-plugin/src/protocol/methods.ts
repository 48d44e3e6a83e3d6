import * as z from 'zod/mini'
import { Diagnosis } from './doctor.ts'
import { PlanOptions } from './file-plan.ts'
import { FileDiff, Hash, Hunk } from './files.ts'
import { PageView } from './page.ts'
import { Id, Outcome, Plan, StepNumber, Target } from './plan.ts'
import { DiskUsage, QuarantineSlot } from './quarantine.ts'
import { Draft, SessionSummary, SessionView, Step, TranscriptEntry } from './sessions.ts'

const session = { sessionId: Id }
const message = { ...session, messageId: Id }
const messageOrStep = { ...message, step: z.optional(StepNumber) }
/** Ends the turn, and the jobs and subagents that the range started, instead of refusing with `AGENT_BUSY`. */
const stop = z.optional(z.boolean())
const planned = { ...session, target: Target, options: z.optional(PlanOptions) }
const quarantined = { ...session, slot: Id, name: z.string() }
const Bytes = z.object({ base64: z.string() })

export const HostInfo = z.object({
  /** Whether this process can open a cold session. */
  canResume: z.boolean(),
  /** DSH's own page, where this process serves one. `#session=<id>` opens a session in it. */
  webUrl: z.optional(z.string()),
})
export type HostInfo = z.infer<typeof HostInfo>

export const FoldResult = z.object({
  /** The checkpoint, or the message, that the fold began at. */
  markId: z.string(),
  foldedNodes: z.number(),
  /** The log positions of the first and the last node folded. */
  start: z.number(),
  end: z.number(),
  foldedChars: z.number(),
  reportChars: z.number(),
})
export type FoldResult = z.infer<typeof FoldResult>

function method<P extends z.core.$ZodLooseShape, R extends z.ZodMiniType>(params: P, result: R) {
  return { params: z.strictObject(params), result }
}

/** Every request, by name. Each takes one object; a failure carries a `Refusal` as the error's `data`. */
export const METHODS = {
  /** The first request on a socket. */
  hello: method({ token: z.string() }, HostInfo),
  /** Sessions that work in, under or above one of `folders` (all, without it), newest first. Loads no log. */
  sessions: method({ folders: z.optional(z.array(z.string())) }, z.array(SessionSummary)),
  view: method(session, SessionView),
  /** What DSH's own page shows of a session, a subagent's too. */
  page: method(session, PageView),
  /** Oldest first. */
  steps: method(message, z.array(Step)),
  /** What the agent changed between a message and the next, or in one of its steps, with line counts: to every file, or to `path`. */
  changes: method({ ...messageOrStep, path: z.optional(z.string()) }, z.array(FileDiff)),
  /** The runs of changed lines between the two sides of a `FileDiff`. None where a side is not text. */
  hunks: method({ ...session, before: Hash, after: Hash }, z.array(Hunk)),
  /** Merges two edits of the text `base` as a recall would. Where they clash, `mine` wins and `clean` is false. */
  merge: method(
    { base: z.string(), mine: z.string(), theirs: z.string() },
    z.object({ text: z.string(), clean: z.boolean() }),
  ),
  /**
   * The conversation in full, or the branch `branchId` from the session's start. With `foldId`, that fold's or
   * compaction's report and then the steps it replaced.
   */
  transcript: method({ ...session, foldId: z.optional(Id), branchId: z.optional(Id) }, z.array(TranscriptEntry)),
  /** A message as it was sent, also once it is recalled. With `step`, the user's answer in that step, or nothing. */
  draft: method(messageOrStep, Draft),
  send: method({ ...session, draft: Draft }, z.null()),
  /** Sets the agent going from where the conversation ends, with no new message. Answers once that is queued. */
  continue: method(session, z.null()),
  /** Ends the session's turn, subagents and jobs, and answers once it is idle. With `target`, only what that move needs. */
  stop: method({ ...session, target: z.optional(Target) }, z.null()),
  plan: method(planned, Plan),
  /**
   * Cancellable until it commits. Reports progress. After a `stop` the plan is made anew. It goes ahead unless it
   * takes something of the user's that the plan `planId` did not show, which is `PLAN_STALE`.
   */
  apply: method({ ...planned, planId: z.string(), stop }, Outcome),
  /**
   * What one of the latest moves did, also after a restart: the move `operationId`, the one that an `apply` of `planId`
   * made, or else the session's latest. `null` if there was none. Waits for a move that is under way, so it tells what
   * became of an `apply` whose reply was lost.
   */
  outcome: method({ ...session, operationId: z.optional(Id), planId: z.optional(z.string()) }, z.nullable(Outcome)),
  /** Cancellable. Reports progress. */
  fold: method({ ...message, focus: z.optional(z.string()), stop }, z.extend(FoldResult, { operationId: z.string() })),
  /** The bytes of a `FileState` that this session's changes or plan named. */
  content: method({ ...session, hash: Hash }, Bytes),
  /** Newest first, for every session of this DSH home. */
  quarantine: method({}, z.array(QuarantineSlot)),
  quarantineRead: method(quarantined, Bytes),
  /** Writes the file to where it came from. What is there now goes to the quarantine. */
  quarantinePutBack: method(quarantined, z.null()),
  /** Deletes for good: one file, one slot, or all of a session. */
  quarantineDiscard: method({ ...session, slot: z.optional(Id), name: z.optional(z.string()) }, z.null()),
  usage: method({}, DiskUsage),
  doctor: method({}, Diagnosis),
  /**
   * All the files in which this editor has unsaved changes, until it says otherwise or disconnects. A plan that writes
   * one has the note `unsaved-editors`. Another client's move that has had no such note is refused once.
   */
  unsaved: method({ paths: z.array(z.string()) }, z.null()),
  /** An editor is about to save `path`. Awaiting the answer keeps the agent's earlier change apart from the save. */
  willSave: method({ path: z.string() }, z.null()),
  /** An editor saved `path` with these bytes: the change is the user's, whatever the agent is running. */
  didSave: method({ path: z.string(), hash: Hash }, z.null()),
}

export type MethodName = keyof typeof METHODS
export type Params<M extends MethodName> = z.infer<(typeof METHODS)[M]['params']>
export type Result<M extends MethodName> = z.infer<(typeof METHODS)[M]['result']>

export const Progress = z.object({
  phase: z.enum(['checking', 'quarantining', 'restoring', 'conversation', 'reporting']),
  /** Files for a recall; characters of the report for a fold, which has no total. */
  done: z.number(),
  total: z.optional(z.number()),
})
export type Progress = z.infer<typeof Progress>

/** What a host pushes to each client that said `hello`. */
export const NOTIFICATIONS = {
  /** The summary or the view of a session that this process holds, or just let go, is different now; or `sessions` answered before DSH had found this one. */
  sessionChanged: SessionSummary,
  quarantineChanged: z.object({}),
  /** Sent only to the client whose `apply` or `fold` it is. A session runs one at a time. */
  progress: z.extend(Progress, session),
}

export type NotificationName = keyof typeof NOTIFICATIONS
export type Notification<N extends NotificationName> = z.infer<(typeof NOTIFICATIONS)[N]>
