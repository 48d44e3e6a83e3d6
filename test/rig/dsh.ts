import { randomUUID } from 'node:crypto'
import { runNode } from '../../scripts/exec.ts'
import { DSH_BIN, NODE } from '../../scripts/paths.ts'
import { Child } from './child.ts'
import { Client } from './client.ts'
import { scratch } from './lifetime.ts'
import type { Model } from './model.ts'
import { dshEnv, type ProfileOptions, prepareProfile } from './profile.ts'
import { Session } from './session.ts'

export interface DshOptions extends ProfileOptions {
  /** `$DSH_HOME`. By default a new folder. */
  home?: string
}

/** Starts DSH's web app on loopback, and answers once it has printed its address. */
export async function serveWeb(profileArgs: string[], port: number, options: { cwd: string; env: NodeJS.ProcessEnv }) {
  const address = ['--no-open', '--host', '127.0.0.1', '--port', String(port)]
  const child = new Child(NODE, [DSH_BIN, ...profileArgs, ...address], options)
  return { child, url: await child.printed(/dsh web: (http:\/\/127\.0\.0\.1:\S+)\s/) }
}

/** On Windows DSH makes a project's folder under another name first, and fails a listing that sees it get renamed. */
const STAGING_RACE = /^handler failure: .*ENOENT.*\.dsh-mkdir-/

/** Calls DSH's own HTTP API, or a plugin's channel. */
export async function callApi<T>(url: string, method: string, payload: object, channel = '/api'): Promise<T> {
  const response = await fetch(new URL(`${channel}/${method}`, url), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
  })
  const text = await response.text()
  if (STAGING_RACE.test(text)) return callApi(url, method, payload, channel)
  if (!response.ok) throw new Error(`${method}: HTTP ${response.status} ${text}`)
  const { result } = JSON.parse(text)
  if (!result.ok) throw new Error(`${method}: ${result.error.code}: ${result.error.message}`)
  return result.value
}

/** Runs one task under the headless profile, and returns what DSH printed. */
export async function runHeadless(model: Model, cwd: string, task: string, options: DshOptions = {}): Promise<string> {
  const home = options.home ?? scratch('home')
  const args = await prepareProfile(home, 'headless', options)
  return runNode([DSH_BIN, ...args, task], { cwd, env: { ...dshEnv(home, model), ...options.env } })
}

/** The real DSH under its web profile. The object, and its sessions, outlive a restart. */
export class Dsh {
  readonly model: Model
  readonly home: string
  url = ''
  child!: Child
  /** What `restart` last laid over the options that this DSH started with. */
  changes: ProfileOptions = {}
  readonly #options: DshOptions
  readonly #clients: Client[] = []

  private constructor(model: Model, options: DshOptions) {
    this.model = model
    this.home = options.home ?? scratch('home')
    this.#options = options
  }

  static async start(model: Model, options: DshOptions = {}): Promise<Dsh> {
    const dsh = new Dsh(model, options)
    await dsh.#boot(options, 0)
    return dsh
  }

  /** Keeps the home, and the port, which the system prompt names. `SIGKILL` is a crash. */
  async restart({ signal, ...changes }: ProfileOptions & { signal?: NodeJS.Signals } = {}): Promise<void> {
    await this.stop(signal)
    this.changes = changes
    await this.#boot({ ...this.#options, ...changes }, Number(new URL(this.url).port))
  }

  /** A second process on the same home. */
  sibling(changes: ProfileOptions = {}): Promise<Dsh> {
    return Dsh.start(this.model, { ...this.#options, ...changes, home: this.home })
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    await this.child.stop(signal)
    this.disconnect()
  }

  /** A client of the plugin's socket that has said `hello`. */
  async connect(): Promise<Client> {
    const client = await Client.connect(this.home, this.child.pid)
    this.#clients.push(client)
    return client
  }

  disconnect(): void {
    for (const client of this.#clients.splice(0)) client.close()
  }

  /** Goes through a workspace, so that DSH's page lists the session. */
  async createSession(cwd: string, options: { agentPreset?: string; sessionId?: string } = {}): Promise<Session> {
    const { workspace } = await this.api<{ workspace: { workspaceId: string } }>('workspace.create', { path: cwd })
    const payload = { workspaceId: workspace.workspaceId, ...options }
    return new Session(this, (await this.api<{ sessionId: string }>('session.create', payload)).sessionId, cwd)
  }

  async sessions(): Promise<{ sessionId: string; running: boolean }[]> {
    return (await this.api<{ items: { sessionId: string; running: boolean }[] }>('session.list')).items
  }

  api<T = unknown>(method: string, payload: object = {}, channel?: string): Promise<T> {
    return callApi(this.url, method, payload, channel)
  }

  async #boot(options: ProfileOptions, port: number): Promise<void> {
    const args = await prepareProfile(this.home, 'web', options)
    const env = { ...dshEnv(this.home, this.model), ...options.env }
    Object.assign(this, await serveWeb(args, port, { cwd: this.home, env }))
  }
}
