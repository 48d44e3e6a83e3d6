import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import type { CancellationToken, Disposable, MessageConnection } from 'vscode-jsonrpc/node'
import { NotConnected } from '../errors.ts'
import {
  type Announcement,
  type HostInfo,
  METHODS,
  type MethodName,
  NOTIFICATIONS,
  type Notification,
  type NotificationName,
  type Params,
  Refusal,
  type Result,
  RewindError,
} from '../protocol.ts'

/** Rejects when nothing listens, as with an announcement that a killed process left behind. */
export async function dial({ socket: path }: Announcement): Promise<Socket> {
  const socket = connect({ path })
  await once(socket, 'connect')
  return socket
}

/** The connection to one DSH process. */
export class Host {
  readonly announcement: Announcement
  readonly closed: Promise<void>
  info: HostInfo = { canResume: false }
  private readonly socket: Socket
  private readonly rpc: MessageConnection

  static async connect(announcement: Announcement): Promise<Host> {
    // Loaded on demand, which keeps it out of the extension's activation.
    const { createMessageConnection, SocketMessageReader, SocketMessageWriter } = await import('vscode-jsonrpc/node')
    const socket = await dial(announcement)
    const rpc = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket))
    return new Host(announcement, socket, rpc)
  }

  private constructor(announcement: Announcement, socket: Socket, rpc: MessageConnection) {
    this.announcement = announcement
    this.socket = socket
    this.rpc = rpc
    // Only disposal rejects the requests that still wait for an answer.
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(() => this.rpc.dispose())
    this.rpc.listen()
  }

  async greet(): Promise<void> {
    this.info = await this.request('hello', { token: this.announcement.token })
  }

  async request<M extends MethodName>(method: M, params: Params<M>, token?: CancellationToken): Promise<Result<M>> {
    try {
      // A token that is undefined would be sent as a second parameter.
      const result = await this.rpc.sendRequest(method, params, ...(token ? [token] : []))
      return METHODS[method].result.parse(result) as Result<M>
    } catch (error) {
      const refusal = Refusal.safeParse(error instanceof Error && 'data' in error ? error.data : undefined).data
      if (refusal) throw new RewindError(refusal.code, refusal.subject)
      throw this.socket.destroyed ? new NotConnected(`DSH ended during ${method}`, { cause: error }) : error
    }
  }

  /** One listener for each name. */
  on<N extends NotificationName>(name: N, listener: (value: Notification<N>) => void): Disposable {
    return this.rpc.onNotification(name, (value: unknown) => {
      listener(NOTIFICATIONS[name].parse(value) as Notification<N>)
    })
  }

  dispose(): void {
    this.socket.destroy()
  }
}
