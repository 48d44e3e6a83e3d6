import assert from 'node:assert/strict'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { report, useSetting } from '../../oracle/campaign.ts'
import type { Driver } from '../../oracle/driver.ts'
import { dshDriver } from '../../oracle/dsh-driver.ts'
import { generate } from '../../oracle/generate.ts'
import type { History } from '../../oracle/history.ts'
import { play, type Stage } from '../../oracle/play.ts'
import { assertSameRepository, assertSound, readRepository } from '../../oracle/repository.ts'
import { differingPaths, takeSnapshot } from '../../oracle/snapshot.ts'
import type { Rig } from '../../rig/fixture.ts'
import { bash, edit, read, scratch, until, useDsh, write } from '../../rig/index.ts'
import type { Session } from '../../rig/session.ts'
import { assertNothingLost, nth, sha256 } from '../../unit/engine/desk.ts'
import { FUSED, Fuse, journals, planOf, recall, summary } from './support.ts'

const KILLS = Number(process.env.REWIND_KILLS ?? 10)
const SEED = Number(process.env.REWIND_SEED ?? 1)

const TREE = {
  'both.txt': 'one\ntwo\nthree\nfour\nfive\n',
  'a.txt': 'a0',
  'gone.sh': { bytes: 'gone', mode: 0o755 },
  'was-folder/inner.txt': 'inner',
  link: { link: 'a.txt' },
}
const STEPS = [
  read('both.txt'),
  edit('both.txt', 'one', 'ONE'),
  bash('printf a1 > a.txt; rm -r gone.sh was-folder; printf flat > was-folder; ln -sfn both.txt link'),
  write('new/deep/b.txt', 'b1'),
]

/**
 * Gives `trial` one seeded share of its writes after another, until DSH has died `count` times. A trial whose work
 * ended before its fuse did is checked all the same, and does not count.
 */
async function killAtSeededPoints(count: number, trial: (share: number) => Promise<string | undefined>): Promise<void> {
  const outcomes: string[] = []
  for (let draw = 0; outcomes.length < count && draw < count * 4 + 10; draw++) {
    const outcome = await trial(Number.parseInt(sha256(`${SEED} ${draw}`).slice(0, 4), 16) / 0x10000)
    if (outcome) outcomes.push(outcome)
  }
  assert.equal(outcomes.length, count)
  const tally = [...Map.groupBy(outcomes, String)].map(([outcome, all]) => `${all.length} ${outcome}`)
  console.log(`      ${count} kills: ${tally.join(', ')}`)
}

/** Runs `work`, which fails if DSH dies, and starts DSH again. Tells whether the fuse killed it. */
async function survive(rig: Rig, fuse: Fuse, work: () => Promise<unknown>): Promise<boolean> {
  await work().catch((error) => {
    if (!fuse.spent) throw error
  })
  const killed = fuse.spent
  if (killed) await rig.dsh.child.exited
  await rig.dsh.stop('SIGKILL')
  fuse.putOut()
  await rig.dsh.restart()
  rig.model.reset()
  return killed
}

/** A recall after a crash either is exact, or says that it is not, to the user and to the model. */
async function checkRecall(session: Session, before: object): Promise<string> {
  const present = session.tree()
  const { coverage, rows } = await recall(session)
  assertNothingLost(present, session.cwd, layoutOf(session.dsh.home).quarantine)
  assert.deepEqual(
    rows.filter((row) => row.obstacle === 'not-held'),
    [],
  )
  if (coverage.verdict === 'full') assert.deepEqual(session.tree(), before)
  else assert.match((await session.turn('next')).raw, /Read a file again before you rely on it/)
  await session.run('/rewind undo')
  assert.deepEqual(session.tree(), present)
  return `coverage ${summary({ rows: [], units: [], coverage })}`
}

/** Most of a trial is DSH's start. Node writes its cache of compiled code only when a process ends in order. */
function useQuickDsh(config?: object): Rig {
  const rig = useDsh({ env: { ...FUSED, NODE_COMPILE_CACHE: scratch('cache') }, config })
  before(() => rig.dsh.restart())
  return rig
}

/** Which move of a script is to be killed, and what became of it. */
interface Trial {
  readonly share: number
  victim?: 'recall' | 'undo'
  outcome?: string
}

/** Kills DSH at a share of the writes that the last move of the same kind made. A move that is not done runs again. */
async function killingDriver(rig: Rig, stage: Stage, trial: Trial): Promise<Driver> {
  const { history, shell, cwd } = stage
  const driver = await dshDriver(rig.dsh, stage)
  const writes: Record<string, number> = {}
  const preview: Driver['preview'] = async (move, options) => {
    const plan = await driver.preview(move, options)
    async function confirm(): Promise<string> {
      if (move.kind !== trial.victim) {
        const counting = new Fuse(rig.dsh, 'kill')
        const id = await plan.confirm()
        writes[move.kind] = counting.burnt
        counting.putOut()
        return id
      }
      const fuse = new Fuse(rig.dsh, 'kill', 1 + Math.floor(trial.share * writes[move.kind]))
      const killed = await survive(rig, fuse, plan.confirm)
      const hasMessages = /^1\. /.test(await driver.session.run('/rewind'))
      await until('the journal to be closed', () => journals(rig.dsh).length === 0)
      const done = hasMessages === (move.kind === 'undo')
      if (killed) trial.outcome = `${move.kind} ${done ? 'done' : 'not done'}`
      await assertSound(shell, cwd)
      if (done) return ''
      assert.deepEqual(differingPaths(history.tree, takeSnapshot(cwd)), [])
      assertSameRepository('not rolled back', history.repository, await readRepository(shell, cwd))
      return (await driver.preview(move, options)).confirm()
    }
    return { ...plan, confirm }
  }
  return { ...driver, preview }
}

describe('SIGKILL of DSH', function () {
  this.timeout(180_000 + KILLS * 30_000)

  describe('at work', () => {
    const rig = useQuickDsh()

    it('during capture leaves a recall that is exact or says that it is not', async () => {
      const prepared = async () => {
        // Contents that the store has already would need no write.
        const session = await rig.session({ ...TREE, 'a.txt': crypto.randomUUID() })
        await session.turn('M0')
        return session
      }
      await (await prepared()).turn('M1', ...STEPS)
      const trial = await prepared()
      const counting = new Fuse(rig.dsh, 'kill')
      await trial.turn('M1', ...STEPS)
      const writes = counting.burnt
      counting.putOut()
      await killAtSeededPoints(Math.ceil(KILLS * 0.25), async (share) => {
        const session = await prepared()
        const before = session.tree()
        const fuse = new Fuse(rig.dsh, 'kill', 1 + Math.floor(share * writes))
        const killed = await survive(rig, fuse, () => session.turn('M1', ...STEPS))
        const isLogged = /^1\. "M1"/.test(await session.run('/rewind'))
        if (!isLogged) assert.deepEqual(session.tree(), before)
        const outcome = isLogged ? await checkRecall(session, before) : 'before the message was logged'
        return killed ? outcome : undefined
      })
    })

    it('during a recall leaves it done or not done', async () => {
      const prepared = async () => {
        const session = await rig.session(TREE)
        const wanted = { ...session.tree() }
        await session.turn('M1 quokka', ...STEPS)
        session.write({ 'both.txt': 'ONE\ntwo\nthree\nfour\nmine\n' })
        wanted['both.txt'] = { ...wanted['both.txt'], bytes: Buffer.from('one\ntwo\nthree\nfour\nmine\n') }
        assert.equal((await planOf(session)).coverage.verdict, 'full')
        return { session, wanted, present: session.tree() }
      }
      const trial = await prepared()
      const counting = new Fuse(rig.dsh, 'kill')
      await trial.session.run('/rewind 1')
      const writes = counting.burnt
      counting.putOut()
      await killAtSeededPoints(Math.ceil(KILLS * 0.25), async (share) => {
        const { session, wanted, present } = await prepared()
        const fuse = new Fuse(rig.dsh, 'kill', 1 + Math.floor(share * writes))
        const killed = await survive(rig, fuse, () => session.run('/rewind 1'))
        const done = !(await session.turn('next')).raw.includes('quokka')
        assert.deepEqual(session.tree(), done ? wanted : present)
        assertNothingLost(present, session.cwd, layoutOf(rig.dsh.home).quarantine)
        await until('the journal to be closed', () => journals(rig.dsh).length === 0)
        assert.match(await session.run(done ? '/rewind undo' : '/rewind 2'), /Coverage: full$/)
        assert.deepEqual(session.tree(), done ? present : wanted)
        return killed ? (done ? 'done' : 'not done') : undefined
      })
    })

    describe('in a repository', () => {
      let trial: Trial
      const setting = useSetting((stage) => killingDriver(rig, stage, trial))

      it('during a move after random git commands and a rename leaves files and repository done or not done', () =>
        killAtSeededPoints(Math.ceil(KILLS * 0.35), async (share) => {
          trial = { share }
          const failure = await play(setting, function* (history: History) {
            yield* generate(`kill ${share}`, { length: 5, restarts: 0, git: true })(history)
            yield* ['send', 'agent git checkout -qb last; add keep.txt a1; git commit -qam last', 'agent mv src moved']
            const there = [`recall ${history.messages.length}`, 'undo']
            yield* there
            trial.victim = (share * 0x10000) % 3 ? 'recall' : 'undo'
            yield* there
          })
          if (failure) assert.fail(report(failure))
          return trial.outcome
        }))
    })
  })

  describe('over its budget', () => {
    const rig = useQuickDsh({ maxStoreBytes: 8 << 20 })

    it('during clean-up leaves the newest message and the small file their bytes', async () => {
      const session = await rig.session({ 'a.txt': 'a0', 'data.bin': '' })
      const trees = new Map<string, object>()
      const churn = async (fuse: Fuse) => {
        for (let turn = 0; !fuse.spent; turn++) {
          assert.ok(turn < 100, `Clean-up made only ${fuse.burnt} writes.`)
          const prompt = `M${trees.size}`
          trees.set(prompt, session.tree())
          await session.turn(prompt, bash('head -c 1100000 /dev/urandom > data.bin; echo $RANDOM >> a.txt'))
        }
      }
      await killAtSeededPoints(Math.ceil(KILLS * 0.15), async (share) => {
        const fuse = new Fuse(rig.dsh, 'kill-in-clean-up', 1 + Math.floor(share * 40))
        await survive(rig, fuse, () => churn(fuse))
        const client = await rig.dsh.connect()
        const { messages } = await client.call('view', { sessionId: session.id })
        for (let n = Math.min(messages.length, 8); n > 1; n--)
          assert.notEqual(
            (await planOf(session, n)).rows.find((row) => row.label === 'a.txt')?.obstacle,
            'not-held',
            `${n} of ${messages.length}`,
          )
        return checkRecall(session, trees.get(nth(messages).text) ?? assert.fail('No such message.'))
      })
    })
  })
})
