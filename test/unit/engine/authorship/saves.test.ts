import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { until } from '../../../rig/wait.ts'
import { rowsOf, sha256, useDesks } from '../desk.ts'

describe("an editor's save", () => {
  const open = useDesks()

  it('stores nothing of an excluded file that the editor saves', async () => {
    const desk = await open({}, { exclude: ['secrets/'] })
    const path = desk.path('secrets/key')
    desk.engine.willSave(path)
    desk.write({ 'secrets/key': 'secret' })
    desk.engine.didSave(path, sha256('secret'))
    await desk.restart()
    assert.throws(() => desk.engine.content(desk.agent.ref, sha256('secret'), true), { code: 'NO_SUCH_FILE' })
  })

  it("is the user's even if the window closes, and its scan begins, before the save is reported", async () => {
    const desk = await open({ 'a.txt': 'a0' })
    const close = await desk.agent.open()
    desk.engine.willSave(desk.path('a.txt'))
    desk.write({ 'a.txt': 'mine', 'b.txt': 'agent' })
    const closing = close()
    await desk.engine.prepare(desk.agent.ref)
    desk.engine.didSave(desk.path('a.txt'), sha256('mine'))
    await closing
    assert.deepEqual(rowsOf(await desk.agent.plan()), ['b.txt remove'])
  })

  for (const announced of ['after it', 'never', 'after the window']) {
    it(`stays, and is listed as uncertain, when it is announced ${announced}`, async () => {
      const desk = await open({ 'a.txt': 'a0' })
      const close = await desk.agent.open()
      desk.write({ 'a.txt': 'agent' })
      desk.write({ 'a.txt': 'agent and mine' })
      if (announced === 'after the window') await close()
      if (announced !== 'never') desk.engine.willSave(desk.path('a.txt'))
      desk.engine.didSave(desk.path('a.txt'), sha256('agent and mine'))
      if (announced !== 'after the window') await close()
      await desk.restart()
      const view = await desk.agent.recall()
      assert.deepEqual([rowsOf(view), view.rows[0]?.doubt], [['a.txt uncertain (left)'], 'save'])
      assert.deepEqual(desk.texts(), { 'a.txt': 'agent and mine' })
    })
  }

  it("of the agent's own bytes leaves that change the agent's", async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell({ 'a.txt': 'agent' })
    const recorded = Date.now()
    desk.engine.willSave(desk.path('a.txt'))
    await until('a save in a later tick', () => {
      desk.write({ 'a.txt': 'agent' })
      return statSync(desk.path('a.txt')).ctimeMs > recorded + 1
    })
    desk.engine.didSave(desk.path('a.txt'), sha256('agent'))
    assert.deepEqual(rowsOf(await desk.agent.plan()), ['a.txt restore'])
  })

  it('does not excuse other bytes than those that were reported', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell(() => {
      desk.write({ 'a.txt': 'agent' })
      desk.engine.didSave(desk.path('a.txt'), sha256('mine'))
    })
    assert.deepEqual(rowsOf(await desk.agent.plan()), ['a.txt restore'])
  })
})
