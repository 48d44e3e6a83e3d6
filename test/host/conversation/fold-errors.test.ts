import assert from 'node:assert/strict'
import { join } from 'node:path'
import { CancellationTokenSource } from 'vscode-jsonrpc/node'
import { hang, read, type Session, type Step, say, together, until, useDsh } from '../../rig/index.ts'
import { bulk, checkpoint, nextRequest, PROBE, probe, rewind, toolResults, viewOf } from './helpers.ts'

const REPORT = say('Findings: short.')

describe('a fold that cannot be made', () => {
  const rig = useDsh({ rows: [PROBE] })
  const start = () => rig.session({ 'a.txt': bulk('alpha') })
  const results = () => toolResults(rig.model.last())

  /** An idle session with a mark open and a long read after it. */
  async function explored(): Promise<Session> {
    const session = await start()
    await session.turn('M1', checkpoint(), read('a.txt'))
    return session
  }

  async function assertStillFoldable(session: Session): Promise<void> {
    assert.match((await nextRequest(session)).chat, /alpha/)
    rig.model.script(REPORT)
    assert.ok((await probe(session, 'fold')).foldedNodes > 0)
    assert.doesNotMatch((await session.turn('next')).chat, /alpha/)
  }

  it('says NO_CHECKPOINT without a mark, and EMPTY_REGION with nothing behind it or once it is folded', async () => {
    const session = await start()
    await session.turn(
      'M1',
      rewind(),
      together(checkpoint(), rewind()),
      rewind(),
      read('a.txt'),
      rewind(),
      REPORT,
      rewind(),
    )
    const codes = (await session.events())
      .filter(({ type }) => type === 'tool/result')
      .map(({ data }) => /Error: ([A-Z_]+): \w/.exec(JSON.stringify(data))?.[1])
    assert.deepEqual(codes, [
      'NO_CHECKPOINT',
      undefined,
      'EMPTY_REGION',
      'EMPTY_REGION',
      undefined,
      undefined,
      'EMPTY_REGION',
    ])
  })

  it('says SHRINK for a report that is no shorter', async () => {
    const session = await start()
    await session.turn('M1', checkpoint(), read('a.txt'), rewind(), say(bulk('wordy').repeat(3)))
    assert.match(results().at(-1), /^Error: SHRINK: .*go on with the task/)
    assert.doesNotMatch(rig.model.last().chat, /wordy/)
    await assertStillFoldable(session)
  })

  it('asks again after an empty report, and with more room after a cut-off one', async () => {
    const session = await start()
    const rooms: number[] = []
    const attempt =
      (reply: object): Step =>
      (request) => {
        rooms.push(request.body.max_tokens)
        return reply
      }
    await session.turn(
      'M1',
      checkpoint(),
      read('a.txt'),
      rewind(),
      attempt({}),
      attempt({ text: 'Half a rep', finish: 'length' }),
      attempt(REPORT),
    )
    assert.deepEqual(rooms, [4096, 4096, 8192])
    assert.match(rig.model.last().chat, /Findings: short/)
    assert.doesNotMatch(JSON.stringify(await session.events()), /Half a rep/)
  })

  it('never commits a cut-off report, nor a tool call for one', async () => {
    const session = await start()
    const half = { text: 'Half a rep', finish: 'length' }
    await session.turn(
      'M1',
      checkpoint(),
      read('a.txt'),
      rewind(),
      together(say('Let me look.'), read('a.txt')),
      half,
      half,
    )
    assert.match(results().at(-1), /^Error: REPORT_FAILED: .*cut off at 8192 tokens/)
    assert.doesNotMatch(JSON.stringify(await session.events()), /Half a rep|Let me look/)
    await assertStillFoldable(session)
  })

  it('says FOLD_IN_PROGRESS to a second fold, and CHANGED when the conversation moves under the first', async () => {
    const session = await explored()
    rig.model.script(async () => {
      assert.deepEqual(await probe(session, 'fold'), { code: 'FOLD_IN_PROGRESS' })
      assert.match(await session.refusal('/rewind fold 1'), /^FOLD_IN_PROGRESS/)
      assert.match(await session.refusal('/rewind 1'), /^AGENT_BUSY/)
      await probe(session, 'append')
      return REPORT
    })
    assert.deepEqual(await probe(session, 'fold'), { code: 'CHANGED' })
    await assertStillFoldable(session)
  })

  it('says UNBALANCED where another plugin has parted a call from its result', async () => {
    const session = await explored()
    await probe(session, 'orphan')
    assert.deepEqual(await probe(session, 'fold'), { code: 'UNBALANCED' })
  })

  it('writes nothing when the turn is cancelled during the report', async () => {
    const session = await start()
    rig.model.script(checkpoint(), read('a.txt'), rewind(), hang('Partial'))
    await session.send('M1')
    await until('the report request', () => rig.model.requests.some(({ chat }) => chat.includes('Write a report')))
    await session.cancel()
    await assertStillFoldable(session)
  })

  it("reports the progress of a user's fold, which can be cancelled, and lets a waiting prompt run", async () => {
    const session = await explored()
    const client = await rig.dsh.connect()
    const [{ id: messageId }] = (await viewOf(session)).messages
    const source = new CancellationTokenSource()
    rig.model.script(hang('Partial'))
    const folding = client.call('fold', { sessionId: session.id, messageId }, source.token)
    assert.deepEqual(await client.notified('progress'), { sessionId: session.id, phase: 'reporting', done: 7 })
    await client.notified('sessionChanged', ({ state }) => state === 'folding')
    await session.send('meanwhile')
    source.cancel()
    await assert.rejects(folding, { code: 'CANCELLED' })
    await until('the waiting prompt', () => rig.model.last().chat.includes('meanwhile'))
    await session.idle()
    await assertStillFoldable(session)
  })

  it('gives way to a plugin with the same names, and says which keys to set', async () => {
    await rig.dsh.restart({ rows: [{ id: 'rival', name: join(import.meta.dirname, 'rival-plugin.mjs') }] })
    const session = await start()
    assert.equal(await session.run('/rewind'), 'rival')
    const tools = (await session.turn('M1')).body.tools.map((tool) => tool.function.name)
    assert.deepEqual(
      tools.filter((name) => /rewind|checkpoint/.test(name)),
      ['rewind'],
    )
    assert.match(rig.dsh.child.output, /Set commandName on the row dsh-rewind-host.*Set toolName on the row/s)
    assert.equal((await viewOf(session)).messages.length, 1)
  })
})
