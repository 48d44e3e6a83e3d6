import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { bash, say, until, useDsh } from '../rig/index.ts'

describe('the typed command', () => {
  const rig = useDsh()

  async function inRepository(tree) {
    const session = await rig.session(tree)
    const identity = ['-c', 'user.name=u', '-c', 'user.email=u@example.com']
    const git = (line) => execFileSync('git', [...identity, ...line.split(' ')], { cwd: session.cwd, encoding: 'utf8' })
    for (const line of ['init -b main', 'add -A', 'commit -m one']) git(line)
    return { session, git }
  }

  it('leads a refusal with its sentence, and keeps its code', async () => {
    const session = await rig.session()
    const { kind, text } = await session.command('/rewind udno')
    assert.equal(kind, 'error')
    assert.match(text, /^"udno" is not known\. Did you mean "undo"\? \(BAD_COMMAND\)\n\/rewind list/)
    assert.match(
      (await session.command('/rewind 9')).text,
      /^This conversation has no message 9 .*\(NO_SUCH_MESSAGE\)$/,
    )
  })

  it('says in its first line what was left, or that nothing was changed', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    session.write({ 'a.txt': 'mine\n' })
    assert.match(await session.run('/rewind 1 —files-only'), /^Nothing was changed, a\.txt left: /)
    assert.match(
      await session.run('/rewind １'),
      /^Done, except a\.txt: Back to before "M1".*\nCoverage: partial - [^\n]*$/s,
    )
  })

  it('lists source first and build output in one line, with git or without', async () => {
    const tree = { '.gitignore': 'dist/\n', 'src/a.ts': 'a0\n' }
    const build = bash('echo a1 > src/a.ts; mkdir dist; for i in $(seq 100 399); do echo $i > dist/$i.js; done')
    for (const session of [(await inRepository(tree)).session, await rig.session({ 'src/a.ts': 'a0\n' })]) {
      await session.turn('M1', build, say('A1'))
      const [, source, built, ...rest] = (await session.run('/rewind plan 1')).split('\n')
      assert.deepEqual([source, rest], ['M src/a.ts  +1 -1  restore', ['Coverage: full']])
      assert.match(built, /^\* (Ignored by git: )?dist\/ {2}300 files {2}to quarantine$/)
    }
  })

  it('gives a repository one line, and leaves it with --keep-git', async () => {
    const { session, git } = await inRepository({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('git checkout -b feat'), say('A1'))
    assert.match(await session.run('/rewind plan 1'), /^\* Git: back to `main`; removes branch `feat`$/m)
    assert.match(await session.run('/rewind 1 --keep-git'), /^\? Git/m)
    assert.equal(git('branch --show-current'), 'feat\n')
  })

  it('lists steps, goes back to one, reverts a quoted path, and undoes each', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('echo a > a.txt'), bash('echo b > "my b.txt"; echo c > c.txt'), say('A1'))
    const all = session.texts()
    assert.deepEqual((await session.run('/rewind steps 1')).split('\n').slice(0, 3), [
      '1.1 bash echo a > a.txt (a.txt)',
      '1.2 bash echo b > "my b.txt"; echo c > c.txt (c.txt, my b.txt)',
      '1.3 “A1”',
    ])
    assert.match(await session.refusal('/rewind 1.4'), /^NO_SUCH_STEP/)
    const cases = [
      ['1.2', 'Back to before step 2 of "M1"', ['a.txt']],
      ['revert 1.2 "my b.txt"', 'Revert changes of step 2 of "M1" in my b.txt', ['a.txt', 'c.txt']],
      ['revert 1.1', 'Revert changes of step 1 of "M1"', ['c.txt', 'my b.txt']],
    ]
    for (const [line, heading, left] of cases) {
      assert.ok((await session.run(`/rewind plan ${line}`)).startsWith(`Plan, nothing is changed yet: ${heading}\n`))
      assert.deepEqual(session.texts(), all)
      assert.match(await session.run(`/rewind ${line}`), /^Done: .*\nCoverage: full$/s)
      assert.deepEqual(Object.keys(session.texts()).sort(), left)
      await session.run('/rewind Undo')
      assert.deepEqual(session.texts(), all)
    }
  })

  it('stops a running command with --stop, and shows the prompt that was queued', async () => {
    const session = await rig.session()
    rig.model.script(bash('echo a > a.txt; sleep 600'))
    await session.send('M1')
    await until('the command', () => session.texts()['a.txt'] === 'a\n')
    await session.send('now deploy it')
    assert.match(await session.refusal('/rewind 1'), /^AGENT_BUSY: .*--stop/)
    assert.match(await session.run('/rewind plan 1'), /still working \(a turn\)\. --stop/)
    const answer = await session.run('/rewind 1 --stop')
    assert.equal(answer.match(/now deploy it/g)?.length, 1, answer)
    assert.deepEqual(session.texts(), {})
  })

  it('warns once before it replaces a file that an editor has not saved', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    await (await rig.dsh.connect()).call('unsaved', { paths: [session.path('a.txt')] })
    assert.match(await session.refusal('/rewind 1'), /^UNSAVED_EDITORS: .*a\.txt/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
  })

  it('tells two tries of one prompt apart', async () => {
    const session = await rig.session()
    for (const reply of ['First way', 'Second way']) {
      await session.turn('M1', say(reply))
      await session.run('/rewind 1')
    }
    assert.match(
      await session.run('/rewind branches'),
      /^1\. "M1" .*try 2 of 2.*Second way\n2\. "M1" .*try 1 of 2.*First way\n/,
    )
  })

  it('gives a diagnosis', async () => {
    assert.match(await (await rig.session()).run('/rewind doctor'), /^Rewind \d\S* on DSH 0\.1\.0-rc\.8\./)
  })
})
