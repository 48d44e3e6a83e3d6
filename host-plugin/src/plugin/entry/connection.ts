import { createHash, timingSafeEqual } from 'node:crypto'
import type { Socket } from 'node:net'
import {
  type CancellationToken,
  createMessageConnection,
  ErrorCodes,
  Message,
  ResponseError,
  SocketMessageReader,
  SocketMessageWriter,
} from 'vscode-jsonrpc/node'
import {
  type HostInfo,
  MAX_REQUEST_BYTES,
  type Notification,
  type NotificationName,
  RewindError,
  toRefusal,
} from '../../protocol/index.ts'
import type { Requests } from './api.ts'
import { dispatch, parseParams } from './dispatch.ts'
import type { Pushes } from './session-list.ts'

const MAX_BYTES_BEFORE_HELLO = 64 * 1024
const HELLO_TIMEOUT_MS = 10_000
const PROGRESS_EVERY_MS = 50

export interface Served {
  readonly token: string
  readonly service: Requests
  readonly pushes: Pushes
  info(): HostInfo
}

function sameSecret(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest()
  return timingSafeEqual(digest(a), digest(b))
}

/** Speaks JSON-RPC with one client. Anything that is not a message of a bearable size ends the connection. */
export function serveClient(socket: Socket, { token, service, pushes, info }: Served): void {
  const drop = (): unknown => socket.destroy()
  const helloTimer = setTimeout(drop, HELLO_TIMEOUT_MS).unref()
  const closed = new AbortController()
  let admitted = false
  let unread = 0
  socket.on('error', drop).on('data', (chunk) => {
    unread += chunk.length
    if (unread > (admitted ? MAX_REQUEST_BYTES : MAX_BYTES_BEFORE_HELLO)) drop()
  })
  const reader = new SocketMessageReader(socket)
  // The timer for half a message would set itself again for good, also once the client has gone.
  reader.partialMessageTimeout = 0
  const connection = createMessageConnection(reader, new SocketMessageWriter(socket), undefined, {
    messageStrategy: {
      handleMessage: (message, next) =>
        Message.isRequest(message) || Message.isNotification(message) ? next(message) : void drop(),
    },
  })
  const notify = <N extends NotificationName>(name: N, params: Notification<N>): void => {
    if (!socket.destroyed) connection.sendNotification(name, params).catch(drop)
  }
  const sessionChanged = (summary: Notification<'sessionChanged'>): void => notify('sessionChanged', summary)
  const quarantineChanged = (): void => notify('quarantineChanged', {})

  function hello(params: unknown): HostInfo {
    if (!sameSecret(parseParams('hello', params).token, token)) throw new RewindError('UNAUTHORIZED')
    if (!admitted) pushes.on('sessionChanged', sessionChanged).on('quarantineChanged', quarantineChanged)
    admitted = true
    clearTimeout(helloTimer)
    return info()
  }

  function serve(method: string, params: unknown, cancellation: CancellationToken): unknown {
    if (method === 'hello') return hello(params)
    if (!admitted) throw new RewindError('UNAUTHORIZED')
    const controller = new AbortController()
    if (cancellation.isCancellationRequested) controller.abort()
    cancellation.onCancellationRequested(() => controller.abort())
    let last = { phase: '', time: 0 }
    return dispatch(service, method, params, {
      signal: controller.signal,
      client: closed.signal,
      onProgress(progress) {
        if (progress.phase === last.phase && Date.now() - last.time < PROGRESS_EVERY_MS) return
        last = { phase: progress.phase, time: Date.now() }
        notify('progress', { ...progress, sessionId: (params as { sessionId: string }).sessionId })
      },
    })
  }

  connection.onRequest(async (method, params, cancellation) => {
    if (admitted) unread = 0
    try {
      return await serve(method, params, cancellation)
    } catch (error) {
      const refusal = toRefusal(error)
      return new ResponseError(
        ErrorCodes.InvalidRequest,
        new RewindError(refusal.code, refusal.subject).message,
        refusal,
      )
    }
  })
  connection.onError(drop)
  socket.on('close', () => {
    closed.abort()
    clearTimeout(helloTimer)
    pushes.off('sessionChanged', sessionChanged).off('quarantineChanged', quarantineChanged)
    connection.dispose()
  })
  connection.listen()
}
