import type { Profiler } from 'node:inspector'
import { PACKAGE_NAME } from '../host-plugin/src/protocol/index.ts'
import { type Session, say, workspace, write } from '../test/rig/index.ts'
import { Host, recallByCommand, recallBySocket } from './host.ts'
import { count, heading, interleaved, median, ms, row, timed, times } from './report.ts'
import type { Settings } from './settings.ts'

const TURNS = 1000
const EVENTS_PER_TURN = 100
/** The other events of a turn with one tool step. */
const FRAME_EVENTS = 11

/** The time that the profiler found in Rewind's own functions. */
function ownTime({ nodes, samples = [], timeDeltas = [] }: Profiler.Profile): number {
  const own = new Set(nodes.flatMap(({ id, callFrame }) => (callFrame.url.includes(PACKAGE_NAME) ? id : [])))
  return samples.reduce((sum, id, index) => sum + (own.has(id) ? (timeDeltas[index] ?? 0) : 0), 0) / 1000
}

/** Gives the microseconds of an append towards the end. */
async function written(host: Host, turns: number): Promise<{ session: Session; append: number }> {
  const session = await host.dsh.createSession(workspace())
  await host.turn(session)
  const shape = { turns, steps: 1, chunks: EVENTS_PER_TURN - FRAME_EVENTS, tool: 'write' } as const
  const spent = await host.probe.writeLog(session.id, shape)
  return { session, append: (median(spent.slice(-50)) * 1000) / EVENTS_PER_TURN }
}

async function untilRequest(host: Host, session: Session): Promise<number> {
  const start = performance.now()
  return ((await host.turn(session, say('Done.')))[0]?.receivedAt ?? Number.NaN) - start
}

async function operations(host: Host, session: Session, rounds: number) {
  const client = await host.dsh.connect()
  const edit = () => host.turn(session, write(`${crypto.randomUUID()}.ts`, 'new\n'))
  const sessionId = session.id
  const oldest = (await client.call('view', { sessionId })).messages.at(-1)?.id ?? ''
  const plans: number[] = []
  await edit()
  const time = await interleaved(rounds, {
    'List, by the command': () => timed(() => session.run('/rewind')),
    'List, on the socket': () => timed(() => client.call('view', { sessionId })),
    'Plan, by the command': () => timed(() => session.run('/rewind plan 1')),
    'Plan back to the first message, on the socket': () =>
      timed(() => client.call('plan', { sessionId, target: { kind: 'recall', messageId: oldest } })),
    'Recall, by the command': () => edit().then(() => timed(() => recallByCommand(session))),
    async 'Recall, on the socket'() {
      await edit()
      const { plan, apply } = await recallBySocket(session, 1)
      plans.push(plan)
      return apply
    },
  })
  return { ...time, 'Plan, on the socket': median(plans) }
}

/** Each turn of these sessions has written a file. */
export async function longSession({ tarball, rounds }: Settings): Promise<void> {
  const [ours, stock] = [await Host.start(tarball), await Host.start()]
  const pair = async (turns: number) => ({ own: await written(ours, turns), plain: await written(stock, turns) })
  // The long one goes first, so that the short one does not pay for warming the code up.
  const [long, short] = [await pair(TURNS), await pair(TURNS / 10)]
  heading(`A session of ${count(TURNS)} turns and ${count(await ours.probe.events(long.own.session.id))} events`)
  await ours.dsh.restart()
  await stock.dsh.restart()
  const [opened, plainOpened] = [
    await untilRequest(ours, long.own.session),
    await untilRequest(stock, long.plain.session),
  ]
  row('Resume, until the first request', ms(opened), `stock DSH ${ms(plainOpened)}`)

  await ours.turn(short.own.session)
  const tenth: Record<string, number> = await operations(ours, short.own.session, rounds)
  for (const [name, time] of Object.entries(await operations(ours, long.own.session, rounds)).sort()) {
    const growth = time / (tenth[name] ?? Number.NaN)
    row(name, ms(time), `${times(growth)} that of a tenth`, ['under 100 ms, linear', time < 100 && growth <= 10])
  }

  for (const [name, { own, plain }] of Object.entries({ 'a tenth': short, 'full length': long })) {
    row(`An appended event, at ${name}`, `${count(own.append)} µs`, `stock DSH ${count(plain.append)} µs`)
    const time = await interleaved(rounds * 2, {
      ours: () => untilRequest(ours, own.session),
      stock: () => untilRequest(stock, plain.session),
    })
    await ours.probe.startProfile()
    for (let round = 0; round < rounds; round++) await ours.turn(own.session)
    const share = ownTime(await ours.probe.stopProfile()) / rounds
    row(
      `A message to its request, at ${name}`,
      `${ms(time.ours)}, ${ms(share)} of a turn in Rewind`,
      `stock DSH ${ms(time.stock)}`,
    )
  }
  await Promise.all([ours.stop(), stock.stop()])
}
