import { type ChildProcess, spawn } from 'node:child_process'
import { delimiter, dirname } from 'node:path'
import { NODE } from '../../scripts/paths.ts'
import { running, type Stoppable } from './lifetime.ts'
import { until } from './wait.ts'

const GRACE_MS = 10_000
const SYSTEM_VARIABLES =
  /^(SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|ProgramFiles|TEMP|TMP|TMPDIR|DISPLAY|WAYLAND_DISPLAY|XDG_RUNTIME_DIR|XAUTHORITY)$/i

/** Nothing of the caller's DSH set-up, credentials or home gets through. */
export function cleanEnv(home: string): Record<string, string> {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => SYSTEM_VARIABLES.test(name))),
    PATH: [dirname(NODE), process.env.PATH].join(delimiter),
    LANG: 'C.UTF-8',
    HOME: home,
    USERPROFILE: home,
  }
}

export interface ChildOptions {
  cwd?: string
  env: NodeJS.ProcessEnv
  /** Signal its descendants too. */
  group?: boolean
}

/** A long-running process, with its output kept. */
export class Child implements Stoppable {
  output = ''
  readonly exited: Promise<void>
  readonly #process: ChildProcess
  readonly #group: boolean

  constructor(command: string, args: string[], { group = false, ...options }: ChildOptions) {
    this.#group = group && process.platform !== 'win32'
    this.#process = spawn(command, args, { ...options, detached: this.#group, stdio: ['ignore', 'pipe', 'pipe'] })
    const keep = (text: string | Error) => {
      this.output += text
    }
    this.#process.stdout?.setEncoding('utf8').on('data', keep)
    this.#process.stderr?.setEncoding('utf8').on('data', keep)
    running.add(this)
    this.exited = new Promise<unknown>((resolve) =>
      this.#process.once('exit', resolve).once('error', (error) => resolve(keep(error))),
    ).then(() => {
      this.kill()
      running.delete(this)
    })
  }

  get pid(): number {
    return this.#process.pid ?? Number.NaN
  }

  get alive(): boolean {
    return running.has(this)
  }

  /** Waits for `pattern` in the output and returns its first group. Ends the process if that never comes. */
  async printed(pattern: RegExp): Promise<string> {
    try {
      return await until(`${pattern}`, () => {
        if (!this.alive) throw new Error(`The process ended before it printed ${pattern}.`)
        return pattern.exec(this.output)?.[1]
      })
    } catch (error) {
      this.kill()
      throw new Error(`${(error as Error).message}\n${this.output}`)
    }
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.#signal(signal)
    const timer = setTimeout(() => this.kill(), GRACE_MS)
    await this.exited
    clearTimeout(timer)
  }

  kill(): void {
    this.#signal('SIGKILL')
  }

  #signal(signal: NodeJS.Signals): void {
    if (!this.alive || !this.#process.pid) return
    try {
      if (this.#group) process.kill(-this.pid, signal)
      else this.#process.kill(signal)
    } catch {
      // The group is empty.
    }
  }
}
