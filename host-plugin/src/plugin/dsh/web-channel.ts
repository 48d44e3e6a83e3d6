import type { HostConnectionHandle } from '@deepseek-ai/dsh-client-connection'
import { PAGE_CHANNEL, PAGE_PROJECTION, type PageReply, PageRevision } from '../../protocol/index.ts'
import { loseFeature } from './features.ts'
import { nextRevision, UNMOVED } from './page-events.ts'
import type { Context } from './types.ts'

export interface PageServer {
  readonly methods: readonly string[]
  answer(method: string, params: unknown, signal: AbortSignal): Promise<PageReply>
}

interface Route {
  readonly path: string
  readonly methods: readonly string[]
  readonly requestBody: 'buffered'
  fetch(request: Request): Promise<Response>
}

/** A later DSH also has `fetch`, whose routes lie behind its login. From 0.1.5 on, its `rpc.handle` throws. */
export type Connection = Pick<HostConnectionHandle, 'rpc'> & { readonly fetch?: { register(route: Route): unknown } }

export function mountChannel(connection: Connection, { methods, answer }: PageServer): void {
  if (!connection.fetch) {
    connection.rpc.handle(
      `/${PAGE_CHANNEL}`,
      async (method, params, signal) => ({ ok: true, value: await answer(method, params, signal) }),
      { authority: 'loopback' },
    )
    return
  }
  for (const method of methods) {
    connection.fetch.register({
      path: `/api/${PAGE_CHANNEL}/${method}`,
      methods: ['POST'],
      requestBody: 'buffered',
      async fetch(request) {
        // Another site can post a form with no preflight, but not JSON.
        if (!request.headers.get('content-type')?.startsWith('application/json'))
          return new Response('The content type must be application/json.', { status: 415 })
        const envelope = await request.json().catch(() => undefined)
        if (!envelope) return new Response('The body is not a JSON request.', { status: 400 })
        const value = await answer(method, envelope.payload, request.signal)
        return Response.json({ type: 'server-response', rpcId: envelope.rpcId, result: { ok: true, value } })
      },
    })
  }
}

/** In both spellings: from 0.1.1 on, `stateSchema` and `wire` take the place of `schema` and `view`. */
const PROJECTION = {
  key: PAGE_PROJECTION,
  stateVersion: 1,
  init: () => UNMOVED,
  apply: nextRevision,
  schema: PageRevision,
  view: (state: PageRevision) => state,
  stateSchema: PageRevision,
  wire: { viewSchema: PageRevision, view: (state: PageRevision) => state },
}

/** Where DSH serves its page: answers the browser half, and has DSH tell it when to ask again. */
export function servePage(ctx: Context, server: PageServer): void {
  const using = <T>(name: string, use: (service: T) => unknown): void => {
    ctx.inject([name], async (scope) => {
      try {
        await use(scope.get(name))
      } catch (error) {
        loseFeature('page', error)
      }
    })
  }
  using<Connection>('connection', (connection) => mountChannel(connection, server))
  using<{ register(definition: object): unknown }>('sessionProjections', (registry) => registry.register(PROJECTION))
}
