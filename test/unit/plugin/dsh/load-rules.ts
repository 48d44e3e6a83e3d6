import { isDeepStrictEqual } from 'node:util'
import { CORE_TYPES, type Event, type Json, MESSAGE_TYPES, messageOf, messagesIn } from './log.ts'

// What DSH 0.1.5 (format 3) and 0.1.7 (format 4) demand of a log as they load it, as far as Rewind's writes can touch it.

type Need = (holds: unknown, rule: string) => void
/** Makes a reader, which gets each event in order. */
type Rules = (need: Need, version: 3 | 4) => (event: Event) => void

const envelopes: Rules = (need, version) => {
  const added = ['system/message', 'assistant/attempt', 'tool/ptc-dispatch-start', 'tool/ptc-dispatch']
  const known = [...CORE_TYPES, ...added, ...(version === 4 ? ['developer/message', 'image/offload'] : [])]
  let next = 0
  return (event) => {
    const placement = MESSAGE_TYPES.includes(event.type) ? ['surfaceOp', 'sourceEventSeqs'] : []
    const fields = ['type', 'seq', 'time', 'data', ...placement]
    need(known.includes(event.type), 'known type')
    need(event.seq === next++, 'dense seqs')
    need(
      Object.keys(event).every((key) => fields.includes(key)),
      'no other fields',
    )
    need(isDeepStrictEqual(event, JSON.parse(JSON.stringify(event))), 'plain JSON')
    if (event.type === 'request/header') need(!('system' in event.data.header), 'no prompt in a header')
  }
}

const messages: Rules = (need, version) => (event) => {
  for (const { id, source, content } of messagesIn(event)) {
    need(typeof id === 'string' && id && source?.kind && Array.isArray(content), 'whole message')
    if (version === 3) continue
    need(source.kind !== 'plugin', 'no plugin source')
    need(!content.some((block: Json) => block.type === 'tool-result'), 'no result block')
  }
  if (!MESSAGE_TYPES.includes(event.type)) return
  const message = messageOf(event)
  const role = event.type === 'tool/result' && version === 3 ? 'user' : event.type.split('/')[0]
  need(message.role === role, 'role of its event')
  if (event.type === 'assistant/message') {
    need(Array.isArray(event.data.stream), 'stream')
    need(message.source.kind === 'model' && message.source.provider && message.source.model, 'model source')
    need(!event.sourceEventSeqs, 'assistant cites nothing')
  } else if (event.type === 'tool/result') {
    const answer = version === 3 ? message.content[0] : message
    need(version === 4 || (message.content.length === 1 && answer.type === 'tool-result'), 'one result block')
    need(message.source.kind === 'tool' && message.source.callId === answer.toolCallId, 'one call id')
    need(!event.data.error || answer.isError === true, 'error only on a failure')
    if (event.data.error?.code === 'TOOL_NOT_STARTED' && message.id.startsWith('forked-tool-result-'))
      need(message.id === `forked-tool-result-${answer.toolCallId}-${event.seq}`, "a fork's own repair")
  }
}

const surface: Rules = (need) => {
  const nodes: Event[] = []
  const span = (start: number, end: number): Event[] => {
    const [first = -1, last = -1] = [start, end].map((seq) => nodes.findIndex((node) => node.seq === seq))
    need(first >= 0 && last >= first, 'run of the surface')
    return nodes.slice(first, last + 1)
  }
  const holdsHead = (run: Event[]): boolean => run[0] === nodes[0] && nodes[0]?.type === 'system/message'
  return (event) => {
    const { type, data, seq, surfaceOp: op, sourceEventSeqs: cited } = event
    if (type === 'compaction/prune' || type === 'compaction/summary') {
      const run = span(data.shadowedRange.start, data.shadowedRange.end)
      need(run.map((node) => node.seq).join() === data.shadowedSeqs.join(), 'exact shadowed seqs')
      need(!holdsHead(run), 'system prompt stays')
    }
    if (!MESSAGE_TYPES.includes(type)) return
    if (cited) need(cited.length > 0 && new Set(cited.filter((each) => each < seq)).size === cited.length, 'citations')
    if (type === 'system/message') need((nodes[0] ?? event).type === type, 'system prompt first')
    if (op === 'append') return void nodes.push(event)
    need(
      Object.keys(op ?? {})
        .sort()
        .join() === 'endSeq,op,startSeq' && op.op === 'replace',
      'surfaceOp keys',
    )
    const run = span(op.startSeq, op.endSeq)
    need(
      run.every((node) => cited?.includes(node.seq)),
      'cites what it replaces',
    )
    need(!holdsHead(run) || (type === 'system/message' && run.length === 1), 'system prompt stays')
    if (type === 'tool/result')
      need(run.length === 1 && run[0]?.data.message?.id === data.message.id, 'a result replaces itself')
    nodes.splice(nodes.indexOf(run[0] as Event), run.length, event)
  }
}

/** A user's message may stand anywhere, and a turn may be open at the log's end. */
const lifecycle: Rules = (need) => {
  const IN_STEP = /^(system|developer|assistant)\/|^tool\/(call|result)$|^step\/end$/
  const calls = new Map<string, { block: Json; started: boolean }>()
  let [turn, step, inTurn, inStep] = [0, 0, false, false]
  return ({ type, data, surfaceOp, sourceEventSeqs }) => {
    const rewritten = type === 'tool/result' && surfaceOp !== 'append'
    if (rewritten || /^request\/|^tool\/ptc-/.test(type)) return need(inTurn, 'in a turn')
    if (IN_STEP.test(type)) need(inStep && data.turn === turn && data.step === step, 'in its step')
    if (type === 'turn/start') {
      need(!inTurn && data.turn === ++turn, 'next turn')
      step = 0
    } else if (type === 'turn/end') need(inTurn && !inStep && data.turn === turn, 'turn ends after its steps')
    else if (type === 'step/start') need(inTurn && !inStep && data.turn === turn && data.step === ++step, 'next step')
    else if (type === 'step/end') need(calls.size === 0, 'every call answered')
    else if (type === 'assistant/message') {
      for (const block of data.message.content.filter((each: Json) => each.type === 'tool-call')) {
        need(!calls.has(block.id), 'distinct call ids')
        calls.set(block.id, { block, started: false })
      }
    } else if (type === 'tool/call') {
      const call = calls.get(data.callId)
      const asked = call?.block.name === data.name && call?.block.arguments === data.arguments
      need(asked && !call?.started, 'call as asked')
      if (call) call.started = true
    } else if (type === 'tool/result') {
      const { id, source } = data.message
      const repairId = id.replace(/^(interrupted|forked)-|-\d+$/g, '') === `tool-result-${source.callId}`
      const repair = data.error?.code === 'TOOL_NOT_STARTED' && repairId && !sourceEventSeqs
      need(calls.get(source.callId)?.started || (calls.has(source.callId) && repair), 'result of a call')
      calls.delete(source.callId)
    }
    if (type.startsWith('turn/')) inTurn = type === 'turn/start'
    if (type.startsWith('step/')) inStep = type === 'step/start'
  }
}

const ownership: Rules = (need) => {
  const rounds = new Map<string, number>()
  let compaction: string | undefined
  return ({ type, data, surfaceOp }) => {
    if (type === 'compaction/start') compaction = data.compactionId
    else if (type === 'compaction/end') compaction = undefined
    else if (type.startsWith('turn/')) need(!compaction, 'compaction within one turn')
    if (type !== 'user/message') return
    const { kind, plugin, compactionId, goalId, round } = data.source
    if (surfaceOp !== 'append' && (kind === 'compact-checkpoint' || plugin === 'compact'))
      need(compaction && compaction === compactionId, 'summary of an open compaction')
    if (kind !== 'goal') return
    need(round === (rounds.get(goalId) ?? 0) + 1, "goal's next round")
    rounds.set(goalId, round)
  }
}

/** Throws `<rule>: <type> at <seq>` for the first rule that the log breaks. */
export function checkLoad(version: 3 | 4, events: readonly Event[]): void {
  let at: Event | undefined
  const need: Need = (holds, rule) => {
    if (!holds) throw new Error(`${rule}: ${at?.type} at ${at?.seq}`)
  }
  const readers = [envelopes, messages, surface, lifecycle, ownership].map((rules) => rules(need, version))
  for (at of events) for (const read of readers) read(at)
}
