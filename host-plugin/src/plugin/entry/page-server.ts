import { because, PAGE_METHODS, type PageInfo, PageReport, RewindError, toRefusal } from '../../protocol/index.ts'
import type { PageServer } from '../dsh/web-channel.ts'
import type { Requests } from './api.ts'
import { dispatch } from './dispatch.ts'
import type { PageState } from './page-state.ts'

/** The part of the service that DSH's page may use, and the two requests that only the page makes. */
export function pageServer(service: Requests, page: PageState, info: Promise<PageInfo>): PageServer {
  const methods: readonly string[] = ['hello', 'report', ...PAGE_METHODS]
  const serve = (method: string, params: unknown, signal: AbortSignal): unknown => {
    if (!methods.includes(method)) throw new RewindError('BAD_REQUEST', because('no-method', method.slice(0, 100)))
    if (method === 'hello') return info
    if (method !== 'report') return dispatch(service, method, params, { signal })
    const report = PageReport.safeParse(params)
    if (!report.success) throw new RewindError('BAD_REQUEST', method)
    page.set(report.data)
    return null
  }
  return {
    methods,
    async answer(method, params, signal) {
      try {
        return { result: await serve(method, params, signal) }
      } catch (error) {
        return { refusal: toRefusal(error) }
      }
    },
  }
}
