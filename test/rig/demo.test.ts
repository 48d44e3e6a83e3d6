import assert from 'node:assert/strict'
import { createSampleProject } from '../../scripts/demo/project.ts'
import { playDemo } from '../../scripts/demo/script.ts'
import { readTexts, useDsh } from './index.ts'

describe('the session that "npm start" plays', () => {
  const rig = useDsh()

  it('has a fold and file changes to recall, and keeps answering', async () => {
    const folder = createSampleProject()
    const untouched = readTexts(folder)
    const session = await playDemo(rig.dsh, folder)
    const played = session.texts()
    assert.match(rig.model.last().raw, /# pass 1|ℹ pass 1/)

    const { messages } = await (await rig.dsh.connect()).call('view', { sessionId: session.id })
    const kinds = messages.flatMap(({ landmarks }) => landmarks.map(({ kind }) => kind))
    assert.deepEqual(kinds, ['mark', 'fold'])

    await session.run('/rewind 2')
    assert.deepEqual(session.texts(), untouched)
    await session.turn('Fix it, so that people return to the page they wanted')
    assert.equal(session.texts()['src/login.js'], played['src/login.js'])
    await session.turn('Anything else')
    assert.match(session.texts()['scratchpad.txt'] ?? '', /answered/)
  })
})
