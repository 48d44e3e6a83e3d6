import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { chmodSync, chownSync, linkSync, lstatSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { dirname } from 'node:path'
import { scratch } from '../../../rig/lifetime.ts'
import { readTexts, workspace } from '../../../rig/tree.ts'
import { rowsOf, useDesks } from '../desk.ts'

const NOBODY = 65534

describe('a file that both hands changed', () => {
  const open = useDesks()
  const ENCODINGS = {
    LF: ['', 'line', '\n'],
    'CRLF and a BOM': ['\xef\xbb\xbf', 'line', '\r\n'],
    GBK: ['', '\xc4\xe3\xba\xc3\x81\x5c', '\r\n'],
  }

  for (const [encoding, [start, word, ending]] of Object.entries(ENCODINGS)) {
    it(`keeps the user's lines through thirty alternating edits, in ${encoding}`, async () => {
      const text = (agents: number, users: number) => {
        const hand = (n: number) =>
          n % 4 === 0 && n < agents * 4 ? ' agent' : n % 4 === 2 && n < users * 4 ? ' user' : ''
        return Buffer.from(
          start + Array.from({ length: 60 }, (_, n) => `${word} ${n}${hand(n)}`).join(ending),
          'latin1',
        )
      }
      const desk = await open({ 'a.txt': text(0, 0) })
      for (let round = 1; round <= 15; round++) {
        const bytes = text(round, round - 1)
        await (round % 2 ? desk.agent.edit('a.txt', bytes) : desk.agent.shell({ 'a.txt': bytes }))
        desk.write({ 'a.txt': text(round, round) })
        await desk.agent.send()
      }
      for (const kept of [10, 0]) {
        assert.deepEqual(rowsOf(await desk.agent.recall(kept)), ['a.txt merge'])
        assert.deepEqual(desk.read('a.txt'), text(kept, 15))
      }
      for (const kept of [10, 15]) {
        await desk.agent.undo()
        assert.deepEqual(desk.read('a.txt'), text(kept, 15))
      }
    })
  }

  it("gets back the user's lines that the agent wiped by returning it to how it began", async () => {
    const desk = await open({ 'a.txt': '1\n2\n3\n' })
    await desk.agent.edit('a.txt', 'agent\n2\n3\n')
    desk.write({ 'a.txt': 'agent\n2\nmine\n' })
    await desk.agent.shell({ 'a.txt': '1\n2\n3\n' })
    await desk.agent.recall()
    assert.deepEqual(desk.texts(), { 'a.txt': '1\n2\nmine\n' })
  })

  it("is a conflict where it is binary, deleted or the agent's own, and a tick restores it", async () => {
    const desk = await open({ binary: '\0\n1\n2\n3\n', deleted: 'd0' })
    await desk.agent.shell({ binary: '\0\nagent\n2\n3\n', deleted: 'd1', made: 'agent\n' })
    desk.write({ binary: '\0\nagent\n2\nmine\n', made: 'agent\nmine\n' })
    rmSync(desk.path('deleted'))
    const present = desk.tree()
    const names = ['binary', 'deleted', 'made']
    assert.deepEqual(
      rowsOf(await desk.agent.recall()),
      names.map((name) => `${name} conflict (left)`),
    )
    assert.deepEqual(desk.tree(), present)
    assert.equal((await desk.agent.recall(0, { tick: names.map(desk.path) })).coverage.verdict, 'full')
    assert.deepEqual(desk.texts(), { binary: '\0\n1\n2\n3\n', deleted: 'd0' })
    assert.deepEqual(desk.quarantined(), [{ binary: '\0\nagent\n2\nmine\n', made: 'agent\nmine\n' }])
    await desk.agent.undo()
    assert.deepEqual(desk.tree(), present)
  })

  it('is never merged under --exact, whose undo keeps what the user has done since', async () => {
    const desk = await open({ 'a.txt': '1\n2\n3\n4\n5\n' })
    await desk.agent.edit('a.txt', 'agent\n2\n3\n4\n5\n')
    desk.write({ 'a.txt': 'agent\n2\nmine\n4\n5\n' })
    await desk.agent.recall(0, { exact: true })
    assert.deepEqual(desk.texts(), { 'a.txt': '1\n2\n3\n4\n5\n' })
    desk.write({ 'a.txt': '1\n2\n3\n4\nsince\n' })
    await desk.agent.undo()
    assert.deepEqual(desk.texts(), { 'a.txt': 'agent\n2\nmine\n4\nsince\n' })
  })

  it('is no conflict where only the agent changed it and the store had no room for its bytes', async () => {
    const desk = await open({}, { maxStoreBytes: 100_000 })
    await desk.agent.shell({ 'data.bin': randomBytes(90_000) })
    assert.deepEqual(rowsOf(await desk.agent.recall()), ['data.bin remove'])
    await desk.agent.undo()
    assert.deepEqual(rowsOf(await desk.agent.recall(0)), ['data.bin remove'])
  })
})

describe('a tree whose shape has changed', () => {
  const open = useDesks()

  it('is never written through a symlink that took the place of a folder or a file', async () => {
    const outside = workspace({ 'a.txt': 'a1', 'b.txt': 'b1' })
    const desk = await open({ 'src/a.txt': 'a0', 'b.txt': 'b0' })
    await desk.agent.shell({ 'src/a.txt': 'a1', 'b.txt': 'b1' })
    for (const name of ['src', 'b.txt']) rmSync(desk.path(name), { recursive: true })
    desk.write({ src: { link: outside }, 'b.txt': { link: `${outside}/b.txt` } })
    const present = desk.tree()
    const view = await desk.agent.recall(0, { exact: true })
    assert.deepEqual(rowsOf(view), ['b.txt restore', 'src/a.txt gap (left)'])
    assert.deepEqual([view.rows[1]?.obstacle, view.coverage.verdict], ['blocked', 'partial'])
    assert.deepEqual([desk.texts(), readTexts(outside)], [{ 'b.txt': 'b0' }, { 'a.txt': 'a1', 'b.txt': 'b1' }])
    await desk.agent.undo()
    assert.deepEqual(desk.tree(), present)
  })

  it('is never written through a symlink that comes in the middle of the recall', async () => {
    const outside = workspace()
    const desk = await open({ 'src/a.txt': 'a0' })
    await desk.agent.shell(() => rmSync(desk.path('src/a.txt')))
    const onProgress = ({ phase }: { phase: string }) => {
      if (phase !== 'restoring') return
      renameSync(desk.path('src'), desk.path('moved'))
      symlinkSync(outside, desk.path('src'))
    }
    const applying = desk.agent.apply(desk.agent.selection(0), {}, { signal: new AbortController().signal, onProgress })
    await assert.rejects(applying, { code: 'PLAN_STALE' })
    assert.deepEqual([desk.texts(), readTexts(outside)], [{}, {}])
  })

  it("keeps a folder of the agent's that holds a file of the user's, also where a file stood before", async () => {
    const desk = await open({ swapped: 'plain' })
    await desk.agent.shell(() => {
      rmSync(desk.path('swapped'))
      desk.write({ 'swapped/agent.txt': 'a', 'made/agent.txt': 'a' })
    })
    desk.write({ 'swapped/mine.txt': 'mine', 'made/mine.txt': 'mine' })
    const view = await desk.agent.recall(0, { exact: true })
    assert.deepEqual(rowsOf(view), ['made/agent.txt remove', 'swapped gap (left)', 'swapped/agent.txt remove'])
    assert.deepEqual(desk.texts(), { 'swapped/mine.txt': 'mine', 'made/mine.txt': 'mine' })
  })

  it('gets back the workspace itself', async () => {
    const desk = await open({ 'deep/a.txt': 'a0' })
    const before = desk.tree()
    await desk.agent.shell(() => rmSync(desk.cwd, { recursive: true }))
    assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
    assert.deepEqual(desk.tree(), before)
  })

  it('keeps the quarantined bytes of a hard-linked file apart from its other name', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    await desk.agent.shell({ 'a.txt': 'a1' })
    linkSync(desk.path('a.txt'), desk.path('mine.txt'))
    const { mode } = lstatSync(desk.path('mine.txt'))
    await desk.agent.recall()
    desk.write({ 'mine.txt': 'mine' })
    assert.deepEqual([desk.quarantined(), lstatSync(desk.path('mine.txt')).mode], [[{ 'a.txt': 'a1' }], mode])
  })
})

if (process.platform !== 'win32') {
  describe('permissions', () => {
    const isRoot = process.getuid?.() === 0
    const open = useDesks()

    // No mode stops root.
    before(() => {
      if (!isRoot) return
      chownSync(dirname(scratch()), NOBODY, NOBODY)
      process.seteuid?.(NOBODY)
    })
    after(() => isRoot && process.seteuid?.(0))

    it('do not stop a recall in a read-only folder or of a read-only file, and stay as they were', async () => {
      const desk = await open({ a: 'a0', 'locked/b': 'b0', locked: { folder: true, mode: 0o555 }, c: 'c0' })
      const before = desk.tree()
      await desk.agent.shell({
        a: 'a1',
        'locked/b': 'b1',
        c: { bytes: 'c1', mode: 0o444 },
        'made/d': 'd',
        made: { folder: true, mode: 0o500 },
      })
      const after = desk.tree()
      assert.deepEqual(rowsOf(await desk.agent.recall()), [
        'a restore',
        'c restore',
        'locked/b restore',
        'made/d remove',
      ])
      assert.deepEqual(desk.tree(), before)
      await desk.agent.undo()
      assert.deepEqual(desk.tree(), after)
      for (const name of ['locked', 'made']) chmodSync(desk.path(name), 0o755)
    })

    it('make a gap of what cannot be read, which never passes for absent', async () => {
      const desk = await open({ 'secret/a.txt': 'a0', 'b.txt': 'b0' })
      await desk.agent.shell({ 'secret/a.txt': 'a1', 'b.txt': 'b1', shut: { folder: true, mode: 0 } })
      for (const name of ['secret', 'b.txt']) chmodSync(desk.path(name), 0)
      const view = await desk.agent.recall(0, { exact: true })
      assert.deepEqual(rowsOf(view), ['b.txt gap (left)', 'secret/a.txt gap (left)'])
      assert.deepEqual(
        view.coverage.reasons.flatMap(({ subjects }) => subjects),
        ['b.txt', 'secret/a.txt', 'shut/'],
      )
      for (const name of ['secret', 'b.txt', 'shut']) chmodSync(desk.path(name), 0o700)
      assert.deepEqual(desk.texts(), { 'secret/a.txt': 'a1', 'b.txt': 'b1' })
    })
  })
}
