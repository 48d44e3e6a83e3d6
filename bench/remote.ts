import { once } from 'node:events'
import { createServer, request as httpRequest } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import type { Child } from '../test/rig/child.ts'

// The benchmark calls into two of its own processes: DSH, and the small one that runs git.

export type Remote<T> = {
  [M in keyof T]: T[M] extends (...args: infer Args) => infer R ? (...args: Args) => Promise<Awaited<R>> : never
}

/** Serves the methods of `target` on loopback, at an address that cannot be guessed, and prints it. */
export function serve(target: object): void {
  const path = `/${crypto.randomUUID()}`
  const server = createServer(async (request, response) => {
    try {
      if (request.url !== path) throw new Error('Not found.')
      const [method, args] = (await json(request)) as [string, unknown[]]
      response.end(JSON.stringify({ value: await Reflect.get(target, method).apply(target, args) }))
    } catch (error) {
      response.end(JSON.stringify({ error: (error as Error).stack }))
    }
  })
  server.keepAliveTimeout = 0
  server.listen(0, '127.0.0.1', () =>
    console.log(`bench: http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`),
  )
}

/** What the process that `child` gives at the time of each call serves. */
export function remote<T>(child: () => Child): Remote<T> {
  const call = async (method: string, args: unknown[]): Promise<unknown> => {
    const url = await child().printed(/bench: (\S+)\s/)
    // `fetch` gives up after five minutes, which git's first capture of a large tree can take.
    const [response] = await once(httpRequest(url, { method: 'POST' }).end(JSON.stringify([method, args])), 'response')
    const { value, error } = (await json(response)) as { value?: unknown; error?: string }
    if (error) throw new Error(error)
    return value
  }
  return new Proxy({} as Remote<T>, {
    get: (_, method: string) => (method === 'then' ? undefined : (...args: unknown[]) => call(method, args)),
  })
}
