import assert from 'node:assert/strict'
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, it } from 'mocha'
import { sha256 } from '../../../../host-plugin/src/engine/blobs/blobs.ts'
import { folderBytes } from '../../../../host-plugin/src/platform/io.ts'
import { Child } from '../../../rig/child.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { workspace, writeTree } from '../../../rig/tree.ts'
import { closeAll, open, scanned } from '../open.ts'
import { failWith, later, noise, type Rig, withFs } from '../store-rig.ts'

const HOUR = 3_600_000
const BUDGET = 5 << 20

const start = (...args: string[]): Child =>
  new Child(process.execPath, [join(import.meta.dirname, 'other-process.ts'), ...args], { env: process.env })

/** Leaves blobs that nothing needs, in a closed pack. */
function litter(home: string, ...blobs: Buffer[]): string[] {
  const rig = open(workspace(), {}, home)
  const hashes = blobs.map((bytes) => rig.content.put(bytes))
  rig.close()
  return hashes
}

const held = (rig: Rig, hashes: string[]): boolean[] => hashes.map((hash) => rig.content.read(hash) !== undefined)

describe('clean-up', () => {
  afterEach(closeAll)

  it('trims by age, and keeps what a newer record or a held session needs, with its chunks', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 4 << 20), noise(2, 100), noise(3, 3 << 20))
    const ages = [31, 31, 29]
    rig.records = hashes.map((hash, i) => ({
      time: Date.now() - (ages[i] ?? 0) * 24 * HOUR,
      hashes: [hash],
      session: String(i),
    }))
    rig.heldSessions = ['1']
    await rig.cleanUp()
    assert.deepEqual(held(rig, hashes), [false, true, true])
    assert.ok(folderBytes(rig.home) < 3.1 * 2 ** 20)
  })

  it('keeps a hash that was just handed out, for a while', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 1000), noise(2, 1000))
    const other = open(rig.root, {}, rig.home)
    other.content.put(noise(1, 1000))
    await rig.cleanUp()
    assert.deepEqual(held(other, hashes), [true, false])
    other.content.sync()
    const third = open(rig.root, {}, rig.home)
    rig.close()
    await third.cleanUp()
    assert.deepEqual(held(other, hashes), [true, false])
    await later(HOUR, () => third.cleanUp())
    assert.deepEqual(held(other, hashes), [false, false])
  })

  it('does not lose a blob that is shared while its pack is being removed', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 1000))
    const other = open(rig.root, {}, rig.home)
    other.content.has(hashes[0] as string)
    const isDoomed = (): boolean => readdirSync(rig.content.folder).some((name) => name.endsWith('.doomed'))
    // The records are read after the leases, which is the last moment at which a lease could be missed.
    rig.records[Symbol.iterator] = () => {
      if (isDoomed()) other.content.put(noise(1, 1000))
      return [].values()
    }
    await rig.cleanUp()
    assert.deepEqual(held(other, hashes), [true])
  })

  it('keeps the open baseline of another process, and frees it once that is killed', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 1000), noise(2, 1000))
    const child = start('hold', rig.home, workspace({ a: noise(1, 1000) }))
    await child.printed(/ready (1)/)
    await later(HOUR, () => rig.cleanUp())
    assert.deepEqual(held(rig, hashes), [true, false])
    await child.stop('SIGKILL')
    rig.content.blobs.seal()
    await rig.cleanUp()
    assert.deepEqual(held(rig, hashes), [false, false])
  })

  it('keeps a baseline that came from the stat cache, through a rewrite of its lease', async () => {
    const first = await scanned({ a: noise(1, 1000) })
    await later(1000, () => first.baseline.save())
    first.close()
    const hashes = [sha256(noise(1, 1000)), ...litter(first.home, noise(2, 1000))]
    const rig = open(first.root, {}, first.home)
    await rig.baseline.scan()
    for (let i = 0; i < 5000; i++) rig.content.put(Buffer.from('again'))
    rig.baseline.save()
    await later(HOUR, () => open(workspace(), {}, first.home).cleanUp())
    assert.deepEqual(held(rig, hashes), [true, false])
    assert.ok(folderBytes(first.home) < 5000)
  })

  it('drops a closed baseline before any history, and then the bytes of the oldest records', async () => {
    const closed = await scanned({ a: noise('a', 1_000_000) })
    await later(1000, () => closed.baseline.save())
    closed.close()
    const rig = open(workspace(), { maxStoreBytes: BUDGET }, closed.home)
    await rig.baseline.scan()
    for (let turn = 0; turn < 20; turn++) {
      writeTree(rig.root, { 'a.bin': noise(turn, 900_000) })
      const hashes = await rig.turn()
      if (rig.content.overBudget) await rig.cleanUp()
      if (turn === 3)
        assert.deepEqual(held(rig, [sha256(noise(0, 900_000)), sha256(noise('a', 1_000_000))]), [true, false])
      assert.ok(folderBytes(rig.home) <= BUDGET)
      assert.deepEqual(held(rig, hashes), turn ? [true, true] : [true])
    }
    assert.deepEqual([rig.records.length, held(rig, [sha256(noise(0, 900_000))])], [20, [false]])
  })

  it('makes room for a file that a scan had to turn away', async () => {
    const rig = await scanned({}, { maxStoreBytes: BUDGET })
    for (let turn = 0; turn < 5; turn++) {
      writeTree(rig.root, { 'a.bin': noise(turn, 1_040_000) })
      assert.equal(rig.content.overBudget, false)
      await rig.turn()
    }
    assert.equal(rig.content.overBudget, true)
    await rig.cleanUp()
    await rig.baseline.scan()
    assert.deepEqual(held(rig, [sha256(noise(4, 1_040_000))]), [true])
  })

  it('is within budget with no leftovers after five processes are killed at work', async () => {
    const [home, root] = [scratch('home'), workspace()]
    for (let kill = 1; kill <= 5; kill++) {
      const child = start('churn', home, root, String(kill))
      await child.printed(new RegExp(`turn (${kill + 1});`))
      await child.stop('SIGKILL')
    }
    const rig = open(root, { maxStoreBytes: BUDGET }, home)
    await rig.cleanUp()
    await rig.baseline.scan()
    for (let i = 0; i < 4; i++) writeFileSync(rig.at(`${i}.bin`), 'new')
    assert.deepEqual(held(rig, await rig.turn()), Array(8).fill(true))
    assert.ok(folderBytes(home) < BUDGET / 2)
    const leftovers = readdirSync(home, { recursive: true }).filter((name) => /\.(lease|tmp|doomed)$/.test(`${name}`))
    assert.deepEqual(
      leftovers.map((name) => name.includes(`${process.pid}-`)),
      [true],
    )
  })

  it('does not take entries for old that were written while the clock was set back', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 100), noise(2, 100))
    rig.records = hashes.map((hash, i) => ({ time: Date.now() - i * 60 * 24 * HOUR, hashes: [hash] }))
    await rig.cleanUp()
    assert.deepEqual([rig.records.length, held(rig, hashes)], [2, [true, true]])
  })

  it('drops the copy of a deleted file that only a closed baseline held, even from a large pack', async () => {
    const first = await scanned({ 'd/secret': 'token', 'd/kept': 'kept', big: noise(1, 5 << 20) })
    await later(1000, () => first.baseline.save())
    first.close()
    rmSync(first.at('d/secret'))
    const rig = open(workspace(), {}, first.home)
    await rig.cleanUp()
    const hashes = [Buffer.from('token'), Buffer.from('kept'), noise(1, 5 << 20)].map(sha256)
    assert.deepEqual(held(rig, hashes), [false, true, true])
  })

  it('drops the copy of a deleted file that only an open baseline held', async () => {
    const rig = await scanned({ secret: 'token', kept: noise(1, 10_000) })
    await rig.cleanUp()
    rmSync(rig.at('secret'))
    await rig.baseline.scan()
    await later(HOUR, () => rig.cleanUp())
    assert.deepEqual(held(rig, [Buffer.from('token'), noise(1, 10_000)].map(sha256)), [false, true])
  })

  it('loses nothing on a full disk, and backs off after the second failure', async () => {
    const rig = open(workspace())
    const hashes = litter(rig.home, noise(1, 1000), noise(2, 1000))
    rig.records = [{ time: Date.now(), hashes: hashes.slice(0, 1) }]
    rig.content.sync()
    const onFullDisk = () =>
      withFs(
        'writeSync',
        () => failWith('ENOSPC'),
        () => rig.cleanUp(),
      )
    await assert.rejects(onFullDisk())
    await assert.rejects(onFullDisk())
    await rig.cleanUp()
    assert.deepEqual(held(rig, hashes), [true, true])
    await later(HOUR, () => rig.cleanUp())
    assert.deepEqual(held(rig, hashes), [true, false])
  })
})
