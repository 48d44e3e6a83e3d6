import assert from 'node:assert/strict'
import { linkSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { readClaims } from '../../../../host-plugin/src/engine/blobs/leases.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { writeTree } from '../../../rig/tree.ts'
import { closeAll, manyFiles, restarted, scanned } from '../open.ts'
import { later, type Rig, stall, touchedBy, withFs } from '../store-rig.ts'

const firstScan = (rig: Rig) => later(1000, () => rig.baseline.refresh())

/** Runs `task` in a pause of the first scan, once that has looked at `name`. */
async function duringFirstScan(rig: Rig, name: string, task: () => void): Promise<void> {
  let [isReached, isOver] = [false, false]
  const slowly = (lstat, path, ...rest) => {
    isReached ||= path === rig.at(name)
    stall(2)
    return lstat(path, ...rest)
  }
  await withFs('lstatSync', slowly, async () => {
    const scan = firstScan(rig).finally(() => (isOver = true))
    while (!isReached) await nextTurn()
    assert.ok(!isOver)
    task()
    await scan
  })
}

describe('the sweep after a restart', () => {
  afterEach(closeAll)

  it('reads only what changed meanwhile, and has the bytes of all', async () => {
    const rig = await restarted(await scanned({ 'a/b/same': '0', 'a/b/changed': '0', 'dist/same': '0' }))
    writeTree(rig.root, { 'a/b/changed': '1', 'a/new/file': '1', 'dist/new': '1' })
    const read = await touchedBy(rig, 'openSync', () => firstScan(rig))
    assert.deepEqual(read, ['a/b/changed', 'a/new/file', 'dist/new'])
    for (const name of ['a', 'dist']) rmSync(rig.at(name), { recursive: true })
    assert.deepEqual(
      (await rig.changes()).filter((line) => !line.includes('folder')),
      ['a/b/changed: 1', 'a/b/same: 0', 'a/new/file: 1', 'dist/new: 1', 'dist/same: 0'].map(
        (each) => `${each} > absent`,
      ),
    )
  })

  it('leaves out what a walk leaves out, and keeps a file with a second name in sight', async () => {
    const tree = {
      'a/node_modules/x': '0',
      'a/env/pyvenv.cfg': '',
      'a/skipped/x': '0',
      'a/.netrc': '0',
      'a/linked': '0',
    }
    const first = await scanned(tree)
    const twin = join(scratch(), 'twin')
    linkSync(first.at('a/linked'), twin)
    const rig = await restarted(first, { exclude: ['skipped'] })
    await firstScan(rig)
    writeTree(rig.root, { 'a/node_modules/x': '1', 'a/env/lib': '1', 'a/skipped/x': '1', 'a/.netrc': '1' })
    writeTree(join(twin, '..'), { twin: '1' })
    assert.deepEqual(await rig.changes('refresh'), ['a/.netrc: credential > credential', 'a/linked: 0 > 1'])
  })

  it('keeps to a limit that is lower now, and covers source first', async () => {
    const tree = { ...manyFiles('dist', 20), ...manyFiles('src/deep', 5) }
    const rig = await restarted(await scanned(tree), { maxFiles: 10 })
    await firstScan(rig)
    assert.deepEqual(rig.baseline.blindSpots, [rig.at('dist')])
    writeTree(rig.root, Object.fromEntries(Object.keys(tree).map((name) => [name, 'x'])))
    const held = (await rig.changes()).filter((line) => !line.includes('not-seen'))
    assert.equal(held.filter((line) => line.startsWith('src/')).length, 5)
    assert.equal(held.length, 10)
  })

  it('does not put what it saw over what an edit has shown since', async () => {
    const rig = await restarted(await scanned({ 'a/edited': '0', 'a/other': '0', ...manyFiles('b/c/d', 9) }))
    await duringFirstScan(rig, 'b/c', () => {
      rig.baseline.observe(rig.at('a/edited'))
      writeTree(rig.root, { 'a/edited': '1' })
      rig.baseline.observe(rig.at('a/edited'))
    })
    assert.deepEqual(await rig.changes('refresh'), ['a/edited: 0 > 1'])
    writeTree(rig.root, { 'a/edited': '2', 'a/other': '2' })
    assert.deepEqual(await rig.changes('refresh'), ['a/edited: 1 > 2', 'a/other: 0 > 2'])
  })

  it('keeps the bytes from a clean-up until the baseline closes, and no longer', async () => {
    const rig = await restarted(await scanned({ 'a/b/file': 'kept' }))
    await firstScan(rig)
    writeTree(rig.root, { 'a/b/file': 'new' })
    await rig.cleanUp()
    assert.deepEqual(await rig.changes(), ['a/b/file: kept > new'])
    const next = await restarted(rig)
    await firstScan(next)
    next.baseline.close()
    assert.deepEqual([...readClaims(next.content.folder).pins], [])
  })

  it('ends when the baseline closes, with nothing left pinned', async () => {
    const rig = await restarted(await scanned(manyFiles('b/c/d', 9)))
    await assert.rejects(
      duringFirstScan(rig, 'b/c', () => rig.baseline.close()),
      /closed during a scan/,
    )
    assert.deepEqual([...readClaims(rig.content.folder).pins], [])
  })
})
