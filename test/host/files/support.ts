import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import type { Plan, PlanOptions } from '../../../host-plugin/src/protocol/index.ts'
import type { Dsh } from '../../rig/dsh.ts'
import { call, say, scratch, until } from '../../rig/index.ts'
import type { Step } from '../../rig/model.ts'
import type { Reply } from '../../rig/replies.ts'
import type { Session } from '../../rig/session.ts'
import { nth } from '../../unit/engine/desk.ts'

export { summary } from '../../unit/engine/desk.ts'

/** For `useDsh`, so that DSH minds a `Fuse` and `Reads`. */
export const FUSED = { NODE_OPTIONS: `--import=${new URL('./fuse-preload.ts', import.meta.url)}` }

/** Ends DSH or the plugin's worker thread in the middle of a write that is still to come, or denies that write. */
export class Fuse {
  private readonly file: string
  private readonly length: number

  constructor(dsh: Dsh, kind: 'kill' | 'kill-in-clean-up' | 'end-worker' | 'deny', length = 1e5) {
    this.file = join(dsh.home, kind)
    this.length = length
    writeFileSync(this.file, Buffer.alloc(length))
  }

  /** How many writes there have been. */
  get burnt(): number {
    return this.length - statSync(this.file).size
  }

  get spent(): boolean {
    return this.burnt === this.length
  }

  /** Empties it, as deleting it would fail a write that has just found it. */
  putOut(): void {
    writeFileSync(this.file, '')
  }
}

/** Watches, and can hold up, the worker thread as it opens files. */
export class Reads {
  private readonly log: string
  private readonly brake: string
  private taken = 0

  constructor(dsh: Dsh) {
    this.log = join(dsh.home, 'reads')
    this.brake = join(dsh.home, 'stall')
    writeFileSync(this.log, '')
  }

  stall = () => writeFileSync(this.brake, '')
  resume = () => rmSync(this.brake)

  /** The files in `folder` that were opened since the last call. */
  take(folder: string): string[] {
    const all = readFileSync(this.log, 'utf8').split('\n').slice(0, -1)
    const paths = all.slice(this.taken).filter((path) => path.startsWith(folder))
    this.taken = all.length
    return [...new Set(paths)]
  }
}

/** Lets a shell command wait for the test, and the test for the command. */
export class Gate {
  private readonly folder = scratch('gate').replaceAll('\\', '/')
  /** Tells that the command has come this far, and waits until the gate is open. */
  // A variable hides these files, which Rewind would record if the command named them.
  readonly wait = `g=${this.folder}; : > $g/reached; until [ -e $g/open ] || [ ! -d $g ]; do sleep 0.02; done`
  readonly leave = `g=${this.folder}; : > $g/left`

  reached = () => until('the command to reach its gate', () => existsSync(join(this.folder, 'reached')))
  left = () => until('the command to leave its gate', () => existsSync(join(this.folder, 'left')))
  open = () => writeFileSync(join(this.folder, 'open'), '')
}

/** The request that recalls a message; 1 is the newest. */
export async function recallOf(session: Session, n = 1, options?: PlanOptions) {
  const client = await session.dsh.connect()
  const { messages } = await client.call('view', { sessionId: session.id })
  const target = { kind: 'recall' as const, messageId: nth(messages, n - 1).id }
  return { client, request: { sessionId: session.id, target, options } }
}

export async function planOf(session: Session, n = 1, options?: PlanOptions): Promise<Plan> {
  const { client, request } = await recallOf(session, n, options)
  return client.call('plan', request)
}

/** Previews and confirms over the socket. */
export async function recall(session: Session, n = 1, options?: PlanOptions): Promise<Plan> {
  const { client, request } = await recallOf(session, n, options)
  const plan = await client.call('plan', request)
  const outcome = await client.call('apply', { ...request, planId: plan.id })
  assert.deepEqual([outcome.plan.rows, outcome.plan.coverage], [plan.rows, plan.coverage])
  return plan
}

/** Resolves once the windows that the session has closed are scanned. */
export async function scanned(session: Session): Promise<void> {
  await recallOf(session)
}

export function journals(dsh: Dsh): string[] {
  return readdirSync(layoutOf(dsh.home).journals)
}

/** Scripts the subagents by their prompts, apart from the root's own script. */
export function subagents(root: Session, scripts: Record<string, Step[]>): void {
  root.dsh.model.route = (request) => {
    if (request.kind !== 'agent' || request.sessionId === root.id) return undefined
    const step =
      Object.entries(scripts)
        .find(([prompt]) => request.raw.includes(prompt))?.[1]
        .shift() ?? say('Finished.')
    return typeof step === 'function' ? step(request) : step
  }
}

export const subagent = (prompt: string, background: boolean): Reply =>
  call('subagent', { description: 'Work', prompt, run_in_background: background })

export const script = (code: string): Reply => call('run_code', { code, description: 'Run a script' })

/** Starts a turn, and leaves it running. */
export function begin(session: Session, prompt: string, ...steps: Step[]): Promise<void> {
  session.dsh.model.script(...steps)
  return session.send(prompt)
}
