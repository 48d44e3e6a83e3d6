import { cpSync } from 'node:fs'
import type { Profiler } from 'node:inspector'
import { join } from 'node:path'
import { PACKAGE_NAME } from '../host-plugin/src/protocol/index.ts'
import { Session, say, workspace, write } from '../test/rig/index.ts'
import { Host, moveByCommand, moveBySocket } from './host.ts'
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

const SHAPE = { steps: 1, chunks: EVENTS_PER_TURN - FRAME_EVENTS }

async function written(host: Host, turns: number): Promise<Session> {
  const session = await host.dsh.createSession(workspace())
  await host.turn(session)
  await host.probe.writeLog(session.id, { ...SHAPE, turns, tool: 'write' })
  return session
}

async function appendMicroseconds(host: Host, session: Session): Promise<number> {
  return (median(await host.probe.writeLog(session.id, { ...SHAPE, turns: 1, tool: 'read' })) * 1000) / EVENTS_PER_TURN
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
    'Recall, by the command': () => edit().then(() => timed(() => moveByCommand(session))),
    async 'Recall, on the socket'() {
      await edit()
      const { plan, apply } = await moveBySocket(session, 'recall')
      plans.push(plan)
      return apply
    },
  })
  return { ...time, 'Plan, on the socket': median(plans) }
}

/** Each turn of these sessions has written a file. */
export async function longSession({ tarball, rounds }: Settings): Promise<void> {
  const [ours, stock] = [await Host.start(tarball), await Host.start()]
  const [long, short] = [await written(ours, TURNS), await written(ours, TURNS / 10)]
  heading(`A session of ${count(TURNS)} turns and ${count(await ours.probe.events(long.id))} events`)
  await ours.dsh.restart()
  cpSync(join(ours.dsh.home, 'sessions'), join(stock.dsh.home, 'sessions'), { recursive: true })
  const twin = ({ id, cwd }: Session): Session => new Session(stock.dsh, id, cwd)
  await untilRequest(ours, short)
  await untilRequest(stock, twin(short))
  const opened = await untilRequest(ours, long)
  row('Resume, until the first request', ms(opened), `stock DSH ${ms(await untilRequest(stock, twin(long)))}`)

  const tenth: Record<string, number> = await operations(ours, short, rounds)
  for (const [name, time] of Object.entries(await operations(ours, long, rounds)).sort()) {
    const growth = time / (tenth[name] ?? Number.NaN)
    row(name, ms(time), `${times(growth)} that of a tenth`)
  }

  for (const [name, session] of Object.entries({ 'a tenth': short, 'full length': long })) {
    const time = await interleaved(rounds, {
      ours: () => untilRequest(ours, session),
      stock: () => untilRequest(stock, twin(session)),
    })
    await ours.probe.startProfile()
    for (let round = 0; round < rounds; round++) await ours.turn(session)
    const share = ownTime(await ours.probe.stopProfile()) / rounds
    row(`A message to its request, at ${name}`, ms(time.ours), `stock DSH ${ms(time.stock)}`)
    row(`Rewind's own code in that turn, at ${name}`, ms(share))
    const append = await interleaved(rounds * 4, {
      ours: () => appendMicroseconds(ours, session),
      stock: () => appendMicroseconds(stock, twin(session)),
    })
    row(`An appended event, at ${name}`, `${count(append.ours)} µs`, `stock DSH ${count(append.stock)} µs`)
  }
  await Promise.all([ours.stop(), stock.stop()])
}
