import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Disposable, EventEmitter } from 'vscode'
import { NotConnected } from '../errors.ts'
import { unlessMissing } from '../paths.ts'
import {
  Announcement,
  HOSTS_FOLDER,
  messageOf,
  type Notification,
  PROTOCOL_VERSION,
  type SessionSummary,
} from '../protocol.ts'
import { atMost } from '../timing.ts'
import { log } from '../ui/log.ts'
import { dial, Host } from './connection.ts'
import { dshHome } from './settings.ts'
import { watchFolder } from './watch.ts'

/** How long one suspended DSH process may keep a command from using the others. */
export const PATIENCE_MS = 5000

/** Keeps a connection to every DSH process that announces itself in the DSH home. */
export class Hosts implements Disposable {
  private readonly changed = new EventEmitter<void>()
  private readonly sessionChanged = new EventEmitter<{ host: Host; summary: SessionSummary }>()
  private readonly quarantineChanged = new EventEmitter<void>()
  private readonly progressed = new EventEmitter<Notification<'progress'>>()
  readonly onDidChange = this.changed.event
  readonly onDidChangeSession = this.sessionChanged.event
  readonly onDidChangeQuarantine = this.quarantineChanged.event
  readonly onDidProgress = this.progressed.event

  /** In the order in which they answered. */
  connected: readonly Host[] = []
  /** Live processes whose plugin speaks another protocol. */
  incompatible: readonly Announcement[] = []
  /** Settles once the processes that are there now have been tried. */
  ready: Promise<void> = Promise.resolve()

  /** Connections by token, from the moment they are dialled. */
  private readonly attempts = new Map<string, Promise<Host | undefined>>()
  private folder: string | undefined
  private watcher: Disposable | undefined
  private latestScan = 0

  /** Looks again, in the home that the settings name now. */
  refresh(): Promise<void> {
    const folder = join(dshHome(), ...HOSTS_FOLDER)
    if (folder !== this.folder) {
      this.dispose()
      this.folder = folder
      log.info(`Looking for DSH in ${folder}`)
      this.watcher = watchFolder(
        folder,
        () => void this.refresh(),
        (error) => log.warn(`Cannot watch ${folder}: ${messageOf(error)}`),
      )
    }
    const scan = this.scan(folder).catch((error) => log.error(`Cannot read ${folder}: ${messageOf(error)}`))
    this.ready = atMost(PATIENCE_MS, scan)
    return this.ready
  }

  /** The process for whatever no process holds. It stays the same while it lives, so a cold session opens only once. */
  primary(): Host {
    const host = this.connected.find(({ info }) => info.canResume) ?? this.connected[0]
    if (!host) throw new NotConnected('No DSH process is connected')
    return host
  }

  private async scan(folder: string): Promise<void> {
    const scan = ++this.latestScan
    const names = (await unlessMissing(readdir(folder))) ?? []
    const read = names.filter((name) => name.endsWith('.json')).map((name) => readAnnouncement(join(folder, name)))
    const announced = (await Promise.all(read)).filter((announcement) => announcement !== undefined)
    if (folder !== this.folder) return
    const others = announced.filter(({ protocol }) => protocol !== PROTOCOL_VERSION)
    const [alive] = await Promise.all([
      Promise.all(others.map(isAlive)),
      ...announced.filter(({ protocol }) => protocol === PROTOCOL_VERSION).map((each) => this.join(each, folder)),
    ])
    const incompatible = others.filter((_, index) => alive[index])
    if (scan !== this.latestScan || incompatible.length + this.incompatible.length === 0) return
    this.incompatible = incompatible
    this.changed.fire()
  }

  private join(announcement: Announcement, folder: string): Promise<unknown> {
    const { token, pid } = announcement
    const attempt =
      this.attempts.get(token) ??
      this.open(announcement, folder).catch((error) => {
        log.debug(`DSH process ${pid} does not answer: ${messageOf(error)}`)
        this.attempts.delete(token)
        return undefined
      })
    this.attempts.set(token, attempt)
    return attempt
  }

  private async open(announcement: Announcement, folder: string): Promise<Host> {
    const host = await Host.connect(announcement)
    host.on('sessionChanged', (summary) => this.sessionChanged.fire({ host, summary }))
    host.on('quarantineChanged', () => this.quarantineChanged.fire())
    host.on('progress', (progress) => this.progressed.fire(progress))
    try {
      await host.greet()
      if (folder !== this.folder) throw new Error('the DSH home has changed')
    } catch (error) {
      host.dispose()
      throw error
    }
    log.info(`Connected to DSH process ${announcement.pid}, plugin ${announcement.version}`)
    this.connected = [...this.connected, host]
    this.changed.fire()
    void host.closed.then(() => {
      this.attempts.delete(announcement.token)
      this.connected = this.connected.filter((each) => each !== host)
      if (this.folder === undefined) return
      log.info(`Disconnected from DSH process ${announcement.pid}`)
      this.changed.fire()
      void this.refresh()
    })
    return host
  }

  dispose(): void {
    this.folder = undefined
    this.watcher?.dispose()
    for (const host of this.connected) host.dispose()
  }
}

async function readAnnouncement(path: string): Promise<Announcement | undefined> {
  try {
    return Announcement.parse(JSON.parse(await readFile(path, 'utf8')))
  } catch {
    // The parser's message may quote the token.
    log.debug(`${path} is gone or is not an announcement`)
    return undefined
  }
}

function isAlive(announcement: Announcement): Promise<boolean> {
  return dial(announcement).then(
    (socket) => socket.destroy().destroyed,
    () => false,
  )
}
