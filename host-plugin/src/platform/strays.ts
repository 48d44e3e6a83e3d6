import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { promisify } from 'node:util'

// DSH puts the session's id in the environment of each command, and whatever the command starts inherits it.
const MARKER = /(?:^|[\0 ])DSH_SESSION_ID=([^\0 ]+)/

interface Marked {
  readonly pid: number
  readonly parent: number
  readonly name: string
  readonly agentId: string
}

/** The pids last seen without the marker. A process never gains it. */
let unmarked = new Set<string>()

function markedOnLinux(): Marked[] {
  const marked: Marked[] = []
  const others = new Set<string>()
  for (const pid of readdirSync('/proc')) {
    try {
      const agentId =
        /^\d+$/.test(pid) && !unmarked.has(pid) && MARKER.exec(readFileSync(`/proc/${pid}/environ`, 'latin1'))?.[1]
      const stat = agentId && /\((.*)\) \S (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, 'latin1'))
      if (agentId && stat) marked.push({ pid: Number(pid), parent: Number(stat[2]), name: stat[1] ?? '', agentId })
      // A process in the middle of an exec shows no environment for a moment.
      else if (unmarked.has(pid) || Number(pid) < process.pid || !/^\d+$/.test(pid)) others.add(pid)
    } catch {
      // It has ended, or is another user's.
    }
  }
  unmarked = others
  return marked
}

async function markedOnMacos(): Promise<Marked[]> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-xEww', '-o', 'pid=,ppid=,command='], {
    maxBuffer: 2 ** 27,
  })
  return stdout.split('\n').flatMap((line) => {
    const [pid, parent, name = ''] = line.trim().split(/\s+/, 3)
    const agentId = MARKER.exec(line)?.[1]
    return agentId ? { pid: Number(pid), parent: Number(parent), name, agentId } : []
  })
}

/** Whether this system lets `findStrays` see anything. Windows does not show a process's environment. */
export const SEES_STRAYS: boolean = process.platform === 'linux' || process.platform === 'darwin'

/** Names the processes that these agents' commands left running. DSH's own children, such as its shell, are not. */
export async function findStrays(agentIds: ReadonlySet<string>): Promise<string[]> {
  if (!SEES_STRAYS) return []
  const marked = process.platform === 'linux' ? markedOnLinux() : await markedOnMacos()
  const hosts = new Set([process.pid])
  for (const { pid, parent, name } of marked) if (name === 'bwrap' && hosts.has(parent)) hosts.add(pid)
  return marked
    .filter(({ parent, agentId }) => agentIds.has(agentId) && !hosts.has(parent))
    .map(({ name, pid }) => `${name} ${pid}`)
}
