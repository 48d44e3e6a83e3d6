import assert from 'node:assert/strict'
import { existsSync, fstatSync, globSync, lstatSync, readdirSync, rmSync, truncateSync, utimesSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as fc from 'fast-check'
import { until } from '../../../rig/wait.ts'
import { assertNothingLost, type Desk, useDesks } from '../desk.ts'
import { errno, interceptWrites } from '../writes.ts'

const NAMES = Array.from({ length: 36 }, (_, n) => `folder${n % 3}/${n}.txt`)
/** The agent makes the first six, deletes the next six, and rewrites the rest. */
const textsOf = (hand: string, names: string[]) =>
  Object.fromEntries(names.map((name) => [name, `${hand} ${name}\n`.repeat(60)]))
const FIRST = textsOf('first', NAMES.slice(6))
const AGENTS = textsOf('agent', NAMES.toSpliced(6, 6))

/**
 * Recalls until the power fails at the write `point`, or after the commit if there are fewer. Then damages what was not
 * synced by then: for each file, `luck` says whether its new name, its bytes and its name in the quarantine survive.
 */
async function cutPower(desk: Desk, point: number, luck: number[]): Promise<boolean> {
  const mtimes = new Map(Object.keys(AGENTS).map((name) => [name, lstatSync(desk.path(name)).mtimeMs]))
  const synced = new Set<number>()
  let [count, isOff] = [0, false]
  const undo = interceptWrites(({ name, args }) => {
    if (isOff || count++ >= point) throw errno('EIO')
    if (/sync$|syncSync$/.test(name)) synced.add(fstatSync(args[0] as number).ino)
  })
  const committed = await desk.agent.apply(desk.agent.selection(0)).then(
    () => true,
    () => false,
  )
  isOff = true
  // The background's sync fails too.
  await desk.engine.close().catch(() => {})
  undo()
  const isSynced = (path: string) => synced.has(lstatSync(path).ino)
  const texts = desk.texts()
  for (const [index, name] of NAMES.entries()) {
    const [path, fate] = [desk.path(name), luck[index] ?? 0]
    const [kept] = globSync(join(desk.layout.quarantine, '*/*/files', name))
    if (kept && fate & 4 && !isSynced(dirname(kept))) rmSync(kept)
    if (texts[name] === AGENTS[name]) continue
    if (fate & 1 && !isSynced(dirname(path))) {
      rmSync(path, { force: true })
      if (name in AGENTS) desk.write({ [name]: AGENTS[name] })
      if (name in AGENTS) utimesSync(path, new Date(), mtimes.get(name) / 1000)
    } else if (fate & 2 && existsSync(path) && !isSynced(path)) {
      const { size } = lstatSync(path)
      truncateSync(path, index % 2 ? 0 : 512)
      if (index % 3 === 0) truncateSync(path, size)
    }
  }
  return committed
}

if (process.platform !== 'win32') {
  describe('a large recall, which is synced after its commit', () => {
    const open = useDesks()

    async function worked(): Promise<Desk> {
      const desk = await open(FIRST)
      await desk.agent.shell(() => {
        for (const name of NAMES.slice(6, 12)) rmSync(desk.path(name))
        desk.write(AGENTS)
      })
      return desk
    }

    it('is done or not done after a power cut that drops any of its unsynced writes', async () => {
      const outcomes = new Set<string>()
      const anyPoint = fc.oneof(fc.integer({ min: 0, max: 260 }), fc.constant(1e6))
      const anyLuck = fc.array(fc.nat(7), { minLength: NAMES.length, maxLength: NAMES.length })
      await fc.assert(
        fc.asyncProperty(anyPoint, anyLuck, async (point, luck) => {
          const desk = await worked()
          const present = desk.tree()
          const committed = await cutPower(desk, point, luck)
          const isDamaged = ![FIRST, AGENTS].some((texts) => NAMES.every((name) => desk.texts()[name] === texts[name]))
          outcomes.add(`${committed ? 'done' : 'not done'}${isDamaged ? ', mended' : ''}`)
          await desk.restart()
          // Whichever session opens first.
          await desk.engine.recover(undefined)
          assert.deepEqual(desk.texts(), committed ? FIRST : AGENTS)
          assertNothingLost(present, desk.cwd, desk.layout.quarantine)
          assert.equal((await desk.engine.recover(desk.agent.ref.id)).length, committed ? 1 : 0)
        }),
        { seed: 3, numRuns: Number(process.env.REWIND_RUNS ?? 25), endOnFailure: true },
      )
      assert.ok(outcomes.has('done, mended') && outcomes.has('not done, mended'), [...outcomes].join('; '))
    })

    it('is not redone over what the user has written since', async () => {
      const desk = await worked()
      await cutPower(desk, 1e6, [])
      const mine = { [NAMES[20]]: AGENTS[NAMES[20]], [NAMES[21]]: FIRST[NAMES[21]].slice(0, 100) }
      await desk.restart(() => desk.write(mine))
      await desk.engine.recover(undefined)
      assert.deepEqual(desk.texts(), { ...FIRST, ...mine })
    })

    it('is taken back whole when any one of its writes fails', async () => {
      const desk = await worked()
      const present = desk.tree()
      for (let point = 0, isDone = false; !isDone; point += 3) {
        let count = 0
        const undo = interceptWrites(() => {
          if (count++ === point) throw errno('ENOSPC')
        })
        isDone = await desk.agent.apply(desk.agent.selection(0)).then(
          () => true,
          () => false,
        )
        undo()
        assert.deepEqual(desk.texts(), isDone ? FIRST : AGENTS, `at write ${point}`)
      }
      assertNothingLost(present, desk.cwd, desk.layout.quarantine)
    })

    it('keeps its journal until each file is synced', async () => {
      const desk = await worked()
      const synced = new Set<number>()
      const undo = interceptWrites(
        ({ name, args }) => name === 'fsync' && void synced.add(fstatSync(args[0] as number).ino),
      )
      try {
        await desk.agent.recall()
        await until('the journal to close', () => readdirSync(desk.layout.journals).length === 0)
      } finally {
        undo()
      }
      assert.deepEqual(
        Object.keys(FIRST).filter((name) => !synced.has(lstatSync(desk.path(name)).ino)),
        [],
      )
    })
  })
}
