import assert from 'node:assert/strict'
import { readdirSync, renameSync, rmSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { RewindError } from '../../../../host-plugin/src/protocol/index.ts'
import type { Tree } from '../../../rig/tree.ts'
import { assertNothingLost, Desk, nth, UNWATCHED } from '../desk.ts'
import { errno, interceptWrites } from '../writes.ts'

const TREE: Tree = {
  'both.txt': 'one\ntwo\nthree\n',
  'run.sh': { bytes: 'run', mode: 0o755 },
  'was-folder/inner.txt': 'inner',
  link: { link: 'run.sh' },
  'old/lib/moved.txt': 'moved',
  'old/lib/edited.txt': 'edited',
}

/** A full disk stays full, and refuses only what needs room. The other two pass, or stay until the user mends them. */
const FAULTS = [
  { code: 'ENOSPC', lasts: /^(open|write|append|mkdir|symlink)/ },
  { code: 'EACCES', lasts: /./ },
  { code: 'EBUSY', lasts: /^$/ },
]

async function work(desk: Desk): Promise<void> {
  await desk.agent.edit('both.txt', 'ONE\ntwo\nthree\n')
  await desk.agent.shell(() => {
    renameSync(desk.path('old/lib'), desk.path('lib'))
    for (const name of ['was-folder', 'link', 'old']) rmSync(desk.path(name), { recursive: true })
    desk.write({
      'was-folder': 'flat',
      'run.sh': { bytes: 'run', mode: 0o644 },
      link: { link: 'both.txt' },
      'new/b.txt': 'b',
      'lib/edited.txt': 'EDITED',
    })
  })
}

/** Fails the write at `point` in `task`, and any later one that the fault `lasts` for. Tells whether it came to that. */
async function failing(
  point: number,
  { code, lasts }: (typeof FAULTS)[number],
  task: () => Promise<void>,
  spare = '\0',
) {
  let count = 0
  const undo = interceptWrites(({ name, args, tear }) => {
    if (`${args[0]}`.startsWith(spare) || `${args[1]}`.startsWith(spare)) return
    if (count++ < point || (count > point + 1 && !lasts.test(name))) return
    if (code === 'ENOSPC' && count === point + 1) tear()
    throw errno(code)
  })
  try {
    await task()
    await nextTurn()
  } finally {
    undo()
  }
  return count > point
}

/** Runs `trial` with a new desk for each point, until one lies past the last write. */
async function atEachWrite(least: number, trial: (desk: Desk, point: number) => Promise<boolean>): Promise<void> {
  let point = 0
  for (let reached = true; reached; point++) {
    const desk = new Desk(TREE)
    try {
      await desk.agent.send()
      reached = await trial(desk, point)
    } catch (cause) {
      throw new Error(`At write ${point}: ${cause}`, { cause })
    } finally {
      await desk.close()
    }
  }
  assert.ok(point > least, `There were only ${point} writes.`)
}

async function recallUnder(desk: Desk, point: number, fault: (typeof FAULTS)[number]): Promise<boolean> {
  const wanted = desk.tree()
  wanted['both.txt'] = { ...wanted['both.txt'], bytes: Buffer.from('one\ntwo\nmine\n') }
  await work(desk)
  desk.write({ 'both.txt': 'ONE\ntwo\nmine\n' })
  await desk.engine.settle(desk.agent.ref.id)
  const present = desk.tree()
  let refusal: RewindError | undefined
  const reached = await failing(point, fault, async () => {
    await desk.agent.apply(desk.agent.selection(0)).catch((error) => {
      refusal = error
    })
  })
  assertNothingLost(present, desk.cwd, desk.layout.quarantine)
  if (refusal) {
    assert.match(refusal.message, new RegExp(`^(WRITE_FAILED|UNFINISHED).*${fault.code}`))
    if (refusal.code === 'WRITE_FAILED') assert.deepEqual(desk.tree(), present)
    else assert.notEqual(fault.code, 'EBUSY', 'A fault that has passed is no reason to stay unfinished.')
  } else assert.deepEqual(desk.tree(), wanted)

  await desk.restart()
  const due = await desk.engine.recover(desk.agent.ref.id)
  assert.equal(due.length, refusal ? 0 : 1)
  for (const { operationId } of due) {
    desk.engine.closeJournal(operationId)
    desk.agent.operations.push({ id: operationId, sent: 1 })
  }
  assert.deepEqual(desk.tree(), refusal ? present : wanted)
  assert.deepEqual(readdirSync(desk.layout.journals), [])
  if (refusal) assert.deepEqual(desk.quarantined(), [])
  assert.equal((await (refusal ? desk.agent.recall() : desk.agent.undo())).coverage.verdict, 'full')
  assert.deepEqual(desk.tree(), refusal ? wanted : present)
  return reached
}

describe('a write that fails', () => {
  for (const fault of FAULTS) {
    it(`with ${fault.code}, at each point of a recall, leaves it done or not done`, () =>
      atEachWrite(40, (desk, point) => recallUnder(desk, point, fault)))

    it(`with ${fault.code}, at each point of capture, leaves a recall that is exact or says that it is not`, () =>
      atEachWrite(8, async (desk, point) => {
        const before = desk.tree()
        const reached = await failing(point, fault, () => work(desk).catch(() => {}), desk.cwd)
        const present = desk.tree()
        await desk.restart()
        const { coverage } = await desk.agent.recall()
        if (coverage.verdict === 'full') assert.deepEqual(desk.tree(), before)
        assertNothingLost(present, desk.cwd, desk.layout.quarantine)
        await desk.agent.undo()
        assert.deepEqual(desk.tree(), present)
        return reached
      }))
  }

  if (process.platform === 'linux') {
    it('at each point of a recall with the quarantine on another volume leaves it done or not done', () =>
      atEachWrite(50, (desk, point) => {
        desk.moveQuarantineToAnotherVolume()
        return recallUnder(desk, point, nth(FAULTS))
      }))
  }

  it('at each point of putting a file back loses neither that file nor the one in its place', () =>
    atEachWrite(15, async (desk, point) => {
      await desk.agent.shell({ 'both.txt': 'agent' })
      const agents = desk.tree()
      await desk.agent.recall()
      desk.write({ 'both.txt': 'mine' })
      const present = desk.tree()
      const slot = nth(desk.engine.quarantine())
      let done = false
      const reached = await failing(point, nth(FAULTS, 1), async () => {
        done = await desk.engine.putBack(slot, 'files/both.txt', UNWATCHED).then(
          () => true,
          () => false,
        )
      })
      await desk.restart()
      await desk.engine.recover(undefined)
      assert.deepEqual(desk.tree(), done ? agents : present)
      for (const tree of [agents, present]) assertNothingLost(tree, desk.cwd, desk.layout.quarantine)
      return reached
    }))
})
