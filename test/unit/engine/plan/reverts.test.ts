import assert from 'node:assert/strict'
import { renameSync, rmSync } from 'node:fs'
import { nth, sha256, summary, useDesks } from '../desk.ts'

const lines = (text: string): string => `${text.replaceAll(' ', '\n')}\n`

describe('a revert', () => {
  const open = useDesks()

  /** One message for each change. */
  async function worked(first: Record<string, string>, ...changes: (Record<string, string> | string)[]) {
    const desk = await open(first)
    for (const change of changes) {
      await desk.agent.shell(typeof change === 'string' ? () => rmSync(desk.path(change)) : change)
      await desk.agent.send()
    }
    return desk
  }

  it('takes one turn back and keeps the later work, and a recall is then still exact', async () => {
    const desk = await worked({ a: lines('1 2 3') }, { a: lines('1 debug 2 3'), b: 'b' }, { a: lines('1 debug fix 3') })
    const view = await desk.agent.revert(0)
    assert.deepEqual([summary(view), nth(view.rows).changedBy], [['a merge', 'b remove', 'full'], 'agent'])
    assert.deepEqual(desk.texts(), { a: lines('1 fix 3') })
    assert.deepEqual(summary(await desk.agent.recall(0)), ['a restore', 'full'])
    assert.deepEqual(desk.texts(), { a: lines('1 2 3') })
    for (const text of ['1 fix 3', '1 debug fix 3']) {
      await desk.agent.undo()
      assert.equal(desk.texts().a, lines(text))
    }
  })

  it('of a file that later work removed does not make a later recall bring it back', async () => {
    const desk = await worked({}, { a: 'agent' }, 'a')
    await desk.agent.revert(0)
    assert.deepEqual([summary(await desk.agent.recall(0)), desk.texts()], [['full'], {}])
  })

  it('of a line that later work removed does not hide that line from the recalls that follow', async () => {
    const desk = await worked({ a: lines('1 2 3') }, { a: lines('debug 1 2 three') }, { a: lines('1 2 three') })
    await desk.agent.revert(0)
    await desk.agent.recall(1)
    assert.deepEqual(
      [summary(await desk.agent.recall(0)), desk.texts()],
      [['a restore', 'full'], { a: lines('1 2 3') }],
    )
  })

  it('shows the conflict where later work rests on it, and a tick takes that work too', async () => {
    const desk = await worked({ a: lines('1 2') }, { a: lines('x 2') }, { a: lines('y 2') })
    assert.deepEqual(summary(await desk.agent.revert(0)), ['a conflict (left)', 'partial conflict'])
    await desk.agent.revert(0, {}, { tick: [desk.path('a')] })
    assert.deepEqual([summary(await desk.agent.recall(1)), desk.texts()], [['full'], { a: lines('1 2') }])
  })

  it('takes the named files and folders alone, and refuses one that the turn did not change', async () => {
    const desk = await worked({ a: 'a0', 'src/b': 'b0', c: 'c0' }, { a: 'a1', 'src/b': 'b1', 'src2/d': 'd' })
    await assert.rejects(desk.agent.revert(0, { paths: ['c'] }), { code: 'NO_SUCH_CHANGE', subject: 'c' })
    assert.deepEqual(summary(await desk.agent.revert(0, { paths: ['src'] })), ['src/b restore', 'full'])
  })

  it('of one file in a renamed folder returns it to its old place', async () => {
    const desk = await open({ 'old/a': 'a', 'old/b': 'b' })
    await desk.agent.shell(() => renameSync(desk.path('old'), desk.path('new')))
    await desk.agent.revert(0, { paths: ['new/a'] })
    assert.deepEqual(desk.texts(), { 'old/a': 'a', 'new/b': 'b' })
  })

  it('follows a file that later work has renamed', async () => {
    const desk = await worked({ 'old/a': lines('1 2') }, { 'old/a': lines('debug 2'), 'old/made': 'made' })
    await desk.agent.shell(() => renameSync(desk.path('old'), desk.path('new')))
    assert.deepEqual(summary(await desk.agent.revert(0)), ['new/a restore', 'new/made remove', 'full'])
    assert.deepEqual([desk.texts(), summary(await desk.agent.revert(0))], [{ 'new/a': lines('1 2') }, ['full']])
    // With the old name taken, the recall goes file by file.
    desk.write({ 'old/mine': 'mine' })
    assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
    assert.deepEqual(desk.texts(), { 'old/a': lines('1 2'), 'old/mine': 'mine' })
  })

  it('of a rename carries the later work along, where a recall of that work finds it', async () => {
    const desk = await open({ 'old/a': 'a0' })
    await desk.agent.shell(() => renameSync(desk.path('old'), desk.path('new')))
    await desk.agent.send()
    await desk.agent.shell({ 'new/a': 'a1', 'new/made': 'made' })
    await desk.agent.revert(0)
    assert.deepEqual(desk.texts(), { 'old/a': 'a1', 'old/made': 'made' })
    for (const message of [0, 1]) {
      assert.deepEqual(summary(await desk.agent.recall(message)), ['old/a restore', 'old/made remove', 'full'])
      assert.deepEqual(desk.texts(), { 'old/a': 'a0' })
      await desk.agent.undo()
    }
  })

  it('of a step whose job ran beside a later command does not claim to have all that the job wrote', async () => {
    const desk = await open()
    await (await desk.agent.open())(true)
    await desk.agent.send()
    await desk.agent.shell({ 'either.txt': 'of the job or the command' })
    await desk.engine.jobsEnded(desk.agent.ref.id)
    assert.deepEqual(summary(await desk.agent.revert(0)), ['none unrecorded'])
    assert.deepEqual(summary(await desk.agent.recall(0)), ['either.txt remove', 'full'])
  })

  it('takes one hunk, which a recall of later work keeps out and a recall of its turn takes along', async () => {
    const desk = await worked({ a: lines('1 2 3 4 5') }, { a: lines('one 2 4 five') }, { a: lines('one 2 4 five six') })
    const sides = [lines('1 2 3 4 5'), lines('one 2 4 five')].map(sha256) as [string, string]
    assert.deepEqual(
      desk.engine.hunks(desk.agent.ref, ...sides).map(({ line }) => line),
      [1, 3, 4],
    )
    await assert.rejects(desk.agent.revert(0, { paths: ['a'], line: 2 }), { code: 'NO_SUCH_CHANGE' })
    await desk.agent.revert(0, { paths: ['a'], line: 3 })
    assert.equal(desk.texts().a, lines('one 2 3 4 five six'))
    await desk.agent.recall(1)
    assert.equal(desk.texts().a, lines('one 2 3 4 five'))
    assert.equal((await desk.agent.recall(0)).coverage.verdict, 'full')
    assert.equal(desk.texts().a, lines('1 2 3 4 5'))
  })
})

describe('a conflict that the user resolves', () => {
  const open = useDesks()

  it('has its clean hunks taken in the draft, and is written only over the version that was resolved', async () => {
    const desk = await open({ a: lines('1 2 3') })
    await desk.agent.shell({ a: lines('one 2 three') })
    desk.write({ a: lines('one 2 mine') })
    const { sides, changedBy } = nth((await desk.agent.plan()).rows)
    const [base, wanted, draft] = ['one 2 three', '1 2 3', '1 2 mine'].map((text) => sha256(lines(text)))
    assert.deepEqual([sides, changedBy], [{ base, wanted, draft }, 'user'])

    const over = (text: string) => ({
      resolved: [{ path: desk.path('a'), over: sha256(lines(text)), base64: btoa('both') }],
    })
    assert.deepEqual(summary(await desk.agent.plan(0, over('older'))), ['a conflict (left)', 'partial conflict'])
    assert.deepEqual(summary(await desk.agent.recall(0, over('one 2 mine'))), ['a merge', 'full'])
    assert.deepEqual([desk.texts(), desk.quarantined()], [{ a: 'both' }, [{ a: lines('one 2 mine') }]])
  })
})
