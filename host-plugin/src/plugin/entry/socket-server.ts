import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { chmodSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import manifest from '../../../package.json' with { type: 'json' }
import { replaceFile } from '../../platform/durable.ts'
import { isAlive, SELF } from '../../platform/processes.ts'
import { type Announcement, PROTOCOL_VERSION } from '../../protocol/index.ts'
import { type Served, serveClient } from './connection.ts'

/** macOS allows 104 bytes. */
const MAX_SOCKET_PATH = 100

/** `name` is `<owner>.<random>`, and names the announcement too. */
function socketPath(folder: string, name: string): string {
  if (process.platform === 'win32') return `\\\\.\\pipe\\dsh-rewind-${name}`
  const beside = join(folder, `${name}.sock`)
  return Buffer.byteLength(beside) <= MAX_SOCKET_PATH ? beside : join(tmpdir(), `dsh-rewind-${name}.sock`)
}

function sweep(folder: string): void {
  for (const file of readdirSync(folder)) {
    const [owner = '', random] = file.split('.')
    if (isAlive(owner)) continue
    if (process.platform !== 'win32') rmSync(socketPath(folder, `${owner}.${random}`), { force: true })
    rmSync(join(folder, file), { force: true })
  }
}

/** Listens, and announces it in `folder`. Gives the function that stops. None of it keeps the process alive. */
export async function startSocketServer(folder: string, served: Omit<Served, 'token'>): Promise<() => void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  sweep(folder)
  const name = `${SELF}.${randomBytes(4).toString('hex')}`
  const [socket, token] = [socketPath(folder, name), randomBytes(32).toString('hex')]
  // Each editor window listens, and Node warns at the eleventh.
  served.pushes.setMaxListeners(0)
  const clients = new Set<Socket>()
  const server = createServer((client) => {
    clients.add(client.unref().on('close', () => clients.delete(client)))
    serveClient(client, { ...served, token })
  })
  await once(server.listen(socket).unref(), 'listening')
  const file = join(folder, `${name}.json`)
  const stop = (): void => {
    process.off('exit', stop)
    rmSync(file, { force: true })
    server.close()
    for (const client of clients) client.destroy()
  }
  // A failure to accept one client must not end DSH.
  server.on('error', () => {})
  process.once('exit', stop)
  try {
    if (process.platform !== 'win32') chmodSync(socket, 0o600)
    const announcement: Announcement = {
      protocol: PROTOCOL_VERSION,
      version: manifest.version,
      pid: process.pid,
      socket,
      token,
    }
    replaceFile(file, JSON.stringify(announcement))
  } catch (error) {
    stop()
    throw error
  }
  return stop
}
