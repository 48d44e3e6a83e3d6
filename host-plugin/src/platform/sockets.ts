import { chmodSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { removeFile } from './durable.ts'
import { IS_WINDOWS } from './system.ts'

/** macOS allows 104 bytes. */
const MAX_SOCKET_PATH = 100

/** Where to listen: in `folder` if the path is short enough, and on Windows at a named pipe, which is no file. */
export function socketPath(folder: string, name: string): string {
  if (IS_WINDOWS) return `\\\\.\\pipe\\dsh-rewind-${name}`
  const beside = join(folder, `${name}.sock`)
  return Buffer.byteLength(beside) <= MAX_SOCKET_PATH ? beside : join(tmpdir(), `dsh-rewind-${name}.sock`)
}

/** Keeps other users from connecting. Windows lets only a pipe's owner and administrators write to it. */
export function restrictSocket(path: string): void {
  if (!IS_WINDOWS) chmodSync(path, 0o600)
}

/** Removes the socket of a process that died while it listened. */
export function removeSocket(path: string): void {
  if (!IS_WINDOWS) removeFile(path)
}
