import assert from 'node:assert/strict'
import type { EngineClient } from '../../../host-plugin/src/engine/api.ts'
import { Tracker } from '../../../host-plugin/src/plugin/tracking/tracker.ts'
import { nth, summary, useDesks } from '../engine/desk.ts'

describe('the tracker', () => {
  const open = useDesks()

  it('stops watching for a job that ended before the worker heard of its start', async () => {
    const desk = await open()
    const { engine, agent } = desk
    const call = async (name: string, ...args: unknown[]) => Reflect.get(engine, name)(...args)
    const tracker = new Tracker({ running: true, call } as unknown as EngineClient, assert.ifError)
    const anchor = nth(agent.messages).key
    const site = { session: agent.ref, anchor, message: anchor, order: 0, agentId: agent.ref.id, tool: 'bash' }
    const ending = () => {
      tracker.jobsChanged(agent.ref.id, [anchor])
      tracker.jobsChanged(agent.ref.id, [])
      return { startedJob: true, isUnsandboxed: false }
    }
    await tracker.window({ site, proves: [] }, new AbortController().signal, async () => {}, ending)
    await agent.plan()
    desk.write({ 'mine.txt': 'from a terminal' })
    assert.deepEqual(summary(await agent.plan()), ['full'])
  })
})
