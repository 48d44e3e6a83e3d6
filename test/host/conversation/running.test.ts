import assert from 'node:assert/strict'
import { bash, hang, PNG, type Session, say, until, useDsh } from '../../rig/index.ts'
import { begin, Gate, recallOf, summary } from '../files/support.ts'
import { bulk, messageId, move, PROBE, probe, viewOf } from './helpers.ts'

const job = (command: string) => bash(command, { run_in_background: true })

describe('a move while things run', () => {
  const rig = useDsh({ rows: [PROBE] })
  const recall = async (session: Session, n: number, more?: Parameters<typeof move>[2]) =>
    move(session, { kind: 'recall', messageId: await messageId(session, n) }, more)
  const asked = (text: string) => until(text, () => rig.model.requests.some(({ chat }) => chat.includes(text)))

  async function jobsOf({ id, cwd }: Session): Promise<(string | undefined)[]> {
    const rows = await (await rig.dsh.connect()).call('sessions', { folders: [cwd] })
    return rows.find((row) => row.id === id)?.background?.map(({ label }) => label) ?? []
  }

  it("recalls and folds a later message, and an earlier one's job runs on", async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', job('sleep 600'))
    const first = await session.turn('M2', bash('printf a1 > a.txt'))
    assert.deepEqual(summary((await recall(session, 1)).plan), ['a.txt restore', 'full'])
    assert.equal((await session.turn('M2', say(bulk('answer')))).raw, first.raw)
    await (await rig.dsh.connect()).call('fold', { sessionId: session.id, messageId: await messageId(session) })
    assert.deepEqual(await jobsOf(session), ['sleep 600'])
  })

  it('names and stops only the job that the range started, and reverts what it wrote', async () => {
    const session = await rig.session()
    await session.turn('M1', job('sleep 600'))
    const first = await session.turn('M2', job('printf x > log.txt; sleep 601'))
    await until('the job', () => session.texts()['log.txt'])
    const { client, request } = await recallOf(session)
    const { id, busy } = await client.call('plan', request)
    assert.deepEqual(busy, [{ kind: 'job', label: 'printf x > log.txt; sleep 601' }])
    await assert.rejects(client.call('apply', { ...request, planId: id }), {
      code: 'AGENT_BUSY',
      subject: '@job:printf x > log.txt; sleep 601',
    })
    await client.call('apply', { ...request, planId: id, stop: true })
    assert.deepEqual([session.texts(), await jobsOf(session)], [{}, ['sleep 600']])
    await client.notified('sessionChanged', (row) => row.id === session.id && row.background?.length === 1)
    assert.equal((await session.turn('M2')).raw, first.raw)
  })

  it('tells the model, once, of a job that was ended while its start stays', async () => {
    const session = await rig.session()
    await session.turn('M1', job('sleep 600'))
    await recall(session, 1, { options: { scope: 'files' }, stop: true })
    assert.deepEqual(await jobsOf(session), [])
    await session.turn('M2')
    const { chat } = await session.turn('M3')
    assert.match(chat, /no longer run: job \S+ \(\\"sleep 600\\"\).*M2/)
    assert.equal(chat.match(/no longer run|has ended/g)?.length, 1)
  })

  it('previews what a running command has done so far, and stops and recalls in one request', async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    const gate = new Gate()
    await begin(session, 'M1', bash(`printf a1 > a.txt; ${gate.wait}; printf b1 > b.txt; ${gate.leave}; sleep 600`))
    await gate.reached()
    const { client, request } = await recallOf(session)
    const plan = await client.call('plan', request)
    assert.deepEqual([summary(plan), plan.busy], [['a.txt restore', 'full'], [{ kind: 'turn' }]])
    gate.open()
    await gate.left()
    const outcome = await client.call('apply', { ...request, planId: plan.id, stop: true })
    assert.deepEqual(summary(outcome.plan), ['a.txt restore', 'b.txt restore', 'full'])
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })
    assert.equal((await client.call('outcome', { sessionId: session.id, planId: plan.id }))?.plan.id, outcome.plan.id)
  })

  for (const way of ['a tick', 'an exact recall']) {
    it(`stops, and goes no further, when ${way} would take a version of the user's that the preview did not show`, async () => {
      const session = await rig.session({ 'a.txt': 'a0' })
      await begin(session, 'M1', bash('printf a1 > a.txt'), hang())
      await until('the next step', () => rig.model.requests.some(({ chat }) => chat.includes('"role":"tool"')))
      const { client, request } = await recallOf(
        session,
        1,
        way === 'a tick' ? { tick: [session.path('a.txt')] } : { exact: true },
      )
      session.write({ 'a.txt': 'mine' })
      const plan = await client.call('plan', request)
      assert.ok(plan.busy && plan.rows[0].ticked)
      session.write({ 'a.txt': 'mine, and more' })
      const apply = client.call('apply', { ...request, planId: plan.id, stop: true })
      await assert.rejects(apply, { code: 'PLAN_STALE', subject: 'a.txt' })
      assert.deepEqual(session.texts(), { 'a.txt': 'mine, and more' })
    })
  }

  it('stops nothing for a preview that a later message has made stale', async () => {
    const session = await rig.session()
    await session.turn('M1')
    const { client, request } = await recallOf(session)
    const planId = (await client.call('plan', request)).id
    await begin(session, 'M2', hang())
    await asked('M2')
    await assert.rejects(client.call('apply', { ...request, planId, stop: true }), { code: 'PLAN_STALE' })
    assert.deepEqual((await client.call('plan', request)).busy, [{ kind: 'turn' }])
    await session.cancel()
  })

  for (const apart of [false, true]) {
    it(`hands back the queued prompts and runs none, with the stop in ${apart ? 'a request of its own' : 'the same request'}`, async () => {
      const session = await rig.session()
      await session.turn('M0')
      await begin(session, 'M1', job('sleep 600'), hang())
      await asked('sleep 600')
      await session.send({ text: 'now deploy it', images: [PNG] })
      await session.send('and announce it')
      const { client, request } = await recallOf(session)
      const { notes } = await client.call('plan', request)
      assert.match(notes.find(({ kind }) => kind === 'queued-prompts')?.subject ?? '', /now deploy it.*and announce it/)
      if (apart) await client.call('stop', { sessionId: session.id, target: request.target })
      const { queued } = await recall(session, 1, { stop: !apart })
      assert.deepEqual(queued, [
        { text: 'now deploy it', images: [PNG] },
        { text: 'and announce it', images: [] },
      ])
      await session.turn('M1')
      assert.ok(rig.model.requests.every(({ chat }) => !/deploy|announce/.test(chat)))
      assert.deepEqual((await client.call('outcome', { sessionId: session.id }))?.queued, queued)
    })
  }

  it('recalls a /goal like a message, with its goal, and sends it again as the command', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const client = await rig.dsh.connect()
    const sessionId = session.id
    rig.model.script(bash('rm a.txt'), say('Round one.'), hang())
    await session.run('/goal ship it')
    await asked('Round one.')
    const [message, ...others] = (await viewOf(session)).messages
    assert.deepEqual([message.text, others], ['/goal ship it', []])
    const { seq, data } = (await session.events()).find(({ type }) => type === 'command/run') ?? assert.fail()
    assert.deepEqual((await client.call('page', { sessionId })).commands, [
      { messageId: message.id, commandId: data.commandId },
    ])

    assert.equal((await recall(session, 1, { stop: true })).plan.coverage.verdict, 'full')
    assert.deepEqual([session.texts(), await probe(session, 'goal')], [{ 'a.txt': 'a0' }, null])
    assert.ok((await client.call('page', { sessionId })).hidden.some(([from, to]) => from <= seq - 0.1 && seq < to))

    rig.model.reset()
    rig.model.script(hang())
    await client.call('send', { sessionId, draft: await client.call('draft', { sessionId, messageId: message.id }) })
    await asked('ship it')
    assert.doesNotMatch(rig.model.last().chat, /Round one|\/goal ship/)
    assert.equal((await probe(session, 'goal')).objective, 'ship it')
    await client.call('stop', { sessionId })
  })
})
