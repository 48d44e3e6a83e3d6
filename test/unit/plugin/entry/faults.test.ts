import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { mock } from 'node:test'
import { FaultLog } from '../../../../host-plugin/src/plugin/entry/faults.ts'
import { scratch } from '../../../rig/lifetime.ts'

describe('the fault log', () => {
  const logIn = (folder: string) => Object.assign(new FaultLog(), { folder })

  it('keeps the latest faults, counts a repeated one, and shares them with the next process', () => {
    const folder = scratch('faults')
    writeFileSync(join(folder, 'faults.json'), '{ torn')
    const log = logIn(folder)
    const oneMillisecond = mock.method(Date, 'now', () => 1)
    for (let n = 0; n < 40; n++) log.record(new Error(`fault ${n}`))
    log.record(new Error('fault 39'))
    oneMillisecond.mock.restore()
    const counts = new Map(
      logIn(folder)
        .recent()
        .map(({ message, count }) => [message, count]),
    )
    assert.deepEqual([counts.size, counts.get('fault 39'), counts.get('fault 10')], [30, 2, 1])
    assert.deepEqual([...counts.keys()].slice(0, 2), ['fault 39', 'fault 38'])
  })

  it("keeps no text that a parser quoted, and none of an error's other fields", () => {
    const log = new FaultLog()
    try {
      JSON.parse('PASSWORD=hunter2')
    } catch (error) {
      const cause = Object.assign(error as Error, { stdout: 'hunter2' })
      log.record(new Error(`Could not read: ${cause.message}`, { cause }))
    }
    assert.match(log.recent()[0].detail, /^Error: Could not read.*\ncaused by SyntaxError: .*\n +at JSON\.parse/s)
    assert.doesNotMatch(JSON.stringify(log.recent()), /PASSWORD|hunter/)
  })

  it('ends on an error that is its own cause', () => {
    const error = new Error('round')
    error.cause = error
    assert.equal(new FaultLog().record(error).detail.split('caused by').length, 5)
  })
})
