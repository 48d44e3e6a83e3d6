import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, writeFileSync } from 'node:fs'
import { type Desk, useDesks } from '../desk.ts'
import { openFor, outline } from './support.ts'

describe('a change while several steps are at work', () => {
  const open = useDesks()

  /** Opens the window of step `order` of one message, and gives the function that closes it. */
  async function step({ engine, agent, cwd }: Desk, order: number, agentId: string, text: string) {
    const site = { session: agent.ref, anchor: `step-${order}`, message: 'message', order, agentId, tool: 'bash' }
    const id = await engine.openWindow(site, [{ text, cwd }])
    return (hasJob = false) => {
      engine.closeWindow(agent.ref.id, id, [], hasJob)
      return engine.settle(agent.ref.id)
    }
  }

  const selection = (...orders: number[]) =>
    ({ kind: 'revert', anchors: orders.map((order) => `step-${order}`), calls: [], since: Date.now() }) as const
  const revertPlan = ({ engine, agent }: Desk, ...orders: number[]) =>
    engine.plan(agent.ref, { selection: selection(...orders), options: {}, remote: false })

  it('is uncertain for either step alone and certain for both, unless one of them names it', async () => {
    const desk = await open({ 'a.txt': 'a0', 'b.txt': 'b0' })
    const closes = [await step(desk, 1, 'subagent', 'make'), await step(desk, 2, 'root', './gen b.txt')]
    desk.write({ 'a.txt': 'a1', 'b.txt': 'b1' })
    for (const close of closes) await close()
    await desk.restart()
    assert.deepEqual(outline(await revertPlan(desk, 1)), ['a.txt uncertain (left)', 'partial'])
    assert.deepEqual(outline(await revertPlan(desk, 2)), ['a.txt uncertain (left)', 'b.txt restore', 'partial'])
    assert.deepEqual(outline(await revertPlan(desk, 1, 2)), ['a.txt restore', 'b.txt restore', 'full'])

    await desk.agent.move(selection(1), { tick: [desk.path('a.txt')] })
    assert.deepEqual(desk.texts(), { 'a.txt': 'a0', 'b.txt': 'b1' })
    assert.deepEqual(outline(await revertPlan(desk, 2)), ['b.txt restore', 'full'])
  })

  it("is uncertain for either step's job", async () => {
    const desk = await open()
    for (const order of [1, 2]) await (await step(desk, order, 'root', 'npm start'))(true)
    desk.write({ 'out.json': '' })
    for (const order of [1, 2])
      assert.deepEqual(outline(await revertPlan(desk, order)), ['out.json uncertain (left)', 'partial'])
  })

  it('leaves a repository unticked for either step that ran git', async () => {
    const desk = await open()
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@b', ...args], { cwd: desk.cwd })
    git('init', '-q')
    git('commit', '-qm', 'First', '--allow-empty')
    const closes = [await step(desk, 1, 'subagent', 'git tag $A'), await step(desk, 2, 'root', 'git tag $B')]
    git('tag', 'v1')
    for (const close of closes) await close()
    const ticks = async (...orders: number[]) => (await revertPlan(desk, ...orders)).units.map(({ ticked }) => ticked)
    assert.deepEqual([await ticks(1), await ticks(2), await ticks(1, 2)], [[false], [false], [true]])
  })

  if (process.platform === 'linux') {
    it("is a job's where that has the file open, but only if it is an append", async () => {
      const desk = await open({ 'dev.db': 'one table', 'out.txt': 'started\n' })
      const close = await openFor(desk, 'npm start')
      const env = { ...process.env, DSH_SESSION_ID: desk.agent.ref.id }
      const script = 'exec 3<> dev.db 4>> out.txt; echo ready; read'
      const server = spawn('bash', ['-c', script], { cwd: desk.cwd, env, detached: true })
      try {
        await once(server.stdout, 'data')
        await close(true)
        await desk.agent.send()
        const closeMigration = await openFor(desk, 'npm run migrate')
        writeFileSync(desk.path('dev.db'), 'two larger tables')
        appendFileSync(desk.path('out.txt'), 'a request\n')
        await closeMigration()
        assert.deepEqual(outline(await desk.agent.plan(1)), ['dev.db restore', 'full'])

        await desk.agent.send()
        await (await openFor(desk, 'npm run seed'))(true)
        writeFileSync(desk.path('dev.db'), 'rows in both of the tables')
        assert.deepEqual(outline(await desk.agent.plan(2)), ['dev.db uncertain (left)', 'partial'])
      } finally {
        server.stdin.end()
      }
    })
  }
})
