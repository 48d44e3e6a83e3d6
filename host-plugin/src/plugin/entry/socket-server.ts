import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import manifest from '../../../package.json' with { type: 'json' }
import { removeFile, replaceFile } from '../../platform/durable.ts'
import { SELF, sweep } from '../../platform/processes.ts'
import { removeSocket, restrictSocket, socketPath } from '../../platform/sockets.ts'
import { type Announcement, PROTOCOL_VERSION } from '../../protocol/index.ts'
import { type Served, serveClient } from './connection.ts'

/** Removes the announcements of dead hosts, and their sockets. Both are named `<owner>.<random>`. */
function sweepHosts(folder: string): void {
  sweep(folder, 0, ({ name, alive }) => {
    if (!alive) removeSocket(socketPath(folder, name.split('.', 2).join('.')))
    return !alive
  })
}

/** Listens, and announces it in `folder`. Gives the function that stops. None of it keeps the process alive. */
export async function startSocketServer(folder: string, served: Omit<Served, 'token'>): Promise<() => void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  sweepHosts(folder)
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
    removeFile(file)
    server.close()
    for (const client of clients) client.destroy()
  }
  // A failure to accept one client must not end DSH.
  server.on('error', () => {})
  process.once('exit', stop)
  try {
    restrictSocket(socket)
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
