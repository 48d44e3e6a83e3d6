import assert from 'node:assert/strict'
import { lstatSync, type Stats } from 'node:fs'
import { useDesks } from '../desk.ts'
import { stall, withFs } from '../store-rig.ts'

describe('a scan that catches a file between its truncation and its new ctime', () => {
  const open = useDesks()

  it('gives the truncation to the running command, so that its recall does not restore an empty file', async () => {
    const desk = await open({ 'a.txt': 'first' })
    const { ino, ctimeMs } = lstatSync(desk.path('a.txt'))
    stall(25)
    const unstamped = (real: (...args: unknown[]) => unknown, ...args: unknown[]) => {
      const stat = real(...args) as Stats | undefined
      return stat?.ino === ino ? Object.assign(stat, { ctimeMs }) : stat
    }
    await desk.agent.shell(async () => {
      desk.write({ 'a.txt': '' })
      await withFs('lstatSync', unstamped, () => withFs('fstatSync', unstamped, () => desk.agent.plan()))
      desk.write({ 'a.txt': 'agent' })
    })
    assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
    assert.deepEqual(desk.texts(), { 'a.txt': 'first' })
  })
})
