import assert from 'node:assert/strict'
import { join } from 'node:path'
import { bash, call, edit, read, readTree, say, together, useDsh, workspace, write } from '../../rig/index.ts'
import { nth, sha256 } from '../../unit/engine/desk.ts'
import { approval, question } from './dialogs.ts'
import { begin, Gate, planOf, recall, scanned, script, summary } from './support.ts'

const ESCALATE = { sandbox_permissions: 'danger-full-access', justification: 'The test asks for it.' }
const ASK = { questions: [{ id: 'q', question: 'Which?' }] }

describe('who changed a file', () => {
  const rig = useDsh()

  describe('the user keeps what they edit', () => {
    it('between turns and while the model thinks', async () => {
      const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
      const thinking = (name: string, reply: ReturnType<typeof say>) => async () => {
        await scanned(session)
        session.write({ [name]: 'mine' })
        return reply
      }
      await session.turn(
        'M1',
        thinking('1.txt', bash('printf a1 > a.txt')),
        thinking('b.txt', write('c.txt', 'c')),
        thinking('2.txt', say('Done.')),
      )
      session.write({ '3.txt': 'mine' })
      await session.turn('M2', bash('printf a2 > a.txt'))
      assert.deepEqual(summary(await recall(session, 2)), ['a.txt restore', 'c.txt remove', 'full'])
      assert.deepEqual(session.texts(), {
        'a.txt': 'a0',
        'b.txt': 'mine',
        '1.txt': 'mine',
        '2.txt': 'mine',
        '3.txt': 'mine',
      })
    })

    it('just before the tool starts, in the very file that it changes', async () => {
      const session = await rig.session({ 'a.txt': 'v0\n' })
      for (let round = 1; round <= 5; round++) {
        await session.turn('M1', () => {
          session.write({ 'a.txt': `v${round}\n` })
          return bash('echo agent >> a.txt')
        })
        assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'full'])
        assert.deepEqual(session.texts(), { 'a.txt': `v${round}\n` })
      }
    })

    for (const [tool, reply] of [
      ['the shell', bash('printf agent > a.txt', ESCALATE)],
      ['an edit tool', call('write', { file_path: 'a.txt', content: 'agent', ...ESCALATE })],
    ] as const) {
      it(`while ${tool} waits for an approval`, async () => {
        const session = await rig.session({ 'b.txt': 'b0' })
        await begin(session, 'M1', reply)
        const answer = await approval(session)
        await scanned(session)
        session.write({ 'b.txt': 'mine' })
        await answer('allowed-once')
        assert.deepEqual(summary(await recall(session)), ['a.txt remove', 'full'])
        assert.deepEqual(session.texts(), { 'b.txt': 'mine' })
      })
    }

    it('while the agent asks a question', async () => {
      const session = await rig.session({ 'b.txt': 'b0' })
      await begin(session, 'M1', together(call('ask_user_question', ASK), bash('printf a1 > a.txt')))
      const answer = await question(session)
      session.write({ 'b.txt': 'mine' })
      await answer('q', 'This one.')
      assert.deepEqual(summary(await recall(session)), ['a.txt remove', 'full'])
      assert.deepEqual(session.texts(), { 'b.txt': 'mine' })
    })

    it('while a script asks a question, where it is uncertain as the script may go on', async () => {
      const session = await rig.session({ 'b.txt': 'b0' }, { agentPreset: 'code' })
      const code = `await tools.ask_user_question(${JSON.stringify(ASK)})
        await tools.bash({ command: 'printf a1 > a.txt', description: 'Write' })`
      await begin(session, 'M1', script(code))
      const answer = await question(session)
      await scanned(session)
      session.write({ 'b.txt': 'mine' })
      await answer('q', 'This one.')
      session.write({ 'later.txt': 'mine' })
      assert.deepEqual(summary(await recall(session)), ['a.txt remove', 'b.txt uncertain (left)', 'partial uncertain'])
    })

    it('and saves in the editor while a command runs, also in a file that the command changed', async () => {
      const session = await rig.session({ 'a.txt': '1\n2\n3\n', 'b.txt': 'b0', 'c.txt': 'c0' })
      const [client, gate] = [await rig.dsh.connect(), new Gate()]
      await begin(session, 'M1', bash(`printf 'agent\\n2\\n3\\n' > a.txt; ${gate.wait}; printf d > d.txt`))
      await gate.reached()
      for (const [name, text] of Object.entries({ 'a.txt': 'agent\n2\nmine\n', 'b.txt': 'mine', 'c.txt': 'mine' })) {
        await client.call('willSave', { path: session.path(name) })
        session.write({ [name]: text })
        await client.call('didSave', { path: session.path(name), hash: sha256(text) })
      }
      gate.open()
      await session.idle()
      assert.deepEqual(summary(await recall(session)), ['a.txt merge', 'd.txt remove', 'full'])
      assert.deepEqual(session.texts(), { 'a.txt': '1\n2\nmine\n', 'b.txt': 'mine', 'c.txt': 'mine' })
    })
  })

  it("takes for the agent's what it wrote after a save was announced that never came", async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const [client, gate] = [await rig.dsh.connect(), new Gate()]
    await begin(session, 'M1', bash(`${gate.wait}; printf a1 > a.txt`))
    await gate.reached()
    await client.call('willSave', { path: session.path('a.txt') })
    gate.open()
    await session.idle()
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'full'])
  })

  it('follows edit tools out of the workspace, through a symlink and into excluded folders', async () => {
    const outside = workspace({ 'o.txt': 'o0', 'linked.txt': 'l0' })
    const session = await rig.session({ 'node_modules/p/index.js': 'p0', door: { link: outside } })
    const before = [session.tree(), readTree(outside)]
    const edits = { [join(outside, 'o.txt')]: 'o0', 'door/linked.txt': 'l0', 'node_modules/p/index.js': 'p0' }
    const steps = Object.entries(edits).flatMap(([path, text]) => [read(path), edit(path, text, 'agent')])
    await session.turn('M1', ...steps, write(join(outside, 'new/deep/n.txt'), 'n'), write('node_modules/q/q.js', 'q'))
    const after = [session.tree(), readTree(outside)]
    const plan = await recall(session)
    assert.deepEqual([plan.rows.length, plan.coverage.verdict], [5, 'full'])
    assert.deepEqual([session.tree(), readTree(outside)], before)
    await session.run('/rewind undo')
    assert.deepEqual([session.tree(), readTree(outside)], after)
  })

  it('follows a command to the files that it names in an excluded folder and outside the workspace', async () => {
    const outside = workspace({ 'app.conf': 'port 80\n' })
    const session = await rig.session({ 'node_modules/ms/index.js': 'var s = 1000\n' })
    const before = [session.tree(), readTree(outside)]
    await session.turn(
      'M1',
      bash('sed -i.bak s/1000/1/ ms/index.js; rm ms/index.js.bak', { workdir: 'node_modules' }),
      bash(`cd '${outside}' && echo 'port 81' >> app.conf`),
    )
    const plan = await recall(session)
    assert.deepEqual([plan.rows.length, plan.coverage.verdict, plan.notes], [2, 'full', []])
    assert.deepEqual([session.tree(), readTree(outside)], before)
  })

  it('says that the shell changed an excluded folder in a way that it did not name, which stays', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('p=node_modules/p; mkdir -p $p; printf p > $p/index.js'))
    assert.match(await session.run('/rewind 1'), /node_modules/)
    assert.deepEqual(session.texts(), { 'node_modules/p/index.js': 'p' })
  })

  for (const outcome of ['allowed-once', 'rejected'] as const) {
    it(`notes a command that ran outside the sandbox only if it did (${outcome})`, async () => {
      const session = await rig.session()
      await begin(session, 'M1', bash('true', ESCALATE))
      await (await approval(session))(outcome)
      const notes = (await planOf(session)).notes.map(({ kind }) => kind)
      assert.deepEqual(notes, outcome === 'rejected' ? [] : ['unsandboxed'])
    })
  }

  it('parts the changes of one turn at a steering message', async () => {
    const session = await rig.session()
    const gate = new Gate()
    await begin(session, 'M1', bash(`${gate.wait}; printf 1 > before.txt`), bash('printf 2 > after.txt'))
    await gate.reached()
    await session.send('steer', 'steer')
    gate.open()
    await session.idle()
    assert.deepEqual(summary(await recall(session)), ['after.txt remove', 'full'])
    assert.deepEqual(summary(await recall(session)), ['before.txt remove', 'full'])
  })

  it('reverts what a cancelled command wrote, and needs no record of the call that never ran', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const gate = new Gate()
    await begin(session, 'M1', together(bash(`printf a1 > a.txt; ${gate.wait}`), write('never.txt', 'x')))
    await gate.reached()
    await session.cancel()
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'full'])
  })

  it('counts denied, failed, malformed and unknown calls as having written nothing', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const refused = [write('a.txt', 'unread'), call('write', {}), call('no_such_tool'), edit('missing.txt', 'a', 'b')]
    await begin(session, 'M1', ...refused, bash('printf a1 > a.txt', ESCALATE))
    const answer = await approval(session)
    await scanned(session)
    session.write({ 'a.txt': 'mine' })
    await answer('rejected')
    assert.deepEqual(summary(await recall(session)), ['full'])
    await begin(session, 'M2', bash('printf a2 > a.txt', ESCALATE))
    await approval(session)
    await session.cancel()
    assert.deepEqual(summary(await planOf(session)), ['full'])
  })

  it('leaves to a fork its own changes, and lists as uncertain those from before it', async () => {
    const parent = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await parent.turn('M1', bash('printf a1 > a.txt'))
    const fork = await parent.fork()
    await fork.turn('M2', bash('printf b1 > b.txt'))
    assert.deepEqual(summary(await planOf(parent)), ['a.txt restore', 'full'])
    assert.deepEqual(summary(await planOf(fork)), ['b.txt restore', 'full'])
    assert.deepEqual(summary(await planOf(fork, 2)), ['a.txt uncertain (left)', 'b.txt restore', 'partial uncertain'])
    assert.match(await fork.run('/rewind 2 --all'), /Coverage: full$/)
    assert.deepEqual(fork.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })
  })

  it('tracks the persistent shell and the editor of the preset minimal', async () => {
    const session = await rig.session({ 'a.txt': 'a0' }, { agentPreset: 'minimal' })
    const before = session.tree()
    const editor = (args: object) => call('str_replace_editor', { path: session.path('new/b.txt'), ...args })
    await session.turn(
      'M1',
      call('bash', { command: 'printf a1 > a.txt' }),
      editor({ command: 'create', file_text: 'b0\n' }),
      editor({ command: 'view' }),
      editor({ command: 'str_replace', old_str: 'b0', new_str: 'b1' }),
      editor({ command: 'insert', insert_line: 0, new_str: 'top' }),
    )
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'new/b.txt': 'top\nb1\n' })
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'new/b.txt remove', 'full'])
    assert.deepEqual(session.tree(), before)
  })

  it("tracks a script's tools and its own writes under the preset code", async () => {
    const session = await rig.session({ 'a.txt': 'a0' }, { agentPreset: 'code' })
    const before = session.tree()
    const code = `const fs = await import('node:fs')
      fs.writeFileSync(${JSON.stringify(session.path('a.txt'))}, 'a1')
      await tools.write({ file_path: 'new/b.txt', content: 'b' })
      await tools.bash({ command: 'printf 2 >> a.txt; printf 2 >> new/b.txt', description: 'Append' })`
    await session.turn('M1', script(code))
    assert.deepEqual(session.texts(), { 'a.txt': 'a12', 'new/b.txt': 'b2' })
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'new/b.txt remove', 'full'])
    assert.deepEqual(session.tree(), before)
  })

  if (process.platform === 'linux') {
    it('keeps names that are not UTF-8 apart, over the socket and in the quarantine', async () => {
      const session = await rig.session()
      await session.turn('M1', bash(String.raw`mkdir $'\xc4\xe3'; printf 1 > $'\xc4\xe3/\xff'; printf 2 > $'\xfe'`))
      const before = session.tree()
      await session.turn('M2', bash(String.raw`rm -r $'\xc4\xe3'; printf 3 > $'\xfe'; printf 4 > $'\xfd'`))
      const after = session.tree()
      await rig.dsh.restart()
      assert.equal((await recall(session)).coverage.verdict, 'full')
      assert.deepEqual(session.tree(), before)
      const client = await rig.dsh.connect()
      const { sessionId, slot, files } = nth(await client.call('quarantine', {}))
      const kept = await Promise.all(files.map(({ name }) => client.call('quarantineRead', { sessionId, slot, name })))
      assert.deepEqual(
        kept.map(({ base64 }) => atob(base64)),
        ['4', '3'],
      )
      await session.run('/rewind undo')
      assert.deepEqual(session.tree(), after)
    })
  }
})
