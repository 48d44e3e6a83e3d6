import assert from 'node:assert/strict'
import fs, { type Stats } from 'node:fs'
import { afterEach, describe, it } from 'mocha'
import { writeTree } from '../../../rig/tree.ts'
import { closeAll, scanned } from '../open.ts'
import { later, type Rig, stall, withFs } from '../store-rig.ts'

const HOUR = 3_600_000

/** Runs `task` with each ctime that the file system gives passed through `stamp`. */
function withCtimes<T>(stamp: (stat: Stats) => number, task: () => Promise<T>): Promise<T> {
  const wrap = (real: (...args: unknown[]) => unknown, ...args: unknown[]) => {
    const stat = real(...args) as Stats | undefined
    return stat && Object.assign(stat, { ctimeMs: stamp(stat), mtimeMs: 0 })
  }
  return withFs('lstatSync', wrap, () => withFs('fstatSync', wrap, task))
}

const dates = (rig: Rig) =>
  rig.differences.splice(0).map(({ path, changedAt }) => [rig.label(path), changedAt] as const)

for (const how of ['scan', 'refresh'] as const) {
  describe(`the date that a ${how} gives`, () => {
    afterEach(closeAll)

    it('is that of the swap, for all that differs below a folder that another has replaced', async () => {
      const rig = await scanned({
        ...{ 'bak/lib/deep/a': 'old', 'bak/lib/kind': '1' },
        ...{ 'src/lib/deep/a': 'new', 'src/lib/kind/x': '1', 'src/lib/mine': '1', 'src/lib/deep/gone/b': '1' },
      })
      stall(20)
      const start = rig.baseline.now()
      fs.rmSync(rig.at('src'), { recursive: true })
      fs.renameSync(rig.at('bak'), rig.at('src'))
      const end = rig.baseline.now()
      await rig.baseline[how]()
      const inWindow = dates(rig).filter(([path, at = 0]) => path.startsWith('src') && at >= start && at <= end)
      const expected = ['deep/a', 'deep/gone', 'deep/gone/b', 'kind', 'kind/x', 'mine'].map((name) => `src/lib/${name}`)
      assert.deepEqual(inWindow.map(([path]) => path).sort(), expected)
    })

    it('is missing when the root itself was replaced', async () => {
      const rig = await scanned({ 'd/a': '1', 'd/b': '1' })
      fs.renameSync(rig.root, `${rig.root}.old`)
      writeTree(rig.root, { 'd/a': '2' })
      fs.chmodSync(rig.root, fs.statSync(`${rig.root}.old`).mode)
      await rig.baseline[how]()
      fs.rmSync(`${rig.root}.old`, { recursive: true })
      assert.deepEqual(dates(rig).sort(), [
        ['d/a', undefined],
        ['d/b', undefined],
      ])
    })
  })
}

describe('a clock that steps back', () => {
  afterEach(closeAll)

  it('takes the dates off changes until a full scan has passed', async () => {
    const rig = await scanned({ a: '1' })
    const changed = async (text: string, how: 'scan' | 'refresh') => {
      writeTree(rig.root, { a: text })
      await rig.baseline[how]()
      return dates(rig).map(([path, at]) => [path, typeof at])
    }
    await withCtimes(
      ({ ctimeMs }) => ctimeMs - HOUR,
      async () => {
        assert.deepEqual(await changed('2', 'scan'), [['a', 'undefined']])
        assert.deepEqual(await changed('3', 'refresh'), [['a', 'number']])
      },
    )
  })

  it('hides no change behind a ctime that it gives a second time', async () => {
    const then = Date.now() - HOUR + 0.5
    // The clock is read from a file that has no name.
    const rig = await withCtimes(
      ({ nlink, ctimeMs }) => (nlink ? then : ctimeMs),
      () => scanned({ a: '1' }),
    )
    writeTree(rig.root, { a: '2', b: '1' })
    const changes = await withCtimes(
      () => then,
      () => later(-HOUR, () => rig.changes()),
    )
    assert.deepEqual(changes, ['a: 1 > 2', 'b: absent > 1'])
  })
})
