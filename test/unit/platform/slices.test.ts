import assert from 'node:assert/strict'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { runInSlices, Waiting } from '../../../host-plugin/src/platform/slices.ts'
import { stall } from '../engine/store-rig.ts'

/** Each step outlasts a slice. */
function* steps(count: number, log: string[]) {
  for (let step = 0; step < count; step++) {
    stall(5)
    log.push('work')
    yield
  }
}

describe('work that gives way', () => {
  it('takes no turns with a call that someone waits for, and goes on after it', async () => {
    const [waiting, log] = [new Waiting(60_000), [] as string[]]
    const call = waiting.on(async () => {
      for (let step = 0; step < 3; step++) await nextTurn().then(() => log.push('call'))
      throw new Error('refused')
    })
    await Promise.all([runInSlices(steps(3, log), waiting.giveWay), assert.rejects(call(), /refused/)])
    assert.deepEqual(log, ['work', 'call', 'call', 'call', 'work', 'work'])
    assert.equal(waiting.giveWay(), undefined)
  })

  it('ends even if the call waits for it', async () => {
    const [waiting, log] = [new Waiting(20), [] as string[]]
    await waiting.on(() => runInSlices(steps(3, log), waiting.giveWay))()
    assert.equal(log.length, 3)
  })
})
