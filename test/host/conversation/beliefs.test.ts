import assert from 'node:assert/strict'
import { existsSync, rmSync } from 'node:fs'
import { bash, call, edit, type ModelRequest, read, type Session, say, until, useDsh, write } from '../../rig/index.ts'
import { Gate, script, subagent, subagents } from '../files/support.ts'
import { bulk, checkpoint, rewind, toolResults } from './helpers.ts'

describe('what the agent believes', () => {
  const rig = useDsh()
  const lastResult = () => toolResults(rig.model.last()).at(-1)

  describe('about the files that it has read', () => {
    const UNREAD = /edit requires reading ".*a\.txt" first/
    const STALE = /file changed since it was read/

    it('lets it edit a restored file at once, with the same requests as the first time', async () => {
      const session = await rig.session({ 'a.txt': 'one', 'b.txt': 'one' })
      await session.turn('M1', read('a.txt'), read('b.txt'))
      const second = () => [edit('a.txt', 'one', 'two'), write('b.txt', 'two'), bash('echo ! >> b.txt')]
      await session.turn('M2', ...second())
      const results = toolResults(rig.model.last())
      for (const _ of [1, 2]) {
        await session.run('/rewind 1')
        await session.turn('M2', ...second())
        assert.deepEqual(toolResults(rig.model.last()), results)
        assert.deepEqual(session.texts(), { 'a.txt': 'two', 'b.txt': 'two!\n' })
      }
    })

    it('makes it read a file again that it read only in the recalled turns, until they are back', async () => {
      const session = await rig.session({ 'a.txt': 'one' })
      await session.turn('M1', read('a.txt'))
      await session.run('/rewind 1')
      await session.turn('N1', edit('a.txt', 'one', 'two'), write('a.txt', 'two'), edit('a.txt', 'one', 'two'))
      const [edited, written, again] = toolResults(rig.model.last())
      assert.match(edited, UNREAD)
      assert.match(written, /cannot overwrite existing .* without reading it first/)
      assert.equal(again, edited)
      await session.run('/rewind undo')
      await session.turn('M2', edit('a.txt', 'one', 'two'))
      assert.deepEqual(session.texts(), { 'a.txt': 'two' })
    })

    it('keeps a file stale that the user changed or deleted, even if a recalled turn read it since', async () => {
      const session = await rig.session({ 'a.txt': 'one', 'b.txt': 'one' })
      await session.turn('M1', read('a.txt'), read('b.txt'))
      session.write({ 'a.txt': 'one, mine' })
      rmSync(session.path('b.txt'))
      await session.turn('M2', read('a.txt'), read('b.txt'))
      await session.run('/rewind 1')
      await session.turn('M2', edit('a.txt', 'one', 'two'), write('b.txt', 'two'))
      assert.match(
        toolResults(rig.model.last()).slice(-2).join('\n'),
        /changed since it was read.*\n.*no longer exists/,
      )
      assert.deepEqual(session.texts(), { 'a.txt': 'one, mine' })
    })

    it('follows an undo and a switch, which rewrite the file', async () => {
      const session = await rig.session({ 'a.txt': 'one' })
      await session.turn('M1', read('a.txt'))
      await session.turn('M2', edit('a.txt', 'one', 'left'))
      for (const line of ['1', 'undo']) await session.run(`/rewind ${line}`)
      await session.turn('M3', edit('a.txt', 'left', 'left again'))
      await session.run('/rewind 2')
      await session.turn('N2', edit('a.txt', 'one', 'right'))
      assert.deepEqual(session.texts(), { 'a.txt': 'right' })
      await session.run('/rewind switch 1')
      await session.turn('M4', edit('a.txt', 'again', 'once more'))
      assert.deepEqual(session.texts(), { 'a.txt': 'left once more' })
    })

    it('makes it read what stayed when only the conversation went back, or only the files', async () => {
      for (const flag of ['--chat-only', '--files-only']) {
        const session = await rig.session({ 'a.txt': 'one, x' })
        await session.turn('M1', read('a.txt'))
        await session.turn('M2', edit('a.txt', 'one', 'two'))
        await session.run(`/rewind 1 ${flag}`)
        await session.turn('M3', edit('a.txt', 'x', 'y'))
        assert.match(lastResult(), STALE, flag)
      }
    })

    it('follows a recall of a step, and a revert with its undo', async () => {
      const session = await rig.session({ 'a.txt': 'one', 'b.txt': 'one' })
      await session.turn('M1', read('a.txt'), edit('a.txt', 'one', 'two'), read('b.txt'))
      await session.run('/rewind 1.2')
      await session.turn('M2', edit('a.txt', 'one', 'three, x'), edit('b.txt', 'one', 'two'))
      assert.match(lastResult(), /edit requires reading ".*b\.txt" first/)
      await session.run('/rewind revert 1')
      await session.turn('M3', write('a.txt', 'four'))
      assert.match(lastResult(), STALE)
      await session.run('/rewind undo')
      await session.turn('M3', edit('a.txt', 'x', 'y'))
      assert.deepEqual(session.texts(), { 'a.txt': 'three, y', 'b.txt': 'one' })
    })

    it('lets it create a file again that a move removed, and edit it once that is undone', async () => {
      const session = await rig.session()
      await session.turn('M1', write('a.txt', 'one'))
      for (const line of ['1 --files-only', 'undo']) await session.run(`/rewind ${line}`)
      await session.turn('M2', edit('a.txt', 'one', 'two'))
      assert.deepEqual(session.texts(), { 'a.txt': 'two' })
      for (const line of ['2 --files-only', '3']) {
        await session.run(`/rewind ${line}`)
        await session.turn('M3', write('a.txt', line))
        assert.deepEqual(session.texts(), { 'a.txt': line })
      }
    })

    it('counts a read that a fold has taken in, or that a script made', async () => {
      const folded = await rig.session({ 'a.txt': `one\n${bulk('alpha')}` })
      await folded.turn('M1', checkpoint(), read('a.txt'), rewind(), say('Findings.'))
      await folded.turn('M2', edit('a.txt', 'one', 'two'))
      await folded.run('/rewind 1')
      await folded.turn('M2', edit('a.txt', 'one', 'three'))
      assert.match(folded.texts()['a.txt'], /^three/)

      const scripted = await rig.session({ 'a.txt': 'one' }, { agentPreset: 'code' })
      const editing = (from: string, to: string) =>
        `await tools.edit({ file_path: 'a.txt', old_string: '${from}', new_string: '${to}' })`
      await scripted.turn('M1', script(`await tools.read({ file_path: 'a.txt' }); ${editing('one', 'two')}`))
      await scripted.turn('M2', script(editing('two', 'three')))
      await scripted.run('/rewind 1')
      await scripted.turn('M2', script(editing('two', 'four')))
      assert.deepEqual(scripted.texts(), { 'a.txt': 'four' })
    })
  })

  describe('about its subagents', () => {
    const childRequests = (session: Session) =>
      rig.model.requests.filter(({ kind, sessionId }) => kind === 'agent' && sessionId !== session.id)

    /** Plays a turn that sets a subagent to work, and the turn that its result then starts. Gives the subagent's request. */
    async function delegate(session: Session, prompt: string, reply: object, ...work: object[]): Promise<ModelRequest> {
      const turnEnded = Promise.withResolvers<void>()
      const answer = `answer ${crypto.randomUUID()}`
      const replies = [...work, say(answer)]
      rig.model.route = ({ kind, sessionId }) =>
        kind === 'agent' && sessionId !== session.id ? turnEnded.promise.then(() => replies.shift()) : undefined
      await session.turn(prompt, reply)
      turnEnded.resolve()
      await until('the result to reach the parent', () =>
        rig.model.requests.some(({ sessionId, chat }) => sessionId === session.id && chat.includes(answer)),
      )
      await session.idle()
      return childRequests(session).at(-1)
    }

    const tell = (subagent_id: string, message: string) => call('send_message', { subagent_id, message })
    const notices = ({ chat }: ModelRequest) =>
      chat.match(/The user rewound the session that you work for/g)?.length ?? 0

    it('tells the user, and the subagent once, of an instruction that was recalled, and again when it is back', async () => {
      const session = await rig.session()
      const { sessionId: id } = await delegate(session, 'M1', subagent('first task', true))
      await delegate(session, 'M2', tell(id, 'Write b.txt'), write('b.txt', 'b'))
      assert.match(await session.run('/rewind plan 1'), /subagents remember instructions.*: Work/)
      assert.doesNotMatch(await session.run('/rewind plan 2'), /subagents remember/)
      await session.run('/rewind 1')
      await rig.dsh.restart()

      const told = await delegate(session, 'N2', tell(id, 'What did you write?'))
      assert.match(told.chat, /Write b\.txt.*are withdrawn.*Write b\.txt.*What did you write/)
      assert.equal(notices(await delegate(session, 'N3', tell(id, 'Anything else?'))), 1)
      assert.doesNotMatch(rig.model.last().chat, /The user rewound/)

      await session.run('/rewind undo')
      const { chat } = await delegate(session, 'M3', tell(id, 'Go on'))
      const latest = chat.slice(chat.lastIndexOf('The user rewound'))
      assert.match(latest, /withdrawn.*What did you write.*Anything else.*other instructions stand.*Go on/)
      assert.doesNotMatch(latest, /Write b\.txt/)
    })

    it('tells a subagent when files were reverted, and nothing after a recall that is not about it', async () => {
      const session = await rig.session()
      const { sessionId: id } = await delegate(session, 'M1', subagent('first task', true), write('b.txt', 'b'))
      await session.turn('M2')
      await session.run('/rewind 1')
      assert.equal(notices(await delegate(session, 'M2', tell(id, 'Go on'))), 0)
      await session.run('/rewind revert 2')
      assert.match((await delegate(session, 'M3', tell(id, 'Again'))).chat, /files may have been reverted.*Again/)
    })

    it('gets the result of an earlier subagent again, once, if it came in the recalled turns', async () => {
      const session = await rig.session()
      const working = Promise.withResolvers<void>()
      subagents(session, { 'first task': [() => working.promise.then(() => say('The port is 80.'))] })
      await session.turn('M1', subagent('first task', true))
      await session.turn('M2')
      working.resolve()
      await until('the result', () => rig.model.requests.some(({ chat }) => /M2.*The port is 80/.test(chat)))
      await session.idle()
      await session.run('/rewind 1')
      await rig.dsh.restart()
      assert.match((await session.turn('N2')).chat, /M1.*The port is 80.*N2/)
      for (const line of ['1', 'undo', 'undo']) {
        await session.run(`/rewind ${line}`)
        assert.equal((await session.turn('N3')).chat.match(/The port is 80/g).length, 1, line)
      }
    })

    it('lists no subagent of a recalled message, until that is back', async () => {
      const session = await rig.session()
      const kept = (await delegate(session, 'M1', subagent('first task', true))).sessionId
      const recalled = (await delegate(session, 'M2', subagent('second task', true))).sessionId
      const listed = async (args: object) => {
        await session.turn('List them', call('list_agents', args))
        return [kept, recalled].map((id) => lastResult().includes(id))
      }
      await session.run('/rewind 1')
      assert.deepEqual(await listed({}), [true, false])
      assert.deepEqual(await listed({ scope: 'descendants' }), [true, false])
      await session.run('/rewind undo')
      assert.deepEqual(await listed({}), [true, true])
    })
  })

  describe('about its jobs', () => {
    const ENDED = /job (\S+) \(.*?\) has ended \((\w+)\)/g
    const endings = ({ chat }: ModelRequest) => [...chat.matchAll(ENDED)].map(([, , status]) => status)

    it('is told that an earlier job has ended, if that happened in the recalled turns', async () => {
      const session = await rig.session()
      const [first, second] = [new Gate(), new Gate()]
      await session.turn('M1', ...[first, second].map(({ wait }) => bash(wait, { run_in_background: true })))
      const [, two] = toolResults(rig.model.last()).map((text) => text.split(' ').at(-1))
      const waiting = (job_id: string) => call('job_output', { job_id, wait: true })
      first.open()
      await until('the news', () => rig.model.last().chat.includes('finished'))
      await session.idle()
      await session.turn(
        'M2',
        call('job_kill', { job_id: two }),
        waiting(two),
        bash('sleep 0.5', { run_in_background: true }),
        () => waiting(lastResult().split(' ').at(-1)),
      )
      await session.run('/rewind 1')
      const request = await session.turn('N2')
      assert.deepEqual(endings(request), ['killed'])
      assert.ok(request.chat.includes(`job ${two} `))
      await session.turn('N3')
      await session.run('/rewind 1')
      assert.deepEqual(endings(await session.turn('N3')), ['killed'])
    })
  })

  describe('about its persistent shell', () => {
    const run = (command: string) => call('bash', { command })
    const start = (tree = {}) => rig.session(tree, { agentPreset: 'minimal' })
    const STATE = run(
      'echo "$(basename "$PWD") $X $Y $(printenv Y) $(umask) $(type -t f g | xargs) $-"; shopt -p dotglob; env | wc -l',
    )

    it('has the folder, variables, functions and options of that conversation, and tells the model nothing', async () => {
      const session = await start({ '目录 one/keep': '' })
      await session.turn('M1', run(`cd '目录 one'; X=$'it\\'s\\n"1"'; f() { echo f; }`), STATE)
      const first = lastResult()
      const second = run(
        'mkdir sub; cd sub; X=2; export Y=2; umask 077; unset -f f; alias g=ls; set -u; shopt -s dotglob',
      )
      const asked = await session.turn('M2', second, STATE)
      const changed = lastResult()
      assert.match(changed, /^sub 2 2 2 0077 alias \w*u/)

      assert.doesNotMatch(await session.run('/rewind 1'), /shell/)
      assert.equal((await session.turn('M2', STATE, run('echo new > new.txt'))).raw, asked.raw)
      assert.equal(toolResults(rig.model.last()).at(-2), first)
      assert.equal(session.texts()['目录 one/new.txt'], 'new\n')

      await session.run('/rewind undo')
      await session.turn('M3', STATE, run('echo here > here.txt'))
      assert.equal(toolResults(rig.model.last()).at(-2), changed)
      assert.equal(session.texts()['目录 one/sub/here.txt'], 'here\n')
    })

    it('is as new after a recall of the first message that used it', async () => {
      const session = await start({ 'sub/keep': '' })
      await session.turn('M1', STATE, run('cd sub; export X=1'))
      const [fresh] = toolResults(rig.model.last())
      await session.run('/rewind 1')
      await session.turn('M1', STATE)
      assert.equal(lastResult(), fresh)
    })

    it('goes back to just before a step, and stays as it is in a revert', async () => {
      const session = await start()
      await session.turn('M1', run('X=1'), run('X=2; touch a.txt'), run('X=3'))
      await session.run('/rewind revert 1.2')
      await session.turn('M2', run('echo $X'))
      assert.equal(lastResult(), '3')
      await session.run('/rewind 2.2')
      await session.turn('M2', run('echo $X'))
      assert.equal(lastResult(), '1')
    })

    it('keeps a process running that an earlier message started in it', async () => {
      const session = await start()
      await session.turn('M1', run('sleep 600 & X=$!'))
      await session.turn('M2', run('cd /; X=0'))
      await session.run('/rewind 1')
      await session.turn('M2', run('kill $X && wait $X; echo "ended by $(kill -l $?)"'))
      assert.match(lastResult(), /ended by TERM/)
    })

    it('runs no command in a fresh shell when the old one has died, as DSH alone would not', async () => {
      const session = await start({ 'sub/keep': '' })
      await session.turn('M1', run('cd sub; (until [ -e go ]; do sleep 0.02; done; touch dead; kill -KILL $$) &'))
      session.write({ 'sub/go': '' })
      await until('the shell to die', () => existsSync(session.path('sub/dead')))
      await session.turn('M2', run('touch new.txt'))
      assert.match(lastResult(), /The persistent bash shell was reset/)
      assert.ok(!existsSync(session.path('new.txt')))
    })

    const LOSSES = {
      'it has exited since': [['exit'], '1'],
      "an earlier message's program in it waits for input": [['cat > /dev/null', ''], '1'],
      'a move removed its folder': [[], '1 --files-only'],
    }
    for (const [what, [commands, line]] of Object.entries(LOSSES)) {
      it(`is restarted, and the model is told before it acts, where ${what}`, async () => {
        const session = await start()
        await session.turn('M1', run('mkdir sub; cd sub; export X=1'))
        for (const command of commands) await session.turn('M2', ...(command ? [run(command)] : []))
        await session.run(`/rewind ${line}`)
        const { chat } = await session.turn('M3', run('echo "[$X]"; touch new.txt'))
        assert.match(chat, /the persistent shell was restarted.*M3/)
        assert.equal(lastResult(), '[]')
        assert.ok(existsSync(session.path('new.txt')))
      })
    }
  })
})
