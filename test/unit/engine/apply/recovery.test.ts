import assert from 'node:assert/strict'
import { globSync, lstatSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { ownerOf, SELF } from '../../../../host-plugin/src/platform/processes.ts'
import { Agent, type Desk, damage, nth, rowsOf, UNWATCHED, useDesks } from '../desk.ts'
import { type Attempt, errno, interceptWrites } from '../writes.ts'

const AGENTS = { 'a.txt': 'a1', 'b.txt': 'b1', 'c.txt': 'c1' }

const isCommit = ({ name, args }: Attempt) => name === 'renameSync' && `${args[1]}`.endsWith('.committed')

/** Recalls, with no write from the chosen one on: to the disk, that is a crash. */
async function crash(desk: Desk, isLast: (attempt: Attempt) => boolean): Promise<void> {
  let dead = false
  const undo = interceptWrites((attempt) => {
    if (!dead && isLast(attempt)) {
      attempt.tear()
      dead = true
    }
    if (dead) throw errno('EIO')
  })
  await assert.rejects(desk.agent.apply(desk.agent.selection(0)).finally(undo), { code: 'UNFINISHED' })
}

describe('a recall that is interrupted', () => {
  const open = useDesks()

  async function worked(otherVolume = false): Promise<Desk> {
    const desk = await open({ 'a.txt': 'a0', 'b.txt': 'b0', 'c.txt': 'c0' })
    await desk.agent.shell(AGENTS)
    if (otherVolume) desk.moveQuarantineToAnotherVolume()
    return desk
  }

  it('is rolled back to the very same files, but for one that the user has changed since', async () => {
    const desk = await worked()
    const identity = () => (({ ino, mtimeMs }) => [ino, mtimeMs])(lstatSync(desk.path('a.txt')))
    const before = identity()
    await crash(desk, isCommit)
    await desk.restart(() => desk.write({ 'b.txt': 'mine' }))
    assert.deepEqual(await desk.engine.recover(undefined), [])
    assert.deepEqual([desk.texts(), desk.quarantined()], [{ ...AGENTS, 'b.txt': 'mine' }, [{ 'b.txt': 'b1' }]])
    assert.deepEqual(identity(), before)
  })

  it('is rolled back from the quarantine where the packs and the manifest are damaged', async () => {
    const desk = await worked()
    await crash(desk, isCommit)
    await desk.restart(() => {
      damage(desk.layout.packs, '*.pack', (bytes) => bytes.fill(7))
      damage(desk.layout.quarantine, '*/*/manifest.json', () => '{')
      desk.write({ 'b.txt': 'mine' })
    })
    await desk.engine.recover(undefined)
    assert.deepEqual(desk.texts(), { ...AGENTS, 'b.txt': 'mine' })
    const kept = globSync(join(desk.layout.quarantine, '*/*/files/*'))
    assert.deepEqual(
      kept.map((file) => readFileSync(file, 'utf8')),
      ['b1'],
    )
  })

  it("is rolled back without that counting for another session's open window", async () => {
    const desk = await worked()
    await crash(desk, isCommit)
    await desk.restart()
    const other = new Agent(desk)
    await other.send()
    await other.shell(() => desk.engine.recover(undefined))
    assert.deepEqual([desk.texts(), rowsOf(await other.plan())], [AGENTS, []])
  })

  it('with a damaged journal is reported once, keeps its quarantine, and can be finished by another', async () => {
    const desk = await worked()
    await crash(desk, ({ name, args }) => name === 'renameSync' && args[1] === desk.path('b.txt'))
    await desk.restart(() => damage(desk.layout.journals, '*.open', (bytes) => `${bytes}`.replace('a.txt', 'z.txt')))
    await desk.engine.recover(desk.agent.ref.id)
    assert.deepEqual(readdirSync(desk.layout.journals), [])
    assert.equal(desk.logged.filter((line) => /journal .* is damaged/.test(line)).length, 1)
    assert.deepEqual(desk.quarantined(), [AGENTS])
    assert.deepEqual(rowsOf(await desk.agent.recall()), ['b.txt restore', 'c.txt restore'])
  })

  it('is left alone for as long as its process lives', async () => {
    const desk = await worked()
    await crash(desk, isCommit)
    const journal = join(desk.layout.journals, nth(readdirSync(desk.layout.journals)))
    const theirs = journal.replace(SELF, ownerOf(process.ppid))
    await desk.restart(() => renameSync(journal, theirs))
    await desk.engine.recover(desk.agent.ref.id)
    assert.equal(desk.texts()['a.txt'], 'a0')
    renameSync(theirs, journal.replace(SELF, '0-0'))
    await desk.engine.recover(desk.agent.ref.id)
    assert.deepEqual(desk.texts(), AGENTS)
  })

  it('by a cancel changes nothing', async () => {
    const desk = await worked()
    const controller = new AbortController()
    const undo = interceptWrites(({ args }) => args[1] === desk.path('b.txt') && controller.abort())
    const applying = desk.agent.apply(desk.agent.selection(0), {}, { ...UNWATCHED, signal: controller.signal })
    await assert.rejects(applying.finally(undo), { code: 'CANCELLED' })
    assert.deepEqual([desk.texts(), desk.quarantined()], [AGENTS, []])
  })

  for (const otherVolume of process.platform === 'linux' ? [false, true] : [false]) {
    const where = otherVolume ? 'on another volume' : 'on the same volume'

    it(`by the user's save, at any point before the swap, keeps that save, with the quarantine ${where}`, async () => {
      let point = 0
      for (let swapped = false; !swapped; point++) {
        const desk = await worked(otherVolume)
        let count = 0
        const undo = interceptWrites(({ args }) => {
          swapped ||= count <= point && args[1] === desk.path('c.txt')
          if (count++ !== point || swapped) return
          rmSync(desk.path('c.txt'))
          desk.write({ 'c.txt': 'mine' })
        })
        await desk.agent.apply(desk.agent.selection(0)).then(undo, undo)
        assert.equal(desk.texts()['c.txt'], swapped ? 'c0' : 'mine', `at write ${point}`)
        assert.equal(desk.texts()['a.txt'], desk.texts()['b.txt'] === 'b0' ? 'a0' : 'a1')
      }
      assert.ok(point > 15)
    })
  }

  if (process.platform === 'linux') {
    it('in the middle of a copy to another volume never takes that copy for the original', async () => {
      const desk = await open()
      await desk.agent.shell({ 'a.txt': 'the whole file' })
      desk.moveQuarantineToAnotherVolume()
      await crash(desk, ({ args }) => `${args[1]}` === 'the whole file')
      await desk.restart(() => rmSync(desk.path('a.txt')))
      await desk.engine.recover(undefined)
      assert.deepEqual([desk.texts(), desk.quarantined()], [{ 'a.txt': 'the whole file' }, []])
    })
  }
})
