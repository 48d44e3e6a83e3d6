import assert from 'node:assert/strict'
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { lastWorkspace } from '../../../../host-plugin/src/platform/last-workspace.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { workspace } from '../../../rig/tree.ts'
import { until } from '../../../rig/wait.ts'
import { type Desk, summary, useDesks } from '../desk.ts'
import { later, withFs } from '../store-rig.ts'

/** Runs `task` after a restart and the start of the scan ahead. It gets the paths that have been looked at so far. */
async function afterRestart(desk: Desk, task: (seen: string[]) => Promise<unknown>, meanwhile?: () => void) {
  await desk.restart(meanwhile)
  const { root, identity } = lastWorkspace(desk.layout) ?? assert.fail('No workspace was noted.')
  const seen: string[] = []
  const note = (lstat, path, ...rest) => {
    seen.push(path)
    return lstat(path, ...rest)
  }
  await withFs('lstatSync', note, () => {
    desk.engine.scanAhead(root, identity)
    return task(seen)
  })
  assert.deepEqual(desk.logged, [])
  return seen
}

describe('the folder of the last message, after a restart', () => {
  const open = useDesks()
  const elsewhere = (desk: Desk) => desk.engine.prepare({ id: 'other', cwd: workspace({ b: '' }) })

  it("is scanned before any session opens, and the user's later edit stays theirs", async () => {
    const desk = await open({ a: 'first', b: 'first' })
    await afterRestart(desk, (seen) => until('the scan', () => seen.includes(desk.path('a'))))
    desk.write({ a: 'user' })
    await desk.agent.shell({ b: 'agent' })
    assert.deepEqual(summary(await desk.agent.recall()), ['b restore', 'full'])
    assert.deepEqual(desk.texts(), { a: 'user', b: 'first' })
  })

  it('gives way to another folder that is asked for, and can be opened later', async () => {
    const desk = await open({ a: 'first' })
    assert.ok(!(await afterRestart(desk, () => elsewhere(desk))).includes(desk.path('a')))
    await desk.agent.shell({ a: 'agent' })
    assert.deepEqual(summary(await desk.agent.recall()), ['a restore', 'full'])
  })

  it('is left alone if another folder has taken its place', async () => {
    const desk = await open({ a: 'first' })
    const replace = () => {
      renameSync(desk.cwd, join(scratch(), 'moved'))
      desk.write({ other: '' })
    }
    assert.ok(!(await afterRestart(desk, () => sleep(100), replace)).includes(desk.path('other')))
  })

  it('is forgotten after a long break', async () => {
    const desk = await open()
    assert.ok(lastWorkspace(desk.layout))
    assert.equal(await later(31 * 60_000, () => lastWorkspace(desk.layout)), undefined)
  })
})
