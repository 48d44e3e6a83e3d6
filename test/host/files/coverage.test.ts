import assert from 'node:assert/strict'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { bash, call, readTree, together, until, useDsh, workspace, write } from '../../rig/index.ts'
import { begin, FUSED, Fuse, Gate, planOf, recall, subagent, subagents, summary } from './support.ts'

const testPlugin = (config = {}) => [
  { id: 'test', name: fileURLToPath(new URL('./test-plugin.ts', import.meta.url)), config },
]

describe('coverage', () => {
  const rig = useDsh({ env: FUSED, rows: testPlugin() })

  it("is full for another plugin's tool, also where a root or a subagent runs it twice at once", async () => {
    const session = await rig.session()
    const twice = (name: string) =>
      together(...[0, 300].map((waitMs) => call('generate', { path: session.path(`${name}-${waitMs}`), waitMs })))
    subagents(session, { 'the-task': [twice('child')] })
    await session.turn('M1', twice('root'), subagent('the-task', false))
    assert.equal(Object.keys(session.texts()).length, 4)
    assert.equal((await recall(session)).coverage.verdict, 'full')
    assert.deepEqual(session.texts(), {})
  })

  for (const tool of ['apply_patch', 'future_editor']) {
    it(`is full for each path that a tool announces to DSH, wherever it lies (${tool})`, async () => {
      const outside = workspace({ 'gone.txt': 'g' })
      const session = await rig.session({ 'node_modules/p/index.js': 'p', 'a.txt': 'a' })
      const before = [session.tree(), readTree(outside)]
      const lines = [
        `*** Add File: ${session.path('node_modules/p/new.js')}`,
        `*** Delete File: ${join(outside, 'gone.txt')}`,
        `*** Delete File: ${session.path('a.txt')}`,
      ]
      await session.turn('M1', call(tool, { input: lines.join('\n') }))
      const plan = await recall(session)
      assert.deepEqual([plan.rows.length, plan.coverage.verdict], [3, 'full'])
      assert.deepEqual([session.tree(), readTree(outside)], before)
    })
  }

  it("names another product's agent, which writes after its call has returned", async () => {
    const session = await rig.session()
    await session.turn('M1', call('subagent_oar'))
    assert.deepEqual((await planOf(session)).coverage.reasons, [
      { kind: 'unrecorded', subjects: ['subagent_oar'], tools: [] },
    ])
  })

  it('names a subagent of another process that failed after it had begun', async () => {
    const session = await rig.session()
    await session.turn('M1', call('spawn_teammate'))
    assert.deepEqual(summary(await planOf(session)), ['none unrecorded'])
  })

  it("names a subagent's command in another folder", async () => {
    const worktree = workspace()
    const session = await rig.session({ worktree: { link: worktree } })
    subagents(session, { 'the-task': [bash('name=a.txt; printf a > $name')] })
    await session.turn('M1', subagent('the-task', false))
    assert.deepEqual(Object.keys(readTree(worktree)), ['a.txt'])
    assert.deepEqual(summary(await planOf(session)), ['none unrecorded'])
  })

  it('names the calls from before the plugin was installed', async () => {
    await rig.dsh.restart({ plugin: false })
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'), write('b.txt', 'b'))
    await rig.dsh.restart()
    assert.match(
      await session.run('/rewind plan 1'),
      /Coverage: none - no record of what these calls changed: bash, write$/,
    )
    await session.turn('M2', bash('printf c > c.txt'))
    assert.deepEqual(summary(await planOf(session)), ['c.txt remove', 'full'])
    assert.deepEqual(summary(await recall(session, 2)), ['c.txt remove', 'partial unrecorded'])
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b' })
    assert.match((await session.turn('M3')).raw, /files may still hold changes/)
  })

  it('names a command that DSH died in, and does not take its changes for those of a later one', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const gate = new Gate()
    await begin(session, 'M1', write('b.txt', 'b'), bash(`printf a1 > a.txt; ${gate.wait}; ${gate.leave}`))
    await gate.reached()
    await rig.dsh.restart({ signal: 'SIGKILL' })
    gate.open()
    await session.turn('M2', bash('printf c > c.txt'))
    assert.deepEqual(summary(await planOf(session)), ['c.txt remove', 'full'])
    assert.match(await session.run('/rewind 2'), /Coverage: partial - no record of what these calls changed: bash$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1' })
  })

  it("names a subagent's command that DSH died in, under the message that started it", async () => {
    const session = await rig.session()
    const [gate, sent] = [new Gate(), Promise.withResolvers<void>()]
    subagents(session, { 'the-task': [() => sent.promise.then(() => bash(`printf a > a.txt; ${gate.wait}`))] })
    await session.turn('M1', subagent('the-task', true))
    await session.turn('M2')
    sent.resolve()
    await gate.reached()
    await rig.dsh.restart({ signal: 'SIGKILL' })
    gate.open()
    assert.deepEqual(summary(await planOf(session)), ['full'])
    assert.deepEqual(summary(await planOf(session, 2)), ['none unrecorded'])
  })

  it('names a command that the worker thread died in, while the turn goes on and the next is covered', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const gate = new Gate()
    await begin(session, 'M1', bash(`${gate.wait}; printf a1 > a.txt`))
    await gate.reached()
    const fuse = new Fuse(rig.dsh, 'end-worker', 1)
    gate.open()
    await session.idle()
    assert.ok(fuse.spent)
    await session.turn('M2', bash('printf b > b.txt'))
    assert.deepEqual(summary(await planOf(session)), ['b.txt remove', 'full'])
    assert.deepEqual(summary(await recall(session, 2)), ['b.txt remove', 'partial unrecorded'])
  })

  it('says that history past retentionDays was trimmed', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    await rig.dsh.restart({ config: { retentionDays: 0 } })
    await until('the clean-up', async () => (await planOf(session)).rows.length === 0)
    assert.match(
      await session.run('/rewind 1'),
      /Coverage: none - the file history of that time was trimmed or lost \(bash\)$/,
    )
    assert.deepEqual(session.texts(), { 'a.txt': 'a1' })
  })

  it("is none, and no file is written, where the agent's file system is not this machine's", async () => {
    await rig.dsh.restart({ rows: testPlugin({ remote: true }) })
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'), write('b.txt', 'b'))
    assert.match(
      await session.run('/rewind 1'),
      /Coverage: none - the agent works on another file system \(bash, write\)$/,
    )
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b' })
  })
})

describe('a store of a newer format', () => {
  const rig = useDsh({ plugin: false })

  it('is refused and left untouched, while the agent works on', async () => {
    const { root, journals } = layoutOf(rig.dsh.home)
    mkdirSync(journals, { recursive: true })
    writeFileSync(join(root, 'format'), '2\n')
    writeFileSync(join(journals, 'id.1-1.open'), 'from the future')
    const before = readTree(root)
    await rig.dsh.restart({ plugin: true })
    const session = await rig.session()
    await session.turn('M1', bash('printf a > a.txt'), write('b.txt', 'b'))
    assert.match(await session.refusal('/rewind 1'), /^UNSUPPORTED_STORE: .*"2"/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a', 'b.txt': 'b' })
    await rig.dsh.stop()
    assert.deepEqual(readTree(root), before)
  })
})
