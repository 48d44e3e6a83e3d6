import { spawnSync } from 'node:child_process'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads'
import { removeFile } from './durable.ts'
import { codeOf, isMissing } from './errno.ts'
import { namesIn } from './io.ts'
import { IS_LINUX, IS_WINDOWS } from './system.ts'

// A process puts its name, `<pid>-<start>`, in the names of its files. Systems hand a dead process's pid to a new one,
// so the start tells the two apart. Linux and macOS know any process's start. Windows does not tell Node, so there each
// process listens on a pipe of its own name, which the kernel closes when the process ends.

/** With this for a start, only the pid can be checked. Format 1 wrote it on Windows and macOS. */
const UNKNOWN_START = '0'
const ENDED = 'ended'
const PS_TIMEOUT_MS = 5000
/** How long an answer of `ps` serves. A pid that is reused within that time passes for alive only until it is over. */
const PS_ANSWER_MS = 2000
const SELF_KEY = 'dsh-rewind:self'

const psAnswers = new Map<number, { start: string; time: number }>()

function startInProc(pid: number): string {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  return fields[0] === 'Z' ? ENDED : String(fields[19])
}

/** When a process started, in seconds since 1970, as macOS tells it. */
export function startByPs(pid: number): string {
  const known = psAnswers.get(pid)
  if (known && performance.now() - known.time < PS_ANSWER_MS) return known.start
  const options = { encoding: 'latin1', env: { LC_ALL: 'C', TZ: 'UTC' }, timeout: PS_TIMEOUT_MS } as const
  const { stdout } = spawnSync('/bin/ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], options)
  const [, state = '', date] = /^\s*(\S+)\s+(.*\d)/.exec(stdout ?? '') ?? []
  const start = state.startsWith('Z') ? ENDED : String((date && Date.parse(`${date} UTC`) / 1000) || UNKNOWN_START)
  psAnswers.set(pid, { start, time: performance.now() })
  return start
}

function startOf(pid: number): string {
  if (IS_WINDOWS) return UNKNOWN_START
  return IS_LINUX ? startInProc(pid) : startByPs(pid)
}

function pipeOf(owner: string): string {
  return `\\\\.\\pipe\\dsh-rewind-alive-${owner}`
}

/** A pipe that is busy, or another user's, is there all the same. */
function hasPipe(owner: string): boolean {
  try {
    closeSync(openSync(pipeOf(owner), 'r+'))
    return true
  } catch (error) {
    return !isMissing(error)
  }
}

/** Names another process. Throws on Linux if the process is gone. */
export function ownerOf(pid: number): string {
  return `${pid}-${startOf(pid)}`
}

function nameSelf(): string {
  if (!IS_WINDOWS) return ownerOf(process.pid)
  const owner = `${process.pid}-${Date.now()}`
  const server = createServer((caller) => caller.destroy()).on('error', () => {})
  return server.listen({ path: pipeOf(owner), exclusive: true }).unref().listening ? owner : ownerOf(process.pid)
}

/** This process. The main thread names it once, and its workers and a reloaded plugin inherit the name. */
export const SELF: string = (getEnvironmentData(SELF_KEY) as string | undefined) ?? nameSelf()
setEnvironmentData(SELF_KEY, SELF)

export function pidOf(owner: string): number {
  return Number.parseInt(owner, 10)
}

/** In doubt a process lives: taking its locks and journals would do more harm than waiting for it. */
export function isAlive(owner: string): boolean {
  if (owner === SELF) return true
  const [pid, start] = [pidOf(owner), owner.split('-')[1]]
  if (!(pid > 0) || pid === process.pid) return false
  if (IS_WINDOWS && start !== UNKNOWN_START) return hasPipe(owner)
  try {
    process.kill(pid, 0)
  } catch (error) {
    // Another user's process may have been given the pid, so its start is compared too.
    if (codeOf(error) !== 'EPERM') return false
  }
  try {
    const actual = startOf(pid)
    return actual === start || actual === UNKNOWN_START || (start === UNKNOWN_START && actual !== ENDED)
  } catch {
    return true // `/proc` hides it, or it ended a moment ago and the next look will tell.
  }
}

export interface OwnedFile {
  readonly name: string
  readonly owner: string
  readonly alive: boolean
}

/**
 * Removes the leftovers in a folder, by default the files of dead processes, and gives the other files.
 * `ownerAt` says which of a name's dot-separated parts is its owner.
 */
export function sweep(folder: string, ownerAt: number, isLeftover = (file: OwnedFile) => !file.alive): OwnedFile[] {
  const living = new Map<string, boolean>()
  return namesIn(folder).flatMap((name) => {
    const owner = name.split('.').at(ownerAt) ?? ''
    const file = { name, owner, alive: living.get(owner) ?? isAlive(owner) }
    living.set(owner, file.alive)
    if (!isLeftover(file)) return file
    removeFile(join(folder, name))
    return []
  })
}
