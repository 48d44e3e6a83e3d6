import assert from 'node:assert/strict'
import { join } from 'node:path'
import { bash, call, hang, say, until, useDsh, write } from '../../rig/index.ts'
import { begin, Gate, planOf, recall, recallOf, scanned, script, subagent, subagents, summary } from './support.ts'

/** Writes job.txt, and does not say so. */
const UNNAMED_WRITE = `node -e "fs.writeFileSync('job.txt', 'j1')"`

describe('what the agent starts', () => {
  const rig = useDsh({ rows: [{ id: 'slow-news', name: join(import.meta.dirname, 'slow-news-plugin.mjs') }] })
  const requested = (text: RegExp) =>
    until(`a request with ${text}`, () => rig.model.requests.some(({ chat }) => text.test(chat)))

  it('is refused while a subagent runs, stops it, reverts both children, and no late result arrives', async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M0')
    const [turnEnded, wrote] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
    subagents(session, {
      'first-task': [bash('printf a1 > a.txt')],
      'second-task': [
        () => turnEnded.promise.then(() => bash('printf b1 > b.txt')),
        () => {
          wrote.resolve()
          return hang('late-result')
        },
      ],
    })
    const first = await session.turn(
      'M1',
      subagent('first-task', false),
      subagent('second-task', true),
      say('Started.'),
    )
    turnEnded.resolve()
    await wrote.promise
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b1' })
    assert.match(await session.refusal('/rewind 1'), /^AGENT_BUSY: .*subagent/)
    const { client, request } = await recallOf(session)
    const preview = await client.call('plan', request)
    assert.deepEqual(summary(preview), ['a.txt restore', 'b.txt restore', 'full'])
    assert.deepEqual(
      preview.busy?.map(({ kind, label }) => `${kind} ${label}`),
      ['subagent Work'],
    )

    await client.call('stop', { sessionId: session.id })
    const news = JSON.stringify(await session.events()).match(/"kind":"subagent-settled"/)
    assert.ok(news, "The subagent's news is still to come, and would arrive after the recall.")
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'b.txt restore', 'full'])
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })
    const requests = rig.model.requests.length
    assert.equal((await session.turn('M1')).raw, first.raw)
    assert.equal(rig.model.requests.length, requests + 1)
  })

  it("gives a subagent's changes to the message that started it, and lets it run on through a later recall", async () => {
    const session = await rig.session()
    const gate = new Gate()
    subagents(session, {
      'the-task': [bash(`printf 1 > early.txt; ${gate.wait}; printf 2 > late.txt`), write('last.txt', '3')],
      'other-task': [write('other.txt', 'o')],
    })
    await session.turn('M1', subagent('the-task', true))
    await gate.reached()
    await session.turn('M2', bash('printf m > m2.txt'), subagent('other-task', false))
    assert.deepEqual(summary(await recall(session)), ['m2.txt remove', 'other.txt remove', 'full'])
    await session.turn('M3')
    gate.open()
    await requested(/M3.*Finished/)
    await session.idle()
    assert.deepEqual(summary(await recall(session)), ['full'])
    assert.deepEqual(summary(await recall(session)), ['early.txt remove', 'last.txt remove', 'late.txt remove', 'full'])
  })

  it("lists as uncertain what either an earlier message's subagent or a command may have written", async () => {
    const session = await rig.session()
    const gate = new Gate()
    subagents(session, { 'the-task': [bash(gate.wait)] })
    await session.turn('M1', subagent('the-task', true))
    await gate.reached()
    await session.turn('M2', bash('name=a.txt; printf a > $name'))
    assert.deepEqual(summary(await planOf(session)), ['a.txt uncertain (left)', 'partial uncertain'])
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
  })

  it("lists as uncertain for either step what a subagent or the same message's next step may have written", async () => {
    const session = await rig.session()
    const gate = new Gate()
    subagents(session, { 'the-task': [bash(gate.wait)] })
    const overlapping = () => gate.reached().then(() => bash('name=a.txt; printf a > $name'))
    await session.turn('M1', subagent('the-task', true), overlapping)
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
    for (const step of ['1.1', '1.2'])
      assert.match(await session.run(`/rewind plan revert ${step}`), /a\.txt.*Coverage: partial/s)
    assert.deepEqual(summary(await recall(session)), ['a.txt remove', 'full'])
  })

  it("reverts a workflow's agents, and spares what the user edits while they think", async () => {
    const session = await rig.session()
    const thinking = async () => {
      session.write({ 'mine.txt': 'mine' })
      return bash('printf 1 > one.txt')
    }
    subagents(session, { 'first-task': [thinking], 'second-task': [write('two.txt', '2')] })
    const meta = { name: 'pair', description: 'Two agents' }
    await session.turn(
      'M1',
      call('workflow', { meta, script: `await agent('first-task'); return agent('second-task')` }),
    )
    assert.deepEqual(summary(await recall(session)), ['one.txt remove', 'two.txt remove', 'full'])
    assert.deepEqual(session.texts(), { 'mine.txt': 'mine' })
  })

  it('reverts a forked subagent, and one that a later message wakes again', async () => {
    const session = await rig.session()
    subagents(session, {
      'forked-task': [write('forked.txt', 'f')],
      'again-task': [bash('printf 2 > again.txt')],
      'first-task': [bash('printf 1 > first.txt'), say('First-result.')],
    })
    await session.turn('M1', subagent('first-task', true))
    await requested(/M1.*First-result/)
    await session.idle()
    const child = rig.model.requests.find(({ kind, sessionId }) => kind === 'agent' && sessionId !== session.id)
    await session.turn('M2', call('send_message', { subagent_id: child?.sessionId, message: 'again-task' }))
    await requested(/M2.*Finished/)
    await session.idle()
    await session.turn(
      'M3',
      call('subagent_fork', { description: 'Work', prompt: 'forked-task', run_in_background: false }),
    )
    for (const name of ['forked.txt', 'again.txt', 'first.txt'])
      assert.deepEqual(summary(await recall(session)), [`${name} remove`, 'full'])
  })

  it('reverts a subagent that a script started and left running', async () => {
    const session = await rig.session({}, { agentPreset: 'code' })
    const turnEnded = Promise.withResolvers<void>()
    const work = script(`await tools.write({ file_path: 'a.txt', content: 'a' })`)
    subagents(session, { 'the-task': [() => turnEnded.promise.then(() => work)] })
    await session.turn('M1', script(`await tools.subagent({ description: 'Work', prompt: 'the-task' })`))
    turnEnded.resolve()
    await requested(/M1.*Finished/)
    await session.idle()
    assert.deepEqual(summary(await recall(session)), ['a.txt remove', 'full'])
  })

  it('lists what a job may have changed as uncertain, and takes it by a tick or by --all', async () => {
    const session = await rig.session({ 'job.txt': 'j0', 'user.txt': 'u0' })
    const gate = new Gate()
    await session.turn(
      'M1',
      bash(`${gate.wait}; ${UNNAMED_WRITE}`, { run_in_background: true }),
      write('sure.txt', 's'),
    )
    assert.match(await session.refusal('/rewind 1'), /^AGENT_BUSY: .*job/)
    session.write({ 'user.txt': 'mine' })
    const requests = rig.model.requests.length
    gate.open()
    await until('the news of the job', () => rig.model.requests.length > requests)
    await session.idle()
    const rows = ['job.txt uncertain (left)', 'sure.txt remove', 'user.txt uncertain (left)', 'partial uncertain']
    assert.deepEqual(summary(await planOf(session)), rows)
    session.write({ 'afterwards.txt': 'mine' })
    assert.deepEqual(summary(await planOf(session)), rows)

    await recall(session, 1, { tick: [session.path('job.txt')] })
    assert.deepEqual(session.texts(), { 'afterwards.txt': 'mine', 'job.txt': 'j0', 'user.txt': 'mine' })
    await session.run('/rewind undo')
    assert.match(await session.run('/rewind 1 --all'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'afterwards.txt': 'mine', 'job.txt': 'j0', 'user.txt': 'u0' })
  })

  it('stops a job for a recall, and its news never arrives', async () => {
    const session = await rig.session()
    const gate = new Gate()
    await session.turn('M0')
    const first = await session.turn('M1', bash(`${gate.wait}; printf x > never.txt`, { run_in_background: true }))
    await gate.reached()
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
    assert.deepEqual(summary(await recall(session)), ['full'])
    gate.open()
    assert.equal((await session.turn('M1')).raw, first.raw)
    assert.deepEqual(session.texts(), {})
  })

  if (process.platform !== 'win32') {
    for (const agentPreset of ['standard', 'minimal']) {
      it(`gives what a process left with & writes to the message that started it (${agentPreset})`, async () => {
        const session = await rig.session({ 'a.txt': 'a0' }, { agentPreset })
        const run = (command: string) =>
          agentPreset === 'minimal' ? call('bash', { command: `${command} true` }) : bash(command)
        const [first, second] = [new Gate(), new Gate()]
        await session.turn(
          'M1',
          run(`(${first.wait}; printf a1 > a.txt; ${first.leave}; ${new Gate().wait}) > /dev/null 2>&1 &`),
        )
        await session.turn('M2', run(`(${second.wait}; printf b > b.txt) > /dev/null 2>&1 &`))
        assert.match(await session.refusal('/rewind 1'), /^AGENT_BUSY: .*process/)
        await session.run('/rewind 1 --stop')
        second.open()

        await session.turn('M3')
        first.open()
        await first.left()
        assert.deepEqual(summary(await recall(session)), ['full'])
        assert.match(await session.run('/rewind 1 --stop'), /Coverage: full$/)
        assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
      })
    }

    it('lists what such a process writes after it has outlived DSH', async () => {
      const session = await rig.session()
      const gate = new Gate()
      await session.turn('M1', bash(`(${gate.wait}; printf a > a.txt; ${gate.leave}) > /dev/null 2>&1 &`))
      await rig.dsh.restart({ signal: 'SIGKILL' })
      await session.turn('M2')
      await until('the process to be found', async () => (await planOf(session, 2)).busy)
      gate.open()
      await gate.left()
      assert.deepEqual(summary(await planOf(session)), ['full'])
      assert.deepEqual(summary(await planOf(session, 2)), ['a.txt uncertain (left)', 'partial uncertain unrecorded'])
    })
  }

  it("lists what a job wrote during another session's command", async () => {
    const a = await rig.session()
    const b = await rig.dsh.createSession(a.cwd)
    const [job, command] = [new Gate(), new Gate()]
    await a.turn(
      'A',
      bash(`${job.wait}; ${UNNAMED_WRITE}; ${job.leave}; ${new Gate().wait}`, { run_in_background: true }),
    )
    await begin(b, 'B', bash(command.wait))
    await command.reached()
    job.open()
    await job.left()
    command.open()
    await b.idle()
    await scanned(b)
    await (await rig.dsh.connect()).call('stop', { sessionId: a.id })
    assert.deepEqual(summary(await planOf(a)), ['job.txt uncertain (left)', 'partial uncertain'])
  })
})
