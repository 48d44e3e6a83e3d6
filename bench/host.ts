import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_NAME } from '../host-plugin/src/protocol/index.ts'
import { Dsh, Model, type ModelRequest, type Session, type Step, scratch } from '../test/rig/index.ts'
import type { Probe } from './probe.ts'
import { type Remote, remote } from './remote.ts'

const PROBE = { id: 'bench-probe', name: join(import.meta.dirname, 'probe.ts') }
/** DSH never compacts, which would change what is measured. */
const CONTEXT_WINDOW = 100_000_000

/** The real DSH as it ships, with a scripted model of its own. */
export class Host {
  readonly dsh: Dsh
  readonly probe: Remote<Probe>

  private constructor(dsh: Dsh) {
    this.dsh = dsh
    this.probe = remote(() => dsh.child)
  }

  /** Without the plugin's `tarball`, it is stock DSH. */
  static async start(tarball?: string, config?: object): Promise<Host> {
    const home = scratch('home')
    const rows: { id: string; name: string; config?: object }[] = [PROBE]
    if (tarball) {
      const cwd = join(home, 'profiles/web/node_modules', PACKAGE_NAME)
      mkdirSync(cwd, { recursive: true })
      execFileSync('tar', ['-xzf', '-', '--strip-components=1'], { cwd, input: readFileSync(tarball) })
      rows.push({ id: PACKAGE_NAME, name: PACKAGE_NAME, config })
    }
    const options = { home, rows, plugin: false, invariants: false, contextWindow: CONTEXT_WINDOW }
    return new Host(await Dsh.start(await Model.start(), options))
  }

  /** Plays a turn, and gives the agent's requests. */
  async turn(session: Session, ...steps: Step[]): Promise<ModelRequest[]> {
    const { model } = this.dsh
    model.reset()
    model.script(...steps)
    await session.send('Go on.')
    await this.probe.idle(session.id)
    const requests = model.requests.filter(({ kind }) => kind === 'agent')
    assert.deepEqual(model.violations, [])
    if (requests.length < Math.max(1, steps.length))
      throw new Error(`The turn ended early: ${JSON.stringify((await session.events()).slice(-5))}`)
    return requests
  }

  /** A fault of the plugin's, which it only logs, would make it look faster than it is. */
  async stop(): Promise<void> {
    await this.dsh.stop()
    await this.dsh.model.stop()
    assert.doesNotMatch(this.dsh.child.output, new RegExp(`^${PACKAGE_NAME}: `, 'm'))
  }
}

/** The time from each of the model's answers to the next request. */
export function gaps(requests: readonly ModelRequest[]): number[] {
  return requests.slice(1).map(({ receivedAt }, index) => receivedAt - (requests[index]?.answeredAt ?? Number.NaN))
}

/** Takes back the newest message as the editor does, and gives the time of the plan and of its apply. */
export async function moveBySocket(
  session: Session,
  kind: 'recall' | 'revert',
): Promise<{ plan: number; apply: number; quarantined: number }> {
  const client = await session.dsh.connect()
  const sessionId = session.id
  const messageId = (await client.call('view', { sessionId })).messages[0]?.id ?? ''
  const request = { sessionId, target: { kind, messageId } }
  const start = performance.now()
  const { id: planId } = await client.call('plan', request)
  const planned = performance.now()
  const { plan, quarantined } = await client.call('apply', { ...request, planId })
  const apply = performance.now() - planned
  client.close()
  assert.equal(plan.coverage.verdict, 'full')
  return { plan: planned - start, apply, quarantined }
}

export async function moveByCommand(session: Session, move = '1'): Promise<void> {
  assert.match(await session.run(`/rewind ${move}`), /^Coverage: full/m)
}
