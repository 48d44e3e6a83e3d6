import { because, METHODS, type MethodName, type Params, RewindError } from '../../protocol/index.ts'
import type { CallOptions, Requests } from './api.ts'

/** Checks what arrived from outside against its method's schema. */
export function parseParams<M extends MethodName>(method: M, params: unknown): Params<M> {
  const parsed = METHODS[method].params.safeParse(params)
  if (parsed.success) return parsed.data as Params<M>
  const faults = parsed.error.issues.slice(0, 5).map((issue) => `${issue.path.join('.') || 'params'} (${issue.code})`)
  throw new RewindError('BAD_REQUEST', `${method}: ${faults.join(', ')}`)
}

/** Serves one request from a client that is allowed in. */
export function dispatch(service: Requests, method: string, params: unknown, options: CallOptions): Promise<unknown> {
  if (method === 'hello' || !Object.hasOwn(METHODS, method))
    throw new RewindError('BAD_REQUEST', because('no-method', method.slice(0, 100)))
  const name = method as keyof Requests
  return service[name](parseParams(name, params) as never, options)
}
