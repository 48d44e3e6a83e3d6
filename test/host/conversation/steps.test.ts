import assert from 'node:assert/strict'
import { bash, call, edit, hang, read, type Session, say, together, until, useDsh, write } from '../../rig/index.ts'
import { question } from '../files/dialogs.ts'
import { bulk, checkpoint, messageId, move, rewind, viewOf } from './helpers.ts'

describe('the steps of a message', () => {
  const rig = useDsh()
  const requestsOf = ({ id }: Session) =>
    rig.model.requests.filter(({ kind, sessionId }) => kind === 'agent' && sessionId === id)
  const stepsOf = async (session: Session, n = 1) =>
    (await rig.dsh.connect()).call('steps', { sessionId: session.id, messageId: await messageId(session, n) })
  const recall = async (session: Session, n: number, step: number) =>
    move(session, { kind: 'recall', messageId: await messageId(session, n), step })

  /** The request with one more message of the user's at its end. */
  function plus(raw: string, content: string): string {
    const body = JSON.parse(raw)
    assert.equal(JSON.stringify(body), raw)
    return JSON.stringify({ ...body, messages: [...body.messages, { role: 'user', content }] })
  }

  async function proceed(session: Session): Promise<string> {
    const earlier = requestsOf(session).length
    await (await rig.dsh.connect()).call('continue', { sessionId: session.id })
    const { raw } = await until('the request', () => requestsOf(session)[earlier])
    await session.idle()
    return raw
  }

  async function threeEdits(): Promise<Session> {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn(
      'M1',
      together({ reasoning: 'Look first.', text: 'Reading.' }, read('a.txt'), read('missing.txt')),
      edit('a.txt', 'a0', 'a1'),
      bash('printf b > b.txt'),
      write('c.txt', 'c'),
      say('Done.'),
    )
    return session
  }

  it('lists each with its calls and files, and gives its own diff', async () => {
    const session = await threeEdits()
    const rows = (await stepsOf(session)).map(({ number, text, calls, files }) => [
      number,
      text,
      calls.map(({ name, subject, failed }) => `${name} ${subject}${failed ? ' failed' : ''}`),
      files.map(({ label }) => label),
    ])
    assert.deepEqual(rows, [
      [1, 'Reading.', ['read a.txt', 'read missing.txt failed'], []],
      [2, '', ['edit a.txt'], ['a.txt']],
      [3, '', ['bash printf b > b.txt'], ['b.txt']],
      [4, '', ['write c.txt'], ['c.txt']],
      [5, 'Done.', [], []],
    ])
    const client = await rig.dsh.connect()
    const message = { sessionId: session.id, messageId: await messageId(session) }
    const changes = await client.call('changes', { ...message, step: 2 })
    assert.deepEqual(
      changes.map(({ label, lines }) => [label, lines]),
      [['a.txt', { added: 1, removed: 1 }]],
    )
    await assert.rejects(client.call('changes', { ...message, step: 6 }), { code: 'NO_SUCH_STEP', message: /1 to 5/ })
    for (const step of [0, -1, 1.5]) await assert.rejects(recall(session, 1, step), { code: 'BAD_REQUEST' })
  })

  it("recalls to before any of them, and the next request is that step's with the new message", async () => {
    const session = await threeEdits()
    await session.turn('M2', bash('printf d > d.txt'))
    const [requests, whole] = [requestsOf(session), session.tree()]
    const kept = [[], [], ['a1'], ['a1', 'b'], ['a1', 'b', 'c']]
    for (const step of [5, 3, 1, 4, 2]) {
      const { plan } = await recall(session, 2, step)
      assert.deepEqual([plan.title, plan.messages.removed, plan.coverage.verdict], ['M1', 1, 'full'])
      const changed = Object.values(session.texts()).filter((text) => text !== 'a0\n')
      assert.deepEqual(
        changed.map((text) => text.trim()),
        kept[step - 1],
      )
      if (step === 3) await rig.dsh.restart({ signal: 'SIGKILL' })
      assert.equal((await session.turn('No, stop.')).raw, plus(requests[step - 1].raw, 'No, stop.'))
      await move(session, { kind: 'undo' })
      assert.deepEqual(session.tree(), whole)
    }
  })

  it("continues with that step's very request, in the same message, and keeps the old steps as a branch", async () => {
    const session = await threeEdits()
    const [requests, whole] = [requestsOf(session), session.tree()]
    const client = await rig.dsh.connect()
    await assert.rejects(client.call('continue', { sessionId: session.id }), { code: 'NOTHING_TO_CONTINUE' })
    await recall(session, 1, 3)
    const { canContinue, messages } = await viewOf(session)
    assert.deepEqual([canContinue, messages[0].steps, messages[0].ending.kind], [true, 2, 'open'])
    const { latest } = await client.call('page', { sessionId: session.id })
    assert.deepEqual([latest?.step, latest?.recalled, latest?.canContinue], [3, messages[0].id, true])

    rig.model.script(bash('printf other > other.txt'), say('Another way.'))
    assert.equal(await proceed(session), requests[2].raw)
    assert.equal((await client.call('page', { sessionId: session.id })).latest, undefined)
    const view = await viewOf(session)
    assert.deepEqual(
      view.messages.map(({ text, steps, files }) => [text, steps, files.map(({ label }) => label)]),
      [['M1', 4, ['a.txt', 'other.txt']]],
    )
    const [{ id, title, step, ending, try: attempt, messages: own }] = view.branches
    assert.deepEqual([title, step, ending.text, attempt?.number, attempt?.of, own], ['M1', 3, 'Done.', 1, 2, []])
    assert.doesNotMatch((await session.turn('M2')).chat, /Continue\./)
    assert.equal((await move(session, { kind: 'switch', branchId: id })).plan.title, 'M1')
    assert.deepEqual(session.tree(), whole)
  })

  it('recalls to a step behind a fold and behind a compaction', async () => {
    const session = await rig.session({ 'big.txt': bulk('alpha') })
    await session.turn('M1', checkpoint(), read('big.txt'), bash('printf b > b.txt'), rewind(), say('The report.'))
    const requests = requestsOf(session)
    assert.deepEqual(
      (await stepsOf(session)).map(({ folded }) => folded),
      [false, true, true, false, false],
    )
    await recall(session, 1, 3)
    assert.deepEqual(Object.keys(session.texts()), ['big.txt'])
    assert.equal((await session.turn('Wait.', say(bulk('beta')))).raw, plus(requests[2].raw, 'Wait.'))
    await session.turn('M3', say(bulk('gamma')))
    await session.run('/compact')
    assert.ok((await stepsOf(session, 3)).every(({ folded }) => folded))
    await recall(session, 3, 2)
    assert.equal(await proceed(session), requests[1].raw)
  })

  it("takes back the user's answer to a question, and hands it to them", async () => {
    const session = await rig.session()
    const ask = call('ask_user_question', { questions: [{ id: 'db', question: 'Which database?' }] })
    rig.model.script(bash('printf a > a.txt'), ask, bash('printf mysql > db.txt'))
    await session.send('M1')
    await (await question(session))('db', 'MySQL')
    const [, asking] = await stepsOf(session)
    assert.deepEqual([asking.calls[0].subject, asking.answer], ['Which database?', 'MySQL'])
    const [, request] = requestsOf(session)
    await recall(session, 1, 2)
    assert.deepEqual(session.texts(), { 'a.txt': 'a' })
    const step = { sessionId: session.id, messageId: await messageId(session), step: 2 }
    assert.deepEqual(await (await rig.dsh.connect()).call('draft', step), { text: 'MySQL', images: [] })
    assert.equal((await session.turn('Postgres')).raw, plus(request.raw, 'Postgres'))
  })

  it('continues a turn that was stopped in a command, ahead of a prompt queued behind it', async () => {
    const session = await rig.session()
    const client = await rig.dsh.connect()
    rig.model.script(bash('printf a > a.txt; sleep 600'), hang())
    await session.send('M1')
    await until('the command', () => session.texts()['a.txt'])
    await assert.rejects(client.call('continue', { sessionId: session.id }), { code: 'AGENT_BUSY' })
    await session.send('queued')
    await client.call('stop', { sessionId: session.id })
    assert.equal((await viewOf(session)).messages[0].ending.kind, 'stopped')
    rig.model.reset()
    assert.equal(JSON.parse(await proceed(session)).messages.at(-1).role, 'tool')
    await until('the queued prompt', () => rig.model.last().chat.includes('queued'))
    assert.deepEqual((await viewOf(session)).messages[1].ending, { kind: 'answered', text: 'ok' })
  })
})
