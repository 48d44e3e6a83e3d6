import assert from 'node:assert/strict'
import { linkSync, type Stats, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scratch } from '../../../rig/lifetime.ts'
import { useDesks } from '../desk.ts'
import { stall, withFs } from '../store-rig.ts'
import { openFor, outline, sh } from './support.ts'

const HOUR = 3_600_000
/** Long enough for the file system's clock to move on. */
const TICKS_MS = 25

/** Runs `task` on a system whose clock goes back an hour, for the process and the file system, when it says so. */
async function withClock(task: (stepBack: () => void) => Promise<unknown>): Promise<void> {
  const { now } = Date
  let steppedAt = Number.POSITIVE_INFINITY
  const shifted = (time: number) => (time >= steppedAt ? time - HOUR : time)
  const restamp = (real: (...args: unknown[]) => unknown, ...args: unknown[]) => {
    const stat = real(...args) as Stats | undefined
    return typeof stat?.ctimeMs === 'number' ? Object.assign(stat, { ctimeMs: shifted(stat.ctimeMs) }) : stat
  }
  const stepBack = () => {
    stall(TICKS_MS)
    steppedAt = now()
    stall(TICKS_MS)
  }
  Date.now = () => shifted(now())
  try {
    await withFs('lstatSync', restamp, () => withFs('fstatSync', restamp, () => task(stepBack)))
  } finally {
    Date.now = now
  }
}

describe("a change's date", () => {
  const open = useDesks()

  it("keeps a command's changes when the clock steps back in the middle of it", async () => {
    const desk = await open({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await withClock(async (stepBack) => {
      await desk.agent.shell(() => {
        desk.write({ 'a.txt': 'a1' })
        stepBack()
        desk.write({ 'b.txt': 'b1', 'new/c.txt': 'c' })
      })
      assert.equal((await desk.agent.recall(0, { all: true })).coverage.verdict, 'full')
    })
    assert.deepEqual(desk.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })
  })

  it("keeps each command's changes, and the user's, apart when the clock steps back between two", async () => {
    const desk = await open({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await withClock(async (stepBack) => {
      await desk.agent.shell({ 'a.txt': 'a1' })
      stepBack()
      desk.write({ 'mine.txt': 'mine' })
      await desk.agent.send()
      await desk.agent.shell({ 'b.txt': 'b1' })
      assert.deepEqual(outline(await desk.agent.plan(1)), ['b.txt restore', 'full'])
      assert.deepEqual(outline(await desk.agent.plan(0)), ['a.txt restore', 'b.txt restore', 'full'])
    })
  })

  it('makes a change just after a command uncertain, and not that of an earlier job', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await (await openFor(desk, 'serve'))(true)
    await desk.agent.send()
    await desk.agent.hurry(() => desk.write({ 'a.txt': 'agent' }))
    stall(TICKS_MS)
    desk.write({ 'a.txt': 'agent, and mine' })
    const view = await desk.agent.plan(1)
    assert.deepEqual([outline(view), view.rows[0]?.doubt], [['a.txt uncertain (left)', 'partial'], 'late'])
  })

  if (process.platform === 'linux') {
    it('makes uncertain what is dated before the command, and was first seen after it', async () => {
      const desk = await open({ 'a.txt': 'a0' })
      await desk.agent.shell({})
      // No watcher hears of a write through a hard link outside the workspace.
      const twin = join(scratch('outside'), 'twin')
      linkSync(desk.path('a.txt'), twin)
      writeFileSync(twin, 'a1')
      stall(TICKS_MS)
      await desk.agent.shell({})
      const view = await desk.agent.plan()
      assert.deepEqual([outline(view), view.rows[0]?.doubt], [['a.txt uncertain (left)', 'partial'], 'early'])
    })

    it("gives the agent the user's file that it removed by swapping in an older folder", async () => {
      const desk = await open({ 'src/lib/a.js': 'a' })
      await sh(desk, 'cp -r src src.bak')
      desk.write({ 'src/lib/mine.js': 'mine' })
      await desk.agent.send()
      await sh(desk, 'rm -rf src && mv src.bak src')
      assert.equal((await desk.agent.recall(1)).coverage.verdict, 'full')
      assert.deepEqual(desk.texts(), { 'src.bak/lib/a.js': 'a', 'src/lib/a.js': 'a', 'src/lib/mine.js': 'mine' })
    })
  }
})
