import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { lockOf } from '../../../host-plugin/src/engine/apply/transactions.ts'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { acquireLock } from '../../../host-plugin/src/platform/lock.ts'
import { realPath } from '../../../host-plugin/src/platform/real-path.ts'
import { bash, until, useDsh } from '../../rig/index.ts'
import { FUSED, Fuse, journals } from './support.ts'

describe('a recall that meets a fault', () => {
  const rig = useDsh({ env: FUSED })

  for (const [fault, what] of [
    ['end-worker', 'the worker thread dies'],
    ['deny', 'a write is denied'],
  ] as const) {
    it(`is done or not done, files and conversation alike, wherever ${what}`, async () => {
      const outcomes = new Set<boolean>()
      for (let point = 1, spent = true; spent; point += 5) {
        const session = await rig.session({ 'a.txt': 'a0' })
        await session.turn('M1 quokka', bash('printf a1 > a.txt; printf b > b.txt'))
        const fuse = new Fuse(rig.dsh, fault, point)
        const { kind, text } = await session.command('/rewind 1')
        spent = fuse.spent
        fuse.putOut()
        const done = !(await session.turn('next')).raw.includes('quokka')
        outcomes.add(done)
        assert.ok(done || kind === 'error')
        if (fault === 'deny') assert.match(text, done ? /Coverage: full$/ : /EACCES.*\(WRITE_FAILED\)$/)
        assert.deepEqual(session.texts(), done ? { 'a.txt': 'a0' } : { 'a.txt': 'a1', 'b.txt': 'b' })
        await until('the journal to be closed', () => journals(rig.dsh).length === 0)
        if (fault === 'end-worker')
          assert.deepEqual(
            readdirSync(layoutOf(rig.dsh.home).locks).filter((name) => name.startsWith('workspace')),
            [],
          )
        assert.match(await session.run(done ? '/rewind undo' : '/rewind 2'), /Coverage: full$/)
        assert.deepEqual(session.texts(), done ? { 'a.txt': 'a1', 'b.txt': 'b' } : { 'a.txt': 'a0' })
      }
      assert.equal(outcomes.size, 2)
    })
  }

  it('is refused while another process keeps the workspace, and runs once that lets go', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    const release = await acquireLock(layoutOf(rig.dsh.home).locks, lockOf(realPath(session.cwd)), 0)
    assert.match(await session.refusal('/rewind 1'), /^WORKSPACE_LOCKED: /)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1' })
    release?.()
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
  })
})
