import assert from 'node:assert/strict'
import { bash, call, hang, PNG, read, type Session, say, together, until, useDsh } from '../../rig/index.ts'
import { bulk, checkpoint, nextRequest, PROBE, probe, rewind, viewOf } from './helpers.ts'

const set = (text: string) => bash(`printf ${text} > a.txt`)

describe('undo, branches and unfold', () => {
  const rig = useDsh({ rows: [PROBE] })
  const stateOf = async (session: Session) => ({ request: (await nextRequest(session)).raw, tree: session.tree() })

  async function twoTurns(): Promise<Session> {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1', set('v1'))
    await session.turn('M2', set('v2'))
    return session
  }

  it('brings back images, reasoning, failed calls and files after a restart', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn(
      { text: 'M1', images: [PNG] },
      together({ reasoning: 'Hm.' }, read('a.txt'), read('missing.txt')),
      set('v1'),
    )
    await session.turn('M2', set('v2'))
    const usages = async () => (await session.events()).filter(({ data }) => data.usage).length
    const [before, counted] = [await stateOf(session), await usages()]
    await session.run('/rewind 2')
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.match(await session.run('/rewind undo'), /2 messages back.*Coverage: full$/s)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.deepEqual(await stateOf(session), before)
    assert.equal(await usages(), counted)
    assert.equal(await session.run('/rewind branches'), 'No path has been left.')
    assert.match(await session.refusal('/rewind undo'), /^NOTHING_TO_UNDO/)

    assert.match(await session.run('/rewind 1'), /\nM2\n.*Coverage: full$/s)
    assert.deepEqual(session.texts(), { 'a.txt': 'v1' })
  })

  it("brings back a long conversation, and leaves the session's title as it was", async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1', ...Array.from({ length: 30 }, () => read('a.txt')))
    await session.turn('M2')
    const title = async () => (await session.events()).findLast(({ type }) => type === 'session/title')?.data
    await until('the title', async () => (await title())?.title === 'Scripted session')
    const state = async () => [await stateOf(session), await title()]
    const before = await state()
    await session.run('/rewind 2')
    await session.run('/rewind undo')
    assert.deepEqual(await state(), before)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.deepEqual(await state(), before)
  })

  it('keeps both paths reachable when messages followed the recall', async () => {
    const session = await twoTurns()
    const old = await stateOf(session)
    await session.run('/rewind 2')
    await session.turn('M1b', set('w1'), bash('echo new > b.txt'))
    const newer = await stateOf(session)
    assert.match(await session.run('/rewind branches'), /^1\. "M1" … "M2" \(2 messages, try 1 of 2\).*\n\//)
    await session.run('/rewind undo')
    assert.deepEqual(await stateOf(session), old)
    assert.match(await session.run('/rewind branches'), /^1\. "M1b" \(1 message, try 2 of 2\).*\n\//)
    for (const expected of [newer, old, newer]) {
      await session.run('/rewind switch 1')
      assert.deepEqual(await stateOf(session), expected)
    }
    const [branch] = (await viewOf(session)).branches
    assert.deepEqual(
      branch.messages.map(({ text, files }) => [text, files.length]),
      [
        ['M2', 1],
        ['M1', 1],
      ],
    )
  })

  it("keeps the user's edits through a switch", async () => {
    const lines = (first: string, last: string) => `${first}\n2\n3\n4\n${last}\n`
    const session = await rig.session({ 'a.txt': lines('1', '5') })
    await session.turn('M1', bash(`printf '${lines('agent', '5')}' > a.txt`))
    await session.run('/rewind 1')
    session.write({ 'a.txt': lines('1', 'user') })
    assert.match(await session.run('/rewind switch 1'), / merge, /)
    assert.deepEqual(session.texts(), { 'a.txt': lines('agent', 'user') })
  })

  for (const flag of ['--chat-only', '--files-only']) {
    it(`undoes a ${flag} recall, with its notice`, async () => {
      const session = await twoTurns()
      const before = await stateOf(session)
      await session.run(`/rewind 2 ${flag}`)
      assert.notDeepEqual(await stateOf(session), before)
      await session.run('/rewind undo')
      assert.deepEqual(await stateOf(session), before)
    })
  }

  it('still tells the model of an earlier files-only recall once its notice is recalled', async () => {
    const session = await twoTurns()
    await session.run('/rewind 2 --files-only')
    await session.run('/rewind 1')
    assert.deepEqual(session.texts(), { 'a.txt': 'v0' })
    assert.match((await nextRequest(session)).chat, /not as they were at this point: \\"a\.txt/)
  })

  it('recalls past a compaction, and on this side of it', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    const requests = []
    for (const n of [1, 2, 3, 4]) {
      if (n === 4) await session.run('/compact')
      requests.push(await session.turn(`M${n}`, set(`v${n}`), say(bulk(`answer${n}`))))
    }
    assert.match(await session.run('/rewind'), /1\. "M4" \(1 file\)\n.*\n3\. "M2" \(1 file, folded\)/)
    await session.run('/rewind 1')
    assert.deepEqual(session.texts(), { 'a.txt': 'v3' })
    assert.equal((await session.turn('M4')).raw, requests[3].raw)
    const compacted = await stateOf(session)
    await session.run('/rewind 3')
    assert.deepEqual(session.texts(), { 'a.txt': 'v1' })
    assert.equal((await session.turn('M2')).raw, requests[1].raw)
    await session.run('/rewind undo')
    assert.deepEqual(await stateOf(session), compacted)
  })

  it('copies a result that DSH has pruned as it was at the time', async () => {
    await rig.dsh.restart({ contextWindow: 20_000 })
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1', bash('yes head-to-tail | head -n 3500'))
    await session.turn('M2', say(bulk('more').repeat(8)))
    await session.turn('M3')
    const rewritten = (await session.events()).filter(
      ({ type, surfaceOp }) => type === 'tool/result' && surfaceOp !== 'append',
    )
    assert.equal(rewritten.length, 1)
    const pruned = await stateOf(session)
    await session.run('/rewind 3')
    await session.run('/rewind undo')
    assert.deepEqual(await stateOf(session), pruned)
  })

  it('reopens a fold and keeps what came after it', async () => {
    const session = await rig.session({ 'a.txt': bulk('alpha') })
    await session.turn('M1', checkpoint(), read('a.txt'), rewind(), say('The report.'))
    await session.turn('M2')
    const folded = await stateOf(session)
    assert.match(await session.run('/rewind unfold'), /^Done: Unfold of "find the port"/)
    const { chat } = await session.turn('M3')
    assert.match(chat, /Checkpoint set.*alpha.*Folded into.*M2.*M3/)
    assert.doesNotMatch(chat, /The report\./)
    assert.equal((await viewOf(session)).messages[2].landmarks[1].state, 'reopened')
    assert.match(await session.refusal('/rewind unfold'), /^NOTHING_TO_UNFOLD/)
    await session.run('/rewind 2')
    await session.turn('M2')
    assert.deepEqual(await stateOf(session), folded)
  })

  it('gives a fork nothing that was recalled', async () => {
    const session = await twoTurns()
    await session.run('/rewind 1')
    assert.doesNotMatch((await (await session.fork()).turn('forked')).chat, /M2|rewound/)
  })

  it('recalls a message that was sent in the middle of a turn', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    const steer = async () => {
      await session.send('steered', 'steer')
      return set('v1')
    }
    await session.turn('M1', steer, set('v2'))
    await session.run('/rewind 1')
    assert.deepEqual(session.texts(), { 'a.txt': 'v1' })
    assert.doesNotMatch((await session.turn('M2')).chat, /steered|v2/)
  })

  it('stops a slow tool for a recall, and leaves each call with its result', async () => {
    const session = await twoTurns()
    const client = await rig.dsh.connect()
    rig.model.script(together(bash('printf v3 > a.txt; sleep 600'), set('never')))
    await session.send('M3')
    await until('the tool', () => session.texts()['a.txt'] === 'v3')
    await client.call('stop', { sessionId: session.id })
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'v2' })
    await session.run('/rewind undo')
    assert.match((await session.turn('M4')).chat, /M3.*M4/)
  })

  it('stops a turn whose model has not begun to answer, and ends it in the log', async () => {
    const session = await twoTurns()
    rig.model.script(() => new Promise(() => {}))
    await session.send('M3')
    await until('the request', () => rig.model.last().chat.includes('M3'))
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
    assert.equal((await session.events()).at(-1).type, 'turn/end')
    await session.run('/rewind 1')
    assert.doesNotMatch((await session.turn('M4')).chat, /M3/)
  })

  it('runs each prompt that arrives during a move', async () => {
    const session = await twoTurns()
    session.write(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`many/${n}`, `${n}`])))
    await session.turn('M3', bash('rm -r many'))
    const client = await rig.dsh.connect()
    const request = {
      sessionId: session.id,
      target: { kind: 'recall' as const, messageId: (await viewOf(session)).messages[0].id },
    }
    const planId = (await client.call('plan', request)).id
    const sent = new Promise((resolve) => {
      const listener = client.connection.onNotification('progress', () => {
        listener.dispose()
        resolve(session.send('first').then(() => session.send('second')))
      })
    })
    await Promise.all([client.call('apply', { ...request, planId }), sent])
    await until('both prompts', () => /M2.*first.*second/.test(rig.model.last().chat))
    assert.doesNotMatch(rig.model.last().chat, /M3|Rewind is updating/)
  })

  it('returns the to-do list with the conversation', async () => {
    const session = await rig.session()
    const todos = (...statuses: string[]) => statuses.map((status, n) => ({ content: `task ${n}`, status }))
    const [open, later] = [todos('pending', 'pending', 'pending'), todos('completed', 'completed', 'pending')]
    await session.turn('M1', call('todo_write', { todos: open }))
    await session.turn('M2', call('todo_write', { todos: later }))
    const shown = async () => (await rig.dsh.api('session.history', { sessionId: session.id })).projections.values.todos
    assert.match(await session.run('/rewind 1'), /The to-do list goes back/)
    assert.deepEqual(await shown(), open)
    await session.run('/rewind undo')
    assert.deepEqual(await shown(), later)
  })

  it('returns plan mode, so that the request is the same again', async () => {
    const session = await rig.session()
    await session.turn('M1')
    const plain = await session.turn('M2')
    await session.run('/plan')
    const planning = await session.turn('M3')
    assert.notEqual(planning.body.messages[0].content, plain.body.messages[0].content)
    assert.match(await session.run('/rewind 2'), /Plan mode is turned off again/)
    assert.equal((await session.turn('M2')).raw, plain.raw)
    assert.match(await session.run('/rewind undo'), /Plan mode is turned on again/)
    assert.equal((await session.turn('M4')).body.messages[0].content, planning.body.messages[0].content)
  })

  it('clears a goal that was set later, and brings it back paused', async () => {
    const session = await rig.session()
    rig.model.script(call('create_goal', { objective: 'ship it' }), hang())
    await session.send('M1')
    await until('the goal', () => probe(session, 'goal'))
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
    assert.match(await session.run('/rewind 1'), /goal was set later, and is cleared: ship it/)
    assert.equal(await probe(session, 'goal'), null)
    assert.match(await session.run('/rewind undo'), /comes back, paused: ship it/)
    const { objective, phase } = await probe(session, 'goal')
    assert.deepEqual([objective, phase], ['ship it', 'paused'])
  })

  it('warns of a conversation that DSH will compact, and refuses one that cannot fit', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1')
    await session.turn('M2', set('v1'), say('word '.repeat(60_000)))
    await session.run('/rewind 1')
    await rig.dsh.restart({ contextWindow: 95_000 })
    await session.turn('M3')
    assert.match(await session.run('/rewind plan undo'), /large enough for DSH to compact it \(\d+ \/ 95000 tokens\)/)
    await rig.dsh.restart({ contextWindow: 50_000 })
    await session.turn('M4')
    assert.match(await session.refusal('/rewind undo'), /^CONTEXT_TOO_LARGE: .*\(\d+ > 50000 tokens\)/)
    assert.deepEqual(session.texts(), { 'a.txt': 'v0' })
  })
})
