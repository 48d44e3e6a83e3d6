import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { IDLE_MS } from '../host-plugin/src/engine/client.ts'
import { namesIn } from '../host-plugin/src/platform/io.ts'
import { layoutOf } from '../host-plugin/src/platform/layout.ts'
import { bash, type Reply, read, type Step, say, scratch, until } from '../test/rig/index.ts'
import {
  type Arena,
  asRepository,
  contentsOf,
  directEdit,
  enter,
  PAUSE_MS,
  type Player,
  reportStore,
  shellEdit,
} from './arena.ts'
import { bareRestore } from './floor.ts'
import { gaps, moveByCommand, moveBySocket } from './host.ts'
import { moves } from './moves.ts'
import { count, interleaved, mb, median, ms, row, timed, times } from './report.ts'
import { halfOf, spread } from './trees.ts'

const THINKING_MS = 1000
const STORE_TURNS = 100

const difference = (ours: number, stock: number): string => `${ms(ours - stock)} (${count(ours)} - ${count(stock)})`

const slowly =
  (reply: () => Reply): Step =>
  () =>
    sleep(THINKING_MS).then(reply)

/** Keeps stock DSH's session as long as Rewind's, so that their memory can be compared. */
async function editingTurn({ tree, ours, stock }: Arena, names: readonly string[]): Promise<void> {
  await stock.host.turn(stock.session, bash('true'))
  await ours.host.turn(ours.session, shellEdit(tree, names))
}

/** The tree as a clean git repository. Its first command changes 10 files, and is then recalled. */
async function repository(arena: Arena): Promise<void> {
  const { tree, settings, first } = arena
  const removeRepository = asRepository(arena)
  const time = await interleaved(Math.ceil(settings.rounds / 2), {
    async ours(round) {
      const names = spread(halfOf(tree, 'others'), 10, round)
      const before = contentsOf(tree, names)
      const { host, session, time } = await enter(tree, settings.tarball, shellEdit(tree, names))
      assert.notDeepEqual(contentsOf(tree, names), before)
      await moveByCommand(session)
      assert.deepEqual(contentsOf(tree, names), before)
      await host.stop()
      return time
    },
  })
  removeRepository()
  row(
    'First command in a git repository',
    ms(time.ours),
    `git's first capture ${ms(first.git)}: ${times(first.git / time.ours)}`,
  )
}

/** What the agent waits for, between the model's answer and its next request. */
async function steps({ tree, settings: { rounds }, ours, stock, git }: Arena): Promise<void> {
  const samples = new Map([ours, stock].map((player) => [player, [] as number[][]]))
  const play = (player: Player) => async (round: number) => {
    const names = spread(halfOf(tree, player === ours ? 'measured' : 'others'), 10, round)
    const edit = () => shellEdit(tree, names)
    const look = () => read(names[0] ?? '')
    const script = [slowly(edit), slowly(edit), edit, look, slowly(look)]
    const start = performance.now()
    const requests = await player.host.turn(player.session, ...script)
    samples.get(player)?.push(gaps(requests))
    await git.api.capture()
    return (requests[0]?.receivedAt ?? Number.NaN) - start
  }
  const request = await interleaved(rounds, {
    ours: play(ours),
    stock: play(stock),
    async git(round) {
      directEdit(tree, spread(halfOf(tree, 'others'), 10, round))
      return timed(git.api.capture)
    },
  })
  const added = (...positions: number[]) => {
    const [own = 0, plain = 0] = [ours, stock].map((player) =>
      median(samples.get(player)?.flatMap((turn) => positions.map((at) => turn[at] ?? Number.NaN)) ?? []),
    )
    return difference(own, plain)
  }
  const [slow, hasty, hastyReading, reading] = [added(0, 1), added(2), added(3), added(4)]
  const capture = `one git capture ${ms(request.git)}`
  row('Added to a shell step, model answers in 1 s', slow, capture)
  row('Added to a shell step straight after another', hasty, capture)
  row('Added to a read-only step', reading)
  row('Added to a read-only step straight after a shell step', hastyReading)
  row('Added between a message and its request', difference(request.ours, request.stock))
}

async function store(arena: Arena): Promise<void> {
  for (let turn = 0; turn < STORE_TURNS; turn++) {
    await editingTurn(arena, spread(halfOf(arena.tree, 'measured'), 10, turn))
    await arena.git.api.capture()
  }
  reportStore(arena, `${STORE_TURNS} more turns of 10 edits`)
}

async function recallOf(arena: Arena, files: number, rounds: number): Promise<void> {
  const { tree, ours, git } = arena
  const plans: number[] = []
  /** Changes the files and takes that back, and checks that every byte has returned. */
  const trial =
    (editor: 'measured' | 'others', change: (names: string[], before: Buffer[]) => Promise<() => Promise<number>>) =>
    async (round: number): Promise<number> => {
      const names = spread(halfOf(tree, editor), files, round)
      const contents = () => contentsOf(tree, names)
      const before = contents()
      const takeBack = await change(names, before)
      assert.notDeepEqual(contents(), before)
      await sleep(PAUSE_MS)
      const time = await takeBack()
      await until('the sync in the background', () => namesIn(layoutOf(ours.host.dsh.home).journals).length === 0)
      await sleep(PAUSE_MS)
      assert.deepEqual(contents(), before)
      return time
    }
  const time = await interleaved(rounds, {
    command: trial('measured', async (names) => {
      await editingTurn(arena, names)
      return () => timed(() => moveByCommand(ours.session))
    }),
    socket: trial('measured', async (names) => {
      await editingTurn(arena, names)
      return async () => {
        const { plan, apply, quarantined } = await moveBySocket(ours.session, 'recall')
        assert.equal(quarantined, names.length)
        plans.push(plan)
        return apply
      }
    }),
    git: trial('others', async (names) => {
      const checkpoint = await git.api.capture()
      directEdit(tree, names)
      await git.api.capture()
      return () => timed(() => git.api.restore(checkpoint))
    }),
    roundTrip: () => timed(() => ours.session.run('/rewind help')),
    async conversation() {
      await ours.host.turn(ours.session, say('Done.'))
      await sleep(PAUSE_MS)
      return timed(() => moveByCommand(ours.session))
    },
    floor: trial('others', async (names, before) => {
      directEdit(tree, names)
      return () => bareRestore(tree, names, before)
    }),
  })
  for (const [how, own, note] of [
    ['by the command', time.command, ''],
    ['on the socket', time.socket, ` after a plan of ${ms(median(plans))}`],
  ] as const) {
    const ratio = time.git / own
    row(`Recall of ${count(files)} files, ${how}`, ms(own) + note, `git ${ms(time.git)}: ${times(ratio)}`)
  }
  if (files <= 10) {
    row("Of the command's time, DSH's own round trip", ms(time.roundTrip))
    row('Recall of a message that changed no file, by the command', ms(time.conversation))
  } else row(`The disk's floor for ${count(files)} files`, ms(time.floor), `git: ${times(time.git / time.floor)}`)
}

async function recall(arena: Arena): Promise<void> {
  const { rounds, scales } = arena.settings
  await recallOf(arena, 10, rounds)
  for (const files of scales.map((scale) => scale * 1000))
    if (arena.tree.names.length >= 4 * files) await recallOf(arena, files, Math.ceil(rounds / 2))
}

/** Over the first capture and every scenario since. */
async function footprint({ ours, stock, git }: Arena): Promise<void> {
  const [own, plain] = [await ours.host.probe.peakMemory(), await stock.host.probe.peakMemory()]
  const added = own - plain
  const gits = await git.api.peakMemory()
  row('Peak memory added', `${mb(added)} (${count(own / 1e6)} - ${count(plain / 1e6)})`, gits ? `git ${mb(gits)}` : '')
  const stall = await ours.host.probe.stall()
  row('Longest stall of the event loop', ms(stall), `stock DSH ${ms(await stock.host.probe.stall())}`)
}

async function idle(arena: Arena): Promise<void> {
  const { tree, ours, stock } = arena
  const added = async () => (await ours.host.probe.memory()) - (await stock.host.probe.memory())
  await editingTurn(arena, spread(halfOf(tree, 'measured'), 10, 0))
  const busy = await added()
  await sleep(IDLE_MS + 10_000)
  const left = await added()
  row('Memory added, once idle', mb(left), `${mb(busy)} after a turn`)
  row('First recall after that', ms(await timed(() => moveByCommand(ours.session))))
}

/** Restarts a DSH with a module loaded into each of its threads. The function that it gives times a first step. */
async function restarted(
  { host, session }: Player,
  preload: string,
  env = {},
): Promise<(step?: Step) => Promise<number>> {
  await host.turn(session, bash('true'))
  await host.dsh.restart({
    env: { ...env, NODE_OPTIONS: `--import=${pathToFileURL(join(import.meta.dirname, preload))}` },
  })
  return async (step = bash('true')) => {
    const start = performance.now()
    const [, next] = await host.turn(session, step, say('Done.'))
    return (next?.receivedAt ?? Number.NaN) - start
  }
}

async function restart({ tree, settings, ours, stock, git }: Arena): Promise<void> {
  const rounds = Math.ceil(settings.rounds / 2)
  for (const [pace, step] of [
    ['at once', bash('true')],
    ['in 1 s', slowly(() => bash('true'))],
  ] as const) {
    const envFor = (list: string) => ({ BENCH_TREE: tree.root, BENCH_READS: list })
    const newList = (): string => join(scratch('reads'), 'list')
    const unchanged = new Set<string>()
    const time = await interleaved(rounds, {
      stock: async () => (await restarted(stock, 'count-reads.ts', envFor(newList())))(step),
      async ours(round) {
        const [list, changed] = [newList(), spread(halfOf(tree, 'others'), 1, round)]
        // The file that did change shows that reads are counted.
        const firstStep = await restarted(ours, 'count-reads.ts', envFor(list))
        directEdit(tree, changed)
        const time = await firstStep(step)
        const read = new Set(readFileSync(list, 'utf8').split('\n').slice(0, -1))
        assert.ok(read.delete(join(tree.root, changed[0] ?? '')), 'The changed file was not read.')
        for (const path of read) unchanged.add(path)
        return time
      },
    })
    await sleep(THINKING_MS)
    const capture = await interleaved(rounds, {
      async change(round) {
        directEdit(tree, spread(halfOf(tree, 'others'), 1, round))
        return timed(git.api.capture)
      },
      nothing: () => git.api.capture().then(() => timed(git.api.capture)),
    })
    row(
      `Added to the first shell step after a restart, model answers ${pace}`,
      `${difference(time.ours, time.stock)}, ${count(unchanged.size)} unchanged files read`,
      `one git capture of that change ${ms(capture.change)}, of no change ${ms(capture.nothing)}`,
    )
  }
}

/** As on a network mount, where each look at the workspace is a full scan. */
async function unwatched({ tree, ours, stock }: Arena): Promise<void> {
  await (await restarted(ours, 'no-watcher.ts'))()
  const wait = async ({ host, session }: Player): Promise<number> => {
    const edit = slowly(() => shellEdit(tree, spread(tree, 10, 0)))
    return median(gaps(await host.turn(session, edit, edit, edit)))
  }
  row('Added to a shell step with no watcher, model answers in 1 s', difference(await wait(ours), await wait(stock)))
}

/** In the order in which they run. */
export const ON_A_TREE = { repository, steps, store, recall, footprint, moves, idle, restart, unwatched }
