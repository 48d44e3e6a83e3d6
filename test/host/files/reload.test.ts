import assert from 'node:assert/strict'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { announcements } from '../../rig/client.ts'
import { bash, until, useDsh, write } from '../../rig/index.ts'
import { stagePlugin } from '../../rig/profile.ts'
import { begin, Gate, planOf, recall, summary } from './support.ts'

const REWRITE_MS = 5000

describe('reloading the plugin in a running DSH', () => {
  const rig = useDsh({ plugin: false })
  let loads = 0

  const tokens = () => announcements(rig.dsh.home).map(({ token }) => token)

  /** DSH loads a row again when its config changes in this file. Its watcher can miss a write, which is then repeated. */
  async function patch(rows: object[], what: string, done: () => boolean): Promise<void> {
    const old = `${tokens()}`
    let written = 0
    await until(what, () => {
      if (`${tokens()}` === old && Date.now() - written > REWRITE_MS) {
        writeFileSync(join(rig.dsh.home, 'cordis.patch.yml'), JSON.stringify([{ insert: rows }]))
        written = Date.now()
      }
      return done()
    })
  }

  async function load(): Promise<void> {
    const old = tokens()
    const row = { ...(await stagePlugin(rig.dsh.home, 'web')), config: { maxTokens: ++loads } }
    await patch([row], 'the plugin to load', () => tokens().length === 1 && !old.includes(`${tokens()}`))
  }

  beforeEach(load)

  it('keeps the records of open sessions, and goes on tracking them', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    await load()
    assert.ok(readdirSync(layoutOf(rig.dsh.home).holders).some((name) => name.startsWith(session.id)))
    session.write({ 'mine.txt': 'mine' })
    await session.turn('M2', bash('printf b > b.txt'))
    assert.deepEqual(summary(await recall(session, 2)), ['a.txt restore', 'b.txt remove', 'full'])
    await load()
    await session.run('/rewind undo')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b', 'mine.txt': 'mine' })
  })

  it('lets a command finish, and names it as unrecorded', async () => {
    const session = await rig.session()
    const gate = new Gate()
    await begin(session, 'M1', bash(`${gate.wait}; printf a > a.txt`), bash('printf b > b.txt'))
    await gate.reached()
    await load()
    gate.open()
    await session.idle()
    assert.deepEqual(session.texts(), { 'a.txt': 'a', 'b.txt': 'b' })
    assert.deepEqual(summary(await planOf(session)), ['b.txt remove', 'partial unrecorded'])
  })

  it('goes on listing what a job from before writes, under the message that started it', async () => {
    const session = await rig.session()
    const gate = new Gate()
    const job = `${gate.wait}; printf a > a.txt; ${gate.leave}; ${new Gate().wait}`
    await session.turn('M1', bash(job, { run_in_background: true }))
    await load()
    await session.turn('M2', write('b.txt', 'b'))
    await planOf(session)
    gate.open()
    await gate.left()
    await (await rig.dsh.connect()).call('stop', { sessionId: session.id })
    assert.deepEqual(summary(await recall(session)), ['b.txt remove', 'full'])
    assert.deepEqual(summary(await planOf(session)), ['a.txt uncertain (left)', 'partial uncertain unrecorded'])
  })

  it('leaves no socket, hold or lock behind when it is removed', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('printf a > a.txt'))
    await session.run('/rewind 1')
    const { hosts, holders, locks, journals } = layoutOf(rig.dsh.home)
    await patch([], 'the plugin to unload', () =>
      [hosts, holders, locks, journals].every((folder) => readdirSync(folder).length === 0),
    )
    await session.turn('M2', bash('printf b > b.txt'))
    assert.deepEqual(session.texts(), { 'b.txt': 'b' })
  })
})
