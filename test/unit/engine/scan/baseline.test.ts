import assert from 'node:assert/strict'
import fs, { type Stats } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, it } from 'mocha'
import { isSettled } from '../../../../host-plugin/src/engine/scan/clock.ts'
import { workspace, writeTree } from '../../../rig/tree.ts'
import { closeAll, manyFiles, open, scanned } from '../open.ts'
import { failWith, later, noise, stall, touchedBy, withFs } from '../store-rig.ts'

describe('a baseline', () => {
  afterEach(closeAll)

  it('reads no unchanged file, in a later scan or after a restart', async () => {
    const rig = await scanned({ a: '1', b: '1', 'd/c.png': noise(1, 3 << 20) })
    await later(1000, () => rig.baseline.save())
    assert.deepEqual(await touchedBy(rig, 'openSync', () => rig.baseline.scan()), [])
    rig.close()
    writeTree(rig.root, { b: '22' })
    const next = open(rig.root, {}, rig.home)
    assert.deepEqual(await touchedBy(next, 'openSync', () => next.baseline.scan()), ['b'])
    writeTree(rig.root, { a: '3', b: '3' })
    assert.deepEqual(await next.changes(), ['a: 1 > 3', 'b: 22 > 3'])
  })

  for (const folder of ['packs', 'baselines'] as const) {
    it(`reads the files again when its ${folder} are torn`, async () => {
      const rig = await scanned({ a: '1' })
      await later(1000, () => rig.baseline.save())
      rig.close()
      for (const name of fs.readdirSync(rig.layout[folder])) {
        if (!name.endsWith('.index')) fs.truncateSync(join(rig.layout[folder], name), 9)
      }
      const next = open(rig.root, {}, rig.home)
      await next.baseline.scan()
      writeTree(rig.root, { a: '2' })
      assert.deepEqual(await next.changes(), ['a: 1 > 2'])
    })
  }

  it('sees changes within one tick of the clock, which leave all metadata as it was', async () => {
    const tick = Date.now() + 60_000.5
    const frozen = (real: (...args: unknown[]) => unknown, ...args: unknown[]): unknown => {
      const stat = real(...args) as Stats | undefined
      return stat && Object.assign(stat, { ctimeMs: tick, mtimeMs: tick })
    }
    const { now } = Date
    const work = async (): Promise<void> => {
      Date.now = () => Math.floor(tick) + 1
      const rig = await scanned({ a: '1' })
      writeTree(rig.root, { a: '2', b: '3' })
      assert.deepEqual(await rig.changes(), ['a: 1 > 2', 'b: absent > 3'])
    }
    await withFs('lstatSync', frozen, () => withFs('fstatSync', frozen, work)).finally(() => (Date.now = now))
  })

  it('waits longer to trust a coarse clock, and does not go by the age that a server gives', () => {
    const stat = (ctimeMs: number) => ({ ctimeMs, mtimeMs: ctimeMs, size: 1, ino: 1, mode: 1 })
    assert.equal(isSettled(stat(1000.5), true, 2000, 0), true)
    assert.equal(isSettled(stat(1000), true, 2000, 0), false)
    assert.equal(isSettled(stat(1000.5), false, 3_600_000, 0), false)
    assert.equal(isSettled(stat(1000.5), false, 3_603_000, 3000), true)
  })

  it('dates edits, removals and the children of a moved folder between two readings of its clock', async () => {
    const rig = await scanned({ a: '1', b: '1', 'd/e/f': '1' })
    const start = rig.baseline.now()
    writeTree(rig.root, { a: '2' })
    fs.rmSync(rig.at('b'))
    fs.renameSync(rig.at('d'), rig.at('moved'))
    const end = rig.baseline.now()
    await rig.baseline.scan()
    const isInWindow = rig.differences.map(({ changedAt = 0 }) => changedAt >= start && changedAt <= end)
    assert.deepEqual(isInWindow, Array(8).fill(true))
  })

  it('leaves a held path to observe, and looks again after the last release', async () => {
    const rig = await scanned({ a: '1' })
    const [first, second, third] = ['a', 'a', 'new'].map((name) => rig.baseline.hold(rig.at(name)))
    writeTree(rig.root, { a: '2', new: '1' })
    first?.()
    first?.()
    assert.deepEqual(await later(1000, () => rig.changes()), [])
    rig.baseline.observe(rig.at('a'))
    writeTree(rig.root, { a: '3' })
    assert.deepEqual(await rig.changes('refresh'), ['a: 1 > 2'])
    second?.()
    third?.()
    assert.deepEqual(await rig.changes('refresh'), ['a: 2 > 3', 'new: absent > 1'])
  })

  it('serves observe in the middle of the first scan', async () => {
    const rig = open(workspace(manyFiles('d', 3000)))
    let isOver = false
    const scan = rig.baseline.scan().then(() => (isOver = true))
    const expected: string[] = []
    for (let i = 0; !isOver; i++, await new Promise(setImmediate)) {
      rig.baseline.observe(rig.at(`d/${i}.txt`))
      writeTree(rig.root, { [`d/${i}.txt`]: 'new' })
      rig.baseline.observe(rig.at(`d/${i}.txt`))
      expected.push(`d/${i}.txt: d ${i} > new`)
    }
    await scan
    assert.ok(expected.length > 2)
    assert.deepEqual(await rig.changes(), expected.sort())
  })

  it('names a folder that it cannot list, and takes nothing in it for removed or created', async () => {
    const rig = await scanned({ 'd/same': '1', 'd/edited': '1' })
    writeTree(rig.root, { 'd/new': '1', 'd/edited': '22' })
    // So late, the watcher's names are not used, and only a listing can find the files.
    await later(120_000, async () => {
      const denied = await withFs(
        'readdirSync',
        (real, ...args) => (args[0] === rig.at('d') ? failWith('EACCES') : real(...args)),
        () => rig.changes(),
      )
      assert.deepEqual([denied, rig.baseline.blindSpots], [[], [rig.at('d')]])
      assert.deepEqual(await rig.changes('refresh'), ['d/edited: not-seen > 22', 'd/new: not-seen > 1'])
    })
    assert.deepEqual(rig.baseline.blindSpots, [])
  })

  it('covers source first under maxFiles, also source that comes later', async () => {
    const rig = await scanned({ ...manyFiles('data', 20), 'z/y/main.c': '1' }, { maxFiles: 10 })
    writeTree(rig.root, { 'z/y/main.c': '2', 'z/new/b.c': '1' })
    assert.deepEqual(await rig.changes(), ['z/new/b.c: absent > 1', 'z/new: absent > folder', 'z/y/main.c: 1 > 2'])
    assert.deepEqual(rig.baseline.blindSpots, [rig.at('data')])
  })

  it('names few blind spots however many there are, in one array for as long as they stay', async () => {
    const data = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`data/${n % 2}/${n}/a`, '1']))
    const rig = await scanned({ ...data, a: '1', b: '1' }, { maxFiles: 4 })
    const { blindSpots } = rig.baseline
    await rig.baseline.scan()
    assert.deepEqual(
      blindSpots.map((path) => rig.label(path)),
      ['data/0', 'data/1'],
    )
    assert.equal(rig.baseline.blindSpots, blindSpots)
  })

  it('covers source first under maxStoreBytes, and watches the rest by metadata', async () => {
    const tree = (n: number) => ({ 'a.bin': noise(n, 60_000), huge: noise(n, 80_000), 'z/main.c': `${n}` })
    const rig = await scanned(tree(10), { maxStoreBytes: 100_000, maxFileBytes: 70_000 })
    await later(1000, () => writeTree(rig.root, tree(20)))
    const expected = ['a.bin: over-budget > over-budget', 'huge: too-large > too-large', 'z/main.c: 10 > 20']
    assert.deepEqual(await rig.changes(), expected)
    assert.equal(rig.baseline.observe(rig.at('a.bin'))?.kind, 'file')
    assert.deepEqual(await rig.changes(), [])
  })

  it('tells the hash of a large file that it is asked to look at, and stores it only within the budget', async () => {
    const rig = await scanned({}, { maxStoreBytes: 5 << 20 })
    for (const name of ['a', 'b']) {
      writeTree(rig.root, { [name]: noise(name, 2 << 20) })
      rig.baseline.observe(rig.at(name))
    }
    const isHeld = rig.differences
      .splice(0)
      .map(({ after }) => (after.kind === 'file' ? rig.content.has(after.hash) : after))
    assert.deepEqual([isHeld, await rig.changes()], [[true, false], []])
  })

  it('works in a root that is missing, is named like a dependency folder and holds the home', async () => {
    const root = join(workspace(), 'node_modules')
    const missing = open(root)
    await missing.baseline.scan()
    writeTree(root, { a: '1' })
    assert.deepEqual(await missing.changes('refresh'), ['.: absent > folder', 'a: absent > 1'])
    const rig = open(root, {}, join(root, '.dsh'))
    await rig.baseline.scan()
    writeTree(root, { a: '2', '.dsh/log': '1' })
    assert.deepEqual([await rig.changes(), rig.excluded], [['a: 1 > 2'], []])
  })

  it('follows the exclude patterns, which can take back a default', async () => {
    const rig = await scanned({ 'node_modules/a': '1' }, { exclude: ['*.log', '!node_modules'] })
    writeTree(rig.root, { 'node_modules/a': '2', 'x.log': '1' })
    assert.deepEqual([await rig.changes(), rig.excluded], [['node_modules/a: 1 > 2'], ['x.log']])
    assert.equal(rig.baseline.observe(rig.at('x.log')), undefined)
  })

  it('rejects a scan when the store is full, and misses nothing in the next', async () => {
    const rig = await scanned({})
    writeTree(rig.root, Object.fromEntries([1, 2, 3].map((n) => [`d/${n}`, noise(n, 100_000)])))
    await assert.rejects(
      later(1000, () =>
        withFs(
          'writeSync',
          () => failWith('ENOSPC'),
          () => rig.baseline.scan(),
        ),
      ),
    )
    assert.equal((await rig.changes('refresh')).length, 4)
  })

  if (process.platform === 'linux') {
    it('refreshes by looking only at what was touched', async () => {
      const rig = await scanned({ ...manyFiles('d', 20), ...manyFiles('e', 20) })
      writeTree(rig.root, { 'd/3.txt': 'new' })
      const looked = await touchedBy(rig, 'lstatSync', () => rig.baseline.refresh())
      assert.deepEqual(
        looked.filter((name) => name.endsWith('.txt')),
        ['d/3.txt'],
      )
    })

    it('lets an urgent refresh overtake a scan at any point, which still finds all that the watcher missed', async () => {
      const deaf = (watch: (...args: unknown[]) => unknown, path: unknown, options: unknown, listener: unknown) =>
        watch(path, options, String(path).includes('unheard') ? () => {} : listener)
      let overtaken = 0
      for (let at = 1; at < 16; at++) {
        const tree = { heard: '1', 'unheard/gone/a': '1', 'unheard/b': '1', ...manyFiles('z', 70) }
        const rig = await withFs('watch', deaf, () => scanned(tree))
        fs.rmSync(rig.at('unheard/gone'), { recursive: true })
        writeTree(rig.root, { 'unheard/b': '2', 'unheard/c': '2', 'unheard/d': '2', 'unheard/new/deep/e': '2' })
        const order: string[] = []
        let looks = 0
        const interrupt = (lstat: (...args: unknown[]) => unknown, ...args: unknown[]) => {
          if (String(args[0]).includes('unheard') && ++looks === at) {
            writeTree(rig.root, { heard: '2' })
            void rig.baseline.refresh(true).then(() => order.push('refresh'))
            stall(15)
          }
          return lstat(...args)
        }
        await later(1000, () => withFs('lstatSync', interrupt, () => rig.baseline.scan()))
        if (order.length > 0) overtaken++
        assert.deepEqual(
          (await rig.changes('refresh')).filter((line) => line.startsWith('unheard')),
          [
            'unheard/b: 1 > 2',
            'unheard/c: absent > 2',
            'unheard/d: absent > 2',
            'unheard/gone/a: 1 > absent',
            'unheard/gone: folder > absent',
            'unheard/new/deep/e: absent > 2',
            'unheard/new/deep: absent > folder',
            'unheard/new: absent > folder',
          ],
        )
      }
      assert.ok(overtaken >= 10, `${overtaken}`)
    })

    it('misses nothing when events in another workspace overflow the queue', async () => {
      const [noisy, rig] = [await scanned({ x: '', y: '' }), await scanned({ a: '1' })]
      const capacity = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'latin1'))
      for (let i = 0; i <= capacity; i++) fs.utimesSync(noisy.at(i % 2 ? 'x' : 'y'), i, i)
      writeTree(rig.root, { a: '2' })
      await new Promise((resolve) => setImmediate(() => setImmediate(resolve)))
      assert.deepEqual(await rig.changes('refresh'), ['a: 1 > 2'])
    })

    it('misses nothing when the watches run out', async () => {
      const rig = await scanned({})
      writeTree(rig.root, { 'd/a': '1' })
      await withFs(
        'watch',
        () => failWith('ENOSPC'),
        () => rig.changes(),
      )
      writeTree(rig.root, { 'd/a': '2' })
      assert.deepEqual(await rig.changes('refresh'), ['d/a: 1 > 2'])
    })
  }
})
