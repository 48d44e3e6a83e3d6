import assert from 'node:assert/strict'
import { bash, type Session, useDsh } from '../../rig/index.ts'
import { messageId, move, nextRequest, PROBE, viewOf } from './helpers.ts'

const LINES = '1\n2\n3\n4\n5\n6\n7\n8\n'
const change = (from: string, to: string) => `sed -i.old 's/^${from}$/${to}/' a.txt; rm a.txt.old`

describe('a revert', () => {
  const rig = useDsh({ rows: [PROBE] })
  const stateOf = async (session: Session) => ({ request: (await nextRequest(session)).raw, tree: session.tree() })
  const lines = (session: Session) => session.texts()['a.txt'].trim().replaceAll('\n', ' ')

  async function twoTurns(): Promise<{ session: Session; first: { kind: 'revert'; messageId: string } }> {
    const session = await rig.session({ 'a.txt': LINES })
    await session.turn('M1', bash(`${change('1', 'debug')}; ${change('5', 'five')}`), bash('printf b > b.txt'))
    await session.turn('M2', bash(change('8', 'fix')))
    return { session, first: { kind: 'revert', messageId: await messageId(session, 2) } }
  }

  it('takes back one message, keeps later work and the conversation, and tells the model once', async () => {
    const { session, first } = await twoTurns()
    const [before, { body }] = [await stateOf(session), await nextRequest(session)]
    const { plan } = await move(session, first)
    assert.deepEqual([plan.title, plan.messages.removed, plan.coverage.verdict], ['M1', 0, 'full'])
    assert.deepEqual([lines(session), session.texts()['b.txt']], ['1 2 3 4 5 6 7 fix', undefined])
    const { messages } = (await nextRequest(session)).body
    assert.deepEqual(messages.slice(0, -1), body.messages)
    assert.match(String(messages.at(-1)?.content), /^The user reverted .* message "M1".*"a\.txt", "b\.txt"/)
    assert.deepEqual((await viewOf(session)).branches, [])

    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.equal((await move(session, { kind: 'undo' })).plan.undoes?.kind, 'revert')
    assert.deepEqual(await stateOf(session), before)
  })

  it('takes back a step, a file or a hunk, and a later recall is still exact', async () => {
    const { session, first } = await twoTurns()
    await move(session, { ...first, step: 2 })
    assert.deepEqual([lines(session), session.texts()['b.txt']], ['debug 2 3 4 five 6 7 fix', undefined])
    assert.match((await nextRequest(session)).chat, /in step 2 for their message/)
    await move(session, { kind: 'undo' })
    await move(session, { ...first, paths: ['a.txt'] })
    assert.deepEqual([lines(session), session.texts()['b.txt']], ['1 2 3 4 5 6 7 fix', 'b'])
    await move(session, { kind: 'undo' })

    const client = await rig.dsh.connect()
    const sessionId = session.id
    const [{ before, after, path }] = await client.call('changes', { sessionId, messageId: first.messageId })
    assert.ok(before.kind === 'file' && after.kind === 'file')
    const hunks = await client.call('hunks', { sessionId, before: before.hash, after: after.hash })
    assert.deepEqual(
      hunks.map(({ line }) => line),
      [1, 5],
    )
    await assert.rejects(move(session, { ...first, line: 1 }), { code: 'BAD_REQUEST' })
    await move(session, { ...first, paths: [path], line: 1 })
    assert.equal(lines(session), '1 2 3 4 five 6 7 fix')
    const { plan } = await move(session, { kind: 'recall', messageId: first.messageId })
    assert.deepEqual([session.texts(), plan.coverage.verdict], [{ 'a.txt': LINES }, 'full'])
  })

  it('shows a conflict where later work rests on it, and says nothing to the model when nothing changed', async () => {
    const { session, first } = await twoTurns()
    await session.turn('M3', bash(change('debug', 'needed')))
    const before = await stateOf(session)
    const { plan } = await move(session, { ...first, step: 1 })
    assert.deepEqual(
      plan.rows.map(({ action, ticked, changedBy }) => [action, ticked, changedBy]),
      [['conflict', false, 'agent']],
    )
    assert.deepEqual(await stateOf(session), before)
  })

  it('reaches the files of a message that left the conversation alone', async () => {
    const { session } = await twoTurns()
    const second = await messageId(session)
    await move(session, { kind: 'recall', messageId: second }, { options: { scope: 'chat' } })
    await move(session, { kind: 'revert', messageId: second })
    assert.equal(lines(session), 'debug 2 3 4 five 6 7 8')
    assert.deepEqual((await move(session, { kind: 'revert', messageId: second })).plan.rows, [])
  })
})
