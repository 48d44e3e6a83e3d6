import { codeOf } from '../platform/errno.ts'
import type { Progress, Refusal } from '../protocol/index.ts'

const MAX_CAUSES = 8

/** A call that `hasControl` gets a `CallControl` as its last argument. */
export type ToWorker = { id: number; method: string; args: unknown[]; hasControl: boolean } | { cancel: number }

export type FromWorker =
  | { id: number; value: unknown }
  | { id: number; refusal: Refusal; fault: Fault }
  | { id: number; progress: Progress }
  /** A failure of work that no call waits for. */
  | { fault: Fault }

/** An error as plain data. Posting the error itself would lose its name and its code. */
export interface Fault {
  name: string
  message: string
  stack?: string
  code?: string
  cause?: Fault
}

export function toFault(error: unknown, depth = 0): Fault {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) }
  const { name, message, stack } = error
  const cause = error.cause !== undefined && depth < MAX_CAUSES ? toFault(error.cause, depth + 1) : undefined
  return { name, message, stack, code: codeOf(error), cause }
}

export function fromFault({ name, message, stack, code, cause }: Fault): Error {
  const error = new Error(message, cause && { cause: fromFault(cause) })
  return Object.assign(error, { name, stack: stack ?? `${name}: ${message}` }, code === undefined ? {} : { code })
}
