import assert from 'node:assert/strict'
import { globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { bash, hang, read, scratch, together, until, useDsh } from '../../rig/index.ts'
import { nextRequest, PROBE, probe } from './helpers.ts'

describe('a crash inside a control turn', () => {
  const root = scratch('logs')
  // Plain lines, so that the log can be cut after any event, as a crash in the middle of a write would leave it.
  const rig = useDsh({
    rows: [PROBE],
    overrides: [{ id: 'session-persistence-jsonl', config: { root, compression: 'none' } }],
  })

  /** Crashes an undo once its files are committed, and keeps its turn up to the first event of this type. */
  async function tornUndo(lastType: string, queued?: string) {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1')
    await session.turn('M2', together(read('a.txt'), bash('printf v1 > a.txt')))
    const wanted = (await nextRequest(session)).body.messages
    await session.run('/rewind 1')
    if (queued) {
      rig.model.script(hang())
      await session.send('stopped')
      await until('the request', () => rig.model.last().chat.includes('stopped'))
      await session.send(queued)
      await session.cancel()
    }
    await probe(session, 'crash')
    await assert.rejects(session.command('/rewind undo'))
    await rig.dsh.stop('SIGKILL')

    const log = join(root, globSync(`*/${session.id}/session.jsonl`, { cwd: root })[0])
    const lines = readFileSync(log, 'utf8').trimEnd().split('\n')
    const types = lines.map((line) => JSON.parse(line).type)
    const last = types.indexOf(lastType, types.lastIndexOf('turn/start') - 1)
    assert.ok(last > 0)
    writeFileSync(log, `${lines.slice(0, last + 1).join('\n')}\n`)
    assert.deepEqual(session.texts(), { 'a.txt': 'v1' })
    return { session, wanted }
  }

  const journals = () => readdirSync(join(rig.dsh.home, 'storages/dsh-rewind/journals'))

  for (const lastType of ['agent/inbox/spliced', 'compaction/prune', 'assistant/message', 'tool/result', 'turn/end']) {
    it(`is completed before the next prompt when the log ends at ${lastType}`, async () => {
      const { session, wanted } = await tornUndo(lastType)
      await rig.dsh.restart()
      const { body } = await session.turn('M3')
      assert.deepEqual(body.messages, [...wanted, { role: 'user', content: 'M3' }])
      assert.deepEqual(journals(), [])
      assert.match(await session.refusal('/rewind undo'), /^NOTHING_TO_UNDO/)
      await session.run('/rewind 2')
      assert.deepEqual(session.texts(), { 'a.txt': 'v0' })
    })
  }

  it('still hands back a prompt that was queued, and does not run it', async () => {
    const { session, wanted } = await tornUndo('turn/start', 'deploy')
    await rig.dsh.restart()
    assert.deepEqual((await session.turn('M3')).body.messages, [...wanted, { role: 'user', content: 'M3' }])
    const outcome = await (await rig.dsh.connect()).call('outcome', { sessionId: session.id })
    assert.deepEqual(outcome?.queued, [{ text: 'deploy', images: [] }])
  })

  it('cuts nothing that the user has said since in stock DSH, and tells the model of the files', async () => {
    const { session } = await tornUndo('turn/start')
    await rig.dsh.restart({ plugin: false })
    await session.turn('M3')
    await rig.dsh.restart()
    await session.run('/rewind')
    assert.match((await session.turn('M4')).chat, /M1.*M3.*a\.txt.*M4/)
    assert.deepEqual(journals(), [])
  })
})
