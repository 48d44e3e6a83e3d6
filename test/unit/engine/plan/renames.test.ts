import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { appendFileSync, lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { Agent, type Desk, nth, summary, useDesks } from '../desk.ts'

const mv = (desk: Desk, from: string, to: string) => desk.agent.shell(() => renameSync(desk.path(from), desk.path(to)))

describe('a rename', () => {
  const open = useDesks()
  const LARGE = { maxFileBytes: 1000 }

  it("goes back with what the store does not hold and with the user's later edits, and so do undo and switch", async () => {
    const desk = await open({ 'old/big': randomBytes(5000), 'old/a': 'a\n', 'old/node_modules/x/i.js': 'x' }, LARGE)
    const { ino } = lstatSync(desk.path('old/big'))
    await mv(desk, 'old', 'new')
    desk.write({ 'new/a': 'mine\n', 'new/added': 'mine' })
    const moved = desk.tree()
    const back = Object.fromEntries(Object.entries(moved).map(([name, entry]) => [name.replace('new', 'old'), entry]))
    assert.deepEqual(summary(await desk.agent.recall()), ['Rename new back to old', 'full'])
    assert.deepEqual([desk.tree(), desk.quarantined(), lstatSync(desk.path('old/big')).ino], [back, [], ino])
    for (const [tree, move] of [
      [moved, 'switchBack'],
      [back, 'undo'],
      [moved, 'undo'],
    ] as const) {
      assert.equal((await desk.agent[move]()).coverage.verdict, 'full')
      assert.deepEqual(desk.tree(), tree)
    }
  })

  it('of a file that is too large to store goes back, unless the agent also changed that', async () => {
    const desk = await open({ big: randomBytes(5000), changed: randomBytes(5000) }, LARGE)
    await mv(desk, 'big', 'moved')
    await desk.agent.shell(() => {
      renameSync(desk.path('changed'), desk.path('longer'))
      appendFileSync(desk.path('longer'), 'more')
    })
    const renames = ['Rename longer back to changed', 'Rename moved back to big']
    assert.deepEqual(summary(await desk.agent.recall()), [...renames, 'changed gap (left)', 'partial gap'])
    assert.deepEqual(Object.keys(desk.tree()), ['big', 'changed'])
  })

  it("is joined with the next, takes the agent's edits back under the old name, and makes the folder that it left", async () => {
    const desk = await open({ 'pkg/lib/a': '1\n2\n3\n', pkg: { folder: true, mode: 0o750 } })
    const before = desk.tree()
    await desk.agent.shell({ 'pkg/lib/a': 'one\n2\n3\n' })
    await mv(desk, 'pkg/lib', 'lib')
    await desk.agent.shell(() => {
      rmSync(desk.path('pkg'), { recursive: true })
      mkdirSync(desk.path('src'))
      renameSync(desk.path('lib'), desk.path('src/lib'))
      desk.write({ 'src/lib/a': 'one\ntwo\n3\n', 'src/lib/made': 'made' })
    })
    desk.write({ 'src/lib/a': 'one\ntwo\nmine\n' })
    const agents = desk.tree()
    assert.deepEqual(summary(await desk.agent.recall()), [
      'Rename src/lib back to pkg/lib',
      'pkg/lib/a merge',
      'pkg/lib/made remove',
      'full',
    ])
    assert.deepEqual(desk.tree(), {
      ...before,
      'pkg/lib/a': { ...before['pkg/lib/a'], bytes: Buffer.from('1\n2\nmine\n') },
    })
    await desk.agent.undo()
    assert.deepEqual(desk.tree(), agents)
  })

  it("does not make the user's file that it carried look like the next command's", async () => {
    const desk = await open({ 'old/a': 'a' })
    await mv(desk, 'old', 'new')
    desk.write({ 'new/mine': 'mine' })
    await desk.agent.recall()
    await desk.agent.shell({ b: 'b' })
    assert.deepEqual(summary(await desk.agent.plan()), ['b remove', 'full'])
  })

  it('is left whole when it is unticked', async () => {
    const desk = await open({ 'old/a': 'a', 'old/b': 'b' })
    await mv(desk, 'old', 'new')
    const moved = desk.tree()
    const view = await desk.agent.recall(0, { untick: [nth((await desk.agent.plan()).units).id] })
    assert.deepEqual([summary(view), desk.tree()], [['Rename new back to old', 'partial unit'], moved])
  })

  it("waits for a tick where it may not be the agent's", async () => {
    const desk = await open({ 'old/a': 'a' })
    await mv(desk, 'old', 'new')
    const fork = new Agent(desk, { parentId: desk.agent.ref.id, time: Date.now() })
    fork.messages.push(...desk.agent.messages)
    assert.deepEqual(summary(await fork.plan()), ['Rename new back to old', 'partial unit'])
    assert.deepEqual([summary(await fork.recall(0, { all: true })).at(-1), desk.texts()], ['full', { 'old/a': 'a' }])
  })

  it('goes back file by file where its old name is taken', async () => {
    const desk = await open({ 'old/a': 'a' })
    await mv(desk, 'old', 'new')
    desk.write({ 'old/mine': 'mine' })
    assert.deepEqual(summary(await desk.agent.recall()), ['new/a remove', 'old/a restore', 'full'])
    assert.deepEqual(desk.texts(), { 'old/a': 'a', 'old/mine': 'mine' })
  })

  for (const [what, file] of Object.entries({
    'a large file': 'old/big',
    'a folder that is not tracked': 'old/node_modules/big',
  })) {
    it(`stays whole where its old name is taken and it holds ${what}, and goes back once the name is free`, async () => {
      const desk = await open({ 'old/a': 'a', [file]: randomBytes(5000) }, LARGE)
      const before = desk.tree()
      await mv(desk, 'old', 'new')
      desk.write({ 'old/mine': 'mine' })
      const present = desk.tree()
      assert.match(summary(await desk.agent.recall()).join('\n'), /^new stays: it was old.*\npartial unit$/)
      assert.deepEqual(desk.tree(), present)
      rmSync(desk.path('old'), { recursive: true })
      assert.deepEqual([summary(await desk.agent.recall()), desk.tree()], [['Rename new back to old', 'full'], before])
    })
  }

  it('out of, or into, what the scans leave out moves no file to the quarantine', async () => {
    const desk = await open({ 'node_modules/x/i.js': 'x' })
    const before = desk.tree()
    await mv(desk, 'node_modules', 'saved')
    const moved = desk.tree()
    assert.deepEqual(summary(await desk.agent.recall()), ['Rename saved back to node_modules', 'full'])
    assert.deepEqual(desk.tree(), before)
    assert.deepEqual(summary(await desk.agent.undo()), ['Rename node_modules back to saved', 'full'])
    assert.deepEqual([desk.tree(), desk.quarantined()], [moved, []])
  })
})
