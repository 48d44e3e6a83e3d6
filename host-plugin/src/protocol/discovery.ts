import * as z from 'zod/mini'
import { RewindError } from './errors.ts'

/** Raised whenever a client and a host of different numbers could not work together. */
export const PROTOCOL_VERSION = 2

export const PACKAGE_NAME = 'dsh-rewind-host'

/** Path segments under `$DSH_HOME`. */
export const STORAGE_FOLDER = ['storages', 'dsh-rewind'] as const
export const HOSTS_FOLDER = [...STORAGE_FOLDER, 'hosts'] as const
export const QUARANTINE_FOLDER = [...STORAGE_FOLDER, 'quarantine'] as const

/** The socket closes on a longer request. */
export const MAX_REQUEST_BYTES = 48 * 1024 * 1024
/** `content` and `quarantineRead` refuse a larger file with `TOO_LARGE`. */
export const MAX_CONTENT_BYTES = 32 * 1024 * 1024

export function assertSendable(bytes: number): void {
  if (bytes > MAX_CONTENT_BYTES) throw new RewindError('TOO_LARGE', `${bytes} > ${MAX_CONTENT_BYTES}`)
}

/** A `*.json` file in the hosts folder. One that a killed process left behind refuses connections. */
export const Announcement = z.object({
  protocol: z.number(),
  /** The plugin's release. */
  version: z.string(),
  pid: z.number(),
  /** A Unix socket or a named pipe that speaks JSON-RPC with `Content-Length` framing. */
  socket: z.string(),
  token: z.string(),
})
export type Announcement = z.infer<typeof Announcement>
