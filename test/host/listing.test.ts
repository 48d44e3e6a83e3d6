import assert from 'node:assert/strict'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { useDsh } from '../rig/index.ts'

describe('the list of sessions', () => {
  const rig = useDsh({ rows: [{ id: 'slow-list', name: join(import.meta.dirname, 'slow-list-plugin.mjs') }] })

  it('does not wait for a slow DSH, and pushes the sessions that DSH finds later', async () => {
    const first = await rig.session({})
    await first.turn('M1')
    await rig.dsh.restart()
    const client = await rig.dsh.connect()
    const listed = async () => (await client.call('sessions', { folders: [first.cwd] })).map(({ id }) => id)
    assert.deepEqual(await listed(), [first.id])

    const sibling = await rig.dsh.sibling()
    const second = await sibling.createSession(first.cwd)
    await second.turn('M2')
    await sibling.stop()
    const slow = join(rig.dsh.home, 'slow')
    writeFileSync(slow, '')
    assert.deepEqual(await listed(), [first.id])

    rmSync(slow)
    const { state, cwd } = await client.notified('sessionChanged', ({ id }) => id === second.id)
    assert.deepEqual({ state, cwd }, { state: 'cold', cwd: first.cwd })
    assert.deepEqual(await listed(), [second.id, first.id])
  })
})
