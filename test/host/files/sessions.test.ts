import assert from 'node:assert/strict'
import type { Dsh } from '../../rig/dsh.ts'
import { bash, edit, read, useDsh, write } from '../../rig/index.ts'
import { Session } from '../../rig/session.ts'
import { begin, Gate, planOf, recall, recallOf, summary } from './support.ts'

describe('two sessions in one folder', () => {
  const rig = useDsh()
  let sibling: Dsh

  before(async () => {
    sibling = await rig.dsh.sibling()
  })
  afterEach(() => sibling.disconnect())
  after(() => sibling.stop())

  for (const where of ['one process', 'two processes']) {
    describe(`in ${where}`, () => {
      async function pair() {
        const a = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
        return { a, b: await (where === 'one process' ? rig.dsh : sibling).createSession(a.cwd) }
      }

      /** Runs `meanwhile` in the middle of a command of `session`. */
      async function during(session: Session, command: string, meanwhile: () => Promise<unknown>): Promise<void> {
        const gate = new Gate()
        await begin(session, 'Long', bash(`${gate.wait}; ${command}`))
        await gate.reached()
        await meanwhile()
        gate.open()
        await session.idle()
      }

      it('each revert only their own work', async () => {
        const { a, b } = await pair()
        await a.turn('A1', bash('printf a1 > a.txt'))
        await b.turn('B1', bash('printf b1 > b.txt; printf c > c.txt'))
        await a.turn('A2', bash('printf a2 > a.txt'))
        assert.deepEqual(summary(await recall(a, 2)), ['a.txt restore', 'full'])
        assert.deepEqual(a.texts(), { 'a.txt': 'a0', 'b.txt': 'b1', 'c.txt': 'c' })
        assert.deepEqual(summary(await recall(b)), ['b.txt restore', 'c.txt remove', 'full'])
      })

      it("keep one's edit tools apart from a command that the other is running", async () => {
        const { a, b } = await pair()
        await during(a, 'printf a1 > a.txt', () =>
          b.turn('B', read('b.txt'), edit('b.txt', 'b0', 'b1'), write('new/c.txt', 'c')),
        )
        assert.deepEqual(summary(await recall(a)), ['a.txt restore', 'full'])
        assert.deepEqual(summary(await recall(b)), ['b.txt restore', 'new/c.txt remove', 'full'])
      })

      it('leave unticked what changed while both ran a command', async () => {
        const { a, b } = await pair()
        await during(a, 'printf a1 > a.txt', () => b.turn('B', bash('printf b1 > b.txt')))
        assert.deepEqual(summary(await planOf(b)), ['b.txt uncertain (left)', 'partial uncertain'])
        assert.deepEqual(summary(await planOf(a)), [
          'a.txt uncertain (left)',
          'b.txt uncertain (left)',
          'partial uncertain',
        ])
        await recall(a, 1, { tick: [a.path('a.txt')] })
        assert.deepEqual(a.texts(), { 'a.txt': 'a0', 'b.txt': 'b1' })
      })

      it("do not take one's recall for the work of a command that the other is running", async () => {
        const { a, b } = await pair()
        await b.turn('B', bash('printf b1 > b.txt; mkdir -p new/deep; printf c > new/deep/c.txt'))
        await during(a, 'true', () => b.run('/rewind 1'))
        assert.deepEqual(summary(await planOf(a)), ['full'])
      })

      it("do not call the other's later edit the user's", async () => {
        const { a, b } = await pair()
        await a.turn('A', bash('printf a1 > a.txt; printf b1 > b.txt'))
        await b.turn('B', bash('printf other > a.txt'))
        a.write({ 'b.txt': 'mine' })
        assert.deepEqual(
          (await planOf(a)).rows.map(({ changedBy }) => changedBy),
          ['session', 'user'],
        )
      })

      it('recall at the same moment in one file', async () => {
        const { a, b } = await pair()
        a.write({ 'both.txt': '1\n2\n3\n' })
        await a.turn('A', bash(`printf 'A\\n2\\n3\\n' > both.txt`))
        await b.turn('B', bash(`printf 'A\\n2\\nB\\n' > both.txt`))
        await Promise.all([a.run('/rewind 1'), b.run('/rewind 1')])
        assert.equal(a.texts()['both.txt'], '1\n2\n3\n')
      })
    })
  }

  it('refuses to move a session that another process holds, until that has died', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    const elsewhere = new Session(sibling, session.id, session.cwd)
    const { client, request } = await recallOf(elsewhere)
    const { id: planId } = await client.call('plan', request)
    const held = { code: 'SESSION_HELD', subject: `pid ${rig.dsh.child.pid}` }
    await assert.rejects(client.call('apply', { ...request, planId }), held)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1' })
    await rig.dsh.stop('SIGKILL')
    assert.deepEqual(summary(await recall(elsewhere)), ['a.txt restore', 'full'])
    assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
  })
})
