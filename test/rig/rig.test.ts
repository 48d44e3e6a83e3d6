import assert from 'node:assert/strict'
import {
  bash,
  edit,
  hang,
  objectionTo,
  PNG,
  read,
  readTree,
  runHeadless,
  say,
  type Tree,
  useDsh,
  type WireMessage,
  workspace,
  write,
} from './index.ts'

describe('the rig', () => {
  describe('scripted model', () => {
    const user: WireMessage = { role: 'user', content: 'hi' }
    const call: WireMessage = {
      role: 'assistant',
      content: '',
      tool_calls: [{ id: 'c', function: { name: 'read', arguments: '{}' } }],
    }
    const result: WireMessage = { role: 'tool', content: 'text', tool_call_id: 'c' }
    const cases: [string, WireMessage[], string | undefined][] = [
      ['accepts a call with its result', [user, call, result, user], undefined],
      ['refuses an empty message', [user, { role: 'user', content: '' }], 'message 1 (user) is empty'],
      ['refuses a call at the end', [user, call], 'tool call c has no result'],
      ['refuses a message between a call and its result', [call, user, result], 'tool call c has no result'],
      ['refuses a second result', [call, result, result], 'tool result c answers no call'],
    ]
    for (const [name, messages, objection] of cases) it(name, () => assert.equal(objectionTo(messages), objection))
  })

  it('reads back the bytes, links and empty folders of a tree', () => {
    const tree: Tree = {
      'src/中文.bin': { bytes: Buffer.of(0, 255), mode: 0o444 },
      link: { link: 'src' },
      empty: { folder: true },
    }
    const found = readTree(workspace(tree))
    assert.deepEqual(Object.keys(found), ['empty', 'link', 'src', 'src/中文.bin'])
    assert.deepEqual([found.link, found['src/中文.bin']], [tree.link, tree['src/中文.bin']])
  })

  describe('on stock DSH', () => {
    const rig = useDsh({ plugin: false })

    it('answers 400 to a bad request and records it', async () => {
      const body = JSON.stringify({ messages: [{ role: 'user', content: '' }] })
      assert.equal((await fetch(`${rig.model.url}/chat/completions`, { method: 'POST', body })).status, 400)
      assert.deepEqual(rig.model.violations.splice(0), ['message 0 (user) is empty'])
    })

    it('plays tools and images, and keeps the request across a restart', async () => {
      const session = await rig.session({ 'a.txt': 'a0' })
      const steps = [read('a.txt'), edit('a.txt', 'a0', 'a1'), write('b.txt', 'b'), bash('printf c > c.txt')]
      const first = await session.turn({ text: 'M1', images: [PNG] }, ...steps)
      assert.match(first.raw, /data:image\/png;base64/)
      assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b', 'c.txt': 'c' })
      const { messages } = rig.model.last().body
      const fork = await session.fork()
      await rig.dsh.restart()
      assert.deepEqual((await fork.turn('M2')).body.messages.slice(0, messages.length), messages)
    })

    it('cancels a turn that hangs', async () => {
      const session = await rig.session()
      rig.model.script(hang())
      await session.send('M1')
      await session.cancel()
      assert.match(JSON.stringify((await session.events()).findLast(({ type }) => type === 'turn/end')), /aborted/)
    })

    it('runs the headless profile', async () => {
      rig.model.script(say('All done.'))
      assert.equal((await runHeadless(rig.model, workspace(), 'M1', { plugin: false })).trim(), 'All done.')
    })
  })
})
