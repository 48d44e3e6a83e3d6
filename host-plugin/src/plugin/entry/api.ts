import type { FoldResult, MethodName, Outcome, Params, Progress, Result } from '../../protocol/index.ts'
import type { Agent } from '../dsh/types.ts'

export interface CallOptions {
  readonly signal?: AbortSignal
  /** Stands for the socket's client that asks, and aborts as that goes. */
  readonly client?: AbortSignal
  onProgress?(progress: Progress): void
}

/** Each request of the protocol, as a method. */
export type Requests = {
  readonly [M in Exclude<MethodName, 'hello'>]: (params: Params<M>, options?: CallOptions) => Promise<Result<M>>
}

/** The service `ctx.rewind`. Each method fails with a `RewindError`. */
export interface RewindService extends Requests {
  /** Folds the agent's steps since its innermost open checkpoint into a report. */
  rewind(agent: Agent, signal?: AbortSignal): Promise<FoldResult>
  /** Plans a move and carries it out, with no preview in between. */
  move(params: Omit<Params<'apply'>, 'planId'>, options?: CallOptions): Promise<Outcome>
}
