import assert from 'node:assert/strict'
import { globSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { damage, nth, rowsOf, useDesks } from '../desk.ts'

describe('a damaged store', () => {
  const open = useDesks()

  it('makes a named gap of a file whose pack is damaged, and never wrong bytes', async () => {
    const desk = await open({ 'a.txt': 'a0'.repeat(100) })
    await desk.agent.shell({ 'a.txt': 'a1', 'made.txt': 'made' })
    await desk.restart(() => damage(desk.layout.packs, '*.pack', (bytes) => bytes.reverse()))
    const view = await desk.agent.recall()
    assert.deepEqual(rowsOf(view), ['a.txt gap (left)', 'made.txt remove'])
    assert.deepEqual([view.rows[0]?.obstacle, view.coverage.verdict], ['not-held', 'partial'])
    assert.deepEqual([desk.texts(), desk.quarantined()], [{ 'a.txt': 'a1' }, [{ 'made.txt': 'made' }]])
  })

  it('is exact or says that it is not, wherever a ledger has a wrong byte or is cut off', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell({ 'a.txt': 'a1' })
    await desk.agent.edit('b.txt', 'b')
    await desk.agent.shell({ 'a.txt': 'a2', 'c.txt': 'c' })
    const whole = await desk.agent.plan()
    const file = nth(globSync(join(desk.layout.ledgers, '*')))
    const ledger = readFileSync(file)
    for (let at = 0; at < ledger.length; at++) {
      for (const bytes of [ledger.with(at, ledger.readUInt8(at) ^ 1), ledger.subarray(0, at)]) {
        if (at % 7 !== 0 && ledger[at] !== 10) continue
        rmSync(file)
        writeFileSync(file, bytes)
        await desk.restart()
        const view = await desk.agent.plan()
        if (view.coverage.verdict === 'full') assert.deepEqual(view.rows, whole.rows, `at byte ${at}`)
      }
    }
  })

  it('says so for a message with no call of its own, under which something else wrote', async () => {
    const desk = await open()
    await (await desk.agent.open())(true)
    const quiet = await desk.agent.send()
    desk.write({ 'job.txt': 'j' })
    await desk.engine.jobsEnded(desk.agent.ref.id)
    await desk.restart(() => damage(desk.layout.ledgers, '*.log', (bytes) => `${bytes}`.replace('job.txt', 'JOB.txt')))
    assert.deepEqual((await desk.agent.plan(quiet)).coverage.reasons, [{ kind: 'trimmed', subjects: [], tools: [] }])
  })

  it('goes on recording after a ledger whose last line was cut off', async () => {
    const desk = await open()
    await desk.agent.shell({ 'a.txt': 'a' })
    await desk.restart(() => damage(desk.layout.ledgers, '*.log', (bytes) => bytes.subarray(0, -20)))
    const next = await desk.agent.send()
    await desk.agent.shell({ 'b.txt': 'b' })
    await desk.restart()
    assert.equal((await desk.agent.plan(next)).coverage.verdict, 'full')
    assert.deepEqual((await desk.agent.plan()).coverage.reasons, [
      { kind: 'unrecorded', subjects: ['bash'], tools: [] },
    ])
  })
})
