import assert from 'node:assert/strict'
import {
  bash,
  call,
  edit,
  type ModelRequest,
  PNG,
  read,
  runHeadless,
  say,
  textOf,
  together,
  useDsh,
  workspace,
} from '../../rig/index.ts'
import { bulk, checkpoint, nextRequest, PROBE, probe, rewind, toolResults, viewOf } from './helpers.ts'

const FILES = { 'conf.ini': `${bulk('alpha')}port=48213\n`, 'b.txt': bulk('beta'), 'c.txt': bulk('gamma') }
const REPORT = say('Findings: the port is set in conf.ini.')
const lastText = ({ body }: ModelRequest) => textOf(body.messages.at(-1))

describe('fold', () => {
  const rig = useDsh({ rows: [PROBE] })

  it('sends the report in place of the exploration, which the log keeps', async () => {
    const session = await rig.session(FILES)
    const first = await session.turn(
      'M1',
      checkpoint(),
      read('conf.ini'),
      read('b.txt'),
      rewind(),
      REPORT,
      say('Done.'),
    )
    assert.match(textOf(first.body.messages[0]), /call checkpoint with its objective/)
    const next = rig.model.last()
    assert.match(next.chat, /the port is set in conf\.ini.*Read: conf\.ini, b\.txt/)
    assert.doesNotMatch(next.chat, /alpha|beta/)
    assert.match(JSON.stringify(await session.events()), /alpha.*beta/)
    const result = JSON.parse(toolResults(next).at(-1).split('\n')[1])
    assert.deepEqual(Object.keys(result), ['markId', 'foldedNodes', 'start', 'end', 'foldedChars', 'reportChars'])
    assert.equal(result.foldedNodes, 4)
    assert.ok(result.reportChars < result.foldedChars)
  })

  it('asks for the report by extending the previous request, which holds what the tools found', async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', checkpoint(), read('conf.ini'), rewind(), REPORT)
    const [previous, asked] = rig.model.requests.filter(({ kind }) => kind === 'agent').slice(-3)
    assert.equal(JSON.stringify(asked.body.messages.slice(0, -1)), JSON.stringify(previous.body.messages))
    assert.equal(JSON.stringify(asked.body.tools), JSON.stringify(previous.body.tools))
    assert.match(asked.chat, /port=48213/)
    assert.match(
      lastText(asked),
      /Write a report on everything since your call of checkpoint with the objective "find the port"/,
    )
    assert.deepEqual([asked.body.thinking, asked.body.max_tokens], [{ type: 'disabled' }, 4096])
    await session.run('/rewind unfold')
    assert.match((await session.turn('Which port?')).chat, /port=48213/)
  })

  it('keeps the result of a call made beside either tool', async () => {
    const session = await rig.session(FILES)
    await session.turn(
      'M1',
      together(checkpoint(), read('b.txt')),
      read('conf.ini'),
      together(read('c.txt'), rewind(), bash('echo after')),
      REPORT,
    )
    const { chat } = await session.turn('M2')
    assert.match(chat, /beta.*Findings.*gamma.*after/)
    assert.doesNotMatch(chat, /alpha/)
  })

  it("keeps the user's words, images and the paths read and changed", async () => {
    const session = await rig.session(FILES)
    const constraint = 'Never touch `c.txt`: <b>really</b> $& {0}'
    const steer = async () => {
      await session.send({ text: constraint, images: [PNG] }, 'steer')
      return edit('conf.ini', '48213', '8080')
    }
    const steps = [read('conf.ini'), read('b.txt'), read('missing.txt'), steer, bash('echo new > made.txt')]
    await session.turn(
      'M1',
      checkpoint(),
      ...steps,
      together(say('The port was 48213.'), read('c.txt')),
      rewind(),
      (request) => {
        assert.match(request.chat, /The port was 48213\..*Already answered/)
        return REPORT
      },
    )
    const report = rig.model.last().body.messages.find((message) => textOf(message).includes('Findings'))
    const text = textOf(report)
    assert.ok(text.includes(`<user>\n${constraint}\n</user>`))
    assert.match(text, /Read: conf\.ini, b\.txt, c\.txt\n\nChanged: conf\.ini, made\.txt/)
    assert.match(text, /The mark is closed, and a new checkpoint is allowed/)
    assert.ok(JSON.stringify(report).includes(PNG.data))

    await session.run('/rewind 2')
    assert.deepEqual(session.texts(), FILES)
  })

  it("lowers DSH's token count, and leaves /compact working", async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', say(bulk('delta')))
    await session.turn('M2', read('conf.ini'), read('b.txt'))
    const before = await probe(session, 'tokens')
    rig.model.script(REPORT)
    assert.match(await session.run('/rewind fold 1 the port number'), /^Folded 6 messages/)
    assert.match(lastText(rig.model.last()), /begins "M2".*above all: the port number/s)
    assert.ok((await probe(session, 'tokens')) < before - 1000)
    assert.match((await nextRequest(session)).chat, /delta.*Findings.*<user>\\nM2\\n/)
    await session.run('/compact')
    assert.doesNotMatch((await session.turn('M3')).chat, /delta/)
  })

  it('nests marks, and shows them with their folds', async () => {
    const session = await rig.session(FILES)
    const inner = [checkpoint('inner'), read('conf.ini'), rewind(), say('Inner report.')]
    const outerEnd = (request: ModelRequest) => {
      assert.match(request.chat, /beta.*Inner report/)
      assert.doesNotMatch(request.chat, /alpha/)
      return rewind()
    }
    await session.turn('M1', checkpoint('outer'), read('b.txt'), ...inner, outerEnd, say('Outer report.'))
    assert.match(rig.model.last().chat, /Outer report.*Read: b\.txt, conf\.ini/)
    assert.doesNotMatch(rig.model.last().chat, /Inner report|beta/)
    const [{ landmarks }] = (await viewOf(session)).messages
    assert.deepEqual(
      landmarks.map(({ kind, state }) => `${kind} ${state}`),
      ['mark folded', 'mark folded', 'fold covered', 'fold standing'],
    )
    const client = await rig.dsh.connect()
    const entries = await client.call('transcript', { sessionId: session.id, foldId: landmarks[3].id })
    assert.match(entries[0].text, /Outer report/)
    assert.match(JSON.stringify(entries.slice(1)), /beta.*alpha/)
  })

  it('keeps the turn from ending with a mark open, twice at most, also across a restart', async () => {
    const session = await rig.session(FILES)
    const nudges = ({ body }: ModelRequest) =>
      body.messages.filter((message) => textOf(message).includes('still open')).length
    await session.turn('M1', checkpoint(), read('conf.ini'), say('One.'), say('Two.'), say('Three.'))
    assert.equal(nudges(rig.model.last()), 2)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.equal(await session.turn('M2'), rig.model.last())
    await session.turn('M3', rewind(), REPORT)
    assert.match(rig.model.last().chat, /Findings.*M2.*M3/)
    assert.doesNotMatch(rig.model.last().chat, /alpha/)
  })

  it('forgets a recalled mark, and has it again after an undo', async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', checkpoint(), read('conf.ini'))
    await session.run('/rewind 1')
    await session.turn('M2', rewind())
    assert.match(toolResults(rig.model.last()).at(-1), /NO_CHECKPOINT/)
    await session.run('/rewind undo')
    await session.turn('M3', rewind(), REPORT)
    assert.match(rig.model.last().chat, /Checkpoint set.*Findings/)
    assert.doesNotMatch(rig.model.last().chat, /alpha/)
  })

  it('folds what a compaction left of the region', async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', checkpoint(), read('conf.ini'))
    await session.run('/compact')
    await session.turn('M2', read('b.txt'), rewind(), REPORT)
    assert.match(rig.model.last().chat, /Scripted summary.*Findings/)
    assert.doesNotMatch(rig.model.last().chat, /alpha|beta/)
    const { messages } = await viewOf(session)
    assert.deepEqual(
      messages.flatMap(({ landmarks }) => landmarks.map(({ kind }) => kind)),
      ['fold', 'mark', 'compaction'],
    )
  })

  for (const agentPreset of ['minimal', 'cordis']) {
    it(`folds under the preset ${agentPreset}`, async () => {
      const session = await rig.session(FILES, { agentPreset })
      await session.turn(
        'M1',
        checkpoint(),
        call('bash', { command: 'cat conf.ini', description: 'Read' }),
        rewind(),
        REPORT,
      )
      assert.match(rig.model.last().chat, /Findings/)
      assert.doesNotMatch(rig.model.last().chat, /alpha/)
    })
  }

  it('folds in code mode', async () => {
    const session = await rig.session(FILES, { agentPreset: 'code' })
    const script = (code: string) => call('run_code', { code, description: 'Run' })
    await session.turn(
      'M1',
      script(
        'await tools.checkpoint({ objective: "port" }); return await tools.rewind({}).catch((error) => error.message)',
      ),
      script('return await tools.read({ file_path: "conf.ini" })'),
      script('return await tools.rewind({})'),
      REPORT,
    )
    const [early, folded] = toolResults(rig.model.last())
    assert.match(early, /EMPTY_REGION/)
    assert.match(folded, /"foldedNodes": ?2/)
    assert.match(rig.model.last().chat, /Findings.*Read: conf\.ini/)
    assert.doesNotMatch(rig.model.last().chat, /alpha/)
  })

  it('folds in a subagent', async () => {
    const session = await rig.session(FILES)
    const child = [checkpoint(), read('conf.ini'), rewind(), REPORT, say('Child done.')]
    await session.turn(
      'M1',
      call('subagent', { description: 'Look', prompt: 'Find the port.', run_in_background: false }),
      ...child,
    )
    const last = rig.model.requests.findLast(({ sessionId, kind }) => kind === 'agent' && sessionId !== session.id)
    assert.match(last.chat, /Findings/)
    assert.doesNotMatch(last.chat, /alpha/)
  })

  it('folds and exits under the headless profile', async () => {
    rig.model.script(checkpoint(), read('conf.ini'), rewind(), REPORT, say('The port is 48213.'))
    assert.match(await runHeadless(rig.model, workspace(FILES), 'Find the port.'), /The port is 48213\./)
    assert.match(rig.model.last().chat, /Findings/)
    assert.doesNotMatch(rig.model.last().chat, /alpha/)
  })

  it('follows its config', async () => {
    const names = { toolName: 'fold_up', checkpointToolName: 'mark', commandName: 'back' }
    await rig.dsh.restart({
      config: { ...names, maxTokens: 900, summarizationModel: 'deepseek-v4-pro', reportLanguage: 'zh' },
    })
    const session = await rig.session(FILES)
    const first = await session.turn('M1', call('mark'), read('conf.ini'), call('fold_up'), (request) => {
      assert.deepEqual([request.body.model, request.body.max_tokens], ['deepseek-v4-pro', 900])
      assert.match(lastText(request), /最近一次尚未折叠的 mark 调用之后/)
      return say('发现：端口。')
    })
    assert.equal(first.body.model, 'deepseek-v4-flash')
    assert.match(rig.model.last().chat, /检查点已设置.*已折叠.*发现：端口.*已读取：conf\.ini.*已折叠为上面的报告/)
    assert.match(JSON.stringify(await session.events()), /"summary":"已将 1 个步骤折叠为报告"/)
    assert.match(await session.run('/back 1'), /\/back undo/)
  })
})
