import type { SessionId } from '@deepseek-ai/dsh-session'
import { messageOf, RewindError } from '../../../protocol/index.ts'
import type { Context } from '../types.ts'

type Proxy = NonNullable<Context['apiProxy']>
type Prompt = Parameters<Proxy['sessions']['prompt']>[0]

/** What DSH's own page calls: it gives a session the tools of its preset, and checks a prompt's model and images. */
export interface SessionApi {
  resume(sessionId: SessionId, cwd: string): Promise<void>
  queuePrompt(sessionId: SessionId, content: Prompt['payload']['content']): Promise<void>
}

/** From 0.1.2 on, in place of `apiProxy`. */
interface SessionController {
  resolveAgent(sessionId: SessionId): Promise<{ error?: { code: string; message: string } }>
  prompt(request: Prompt['payload'] & { requestId: string }, signal: AbortSignal): Promise<unknown>
}

function throughProxy({ sessions }: Proxy): SessionApi {
  const rpcId = () => crypto.randomUUID() as Prompt['rpcId']
  return {
    async resume(sessionId, cwd) {
      const { result } = await sessions.create({ rpcId: rpcId(), payload: { sessionId, cwd } })
      if (!result.ok) throw new RewindError('CANNOT_RESUME', result.error.message)
    },
    async queuePrompt(sessionId, content) {
      const { result } = await sessions.prompt({ rpcId: rpcId(), payload: { sessionId, mode: 'queue', content } })
      if (!result.ok) throw new RewindError('BAD_REQUEST', result.error.message)
    },
  }
}

function throughController(controller: SessionController): SessionApi {
  return {
    async resume(sessionId) {
      const { error } = await controller.resolveAgent(sessionId)
      if (!error) return
      // DSH's own lock on the log. 0.1.5 reports it as an internal failure that names the error.
      const held = error.code === 'session/writer-held' || error.message.includes('SessionAlreadyOwnedError')
      throw new RewindError(held ? 'SESSION_HELD' : 'CANNOT_RESUME', error.message, { cause: error })
    },
    async queuePrompt(sessionId, content) {
      const request = { requestId: crypto.randomUUID(), sessionId, mode: 'queue' as const, content }
      await controller.prompt(request, new AbortController().signal).catch((cause: unknown) => {
        throw new RewindError('BAD_REQUEST', messageOf(cause), { cause })
      })
    },
  }
}

/** Only a profile with a page has one. */
export function sessionApi(ctx: Context): SessionApi | undefined {
  const controller: SessionController | undefined = ctx.get('sessionController')
  const proxy = ctx.get('apiProxy')
  return controller ? throughController(controller) : proxy && throughProxy(proxy)
}

/** From 0.2.3 on, the plugin that guards the page adds its login address to a list when this event asks for it. */
type AskForEntries = (
  server: object,
  event: 'webserver/entry-url',
  origin: string,
  entries: { url: string; open: boolean }[],
) => void

/** The address of DSH's own page, where this process serves one. It holds the login token where DSH asks for one. */
export function webUrl(ctx: Context): string | undefined {
  const server = ctx.get('webServer')
  if (!server?.port) return undefined
  const origin = `http://127.0.0.1:${server.port}`
  const connection = ctx.get('connection') as { authenticatedUrl?(url: string): string } | undefined
  if (connection?.authenticatedUrl) return connection.authenticatedUrl(`${origin}/`)
  const entries: Parameters<AskForEntries>[3] = []
  const events = ctx as unknown as { emit: AskForEntries }
  events.emit(server, 'webserver/entry-url', origin, entries)
  return entries.find((entry) => entry.open)?.url ?? `${origin}/`
}
