import type { Progress, Refusal } from '../protocol/index.ts'

/** `watched` calls get a `CallControl` as their last argument. */
export type ToWorker = { id: number; method: string; args: unknown[]; watched: boolean } | { cancel: number }

export type FromWorker =
  | { id: number; value: unknown }
  | { id: number; refusal: Refusal }
  | { id: number; progress: Progress }
  | { log: string }
