import {
  PAGE_CHANNEL,
  type PageInfo,
  type PageMethod,
  type PageReply,
  type PageReport,
  type Params,
  type Result,
  RewindError,
} from '../protocol/index.ts'
import type { Services } from './shell.ts'

type Route = readonly [channel: string, prefix: string]

const OWN_CHANNEL: Route = [`/${PAGE_CHANNEL}`, '']
const UNDER_API: Route = ['/api', `${PAGE_CHANNEL}/`]

/** The host half, through DSH's connection. A refusal rejects as a `RewindError`. */
export class Host {
  private readonly connection: Services['connection']
  private greeting: Promise<{ route: Route; info: PageInfo }> | undefined

  constructor(connection: Services['connection']) {
    this.connection = connection
  }

  async info(): Promise<PageInfo> {
    return (await this.greet()).info
  }

  async call<M extends PageMethod>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Result<M>> {
    return (await this.send((await this.greet()).route, method, params, signal)) as Result<M>
  }

  async report(report: PageReport): Promise<void> {
    await this.send((await this.greet()).route, 'report', report)
  }

  /** Finds the route that this DSH let the host mount. A failure is not kept, as DSH may be restarting. */
  private greet(): Promise<{ route: Route; info: PageInfo }> {
    const hello = async (route: Route) => ({ route, info: (await this.send(route, 'hello', {})) as PageInfo })
    this.greeting ??= hello(OWN_CHANNEL).catch((error: unknown) =>
      hello(UNDER_API).catch(() => {
        this.greeting = undefined
        throw error
      }),
    )
    return this.greeting
  }

  private async send([channel, prefix]: Route, method: string, params: object, signal?: AbortSignal): Promise<unknown> {
    const answer = await this.connection.rpc.call(channel, prefix + method, params, signal)
    if (!answer.ok) throw new Error(answer.error.message)
    const reply = answer.value as PageReply
    if ('refusal' in reply) throw new RewindError(reply.refusal.code, reply.refusal.subject)
    return reply.result
  }
}

export function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))
}
