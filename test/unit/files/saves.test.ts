import assert from 'node:assert/strict'
import { rowsOf, sha256, useDesks } from './desk.ts'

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

  it('does not excuse other bytes than those that were reported', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell(() => {
      desk.write({ 'a.txt': 'agent' })
      desk.engine.didSave(desk.path('a.txt'), sha256('mine'))
    })
    assert.deepEqual(rowsOf(await desk.agent.plan()), ['a.txt restore'])
  })
})
