import assert from 'node:assert/strict'
import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { scratch, useDsh } from '../rig/index.ts'

describe('the list of sessions', () => {
  const rig = useDsh()
  const listed = async (...folders: string[]) =>
    (await (await rig.dsh.connect()).call('sessions', { folders })).map(({ id, state }) => [id, state])

  it('holds the sessions that another process has made since, newest first', async () => {
    const first = await rig.session({})
    await first.turn('M1')
    assert.deepEqual(await listed(first.cwd), [[first.id, 'idle']])
    const sibling = await rig.dsh.sibling()
    const second = await sibling.createSession(first.cwd)
    await second.turn('M2')
    await sibling.stop()
    assert.deepEqual(await listed(first.cwd), [
      [second.id, 'cold'],
      [first.id, 'idle'],
    ])
  })

  it("finds a session through a link, and is not held up by another's folder that cannot be read", async () => {
    const [good, broken] = [await rig.session({}), await rig.session({})]
    for (const session of [good, broken]) await session.turn('M1')
    await rig.dsh.stop()
    rmSync(broken.cwd, { recursive: true })
    symlinkSync(broken.cwd, broken.cwd, 'junction')
    const link = join(scratch('links'), 'project')
    symlinkSync(good.cwd, link, 'junction')
    await rig.dsh.restart()
    assert.deepEqual(await listed(link), [[good.id, 'cold']])
    assert.deepEqual(await listed(broken.cwd, good.cwd), [
      [broken.id, 'cold'],
      [good.id, 'cold'],
    ])
  })
})
