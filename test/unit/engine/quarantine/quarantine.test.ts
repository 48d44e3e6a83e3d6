import assert from 'node:assert/strict'
import { closeSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs'
import { readTexts, workspace } from '../../../rig/tree.ts'
import { type Desk, damage, nth, UNWATCHED, useDesks } from '../desk.ts'

describe('the quarantine', () => {
  const open = useDesks()

  async function displacing(tree: Record<string, string>, prepare?: (desk: Desk) => void): Promise<Desk> {
    const desk = await open()
    await desk.agent.shell(tree)
    prepare?.(desk)
    await desk.agent.recall()
    return desk
  }

  it('discards one file, one slot or a whole session, and leaves no empty folder', async () => {
    const desk = await displacing({ 'deep/a.txt': 'a', 'b.txt': 'b', 'manifest.json': 'm' })
    const { sessionId, slot } = nth(desk.engine.quarantine())
    desk.engine.discard(sessionId, slot, 'files/deep/a.txt')
    assert.deepEqual(desk.quarantined(), [{ 'b.txt': 'b', 'manifest.json': 'm' }])
    for (const name of ['c.txt', 'd.txt']) {
      await desk.agent.shell({ [name]: name })
      await desk.agent.recall()
    }
    desk.engine.discard(sessionId, slot)
    assert.deepEqual(desk.quarantined().flatMap(Object.keys).sort(), ['c.txt', 'd.txt'])
    desk.engine.discard(sessionId)
    assert.deepEqual(readdirSync(desk.layout.quarantine), [])
  })

  it('outlasts retention, and lists the other slots beside a damaged manifest', async () => {
    const desk = await displacing({ 'a.txt': 'a' })
    damage(desk.layout.quarantine, '*/*/manifest.json', () => 'not JSON')
    await desk.agent.shell({ 'b.txt': 'b' })
    await desk.agent.recall()
    await desk.restart(undefined, { retentionDays: 0, maxStoreBytes: 1 })
    assert.ok(await desk.engine.rest())
    assert.deepEqual([desk.quarantined(), (await desk.agent.plan()).coverage.verdict], [[{ 'b.txt': 'b' }], 'none'])
    assert.ok(Object.values(readTexts(desk.layout.quarantine)).includes('a'))
  })

  it('puts nothing back through a symlink or over a full folder, and keeps the file', async () => {
    const outside = workspace()
    const desk = await displacing({ 'src/a.txt': 'a', b: 'b' })
    desk.write({ src: { link: outside }, 'b/mine.txt': 'mine' })
    const slot = nth(desk.engine.quarantine())
    for (const { name } of slot.files) await assert.rejects(desk.engine.putBack(slot, name, UNWATCHED), /PATH_BLOCKED/)
    assert.deepEqual([readTexts(outside), desk.quarantined()], [{}, [{ 'src/a.txt': 'a', b: 'b' }]])
  })

  it('puts a file back into a workspace that is gone', async () => {
    const desk = await displacing({ 'src/a.txt': 'a' })
    rmSync(desk.cwd, { recursive: true })
    await desk.engine.putBack(nth(desk.engine.quarantine()), 'files/src/a.txt', UNWATCHED)
    assert.deepEqual([desk.texts(), desk.quarantined()], [{ 'src/a.txt': 'a' }, []])
  })

  if (process.platform === 'linux') {
    it('is counted apart from the store, also on another volume', async () => {
      const desk = await displacing({ 'large.txt': 'x'.repeat(1e6) }, (desk) => desk.moveQuarantineToAnotherVolume())
      const { storeBytes, quarantineBytes } = desk.engine.usage()
      assert.ok(storeBytes > 0 && storeBytes < 1e6 && quarantineBytes > 1e6)
    })

    it('keeps what a program that has the file open writes after it was displaced', async () => {
      let descriptor = -1
      const desk = await displacing({ 'a.log': 'a' }, (desk) => {
        descriptor = openSync(desk.path('a.log'), 'a')
      })
      writeSync(descriptor, ' and more')
      closeSync(descriptor)
      assert.deepEqual(desk.quarantined(), [{ 'a.log': 'a and more' }])
    })
  }
})
