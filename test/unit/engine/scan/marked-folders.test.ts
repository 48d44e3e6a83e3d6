import assert from 'node:assert/strict'
import fs from 'node:fs'
import { afterEach, describe, it } from 'mocha'
import { writeTree } from '../../../rig/tree.ts'
import { closeAll, open, scanned } from '../open.ts'
import type { Rig } from '../store-rig.ts'

const SOURCE = { 'b/main.py': '1', 'b/app/db.py': '1', 'b/include/own.h': '1' }
const COVERED = ['b/app/db.py: 1 > 2', 'b/include/own.h: 1 > 2', 'b/main.py: 1 > 2']

/** Changes the source, and a file that came with the marker. */
function changeAll(rig: Rig, folder = 'b'): Promise<string[]> {
  for (const name of [...Object.keys(SOURCE), 'b/lib/x']) writeTree(rig.root, { [name.replace('b', folder)]: '2' })
  return rig.changes()
}

/** As after a crash: nothing is saved on the way out. */
async function restarted(rig: Rig): Promise<Rig> {
  rig.close()
  const next = open(rig.root, {}, rig.home)
  await next.baseline.scan()
  return next
}

for (const marker of ['pyvenv.cfg', 'CACHEDIR.TAG', 'conda-meta/history']) {
  const MARKED = { [`b/${marker}`]: '', 'b/lib/x': '1' }

  describe(`a new ${marker}`, () => {
    afterEach(closeAll)

    it('excludes a folder that came with it', async () => {
      const rig = await scanned({})
      writeTree(rig.root, MARKED)
      assert.deepEqual([await rig.changes(), rig.excluded], [[], ['b']])
    })

    for (const how of ['scan', 'refresh'] as const) {
      it(`leaves covered what was, and what comes later, when a ${how} finds it and after a restart`, async () => {
        const rig = await scanned(SOURCE)
        writeTree(rig.root, MARKED)
        await rig.changes(how)
        assert.ok(rig.excluded.includes('b/lib'))
        assert.deepEqual(await changeAll(rig), COVERED)
        writeTree(rig.root, { ...SOURCE, 'b/tests/t.py': '1' })
        await rig.changes()
        const next = await restarted(rig)
        writeTree(rig.root, { 'b/tests/t.py': '2' })
        assert.deepEqual(await changeAll(next), [...COVERED, 'b/tests/t.py: 1 > 2'])
      })
    }

    it('leaves covered what was, when it came while nothing watched', async () => {
      const rig = await scanned(SOURCE)
      writeTree(rig.root, MARKED)
      assert.deepEqual(await changeAll(await restarted(rig)), COVERED)
    })

    it('leaves covered what is renamed, or removed and brought back', async () => {
      const rig = await scanned(SOURCE)
      fs.rmSync(rig.at('b'), { recursive: true })
      await rig.changes()
      writeTree(rig.root, { ...MARKED, ...SOURCE })
      await rig.changes()
      fs.renameSync(rig.at('b'), rig.at('c'))
      await rig.changes()
      assert.deepEqual(
        await changeAll(rig, 'c'),
        COVERED.map((line) => line.replace('b', 'c')),
      )
    })
  })
}

describe('a virtualenv that was made over source before any scan', () => {
  afterEach(closeAll)

  it('leaves the source covered', async () => {
    const rig = await scanned({ 'b/pyvenv.cfg': '', 'b/lib/x': '1', 'b/app/db.py': '1' })
    writeTree(rig.root, { 'b/lib/x': '2', 'b/app/db.py': '2' })
    assert.deepEqual(await rig.changes(), ['b/app/db.py: 1 > 2'])
  })
})

describe('the scope of a path', () => {
  afterEach(closeAll)

  it('tells whether a scan would report it', async () => {
    const rig = await scanned({ 'src/a': '1', 'v/pyvenv.cfg': '' }, { exclude: ['*.log'] })
    const scopes = {
      covered: ['src/a', 'new/deep/b'],
      uncovered: ['v/lib/x', 'new/node_modules/x', 'src/x.log', '../outside'],
      'off-limits': ['.git/config', '.ssh/config', '../.netrc', '../other/.git/HEAD'],
    }
    assert.deepEqual(
      { ...Object.groupBy(Object.values(scopes).flat(), (name) => rig.baseline.scopeOf(rig.at(name))) },
      scopes,
    )
    assert.equal(rig.baseline.scopeOf(rig.layout.packs), 'off-limits')
  })
})
