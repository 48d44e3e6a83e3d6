import { readFileSync } from 'node:fs'
import { codeOf } from './errno.ts'

/** Linux tells when a process began, which keeps a reused pid from passing for its former owner. */
function birthOf(pid: number): string {
  if (process.platform !== 'linux') return '0'
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  return fields[0] === 'Z' ? 'dead' : String(fields[19])
}

/** Names a process in the files that it owns: digits and one hyphen. Throws if the process is gone. */
export function ownerOf(pid: number): string {
  return `${pid}-${birthOf(pid)}`
}

/** This process, the same on all of its threads and across plugin reloads. */
export const SELF: string = ownerOf(process.pid)

export function pidOf(owner: string): number {
  return Number.parseInt(owner, 10)
}

export function isAlive(owner: string): boolean {
  const pid = pidOf(owner)
  if (!(pid > 0)) return false
  try {
    process.kill(pid, 0)
    return ownerOf(pid) === owner
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}
