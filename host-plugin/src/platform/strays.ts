import { execFile } from 'node:child_process'
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { IS_LINUX, IS_MACOS } from './system.ts'

// DSH puts the agent's id in the environment of each command, and whatever the command starts inherits it.
const AGENT_MARKER = /(?:^|[\0 ])DSH_SESSION_ID=([^\0 ]+)/
const TERMINAL_MARKER = /(?:^|[\0 ])DSH_PTY_SESSION_ID=/
const PS_LINE = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(?:(\d+)-)?([\d:]+)\s+(\S+)/
/** Apple's own programs, whose environment `ps` does not show. */
const APPLE_PROGRAM = /^(\/usr)?\/s?bin\/|^[^/]+$/
const FORK_TO_EXEC_MS = 200
/** Between two looks that are this far apart, a pid may have passed to another process. */
const PID_REUSE_MS = 10_000
const EXEC_WAIT_MS = 50
const OWNER_WRITE = 0o200

/** Whether this system lets `commandProcesses` see anything. Windows does not show a process's environment. */
export const SEES_STRAYS: boolean = IS_LINUX || IS_MACOS
/** How often to look for processes that may run all day. On macOS each look starts `ps`. */
export const STRAY_POLL_MS: number = IS_MACOS ? 3000 : 500

interface Listed {
  readonly pid: number
  readonly parent: number
  readonly group: number
  readonly name: string
  /** Missing where macOS hides the environment. The process then only looks like one that a command left. */
  readonly agentId?: string
  /** For such a process, in whole seconds. */
  readonly age?: number
  /** It runs in DSH's persistent shell. */
  readonly inTerminal: boolean
}

/** A process that an agent's command started. */
export interface CommandProcess extends Listed {
  /** DSH does not manage it, as it does a job, a running command and its persistent shell. */
  readonly isStray: boolean
}

/** The last look, with the time since which each process has been seen without the marker. */
let lastLook = { time: 0, unmarked: new Map<string, number>() }

/** In the middle of an exec a process shows no environment, and a command's `server &` is often just there. */
function environmentOf(pid: string): string {
  for (let tries = 0, wasBusy = true; ; tries++) {
    const environment = readFileSync(`/proc/${pid}/environ`, 'latin1')
    if (environment || !wasBusy || tries === EXEC_WAIT_MS) return environment
    wasBusy = /\) [RD] /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'))
    if (wasBusy) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
  }
}

function markedProcess(pid: string): Listed | undefined {
  const environment = environmentOf(pid)
  const agentId = AGENT_MARKER.exec(environment)?.[1]
  const stat = agentId && /\((.*)\) \S (\d+) (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  if (!stat) return undefined
  const [, name = '', parent, group] = stat
  const inTerminal = TERMINAL_MARKER.test(environment)
  return { pid: Number(pid), parent: Number(parent), group: Number(group), name, agentId, inTerminal }
}

function listOnLinux(): Listed[] {
  const time = performance.now()
  const known = time - lastLook.time < PID_REUSE_MS ? lastLook : undefined
  const unmarked = new Map<string, number>()
  const listed = readdirSync('/proc').flatMap((pid) => {
    const since = known?.unmarked.get(pid) ?? time
    // Between its fork and its exec, a command still shows DSH's environment. Later a process never gains the marker.
    const isSettled = !/^\d+$/.test(pid) || (known !== undefined && known.time - since > FORK_TO_EXEC_MS)
    const marked = isSettled ? undefined : unlessEnded(() => markedProcess(pid))
    if (!marked) unmarked.set(pid, since)
    return marked ?? []
  })
  lastLook = { time, unmarked }
  return listed
}

/**
 * Reads what macOS's `ps` prints. It hides the environment of Apple's programs, `/bin/bash` among them, so these count
 * by their place: in a process group that has lost its leader and has no terminal, or below a shell of `host`'s.
 */
export function readPs(output: string, host: number): Listed[] {
  const all = output.split('\n').flatMap((line) => {
    const [, pid, parent, group, tty, days = 0, time, name] = PS_LINE.exec(line) ?? []
    if (!time || !name) return []
    const age = Number(days) * 86_400 + time.split(':').reduce((sum, part) => sum * 60 + Number(part), 0)
    const ids = { pid: Number(pid), parent: Number(parent), group: Number(group) }
    return { ...ids, name, age, agentId: AGENT_MARKER.exec(line)?.[1], inTerminal: tty !== '??' }
  })
  const parents = new Map(all.map(({ pid, parent }) => [pid, parent]))
  return all.filter(({ parent, group, name, agentId, inTerminal }) => {
    if (agentId || parent === host) return true
    return APPLE_PROGRAM.test(name) && (inTerminal ? parents.get(parent) === host : !parents.has(group))
  })
}

/** Tells the strays from what `host` manages. DSH gives each command a process group of its own. */
export function markStrays(listed: readonly Listed[], host: number): CommandProcess[] {
  const byPid = new Map(listed.map((each) => [each.pid, each]))
  const isManaged = (each: Listed | undefined): boolean => {
    if (!each) return false
    if (each.parent === host) return true
    const parent = byPid.get(each.parent)
    // The sandbox's launcher stands between DSH and its shell. What that shell still runs between calls is left over.
    if (each.inTerminal) return parent?.name === 'bwrap' && isManaged(parent)
    return byPid.get(each.group)?.parent === host || isManaged(parent)
  }
  return listed.map((each) => ({ ...each, isStray: !isManaged(each) }))
}

/** The running processes that any agent's commands started. */
export async function commandProcesses(): Promise<CommandProcess[]> {
  if (!IS_MACOS) return IS_LINUX ? markStrays(listOnLinux(), process.pid) : []
  const columns = 'pid=,ppid=,pgid=,tty=,etime=,command='
  const { stdout } = await promisify(execFile)('/bin/ps', ['-xEww', '-o', columns], { maxBuffer: 2 ** 27 })
  return markStrays(readPs(stdout, process.pid), process.pid)
}

/** The paths that the commands' processes in these groups have open for writing. Only Linux tells. */
export function filesWrittenBy(groups: ReadonlySet<number>): Set<string> {
  const paths = new Set<string>()
  for (const { pid, group } of IS_LINUX && groups.size > 0 ? listOnLinux() : []) {
    for (const descriptor of (groups.has(group) && unlessEnded(() => readdirSync(`/proc/${pid}/fd`))) || []) {
      const link = `/proc/${pid}/fd/${descriptor}`
      // The link's own mode says how the file was opened.
      const path = unlessEnded(() => (lstatSync(link).mode & OWNER_WRITE ? readlinkSync(link) : undefined))
      if (path?.startsWith('/')) paths.add(path)
    }
  }
  return paths
}

/** Asks the processes that `find` gives to end, and kills those that are still there after two seconds. */
export async function endProcesses(find: () => Promise<readonly { pid: number }[]>): Promise<void> {
  const asked = new Set<number>()
  for (let round = 0, left = await find(); left.length > 0 && round < 60; round++, left = await find()) {
    for (const { pid } of left) {
      if (round >= 40 || !asked.has(pid)) unlessEnded(() => process.kill(pid, round < 40 ? 'SIGTERM' : 'SIGKILL'))
      asked.add(pid)
    }
    await sleep(50)
  }
}

/** A process may end, or close a file, at any moment, and another user's cannot be looked at. */
function unlessEnded<T>(call: () => T): T | undefined {
  try {
    return call()
  } catch {
    return undefined
  }
}
