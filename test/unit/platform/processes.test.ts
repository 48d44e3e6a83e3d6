import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { acquireLock } from '../../../host-plugin/src/platform/lock.ts'
import { isAlive, pidOf, SELF, startByPs, sweep } from '../../../host-plugin/src/platform/processes.ts'
import { NODE } from '../../../scripts/paths.ts'
import { Child } from '../../rig/child.ts'
import { workspace } from '../../rig/tree.ts'
import { until } from '../../rig/wait.ts'

const MODULE = new URL('../../../host-plugin/src/platform/processes.ts', import.meta.url).href

/** Another process, whose main thread is too busy to answer anything. */
async function startOther() {
  const code = `const { SELF } = await import(${JSON.stringify(MODULE)})
    ;(await import('node:fs')).writeSync(1, 'I am ' + SELF + '.')
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`
  const child = new Child(NODE, ['--input-type=module', '--eval', code], { env: process.env })
  return { child, owner: await child.printed(/I am (\S+)\./) }
}

describe('whether another process lives', () => {
  let other: Awaited<ReturnType<typeof startOther>>
  /** The name of a dead process whose pid the other one has now. */
  let former: string

  before(async () => {
    other = await startOther()
    former = `${pidOf(other.owner)}-1`
  })

  after(() => other.child.stop('SIGKILL'))

  it('takes a busy process for alive however often it is asked, and a killed one for dead', async () => {
    const { child, owner } = await startOther()
    for (let asked = 0; asked < 20; asked++) assert.equal(isAlive(owner), true)
    await child.stop('SIGKILL')
    await until('the process to count as dead', () => !isAlive(owner))
  })

  it('does not take a reused pid for its former owner', () => {
    assert.deepEqual([other.owner, former, SELF, `${process.pid}-1`].map(isAlive), [true, false, true, false])
  })

  it('goes by the pid for a name without a start, as format 1 wrote on Windows and macOS', () => {
    assert.deepEqual([`${pidOf(other.owner)}-0`, '99999996-0', '0-0', '', 'junk'].map(isAlive), [
      true,
      false,
      false,
      false,
      false,
    ])
  })

  it('has one name in a worker and after a reload', async () => {
    const code = `import(${JSON.stringify(MODULE)}).then(({ SELF }) => require('node:worker_threads').parentPort.postMessage(SELF))`
    const [inWorker] = await once(new Worker(code, { eval: true }), 'message')
    assert.deepEqual([inWorker, (await import(`${MODULE}?again`)).SELF], [SELF, SELF])
  })

  it('sweeps the files of dead processes, and no others', () => {
    const kept = [`a.${SELF}`, `b.${other.owner}`]
    const folder = workspace(Object.fromEntries([...kept, `c.${former}`].map((name) => [name, ''])))
    const left = sweep(folder, 1).map(({ name }) => name)
    assert.deepEqual([left.sort(), readdirSync(folder).sort()], [kept, kept])
  })

  it("waits for a living process's lock, and takes that of one whose pid was reused", async () => {
    const folder = workspace({ [`held.${other.owner}.1`]: '', [`left.${former}.1`]: '' })
    assert.equal(await acquireLock(folder, 'held', 0), undefined)
    const release = await acquireLock(folder, 'left', 0)
    assert.ok(release)
    release()
    assert.deepEqual(readdirSync(folder), [`held.${other.owner}.1`])
  })

  if (process.platform !== 'win32') {
    it('reads a start from ps, as on macOS', () => {
      const began = Date.now() / 1000 - process.uptime()
      const start = Number(startByPs(process.pid))
      // Wrong by a time zone would be 15 minutes or more.
      assert.ok(Math.abs(start - began) < 600, `${start} is not ${began}`)
      assert.equal(startByPs(99999996), '0')
    })
  }
})
