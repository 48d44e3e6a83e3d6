import assert from 'node:assert/strict'
import { checkLoad } from './load-rules.ts'
import type { Event, Json, Version } from './log.ts'
import { migrate } from './migrate.ts'
import { Stage } from './stage.ts'

/** The last event of a type, which in the sample is one that Rewind wrote where it writes any. */
type Last = (type: string) => Json
type Fault = [rule: string, spoil: (last: Last, events: Event[]) => unknown, only?: Version]

function sample(version: Version): Event[] {
  const stage = new Stage(version)
  stage.exchange('M1', () => stage.reply([], 'read', 'bash'))
  stage.exchange('M2')
  stage.move({ kind: 'recall', messageId: 'M1' })
  stage.move({ kind: 'undo' })
  return JSON.parse(JSON.stringify(stage.events))
}

/** Takes an event out and leaves its seq taken. */
const drop = (event: Json) => {
  for (const key of ['surfaceOp', 'sourceEventSeqs']) delete event[key]
  return Object.assign(event, { type: 'plan/mode', data: { active: false } })
}
const cut = (events: Event[]): Json => events.findLast(({ surfaceOp }) => surfaceOp?.op)
const asking = (events: Event[]): Json => events.findLast(({ data }) => data.message?.content.length === 2)
const head = (events: Event[]): number => events.findIndex(({ type }) => type === 'system/message')

const FAULTS: Fault[] = [
  ['known type', (last) => Object.assign(last('compaction/prune'), { type: 'rewind/move' })],
  ['dense seqs', (_, events) => events.splice(3, 1)],
  ['no other fields', (last) => Object.assign(last('tool/call'), { surfaceOp: 'append' })],
  ['plain JSON', (last) => Object.assign(last('tool/result').data, { error: undefined })],
  [
    'no prompt in a header',
    (last) => Object.assign(last('tool/call'), { type: 'request/header', data: { header: { system: '' } } }),
  ],
  ['whole message', (last) => delete last('user/message').data.id],
  ['no plugin source', (_, events) => Object.assign(cut(events).data.source, { kind: 'plugin', plugin: 'x' }), 4],
  ['no result block', (last) => last('tool/result').data.message.content.push({ type: 'tool-result' }), 4],
  ['one result block', (last) => last('tool/result').data.message.content.push({ type: 'text', text: '' }), 3],
  ['role of its event', (last) => Object.assign(last('tool/result').data.message, { role: 'assistant' })],
  ['stream', (last) => delete last('assistant/message').data.stream],
  ['model source', (last) => delete last('assistant/message').data.message.source.model],
  ['assistant cites nothing', (last) => Object.assign(last('assistant/message'), { sourceEventSeqs: [3] })],
  ['one call id', (last) => Object.assign(last('tool/result').data.message.source, { callId: 'other' })],
  ['error only on a failure', (last) => Object.assign(last('tool/result').data, { error: { code: 'FAILED' } })],
  [
    "a fork's own repair",
    (last) => {
      Object.assign(last('tool/result').data, { error: { code: 'TOOL_NOT_STARTED' } })
      Object.assign(last('tool/result').data.message, { isError: true, id: 'forked-tool-result-a-1__rw1' })
    },
    4,
  ],
  ['surfaceOp keys', (_, events) => Object.assign(cut(events), { surfaceOp: { op: 'replace', start: 3, end: 3 } })],
  ['surfaceOp keys', (last) => delete last('user/message').surfaceOp],
  ['run of the surface', (_, events) => Object.assign(cut(events).surfaceOp, { startSeq: 3 })],
  ['exact shadowed seqs', (last) => last('compaction/prune').data.shadowedSeqs.pop()],
  ['citations', (_, events) => cut(events).sourceEventSeqs.push(events.length)],
  ['cites what it replaces', (_, events) => Object.assign(cut(events), { sourceEventSeqs: [0] })],
  [
    'system prompt stays',
    (_, events) => {
      cut(events).surfaceOp.startSeq = head(events)
      cut(events).sourceEventSeqs.push(head(events))
    },
  ],
  [
    'system prompt stays',
    (last, events) => {
      last('compaction/prune').data.shadowedRange.start = head(events)
      last('compaction/prune').data.shadowedSeqs.unshift(head(events))
    },
  ],
  [
    'system prompt first',
    (last, events) => {
      const [first, second] = events.slice(head(events)) as [Event, Event]
      Object.assign(second, { ...first, seq: second.seq })
      Object.assign(first, { ...last('user/message'), seq: first.seq })
    },
  ],
  [
    'a result replaces itself',
    (last, events) => Object.assign(cut(events), { type: 'tool/result', data: last('tool/result').data }),
  ],
  ['in a turn', (last) => Object.assign(last('agent/inbox/spliced'), { type: 'request/context' })],
  ['in its step', (last) => drop(last('step/start'))],
  ['next turn', (last) => last('turn/start').data.turn--],
  ['next step', (last) => last('step/start').data.step++],
  ['turn ends after its steps', (last) => drop(last('step/end'))],
  ['every call answered', (last) => drop(last('tool/result'))],
  [
    'distinct call ids',
    (_, events) => asking(events).data.message.content.fill(asking(events).data.message.content[0]),
  ],
  ['call as asked', (last) => Object.assign(last('tool/call').data, { arguments: '{}' })],
  ['result of a call', (last) => drop(last('tool/call'))],
  [
    'compaction within one turn',
    (last) => Object.assign(last('agent/inbox/spliced'), { type: 'compaction/start', data: { compactionId: 'c' } }),
  ],
  [
    'summary of an open compaction',
    (_, events) => Object.assign(cut(events).data.source, { kind: 'compact-checkpoint' }),
  ],
  ["goal's next round", (last) => Object.assign(last('user/message').data.source, { kind: 'goal', round: 2 })],
]

const UNMIGRATABLE: Fault[] = [
  ['unknown type', (last) => Object.assign(last('compaction/prune'), { type: 'rewind/move' })],
  ['unknown source', (_, events) => Object.assign(cut(events).data.source, { kind: 'rewind' })],
  ['extra field in a source', (_, events) => Object.assign(cut(events).data.source, { operation: 1 })],
  ['id of a repair', (last) => Object.assign(last('tool/result').data, { error: { code: 'TOOL_NOT_STARTED' } })],
  ['message before the first step', (_, events) => drop(events[1])],
]

function spoilt(version: Version, spoil: Fault[1]): Event[] {
  const events = sample(version)
  spoil((type) => events.findLast((event) => event.type === type), events)
  return events
}

describe("the checker of DSH's load rules", () => {
  for (const version of [3, 4] as const) {
    it(`accepts a sound log of format ${version}, also one that ends in a step`, () => {
      const events = sample(version)
      assert.doesNotThrow(() => checkLoad(version, events))
      assert.doesNotThrow(() => checkLoad(version, events.slice(0, -2)))
    })

    it(`refuses in format ${version} each fault, by its own rule`, () => {
      for (const [rule, spoil] of FAULTS.filter(([, , only = version]) => only === version))
        assert.throws(() => checkLoad(version, spoilt(version, spoil)), { message: new RegExp(`^${rule}: `) }, rule)
    })

    it(`refuses as format ${version} what the other formats' writers write`, () => {
      for (const other of [0, version === 3 ? 4 : 3] as const) assert.throws(() => checkLoad(version, sample(other)))
    })
  }

  it("refuses what DSH's migration refuses", () => {
    for (const [rule, spoil] of UNMIGRATABLE)
      assert.throws(() => migrate(3, spoilt(0, spoil)), { message: new RegExp(`^${rule}`) }, rule)
  })
})
