import assert from 'node:assert/strict'
import { globSync, lstatSync, readFileSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { bash, edit, read, until, useDsh, workspace } from '../../rig/index.ts'
import { begin, FUSED, Fuse, Gate, planOf, Reads, recall, summary } from './support.ts'

/** The tests run at this share of their full size. */
const SCALE = Number(process.env.REWIND_SCALE ?? 0.1)
const BUDGET = 50e6 * SCALE

describe('the bounds of the store', function () {
  this.timeout(600_000)
  const rig = useDsh({ env: FUSED, config: { maxStoreBytes: BUDGET } })
  const stored = () => globSync('**', { cwd: layoutOf(rig.dsh.home).root })

  it('keeps within its budget through churn and kills, sweeps leftovers, and covers the source', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    const dead: number[] = []
    for (let turn = 1; turn <= 20; turn++) {
      const work = `head -c ${BUDGET / 5} /dev/urandom > data-${turn % 4}.bin; printf v${turn} > a.txt`
      if (turn % 4 !== 2) {
        await session.turn(`M${turn}`, bash(work))
        continue
      }
      const gate = new Gate()
      await begin(session, `M${turn}`, bash(`${work}; ${gate.wait}`))
      await gate.reached()
      const fuse = new Fuse(rig.dsh, 'kill', 2 + dead.length)
      gate.open()
      await rig.dsh.child.exited
      assert.ok(fuse.spent)
      dead.push(rig.dsh.child.pid)
      await rig.dsh.restart()
    }
    const client = await rig.dsh.connect()
    const isLeftover = (name: string) =>
      /\.(tmp|lease|doomed|sock|json)$|^(locks|holders)/.test(name) && dead.some((pid) => name.includes(`${pid}-`))
    await until(
      'the clean-up',
      async () => (await client.call('usage', {})).storeBytes <= BUDGET && !stored().some(isLeftover),
    )
    const { storeBytes, maxStoreBytes } = await client.call('usage', {})
    assert.deepEqual([storeBytes > BUDGET / 10, maxStoreBytes], [true, BUDGET])
    const oldest = summary(await planOf(session, 20)).join()
    assert.match(oldest, /a\.txt (?!gap)/)
    assert.doesNotMatch(oldest, /trimmed/)
    assert.ok(summary(await recall(session)).includes('a.txt restore'))
    assert.equal(readFileSync(session.path('a.txt'), 'utf8'), 'v19')
  })

  it("undoes the recall of more than the budget holds, and keeps another session's small change", async () => {
    const other = await rig.session({ 'small.txt': 'old' })
    await other.turn('M1', bash('printf new > small.txt'))
    const session = await rig.session({ 'src.js': 'v0' })
    const size = Math.max(1_100_000, BUDGET / 22)
    await session.turn(
      'M1',
      bash(`for n in $(seq 24); do head -c ${size} /dev/urandom > $n.bin; done; printf v1 > src.js`),
    )
    const made = session.tree()
    await recall(session)
    assert.deepEqual(session.texts(), { 'src.js': 'v0' })
    await (await rig.session({})).turn('Elsewhere', bash('printf x > x'))
    await session.run('/rewind undo')
    assert.ok(isDeepStrictEqual(session.tree(), made))
    assert.deepEqual(summary(await recall(other)), ['small.txt restore', 'full'])
  })

  it('keeps source covered under a new virtualenv, also after a restart', async () => {
    const session = await rig.session({ 'backend/app/db.py': 'db', 'backend/lib/own.py': 'own' })
    await session.turn('M1', bash('cd backend; mkdir bin; : > bin/python; : > pyvenv.cfg'))
    await rig.dsh.restart()
    await session.turn('M2', bash('find . -name "*.py" -delete'))
    assert.deepEqual(summary(await recall(session)), [
      'backend/app/db.py restore',
      'backend/lib/own.py restore',
      'full',
    ])
  })

  it('copies no key from a home folder', async () => {
    const session = await rig.session({ '.ssh/id_ed25519': 'key', '.aws/credentials': 'secret', 'notes.txt': 'notes' })
    const reads = new Reads(rig.dsh)
    await session.turn('M1', bash('echo >> .aws/credentials; cat .ssh/id_ed25519; echo >> notes.txt'))
    assert.deepEqual(summary(await recall(session)), [
      '.aws/credentials gap (left)',
      'notes.txt restore',
      'partial gap',
    ])
    assert.deepEqual(
      reads.take(session.cwd).filter((path) => /\.(ssh|aws)/.test(path)),
      [],
    )
  })

  if (process.platform !== 'win32') {
    it('lets only its owner into any file or folder, whatever the modes in the workspace', async () => {
      const session = await rig.session({ 'a.sh': { bytes: 'a0', mode: 0o777 } })
      await session.turn('M1', bash('printf a1 > a.sh; mkdir -m 777 open; printf b > open/b.txt; ln -s a.sh link'))
      await recall(session)
      const { root } = layoutOf(rig.dsh.home)
      for (const part of ['packs', 'baselines', 'ledgers', 'activity', 'holders', 'hosts', 'quarantine'])
        assert.ok(
          stored().some((name) => name.startsWith(`${part}/`)),
          part,
        )
      const isOpen = (name: string) => (lstatSync(join(root, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o077
      assert.deepEqual(['.', ...stored()].filter(isOpen), [])
    })
  }

  it('makes no request wait for a scan, reads no unchanged file again, and reverts after a partial walk', async () => {
    const count = 100_000 * SCALE
    await rig.dsh.restart({ config: { maxFiles: count / 2 } })
    const data = Array.from({ length: count }, (_, n) => [`data/${n % 100}/${n}.csv`, `${n}`])
    const cwd = workspace({ ...Object.fromEntries(data), 'src/a.txt': 'a0', 'src/same.txt': 'same', 'sparse.bin': '' })
    truncateSync(join(cwd, 'sparse.bin'), 5e9 * SCALE)

    const reads = new Reads(rig.dsh)
    reads.stall()
    const session = await rig.dsh.createSession(cwd)
    await until('the first scan to begin', () => reads.take(cwd).length > 0)
    await session.send('M1')
    await until('the request, while the scan stands still', () =>
      rig.model.requests.some(({ kind }) => kind === 'agent'),
    )
    reads.resume()
    await session.idle()

    // A file that was read just after it was written is read once more, in case it changed in the same tick.
    await until('a scan that reads nothing', async () => {
      await session.turn('Again', bash('true'))
      return reads.take(cwd).length === 0
    })
    await session.turn('M2', read('src/a.txt'), edit('src/a.txt', 'a0', 'a1'), bash('printf b > src/b.txt'))
    assert.deepEqual(reads.take(cwd), [session.path('src/a.txt'), session.path('src/b.txt')])
    const plan = await recall(session)
    assert.deepEqual(summary(plan), ['src/a.txt restore', 'src/b.txt remove', 'partial gap'])
    assert.deepEqual(
      plan.coverage.reasons[0]?.subjects.filter((folder) => !folder.startsWith('data/')),
      ['./'],
    )
    assert.equal(readFileSync(session.path('src/a.txt'), 'utf8'), 'a0')
  })
})
