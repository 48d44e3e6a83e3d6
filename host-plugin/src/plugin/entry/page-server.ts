import { PAGE_METHODS, type PageInfo, RewindError, toRefusal } from '../../protocol/index.ts'
import type { PageServer } from '../dsh/web-channel.ts'
import type { Requests } from './api.ts'
import { dispatch } from './dispatch.ts'

/** The part of the service that DSH's page may use. */
export function pageServer(service: Requests, info: Promise<PageInfo>): PageServer {
  const methods: readonly string[] = ['hello', ...PAGE_METHODS]
  return {
    methods,
    async answer(method, params, signal) {
      try {
        if (!methods.includes(method)) throw new RewindError('BAD_REQUEST', `no method ${method.slice(0, 100)}`)
        return { result: await (method === 'hello' ? info : dispatch(service, method, params, { signal })) }
      } catch (error) {
        return { refusal: toRefusal(error) }
      }
    },
  }
}
