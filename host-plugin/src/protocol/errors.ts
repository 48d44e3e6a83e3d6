import * as z from 'zod/mini'
import { modelText } from './refusals.ts'

export const ErrorCode = z.enum([
  'NO_CHECKPOINT',
  'EMPTY_REGION',
  'UNBALANCED',
  'FOLD_IN_PROGRESS',
  'CHANGED',
  'SHRINK',
  'REPORT_FAILED',
  'AGENT_BUSY',
  'NO_SUCH_SESSION',
  'NO_SUCH_MESSAGE',
  'NO_SUCH_STEP',
  'NO_SUCH_BRANCH',
  'NO_SUCH_FILE',
  'NO_SUCH_CHANGE',
  'NOTHING_TO_UNDO',
  'NOT_LATEST',
  'NOTHING_TO_UNFOLD',
  'NOTHING_TO_CONTINUE',
  'UNSAVED_EDITORS',
  'PLAN_STALE',
  'CONTEXT_TOO_LARGE',
  'TOO_LARGE',
  'SESSION_HELD',
  'CANNOT_RESUME',
  'WORKSPACE_LOCKED',
  'WORKSPACE_MOVED',
  'PATH_BLOCKED',
  'WRITE_FAILED',
  'UNFINISHED',
  'CANCELLED',
  'UNSUPPORTED_HOST',
  'UNSUPPORTED_STORE',
  'UNAUTHORIZED',
  'BAD_REQUEST',
  'BAD_COMMAND',
  'INTERNAL',
])
export type ErrorCode = z.infer<typeof ErrorCode>

/** A `RewindError` as it crosses a socket or a thread. `subject` is a path, numbers or a `because`, never a sentence. */
export const Refusal = z.object({ code: ErrorCode, subject: z.string() })
export type Refusal = z.infer<typeof Refusal>

/** Every refusal and failure of the product. The message holds the code, since a model sees nothing else. */
export class RewindError extends Error implements Refusal {
  override readonly name = 'RewindError'
  readonly code: ErrorCode
  readonly subject: string

  constructor(code: ErrorCode, subject = '', options?: ErrorOptions) {
    super(`${code}: ${modelText({ code, subject })}`, options)
    this.code = code
    this.subject = subject
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

export function toRefusal(error: unknown): Refusal {
  if (error instanceof RewindError) return { code: error.code, subject: error.subject }
  return {
    code: error instanceof Error && error.name === 'AbortError' ? 'CANCELLED' : 'INTERNAL',
    subject: messageOf(error),
  }
}
