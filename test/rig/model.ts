import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { type Reply, say } from './replies.ts'
import { objectionTo, textOf, type WireMessage } from './transcript.ts'

export interface ModelRequest {
  /** DSH's own requests for a title or a compaction never take a scripted reply. */
  kind: 'agent' | 'title' | 'compaction'
  /** The HTTP body, for comparing byte by byte. */
  raw: string
  /** The messages as JSON, without the system prompt and the tools, whose words a search would find too. */
  chat: string
  body: {
    model: string
    messages: WireMessage[]
    tools?: { function: { name: string; description: string } }[]
    max_tokens?: number
    thinking?: { type: string }
  }
  headers: IncomingHttpHeaders
  sessionId: string | undefined
  /** By `performance.now()`. */
  receivedAt: number
  answeredAt?: number
}

export type Step = Reply | ((request: ModelRequest) => Reply | Promise<Reply>)
export type Route = (request: ModelRequest) => Reply | undefined | Promise<Reply | undefined>

/** A scripted chat-completions provider on loopback, as strict as the strictest real one. */
export class Model {
  readonly requests: ModelRequest[] = []
  /** Each request that was refused, and each script that threw. A test must leave this empty. */
  readonly violations: string[] = []
  /** Sees every request first. Where it gives no reply, the script does. */
  route: Route | undefined
  readonly #steps: Step[] = []
  #calls = 0
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: Error) => {
      if (!request.complete) return
      this.violations.push(error.message)
      fail(response, 400, error.message)
    })
  })

  static async start(): Promise<Model> {
    const model = new Model()
    await once(model.#server.listen(0, '127.0.0.1'), 'listening')
    return model
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
  }

  /** Queues the replies to the next `agent` requests. Once they run out, the model says "ok". */
  script(...steps: Step[]): void {
    this.#steps.push(...steps)
  }

  last(kind: ModelRequest['kind'] = 'agent'): ModelRequest {
    const request = this.requests.findLast((candidate) => candidate.kind === kind)
    if (!request) throw new Error(`The model has had no ${kind} request.`)
    return request
  }

  reset(): void {
    this.route = undefined
    for (const list of [this.#steps, this.requests, this.violations]) list.length = 0
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections()
    await once(this.#server, 'close')
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!incoming.url?.endsWith('/chat/completions')) return fail(response, 404, 'Not scripted.')
    const request = toRequest(await text(incoming), incoming.headers)
    this.requests.push(request)
    const objection = objectionTo(request.body.messages)
    if (objection) throw new Error(objection)
    const reply = (await this.route?.(request)) ?? (await this.#scripted(request))
    if (reply.status) return fail(response, reply.status, reply.text ?? 'Scripted failure.')
    await this.#stream(request, reply, response)
  }

  #scripted(request: ModelRequest): Reply | Promise<Reply> {
    if (request.kind === 'title') return say('Scripted session')
    if (request.kind === 'compaction') return say('Scripted summary.')
    const step = this.#steps.shift() ?? say('ok')
    return typeof step === 'function' ? step(request) : step
  }

  async #stream(request: ModelRequest, reply: Reply, response: ServerResponse): Promise<void> {
    const send = (delta: object, finish_reason: string | null = null, usage?: object) => {
      const choices = [{ index: 0, delta, finish_reason }]
      response.write(`data: ${JSON.stringify({ id: 'scripted', model: request.body.model, choices, usage })}\n\n`)
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    send({ role: 'assistant' })
    if (reply.reasoning) send({ reasoning_content: reply.reasoning })
    if (reply.text) send({ content: reply.text })
    for (const [index, { name, args = {}, id = `call_${++this.#calls}` }] of (reply.calls ?? []).entries()) {
      send({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: JSON.stringify(args) } }] })
    }
    await reply.hold
    request.answeredAt = performance.now()
    const usage = reply.usage ?? { prompt_tokens: Math.ceil(request.raw.length / 4), completion_tokens: 8 }
    send({}, reply.finish ?? (reply.calls?.length ? 'tool_calls' : 'stop'), usage)
    response.end('data: [DONE]\n\n')
  }
}

function toRequest(raw: string, headers: IncomingHttpHeaders): ModelRequest {
  const body: ModelRequest['body'] = JSON.parse(raw)
  const [first] = body.messages
  const isTitle = !body.tools && first && /title/i.test(textOf(first))
  const kind = headers['x-deepseek-harness-compact'] ? 'compaction' : isTitle ? 'title' : 'agent'
  const sessionId = headers['x-deepseek-harness-session-id']?.toString()
  const chat = JSON.stringify(body.messages.filter(({ role }) => role !== 'system'))
  return { kind, raw, chat, body, headers, sessionId, receivedAt: performance.now() }
}

function fail(response: ServerResponse, status: number, message: string): void {
  if (!response.headersSent) response.writeHead(status, { 'content-type': 'application/json' })
  response.end(JSON.stringify({ error: { message } }))
}
