import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { cpSync, renameSync, rmSync } from 'node:fs'
import { folderBytes } from '../../../../host-plugin/src/platform/io.ts'
import { nth, sha256, summary, useDesks } from '../desk.ts'

describe('a version of the user that the agent destroyed', () => {
  const open = useDesks()

  async function notesDestroyed() {
    const desk = await open()
    await desk.agent.shell({ 'notes.md': 'agent\n' })
    desk.write({ 'notes.md': 'agent\nmine\n' })
    await desk.agent.shell(() => rmSync(desk.path('notes.md')))
    return desk
  }

  it('comes back, and the verdict says that the agent is still in it', async () => {
    const desk = await notesDestroyed()
    assert.deepEqual(summary(await desk.agent.recall()), ['notes.md rescue', 'partial conflict'])
    assert.deepEqual(desk.texts(), { 'notes.md': 'agent\nmine\n' })
    await desk.agent.undo()
    assert.deepEqual(desk.texts(), {})
  })

  for (const choice of ['exact', 'unticked']) {
    it(`goes to the quarantine when the recall is ${choice}, and can be put back`, async () => {
      const desk = await notesDestroyed()
      const { notes } = await desk.agent.recall(
        0,
        choice === 'exact' ? { exact: true } : { untick: [desk.path('notes.md')] },
      )
      assert.deepEqual([desk.texts(), notes], [{}, [{ kind: 'rescued', subject: 'notes.md' }]])
      const slot = nth(desk.engine.quarantine())
      assert.equal(nth(slot.files).whose, 'earlier')
      await desk.engine.putBack(slot, nth(slot.files).name, { signal: new AbortController().signal, onProgress() {} })
      assert.deepEqual(desk.texts(), { 'notes.md': 'agent\nmine\n' })
    })
  }

  it('is offered where the user has since put the file back as it began', async () => {
    const desk = await open({ 'a.txt': 'first\n' })
    await desk.agent.shell({ 'a.txt': 'agent\n' })
    desk.write({ 'a.txt': 'mine\n' })
    await desk.agent.shell({ 'a.txt': 'agent again\n' })
    desk.write({ 'a.txt': 'first\n' })
    assert.deepEqual(summary(await desk.agent.recall()), ['a.txt conflict (left)', 'partial conflict'])
    assert.deepEqual([desk.texts(), desk.quarantined()], [{ 'a.txt': 'first\n' }, [{ 'a.txt': 'mine\n' }]])
  })

  it('is not made up out of lines that the user took out again', async () => {
    const desk = await open({ 'a.txt': '1\n2\n3\n' })
    await desk.agent.shell({ 'a.txt': 'one\n2\n3\n' })
    desk.write({ 'a.txt': 'one\n2\n3\ndraft\n' })
    await desk.agent.shell({ 'a.txt': 'one\ntwo\n3\ndraft\n' })
    desk.write({ 'a.txt': 'one\ntwo\n3\nfinal\n' })
    const view = await desk.agent.recall()
    assert.deepEqual([summary(view), view.notes], [['a.txt merge', 'full'], []])
    assert.deepEqual(desk.texts(), { 'a.txt': '1\n2\n3\nfinal\n' })
  })
})

describe('a switch', () => {
  const open = useDesks()

  it('returns the files as they were left, with what the user had rejected by hand', async () => {
    const desk = await open({ 'a.txt': '1\n2\n3\n', 'keep.txt': 'keep' })
    await desk.agent.shell(() => {
      desk.write({ 'a.txt': 'one\n2\nthree\n', 'junk.txt': 'junk' })
      rmSync(desk.path('keep.txt'))
    })
    desk.write({ 'a.txt': 'one\n2\n3\n', 'keep.txt': 'keep' })
    rmSync(desk.path('junk.txt'))
    const left = desk.tree()
    await desk.agent.recall()
    await desk.agent.send()
    await desk.agent.shell({ 'other.txt': 'other' })
    assert.deepEqual(summary(await desk.agent.switchBack()), ['a.txt restore', 'other.txt remove', 'full'])
    assert.deepEqual(desk.tree(), left)
  })

  async function twoBranches() {
    const desk = await open({ 'a.txt': 'first\n' })
    await desk.agent.shell({ 'a.txt': 'one branch\n' })
    await desk.agent.recall()
    await desk.agent.send()
    await desk.agent.shell({ 'a.txt': 'other branch\n' })
    return desk
  }

  it('offers a conflict again each time that the user returns, also after a restart, until it is ticked', async () => {
    const desk = await twoBranches()
    desk.write({ 'a.txt': 'mine\n' })
    for (let visit = 0; visit < 2; visit++) {
      assert.deepEqual(summary(await desk.agent.switchBack()), ['a.txt conflict (left)', 'partial conflict'])
      assert.deepEqual(summary(await desk.agent.switchBack()), ['full'])
      await desk.restart()
    }
    assert.deepEqual(summary(await desk.agent.switchBack({ tick: [desk.path('a.txt')] })), ['a.txt conflict', 'full'])
    assert.deepEqual(desk.texts(), { 'a.txt': 'one branch\n' })
    await desk.agent.switchBack()
    assert.deepEqual(desk.texts(), { 'a.txt': 'mine\n' })
  })

  it('has what it left offered by a recall on that branch too', async () => {
    const desk = await twoBranches()
    await desk.agent.switchBack()
    await desk.agent.switchBack({ untick: [desk.path('a.txt')] })
    assert.deepEqual(summary(await desk.agent.recall(1)), ['a.txt restore (left)', 'partial unticked'])
    assert.equal((await desk.agent.recall(1, { exact: true })).coverage.verdict, 'full')
    assert.deepEqual(desk.texts(), { 'a.txt': 'first\n' })
  })

  it('offers a row that the user unticked again, unticked', async () => {
    const desk = await twoBranches()
    await desk.agent.switchBack({ untick: [desk.path('a.txt')] })
    await desk.agent.switchBack()
    assert.deepEqual(summary(await desk.agent.switchBack()), ['a.txt restore (left)', 'partial unticked'])
  })
})

describe('a preview', () => {
  const open = useDesks()

  it('stays good while a file that it does not write goes on changing', async () => {
    const desk = await open({ 'a.txt': 'a0', 'dev.log': '1\n' })
    await desk.agent.shell({ 'a.txt': 'a1', 'dev.log': '1\n2\n' })
    const options = { untick: [desk.path('dev.log')] }
    const { digest } = await desk.agent.plan(0, options)
    desk.write({ 'dev.log': '1\n2\n3\n' })
    await desk.agent.apply(desk.agent.selection(0), options, undefined, digest)
    assert.deepEqual(desk.texts(), { 'a.txt': 'a0', 'dev.log': '1\n2\n3\n' })
  })

  it('stores no large file, and the undo takes those from the quarantine', async () => {
    const desk = await open({ 'src.js': 'first' }, { maxStoreBytes: 4 << 20 })
    const large = Array.from({ length: 6 }, (_, n) => [`${n}.bin`, randomBytes(2 << 20)])
    await desk.agent.shell({ ...Object.fromEntries(large), 'src.js': 'agent' })
    const hashes = () =>
      Object.entries(desk.tree()).map(([name, entry]) => [name, 'bytes' in entry && sha256(entry.bytes)])
    const [agents, stored] = [hashes(), folderBytes(desk.layout.packs)]
    assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
    assert.ok(folderBytes(desk.layout.packs) < stored + 100_000)
    await desk.restart(() => rmSync(desk.layout.packs, { recursive: true }))
    assert.equal((await desk.agent.undo()).coverage.verdict, 'full')
    assert.deepEqual(hashes(), agents)
  })

  it('counts no lines of a sorted file, and still counts the others', async () => {
    const lines = Array.from({ length: 2500 }, (_, n) => `${sha256(`${n}`)}\n`)
    const desk = await open({ 'a.txt': lines.join(''), 'b.txt': 'b\n' })
    await desk.agent.shell({ 'a.txt': lines.toSorted().join(''), 'b.txt': 'b\nc\n' })
    assert.deepEqual(
      (await desk.agent.plan()).rows.map((row) => row.lines),
      [undefined, { added: 0, removed: 1 }],
    )
  })

  it("shows a turn's diff without the line that the user saved in the middle of it", async () => {
    const text = (...changed: number[]) =>
      Array.from({ length: 12 }, (_, n) => `${changed.includes(n + 1) ? 'new' : 'old'} ${n}\n`).join('')
    const desk = await open({ 'a.txt': text() })
    await desk.agent.edit('a.txt', text(1))
    desk.write({ 'a.txt': text(1, 6) })
    await desk.agent.edit('a.txt', text(1, 6, 12))
    const { lines, before } = nth(await desk.engine.changes(desk.agent.ref, ['message-0'], true))
    assert.deepEqual([lines, before.kind === 'file' && before.hash], [{ added: 2, removed: 2 }, sha256(text(6))])
  })
})

describe('a workspace that is no longer the one that the agent worked in', () => {
  const open = useDesks()

  it('is refused while it is gone or replaced, but for the conversation, and recalled once it is back', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell({ 'a.txt': 'a1' })
    const away = `${desk.cwd}-renamed`
    renameSync(desk.cwd, away)
    await assert.rejects(desk.agent.recall(), { code: 'WORKSPACE_MOVED' })
    assert.equal((await desk.agent.plan(0, { scope: 'chat' })).coverage.verdict, 'none')

    cpSync(away, desk.cwd, { recursive: true })
    await assert.rejects(desk.agent.recall(), { code: 'WORKSPACE_MOVED' })
    const later = await desk.agent.send()
    await desk.agent.shell({ 'b.txt': 'b' })
    await assert.rejects(desk.agent.recall(), { code: 'WORKSPACE_MOVED' })
    assert.deepEqual(summary(await desk.agent.recall(later)), ['b.txt remove', 'full'])

    rmSync(desk.cwd, { recursive: true })
    renameSync(away, desk.cwd)
    await desk.agent.recall()
    assert.deepEqual(desk.texts(), { 'a.txt': 'a0' })
  })

  it('is recalled where the agent itself replaced it', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell({ 'a.txt': 'a1' })
    await desk.agent.shell(() => {
      rmSync(desk.cwd, { recursive: true })
      desk.write({ 'b.txt': 'b' })
    })
    assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
    assert.deepEqual(desk.texts(), { 'a.txt': 'a0' })
  })
})
