import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { bash, call, hang, read, type Session, say, textOf, until, useDsh } from '../../rig/index.ts'
import { asked, question } from '../files/dialogs.ts'
import { begin, Gate, script, subagent } from '../files/support.ts'
import { bulk, checkpoint, rewind } from './helpers.ts'

const FILES = { 'a.txt': bulk('alpha') }
const REPORT = say('Findings: none.')
const SKILL = (name: string) => ({
  [`.dsh/skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: How to ${name}\n---\nAlways ${name} on Fridays.\n`,
})

describe('what a fold keeps by code', () => {
  const rig = useDsh()

  /** The report in the session's latest request, which must no longer hold the exploration. */
  function reportOf(session: Session): string {
    const { chat, body } = rig.model.requests.findLast(
      ({ kind, sessionId }) => kind === 'agent' && sessionId === session.id,
    )
    assert.doesNotMatch(chat, /alpha/)
    return body.messages.map(textOf).findLast((text) => text.includes('Findings'))
  }

  it("keeps the user's answer with its question, also through a second fold", async () => {
    const session = await rig.session(FILES)
    const ask = call('ask_user_question', { questions: [{ id: 'db', question: 'Which database?' }] })
    await begin(session, 'M1', checkpoint(), read('a.txt'), ask, rewind(), REPORT)
    await (await question(session))('db', '只用 SQLite')
    const KEPT = /<your-question>\n.*Which database\?.*\n<\/your-question>\n<user>\n.*只用 SQLite/
    assert.match(reportOf(session), KEPT)

    await session.turn('M2', read('a.txt'))
    rig.model.script(REPORT)
    await session.run('/rewind fold 2')
    await session.turn('M3')
    assert.match(reportOf(session), new RegExp(`<user>\nM1\n.*${KEPT.source}.*<user>\nM2\n`, 's'))
  })

  it('keeps the plan that the user approved, and what they said against the one before', async () => {
    const session = await rig.session(FILES)
    await session.run('/plan')
    const propose = (plan: string) => call('exit_plan_mode', { plan })
    const second = Promise.withResolvers<void>()
    const revised = () => {
      second.resolve()
      return propose('# Second\n1. Keep the API.')
    }
    await begin(session, 'M1', checkpoint(), read('a.txt'), propose('# First\n1. Rewrite.'), revised, rewind(), REPORT)
    const rejecting = (await question(session))('plan-review', 'No rewrite.')
    await second.promise
    const approve = await asked(session, 'question/requested')
    await approve({ answer: { answers: [{ id: 'plan-review', selected: ['Approve'] }] } })
    await rejecting
    const report = reportOf(session)
    assert.match(report, /# First\n.*No rewrite\..*<approved-plan>\n# Second\n1\. Keep the API\.\n<\/approved-plan>/s)
    assert.doesNotMatch(report, /1\. Rewrite/)
  })

  it('keeps each loaded skill once, and the instructions of a folder but not those of the project', async () => {
    const instructions = {
      'AGENTS.md': 'Root rule.',
      'pkg/AGENTS.md': 'Tabs in this package.',
      'pkg/a.txt': FILES['a.txt'],
    }
    const session = await rig.session({ ...SKILL('deploy'), ...SKILL('review'), ...instructions, '.git/keep': '' })
    const load = () => call('skill', { name: 'deploy' })
    await session.turn('M1 /review', load(), load(), call('skill', { name: 'missing' }), read('pkg/a.txt'))
    rig.model.script(REPORT)
    await session.run('/rewind fold 1')
    const { chat } = await session.turn('M2')
    const report = reportOf(session)
    assert.deepEqual(report.match(/Always \w+ on Fridays|Tabs in this package|Root rule|missing/g), [
      'Always review on Fridays',
      'Always deploy on Fridays',
      'Tabs in this package',
    ])
    assert.equal(chat.match(/Root rule/g).length, 1)
  })

  it('keeps the notice of a revert, and no reminder to fold', async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', checkpoint(), read('a.txt'), bash('echo new > b.txt'))
    await session.run('/rewind revert 1')
    await session.turn('M2', rewind(), REPORT)
    assert.match(reportOf(session), /<notice>\n.*reverted.*b\.txt.*\n<\/notice>/)
    assert.doesNotMatch(reportOf(session), /still open/)
  })

  it('keeps a skill that a script loaded', async () => {
    const session = await rig.session({ ...FILES, ...SKILL('deploy') }, { agentPreset: 'code' })
    await session.turn(
      'M1',
      script('await tools.checkpoint({})'),
      script("return [await tools.skill({ name: 'deploy' }), await tools.read({ file_path: 'a.txt' })]"),
      script('await tools.rewind({})'),
      REPORT,
    )
    assert.match(reportOf(session), /Always deploy on Fridays/)
  })

  it('names the jobs and subagents that still run', async () => {
    const session = await rig.session(FILES)
    const gate = new Gate()
    rig.model.route = ({ kind, sessionId }) => (kind === 'agent' && sessionId !== session.id ? hang() : undefined)
    await session.turn(
      'M1',
      checkpoint(),
      read('a.txt'),
      bash('echo ended', { run_in_background: true }),
      call('job_output', { job_id: 'bash-1', wait: true }),
      bash(`: serve; ${gate.wait}`, { run_in_background: true }),
      subagent('Look', true),
      rewind(),
      REPORT,
    )
    const child = await until('the subagent', () =>
      rig.model.requests.find(({ kind, sessionId }) => kind === 'agent' && sessionId !== session.id),
    )
    const [, running] = /Still running[^:]*: (.*)/.exec(reportOf(session))
    assert.match(running, new RegExp(`^job \\w+-2 ".*: serve; .*", subagent ${child.sessionId} "Work"$`))
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
  })

  it('lists changed source first, and sums up build output', async () => {
    const session = await rig.session({ ...FILES, '.gitignore': 'build/\n' })
    execFileSync('git', ['init', '-q'], { cwd: session.cwd })
    const build = 'mkdir -p build/js src; for n in $(seq 250); do echo $n > build/js/$n.js; done'
    await session.turn('M1', checkpoint(), read('a.txt'), bash(`${build}; echo 1 > src/main.ts`), rewind(), REPORT)
    assert.match(
      reportOf(session),
      /\n\nChanged: src\/main\.ts\n\nChanged, and ignored by git: build\/(js\/)? \(25\d files\)$/,
    )
  })

  it('takes a report that is a tool call in markup for an empty one', async () => {
    const session = await rig.session(FILES)
    const markup = say(
      '<｜｜DSML｜｜tool_calls>\n<｜｜DSML｜｜invoke name="read">\n</｜｜DSML｜｜invoke>\n</｜｜DSML｜｜tool_calls>',
    )
    await session.turn('M1', checkpoint(), read('a.txt'), rewind(), markup, markup, markup)
    assert.match(rig.model.last().chat, /alpha.*REPORT_FAILED: .*the report was empty/)
    await session.turn('M2', rewind(), markup, REPORT)
    assert.doesNotMatch(reportOf(session), /DSML/)
  })
})
