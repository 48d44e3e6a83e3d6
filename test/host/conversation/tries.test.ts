import assert from 'node:assert/strict'
import { bash, hang, read, type Session, say, until, useDsh } from '../../rig/index.ts'
import { bulk, checkpoint, messageId, move, nextRequest, PROBE, rewind, viewOf } from './helpers.ts'

describe('tries, and what an undo reverses', () => {
  const rig = useDsh({ rows: [PROBE] })
  const stateOf = async (session: Session) => ({ request: (await nextRequest(session)).raw, tree: session.tree() })
  const recall = async (session: Session, n = 1) =>
    move(session, { kind: 'recall', messageId: await messageId(session, n) })

  it('numbers the tries of a message, says how each ended, and reads one without switching', async () => {
    const session = await rig.session()
    const client = await rig.dsh.connect()
    const sessionId = session.id
    await session.turn('M1')
    await session.turn('M2', say('First way.'))
    await recall(session)
    rig.model.script({ status: 400 })
    await session.send('M2')
    await until('the failure', async () => (await viewOf(session)).messages[0].ending.kind === 'failed')
    await recall(session)
    rig.model.script(hang('Third way'))
    await session.send('M2')
    await until('the request', () => rig.model.requests.filter(({ chat }) => chat.includes('M2')).length === 3)
    await session.cancel()

    const { messages, branches } = await viewOf(session)
    const [second, first] = branches
    assert.deepEqual(
      [first, second, messages[0]].map((each) => [each.try?.number, each.try?.of, each.ending.kind]),
      [
        [1, 3, 'answered'],
        [2, 3, 'failed'],
        [3, 3, 'stopped'],
      ],
    )
    assert.deepEqual([first.ending.text, messages[1].try], ['First way.', undefined])
    const entries = await client.call('transcript', { sessionId, branchId: first.id })
    assert.deepEqual(
      entries.filter(({ role }) => role !== 'context').map(({ text }) => text),
      ['M1', 'ok', 'M2', 'First way.'],
    )
    await assert.rejects(client.call('transcript', { sessionId, branchId: 'none' }), { code: 'NO_SUCH_BRANCH' })

    const arrows = async () => (await client.call('page', { sessionId })).tries
    assert.deepEqual(await arrows(), [{ messageId: messages[0].id, number: 3, of: 3, previous: second.id }])
    const { operationId } = await move(session, { kind: 'switch', branchId: second.id })
    assert.deepEqual(await arrows(), [
      { messageId: second.messages[0].id, number: 2, of: 3, previous: first.id, next: operationId },
    ])
  })

  it('names a branch by its first message everywhere, and lists no empty one', async () => {
    const session = await rig.session()
    for (const text of ['M1', 'M2', 'M3']) await session.turn(text)
    await recall(session, 2)
    const [branch] = (await viewOf(session)).branches
    const { plan } = await move(session, { kind: 'switch', branchId: branch.id })
    const { branches, undoes } = await viewOf(session)
    assert.deepEqual([branch.title, plan.title, undoes?.title, branches], ['M2', 'M2', 'M2', []])
  })

  it('refuses the undo of an operation that is no longer the latest', async () => {
    const session = await rig.session()
    for (const text of ['M1', 'M2']) await session.turn(text, bash(`printf ${text} > a.txt`))
    const [first, second] = [await recall(session), await recall(session)]
    const undo = ({ operationId }: { operationId: string }) => move(session, { kind: 'undo', operationId })
    await assert.rejects(undo(first), { code: 'NOT_LATEST' })
    await undo(second)
    await assert.rejects(undo(second), { code: 'NOT_LATEST' })
    assert.deepEqual(session.texts(), { 'a.txt': 'M1' })
    const { undoes } = (await undo(first)).plan
    assert.deepEqual(
      [undoes, session.texts()],
      [{ operationId: first.operationId, kind: 'recall', title: 'M2' }, { 'a.txt': 'M2' }],
    )
  })

  it("reopens the user's fold, and leaves an earlier recall and later messages alone", async () => {
    const session = await rig.session()
    await session.turn('M0', bash('printf 0 > a.txt'))
    await recall(session)
    for (const text of ['M1', 'M2']) await session.turn(text, bash(`printf ${text} > a.txt`), say(bulk(text)))
    const open = await stateOf(session)
    const fold = async () =>
      (await rig.dsh.connect()).call('fold', { sessionId: session.id, messageId: await messageId(session, 2) })
    const { operationId } = await fold()
    assert.deepEqual((await viewOf(session)).undoes, { operationId, kind: 'fold', title: 'M1' })
    await session.run('/rewind undo')
    assert.deepEqual(await stateOf(session), open)

    await fold()
    await session.turn('M3', bash('printf M3 > a.txt'))
    await rig.dsh.restart()
    await session.run('/rewind undo')
    assert.match((await nextRequest(session)).chat, /M1 filler.*M2 filler.*M3/)
    assert.deepEqual([session.texts(), (await viewOf(session)).undoes?.title], [{ 'a.txt': 'M3' }, 'M0'])
  })

  it("folds again what was unfolded, and the mark's row follows", async () => {
    const session = await rig.session({ 'a.txt': bulk('alpha') })
    await session.turn('M1', checkpoint(), read('a.txt'), rewind(), say('The report.'))
    const states = async () => (await viewOf(session)).messages.at(-1)?.landmarks.map(({ state }) => state)
    assert.deepEqual([await states(), (await viewOf(session)).canUndo], [['folded', 'standing'], false])
    await move(session, { kind: 'unfold' })
    assert.deepEqual(await states(), ['reopened', 'reopened'])
    await session.turn('M2')
    await move(session, { kind: 'undo' })
    assert.deepEqual(await states(), ['folded', 'standing'])
    const { chat } = await session.turn('M3')
    assert.match(chat, /The report\..*M2.*M3/)
    assert.doesNotMatch(chat, /alpha/)
  })

  it("keeps a recall on the page's bar, with its undo, through an unfold", async () => {
    const session = await rig.session({ 'a.txt': bulk('alpha') })
    await session.turn('M1', checkpoint(), read('a.txt'), rewind(), say('The report.'))
    await session.turn('M2', bash('printf b > b.txt'))
    const [before, recalled] = [await stateOf(session), await messageId(session)]
    const { operationId } = await recall(session)
    await move(session, { kind: 'unfold' })
    const { latest } = await (await rig.dsh.connect()).call('page', { sessionId: session.id })
    assert.deepEqual([latest?.operationId, latest?.recalled, latest?.canUndo], [operationId, recalled, true])
    await move(session, { kind: 'undo', operationId })
    assert.deepEqual([await stateOf(session), (await viewOf(session)).canUndo], [before, false])
  })
})
