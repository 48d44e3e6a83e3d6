import assert from 'node:assert/strict'
import { linkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { scratch } from '../../../rig/lifetime.ts'
import { Agent, type Desk, useDesks } from '../desk.ts'
import { manyFiles } from '../open.ts'
import { stall, withFs } from '../store-rig.ts'

const FILES = 300

/** Runs `second` while the scan after `first` is slowly under way. Gives how many files that had passed by then. */
async function straightAfter(desk: Desk, first: () => unknown, second: (passed: () => void) => Promise<unknown>) {
  await desk.agent.shell({})
  let [looks, passed] = [0, 0]
  const slowly = (lstat: (...args: unknown[]) => unknown, ...args: unknown[]) => {
    if (String(args[0]).includes('slow') && ++looks) stall(2)
    return lstat(...args)
  }
  await withFs('lstatSync', slowly, async () => {
    await desk.agent.hurry(first)
    while (looks === 0) await sleep(1)
    await second(() => {
      passed = looks
    })
    await desk.engine.settle(desk.agent.ref.id)
  })
  return passed
}

/** Writes through a hard link outside the workspace, of which no watcher hears. */
function writeUnheard(path: string, text: string): void {
  const twin = join(scratch('outside'), 'twin')
  linkSync(path, twin)
  writeFileSync(twin, text)
}

if (process.platform === 'linux') {
  describe('a command that follows another while the scan after that one runs', () => {
    const newDesk = useDesks()
    // A scan passes a folder's own files before those of its subfolders.
    const TREE = { ...manyFiles('slow', FILES), 'slow/last/a': 'a0', b: 'b0' }
    const texts = (desk: Desk) => [`${desk.read('slow/last/a')}`, `${desk.read('b')}`]

    it('does not wait for it, and what the watcher missed is reverted all the same', async () => {
      const desk = await newDesk(TREE)
      const passed = await straightAfter(
        desk,
        () => writeUnheard(desk.path('slow/last/a'), 'a1'),
        (mark) => desk.agent.hurry(() => [mark(), desk.write({ b: 'b1' })]),
      )
      assert.ok(passed < FILES, `It waited for ${passed} files.`)
      assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
      assert.deepEqual(texts(desk), ['a0', 'b0'])
    })

    it('waits after a new message, so that a recall of that keeps the earlier write', async () => {
      const desk = await newDesk(TREE)
      await straightAfter(
        desk,
        () => writeUnheard(desk.path('slow/last/a'), 'a1'),
        () => Promise.all([desk.agent.send(), desk.agent.hurry(() => desk.write({ 'slow/last/a': 'a2' }))]),
      )
      await desk.agent.recall(1)
      assert.deepEqual(texts(desk), ['a1', 'b0'])
    })

    it('waits also where that message came before the scan had begun', async () => {
      const desk = await newDesk(TREE)
      const first = () => {
        writeUnheard(desk.path('slow/last/a'), 'a1')
        queueMicrotask(() => desk.agent.send())
      }
      await straightAfter(desk, first, () => desk.agent.hurry(() => desk.write({ 'slow/last/a': 'a2' })))
      await desk.agent.recall(1)
      assert.deepEqual(texts(desk), ['a1', 'b0'])
    })

    it('waits in another session, so that a recall there keeps the earlier write', async () => {
      const desk = await newDesk(TREE)
      const other = new Agent(desk)
      await other.send()
      await straightAfter(
        desk,
        () => writeUnheard(desk.path('slow/last/a'), 'a1'),
        () => other.shell({ 'slow/last/a': 'a2' }),
      )
      await other.recall(0, { all: true })
      assert.deepEqual(texts(desk), ['a1', 'b0'])
    })
  })
}
