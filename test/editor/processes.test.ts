import assert from 'node:assert/strict'
import { bash, say } from '../rig/index.ts'
import { previewLast, run, shownDiff, useEditor } from './editor.ts'

describe('the editor beside DSH processes', () => {
  const { rig, session: newSession } = useEditor()

  it('sends a session’s requests to the process that holds it', async () => {
    await run('refresh')
    const sibling = await rig.dsh.sibling()
    try {
      const session = await newSession({ 'a.txt': 'a0\n' }, sibling)
      await session.turn('in the second process', bash('echo a1 > a.txt'), say('Done.'))
      await previewLast(session)
      await run('confirm')
      assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
      assert.doesNotMatch((await session.turn('next')).raw, /second process/)
    } finally {
      await sibling.stop()
    }
  })

  it('keeps a preview through a crash of DSH, and recalls the cold session after the restart', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('before the crash', bash('echo a1 > a.txt'), say('Done.'))
    await session.run('/rewind')
    await previewLast(session)
    assert.equal((await shownDiff('a.txt')).right, 'a0\n')
    await rig.dsh.stop('SIGKILL')
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })

    await rig.dsh.restart()
    await rig.dsh.connect()
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
  })
})
