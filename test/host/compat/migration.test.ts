import assert from 'node:assert/strict'
import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { readEntries } from '../../../host-plugin/src/engine/ledger/ledger-file.ts'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { isMove, parseOwnId } from '../../../host-plugin/src/plugin/conversation/ids.ts'
import { planConversation } from '../../../host-plugin/src/plugin/conversation/plan.ts'
import { migrated } from '../../later-dsh/catalog.ts'
import { checkedSession } from '../../later-dsh/releases.ts'
import { bash, call, PNG, read, type Session, say, together, until, useDsh, write } from '../../rig/index.ts'
import { type Event, inFormat4 } from '../../unit/plugin/dsh/log.ts'
import { anchorsOf, batchOn, outline, readLog } from '../../unit/plugin/dsh/reading.ts'

const FILES = { 'a.txt': 'alpha '.repeat(300), 'b.txt': 'beta '.repeat(300) }
const TODOS = call('todo_write', { todos: [{ content: 'Test it', status: 'in_progress' }] })

/** Each move, planned anew by this format's writer, must be what the migration makes of the one that DSH took. */
function assertSameMoves(version: 3 | 4, all: readonly Event[]): void {
  for (const { type, data, seq, surfaceOp } of all) {
    const own = type === 'user/message' ? parseOwnId(data.id) : undefined
    if (!isMove(own)) continue
    const start = surfaceOp === 'append' ? seq : seq - 1
    const log = readLog(version, all.slice(0, start))
    const plan = planConversation(log.timeline, own, log.timeline.head)
    const { events } = batchOn(log, all[start]?.data.shadowedTokenCount).move(log.turn, plan, own.operationId)
    const timeless = (list: readonly Event[]) => list.map(({ time: _, ...event }) => event)
    assert.deepEqual(timeless(events), timeless(all.slice(start, start + events.length)))
  }
}

/** The messages and calls that the session's ledger names. */
function recorded({ dsh, id }: Session): string[] {
  const { ledgers } = layoutOf(dsh.home)
  const files = readdirSync(ledgers).filter((name) => name.startsWith(id))
  const entries = files.flatMap((name) => readEntries(join(ledgers, name)).entries)
  const names: string[] = []
  JSON.stringify(entries, (key, value) => {
    if ((key === 'anchor' || key === 'calls') && value) names.push(...[value].flat())
    return value
  })
  return names
}

/** Gives the log as JSON, for a test to see that it holds what the test is about. */
async function assertSurvives(session: Session, moves: string[]): Promise<string> {
  const events = (await session.events()) as Event[]
  const { timeline } = readLog(0, events)
  assert.deepEqual(
    timeline.moves.map(({ kind }) => kind),
    moves,
  )
  const names = recorded(session)
  assert.notEqual(names.length, 0)
  const third = migrated(events)
  const fourth = third.map(inFormat4)
  checkedSession(4, { seed: fourth })
  for (const [version, log] of [
    [3, third],
    [4, fourth],
  ] as const) {
    const after = readLog(version, log).timeline
    assert.notEqual(after.head?.item.seq, timeline.head?.item.seq)
    assert.deepEqual(outline(after), outline(timeline))
    const anchors = anchorsOf(after)
    assert.deepEqual(
      names.filter((name) => !anchors.includes(name)),
      [],
    )
    assertSameMoves(version, log)
  }
  return JSON.stringify(events)
}

describe('a session of the real DSH, migrated by DSH 0.1.5 and respelled in format 4', () => {
  const rig = useDsh()

  it('keeps recalls, notices, undos, switches and the to-do list', async () => {
    const session = await rig.session(FILES)
    const looking = together({ reasoning: 'Look first.' }, read('a.txt'), read('missing.txt'), bash('echo 1 > c.txt'))
    await session.turn({ text: 'M1', images: [PNG] }, looking, TODOS)
    await session.turn('M2', write('d.txt', 'd'))
    for (const line of ['1', 'undo', '1 --files-only', '2 --chat-only']) await session.run(`/rewind ${line}`)
    await session.turn('N1', bash('echo 2 > e.txt'))
    await session.run('/rewind switch 1')
    await session.turn('M3')
    const log = await assertSurvives(session, ['recall', 'undo', 'files', 'recall', 'switch'])
    assert.match(log, /Some files do not match the conversation/)
  })

  it('keeps both kinds of fold, a nudge, an unfold and a recall into a compaction', async () => {
    const session = await rig.session(FILES)
    const folding = [together(call('rewind'), bash('echo 1 > c.txt')), say('Findings.')]
    await session.turn('M1', call('checkpoint'), read('a.txt'), say('Found it.'), ...folding)
    await session.turn({ text: 'M2', images: [PNG] }, read('b.txt'), TODOS)
    rig.model.script(say('More findings.'))
    for (const line of ['fold 1', 'unfold', 'unfold']) await session.run(`/rewind ${line}`)
    await session.turn('M3')
    await session.run('/compact')
    for (const line of ['2', 'undo']) await session.run(`/rewind ${line}`)
    await session.turn('M4')
    const log = await assertSurvives(session, ['unfold', 'unfold', 'recall', 'undo'])
    assert.match(log, /dsh-rewind:nudge:.*dsh-rewind:fold:.*dsh-rewind:fold:.*compaction\/summary/)
  })

  it('keeps copies of a pruned result', async () => {
    await rig.dsh.restart({ contextWindow: 20_000 })
    const session = await rig.session({ 'big.txt': `${'word '.repeat(20)}\n`.repeat(400) })
    await session.turn('M1', read('big.txt'), bash('echo 1 > c.txt'))
    for (const line of ['1', 'undo']) await session.run(`/rewind ${line}`)
    assert.match(await assertSurvives(session, ['recall', 'undo']), /~1__rw2"/)
  })

  it("keeps copies of DSH's answers to the calls that a crash cut short", async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', bash('echo 1 > c.txt'))
    rig.model.script(together(bash('touch begun; while [ -e begun ]; do sleep 0.1; done'), bash('true')))
    await session.send('M2')
    await until('the first call to begin', () => existsSync(session.path('begun')))
    await rig.dsh.restart({ signal: 'SIGKILL' })
    rmSync(session.path('begun'))
    for (const line of ['1', 'undo']) await session.run(`/rewind ${line}`)
    assert.match(await assertSurvives(session, ['recall', 'undo']), /TOOL_OUTCOME_UNKNOWN.*TOOL_NOT_STARTED/)
  })

  it("keeps copies of a goal's rounds, and the goal still works", async () => {
    const session = await rig.session(FILES)
    await session.turn('M1', bash('echo 1 > c.txt'))
    rig.model.script(call('create_goal', { objective: 'Ship it', max_goal_rounds: 1 }))
    await session.send('M2')
    await until('a round of the goal', async () => JSON.stringify(await session.events()).includes('"round":1'))
    await session.idle()
    for (const line of ['1', 'undo']) await session.run(`/rewind ${line}`)
    await assertSurvives(session, ['recall', 'undo'])
    await rig.dsh.restart()
    assert.match(await session.run('/goal'), /Ship it/)
  })

  it('keeps a checkpoint and a fold that scripts made', async () => {
    const session = await rig.session(FILES, { agentPreset: 'code' })
    const script = (code: string) => call('run_code', { code, description: 'Run' })
    await session.turn(
      'M1',
      script('await tools.checkpoint({})'),
      script("return await tools.read({ file_path: 'a.txt' })"),
      script("await tools.rewind({}); await tools.write({ file_path: 'c.txt', content: 'c' })"),
      say('Findings.'),
    )
    await session.run('/rewind unfold')
    assert.match(await assertSurvives(session, ['unfold']), /tool\/code-dispatch/)
  })
})
