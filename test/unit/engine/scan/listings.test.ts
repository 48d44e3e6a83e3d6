import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { workspace, writeTree } from '../../../rig/tree.ts'
import { closeAll, manyFiles, open } from '../open.ts'
import { later, type Rig, stall, withFs } from '../store-rig.ts'

/** So long after the last write that every ctime is trusted. */
const settled = <T>(task: () => T | Promise<T>) => later(5000, task)

/** Gives the folders whose names a first scan reads from the disk. */
async function listedByFirstScan(rig: Rig): Promise<string[]> {
  const listed: string[] = []
  const note = (readdir, path, ...rest) => {
    if (String(path).startsWith(rig.root)) listed.push(rig.label(path))
    return readdir(path, ...rest)
  }
  await withFs('readdirSync', note, () => settled(() => rig.baseline.refresh()))
  return listed.sort()
}

describe("the names of a folder, in a workspace's first scan", () => {
  afterEach(closeAll)

  it('are read once, and after a restart only where they have changed', async () => {
    const first = open(workspace({ 'same/a': '0', 'same/sub/b': '0', 'grows/a': '0', 'shrinks/a': '0' }))
    assert.deepEqual(await listedByFirstScan(first), ['.', 'grows', 'same', 'same/sub', 'shrinks'])
    await settled(() => first.baseline.save())
    first.close()
    stall(20)
    writeTree(first.root, { 'grows/new': '0', 'same/a': '1' })
    rmSync(first.at('shrinks/a'))

    const next = open(first.root, {}, first.home)
    assert.deepEqual(await listedByFirstScan(next), ['grows', 'shrinks'])
    writeTree(next.root, { 'grows/new': '2', 'same/a': '2', 'same/sub/b': '2', 'same/sub/c': '2', 'shrinks/a': '2' })
    assert.deepEqual(await next.changes('refresh'), [
      'grows/new: 0 > 2',
      'same/a: 1 > 2',
      'same/sub/b: 0 > 2',
      'same/sub/c: absent > 2',
      'shrinks/a: absent > 2',
    ])
  })

  it('may change as soon as they are read, which the watcher tells', async () => {
    const first = open(workspace({ 'folder/a': '0' }))
    await settled(() => first.baseline.scan())
    await settled(() => first.baseline.save())
    first.close()
    stall(20)
    writeTree(first.root, { 'folder/b': '0' })

    const rig = open(first.root, {}, first.home)
    const addAfterListing = (readdir, path, ...rest) => {
      const names = readdir(path, ...rest)
      if (path === rig.at('folder')) writeTree(rig.root, { 'folder/late': '0' })
      return names
    }
    await withFs('readdirSync', addAfterListing, () => settled(() => rig.baseline.refresh()))
    assert.deepEqual(await rig.changes('refresh'), ['folder/late: absent > 0'])
  })

  it('are not taken from a cache that was saved while a scan had yet to get to them', async () => {
    const first = open(workspace({ 'folder/a': '0' }))
    await settled(() => first.baseline.scan())
    stall(20)
    writeTree(first.root, manyFiles('folder', 5))
    // The watcher is no longer relied on by then, so the folder is listed.
    await later(120_000, async () => {
      let isListed = false
      const slowly = (open, path, ...rest) => {
        isListed ||= String(path).endsWith('.txt')
        stall(20)
        return open(path, ...rest)
      }
      await withFs('openSync', slowly, async () => {
        const scan = first.baseline.scan()
        while (!isListed) await nextTurn()
        first.baseline.save()
        first.close()
        await assert.rejects(scan)
      })
    })

    const next = open(first.root, {}, first.home)
    await settled(() => next.baseline.scan())
    const rewritten = Object.keys(manyFiles('folder', 5))
    writeTree(next.root, Object.fromEntries(rewritten.map((name) => [name, 'x'])))
    assert.deepEqual(
      await next.changes(),
      rewritten.map((name, n) => `${name}: folder ${n} > x`),
    )
  })

  it('still show a marker', async () => {
    const tree = { 'env/pyvenv.cfg': '', 'conda/conda-meta/history': '', 'cache/CACHEDIR.TAG': '', 'src/a': '0' }
    const rig = open(workspace(tree))
    await settled(() => rig.baseline.scan())
    writeTree(rig.root, { 'env/lib/a': '1', 'conda/a': '1', 'cache/a': '1', 'src/a': '1' })
    assert.deepEqual(await rig.changes(), ['src/a: 0 > 1'])
  })
})
