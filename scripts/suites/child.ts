import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Tally } from '../../test/rig/in-host.ts'
import { running, scratch } from '../../test/rig/lifetime.ts'
import { ROOT } from '../paths.ts'

/** Bounds a child that hangs. A suite takes a minute or two. */
const LIMIT_MS = 15 * 60_000

/** This machine lacks something that a suite needs. The message says what. */
export class Unavailable extends Error {}

export interface Ended {
  readonly ok: boolean
  readonly output: string
}

/** Runs a command to its end. Its output goes through a file, since Windows' Node cannot write to a Linux pipe. */
export async function runToEnd([program = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<Ended> {
  const log = join(scratch('log'), 'output')
  const file = openSync(log, 'a')
  const child = spawn(program, args, {
    cwd: ROOT,
    env,
    stdio: ['ignore', file, file],
    timeout: LIMIT_MS,
    killSignal: 'SIGKILL',
  })
  closeSync(file)
  const stoppable = { kill: () => void child.kill('SIGKILL'), stop: async () => child.kill('SIGKILL') }
  running.add(stoppable)
  try {
    const [code] = await once(child, 'exit')
    return { ok: code === 0, output: readFileSync(log, 'utf8') }
  } catch (error) {
    return { ok: false, output: String(error) }
  } finally {
    running.delete(stoppable)
  }
}

/** Runs a suite in another Node, which the command `node` starts. */
export async function runInChild(suite: string, node: string[], env: NodeJS.ProcessEnv): Promise<Tally> {
  const tallyFile = join(scratch('tally'), 'tally.json')
  // Under Wine, a path that starts with a slash is on the working folder's drive, which is the Linux root.
  const { output } = await runToEnd([...node, 'scripts/suites/child-main.ts', suite, tallyFile], env)
  console.log(output)
  if (!existsSync(tallyFile)) throw new Error(`The suite ${suite} ended without a result.`)
  return JSON.parse(readFileSync(tallyFile, 'utf8'))
}
