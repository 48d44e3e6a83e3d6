import assert from 'node:assert/strict'
import { join } from 'node:path'
import { call, type ModelRequest, type Reply, read, type Session, say, scratch, workspace } from '../test/rig/index.ts'
import { gaps, Host } from './host.ts'
import { count, heading, median, ms, row, times } from './report.ts'
import type { Settings } from './settings.ts'
import { buildTree, spread } from './trees.ts'

const STEPS = 2000
const TURNS = 30
const READS_PER_TURN = 5
const REPORT = say('A finding, with the path and the value that show it. '.repeat(30))
const checkpoint = call('checkpoint', { objective: 'explore' })
const rewind = call('rewind')

/** A fold is one request with the whole history and then a short one. Two plain steps are the same without it. */
async function longFold(host: Host, rounds: number): Promise<void> {
  const sessions: Session[] = []
  for (let round = 0; round < rounds; round++) {
    const session = await host.dsh.createSession(workspace({ a: 'a' }))
    await host.turn(session, checkpoint)
    await host.probe.writeLog(session.id, { turns: 1, steps: STEPS, chunks: 1, tool: 'read' })
    sessions.push(session)
  }
  await host.dsh.restart()
  const [folds, steps] = [[] as number[], [] as number[]]
  for (const session of sessions) {
    const requests = await host.turn(session, read('a'), read('a'), rewind, REPORT, read('a'), say('Done.'))
    assert.ok(Number(/foldedNodes\\":(\d+)/.exec(requests.at(-1)?.chat ?? '')?.[1]) >= 2 * STEPS)
    const [, longStep = 0, toReport = 0, fromReport = 0] = gaps(requests)
    folds.push(toReport + fromReport)
    steps.push(longStep)
  }
  const added = median(folds) - median(steps)
  row(
    `A fold of ${count(STEPS)} steps, without the model's time`,
    ms(median(folds)),
    `${ms(added)} more than a read step`,
  )
}

/** Gives all that was sent, and what of it did not repeat the start of the request before. */
async function explore(host: Host, root: string, turnOf: (turn: number) => Reply[]) {
  const session = await host.dsh.createSession(root)
  let [sent, fresh, previous] = [0, 0, [] as string[]]
  const partsOf = ({ body }: ModelRequest) => [body.tools, ...body.messages].map((part) => JSON.stringify(part))
  for (let turn = 0; turn < TURNS; turn++) {
    for (const request of await host.turn(session, ...turnOf(turn), say('Done.'))) {
      const parts = partsOf(request)
      const differs = parts.findIndex((part, index) => part !== previous[index])
      sent += parts.join('').length
      fresh += differs < 0 ? 0 : parts.slice(differs).join('').length
      previous = parts
    }
  }
  return { sent, fresh, last: previous.join('').length }
}

export async function fold({ tarball, source, rounds }: Settings): Promise<void> {
  heading('Folds')
  const [ours, stock] = [await Host.start(tarball), await Host.start()]
  await longFold(ours, rounds)
  const tree = buildTree(source, 3000, join(scratch('tree'), 'files'))
  const reads = (turn: number) => spread(tree, READS_PER_TURN, turn).map(read)
  const folded = await explore(ours, tree.root, (turn) => [checkpoint, ...reads(turn), rewind, REPORT])
  const plain = await explore(stock, tree.root, reads)
  const measures = {
    sent: `sent in ${TURNS} exploring turns`,
    fresh: 'that no prefix cache holds',
    last: 'in the last request',
  }
  for (const [key, name] of Object.entries(measures) as [keyof typeof measures, string][])
    row(`Characters ${name}`, count(folded[key]), `stock DSH ${count(plain[key])}: ${times(plain[key] / folded[key])}`)
  await Promise.all([ours.stop(), stock.stop()])
}
