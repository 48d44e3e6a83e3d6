import { once } from 'node:events'
import { createServer } from 'node:net'
import { parseArgs } from 'node:util'
import { codeOf } from '../../../host-plugin/src/platform/errno.ts'

/** What DSH does with the arguments of "Start DSH". */
export interface Launch {
  profile?: string
  /** Where it serves its page. */
  address?: { host: string; port: number }
}

const WEB_PORT = '3080'

export function parseLaunch(startArguments: string): Launch {
  const text = { type: 'string' } as const
  const args = startArguments.replace(/["']/g, '').split(/\s+/)
  const { values } = parseArgs({ args, strict: false, options: { profile: text, host: text, port: text } })
  const profile = args[0] === 'web' ? 'web' : values.profile?.toString()
  const port = Number(values.port ?? (profile === 'web' ? WEB_PORT : 0))
  const host = values.host?.toString() ?? '127.0.0.1'
  return { profile, address: port > 0 ? { host, port } : undefined }
}

/** A DSH without the plugin does not announce itself, so its port is the only sign of it. */
export async function portIsTaken({ address }: Launch): Promise<boolean> {
  if (!address) return false
  const server = createServer()
  try {
    await once(server.listen(address), 'listening')
    await once(server.close(), 'close')
    return false
  } catch (error) {
    return codeOf(error) === 'EADDRINUSE'
  }
}
