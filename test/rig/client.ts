import { once } from 'node:events'
import { globSync, readFileSync } from 'node:fs'
import { connect, type Socket } from 'node:net'
import { join } from 'node:path'
import {
  type CancellationToken,
  createMessageConnection,
  type MessageConnection,
  ResponseError,
} from 'vscode-jsonrpc/node'
import {
  Announcement,
  HOSTS_FOLDER,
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
} from '../../host-plugin/src/protocol/index.ts'
import { until } from './wait.ts'

/** The announcements in a DSH home, those of dead processes included. */
export function announcements(home: string): Announcement[] {
  const cwd = join(home, ...HOSTS_FOLDER)
  return globSync('*.json', { cwd }).flatMap((name) => {
    try {
      return [Announcement.parse(JSON.parse(readFileSync(join(cwd, name), 'utf8')))]
    } catch (error) {
      // A host that starts sweeps the files of dead ones.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return []
      throw error
    }
  })
}

/** A client of the plugin's socket. It checks all that it receives against the protocol. */
export class Client {
  readonly announcement: Announcement
  readonly socket: Socket
  /** For sending what the protocol does not allow. */
  readonly connection: MessageConnection
  /** The answer to `hello`. */
  info: HostInfo | undefined
  readonly #received: { name: string; params: unknown }[] = []

  private constructor(announcement: Announcement, socket: Socket) {
    this.announcement = announcement
    this.socket = socket
    this.connection = createMessageConnection(socket, socket)
    this.connection.onNotification((name, params) => void this.#received.push({ name, params }))
    // Disposing rejects the requests in flight.
    this.connection.onClose(() => this.connection.dispose())
    this.connection.listen()
  }

  /** Connects without saying `hello`. */
  static async open(home: string, pid: number): Promise<Client> {
    const announcement = await until(`the plugin in process ${pid} to announce itself`, () =>
      announcements(home).find((candidate) => candidate.pid === pid),
    )
    const socket = connect(announcement.socket)
    await once(socket, 'connect')
    return new Client(announcement, socket)
  }

  static async connect(home: string, pid: number): Promise<Client> {
    const client = await Client.open(home, pid)
    client.info = await client.call('hello', { token: client.announcement.token })
    return client
  }

  /** A refusal rejects as a `RewindError`, so `assert.rejects(call, { code })` checks it. */
  async call<M extends MethodName>(method: M, params: Params<M>, cancellation?: CancellationToken): Promise<Result<M>> {
    try {
      const result = await this.connection.sendRequest(method, params, ...(cancellation ? [cancellation] : []))
      return METHODS[method].result.parse(result) as Result<M>
    } catch (error) {
      const refusal = error instanceof ResponseError && Refusal.safeParse(error.data).data
      throw refusal ? new RewindError(refusal.code, refusal.subject) : error
    }
  }

  /** All of this name so far, oldest first. */
  notifications<N extends NotificationName>(name: N): Notification<N>[] {
    const received = this.#received.filter((notification) => notification.name === name)
    return received.map(({ params }) => NOTIFICATIONS[name].parse(params) as Notification<N>)
  }

  /** The first that matches, whether it has come already or not. */
  notified<N extends NotificationName>(name: N, matches: (params: Notification<N>) => boolean = () => true) {
    return until(`the notification ${name}`, () => this.notifications(name).find(matches))
  }

  close(): void {
    this.connection.dispose()
    this.socket.destroy()
  }
}
