import assert from 'node:assert/strict'
import { CORE_TYPES, type Event, type Json, MESSAGE_TYPES, messagesIn, type Version } from './log.ts'

// What DSH's migration does to a format 0 log, and what it refuses. The chunks of a reply are dropped here, where DSH
// moves them into the reply's `stream`.

type Draft = Omit<Event, 'seq' | 'time'>

const PROMPT_PLUGIN = '@deepseek-ai/dsh-system-prompt'
const KNOWN_TYPES = [...CORE_TYPES, 'assistant/chunk', 'tool/code-dispatch-start', 'tool/code-dispatch']
const KNOWN_SOURCES = /^(user|plugin|model|tool|goal|agent-instructions|session-reference|(skill|subagent)-\w+)$/
const PLUGIN_FIELDS = ['kind', 'plugin', 'form', 'summary', 'sections']
const KINDS: Record<string, string> = {
  compact: 'compact-checkpoint',
  'tools-code-mode': 'ptc-mode',
  [PROMPT_PLUGIN]: 'runtime-context',
  ...Object.fromEntries(['plan-mode', 'tool-jobs', 'tool-goal', 'dsh-session-title-llm'].map((name) => [name, name])),
}

function assertMigratable(event: Event): void {
  assert.ok(KNOWN_TYPES.includes(event.type), `unknown type: ${event.type}`)
  for (const { id, source } of messagesIn(event)) {
    assert.match(source.kind, KNOWN_SOURCES, 'unknown source')
    const fields = [...PLUGIN_FIELDS, ...(source.plugin === 'compact' ? ['compactionId', 'sourceCommandId'] : [])]
    const plain =
      Object.keys(source).every((key) => fields.includes(key)) && (source.form === 'notice' || !source.summary)
    assert.ok(source.kind !== 'plugin' || plain, 'extra field in a source')
    if (event.data.error?.code === 'TOOL_NOT_STARTED')
      assert.equal(id.replace(/\d+$/, ''), `interrupted-tool-result-${source.callId}-`, 'id of a repair')
  }
}

/** One format 0 event as `version` spells it. */
export function respell<E extends Draft>(version: Version, original: E): E {
  if (version === 0) return original
  const event = structuredClone(original)
  const { data, surfaceOp: op } = event
  event.type = event.type.replace('tool/code-', 'tool/ptc-')
  if (op?.op) event.surfaceOp = { op: op.op, startSeq: op.start, endSeq: op.end }
  if (event.type === 'request/header') delete data.header.system
  if (event.type === 'assistant/message') {
    data.stream ??= []
    delete event.sourceEventSeqs
  }
  if (version === 3) return event
  for (const message of messagesIn(event)) {
    const { kind, plugin, ...rest } = message.source
    const renamed = message.role === 'system' ? 'system-prompt' : (KINDS[plugin] ?? `plugin:${plugin}`)
    if (kind === 'plugin') message.source = { kind: renamed, ...rest }
    if (kind !== 'tool') continue
    const { type: _, ...answer } = message.content[0]
    Object.assign(message, { role: 'tool' }, answer)
  }
  return event
}

/** In format 0's spelling, for `respell`. With `replacing`, it takes that node's place. */
export function systemMessage(id: string, text: string, place: object, replacing?: number): Draft {
  const source = { kind: 'plugin', plugin: PROMPT_PLUGIN }
  const data = { ...place, message: { id, role: 'system', source, content: text ? [{ type: 'text', text }] : [] } }
  const surfaceOp = replacing === undefined ? 'append' : { op: 'replace', start: replacing, end: replacing }
  return { type: 'system/message', data, surfaceOp, ...(replacing !== undefined && { sourceEventSeqs: [replacing] }) }
}

function renumber(event: Event, seqs: ReadonlyMap<number, number>): Event {
  const one = (seq: number): number => seqs.get(seq) ?? assert.fail(`${event.type} refers to ${seq}, which is gone`)
  const run = (range: Json): Json => ({ ...range, start: one(range.start), end: one(range.end) })
  const { data } = event
  if (event.type === 'assistant/message') delete event.sourceEventSeqs
  if (event.sourceEventSeqs) event.sourceEventSeqs = event.sourceEventSeqs.map(one)
  if (event.surfaceOp?.op) event.surfaceOp = run(event.surfaceOp)
  if (data.shadowedRange) data.shadowedRange = run(data.shadowedRange)
  if (data.sourceEventSeq !== undefined) data.sourceEventSeq = one(data.sourceEventSeq)
  for (const list of ['shadowedSeqs', 'messageSeqs']) if (data[list]) data[list] = data[list].map(one)
  return event
}

export function migrate(version: 3 | 4, events: readonly Event[]): Event[] {
  const migrated: Event[] = []
  const seqs = new Map<number, number>()
  let [prompt, place] = ['', {}]
  let head: number | undefined
  for (const event of events) {
    const emit = (draft: Draft): number =>
      migrated.push(respell(version, { ...draft, seq: migrated.length, time: event.time })) - 1
    assertMigratable(event)
    if (event.type === 'assistant/chunk') continue
    if (event.type === 'request/header' && (event.data.header.system ?? '') !== prompt) {
      prompt = event.data.header.system ?? ''
      head = emit(systemMessage(`system-${event.seq}`, prompt, place, head))
    }
    assert.ok(head !== undefined || !MESSAGE_TYPES.includes(event.type), 'message before the first step')
    seqs.set(event.seq, emit(renumber(structuredClone(event), seqs)))
    if (event.type !== 'step/start') continue
    place = event.data
    head ??= emit(systemMessage('system', '', place))
  }
  return migrated
}
