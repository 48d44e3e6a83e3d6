import { ownId } from '../../../../host-plugin/src/plugin/conversation/ids.ts'
import { isPrompt, originals } from '../../../../host-plugin/src/plugin/conversation/nodes.ts'
import { planConversation, resolveTarget } from '../../../../host-plugin/src/plugin/conversation/plan.ts'
import { ownMessage } from '../../../../host-plugin/src/plugin/dsh/messages.ts'
import type { SessionLog } from '../../../../host-plugin/src/plugin/dsh/session-log.ts'
import { filterRequests } from '../../../../host-plugin/src/plugin/dsh/wire-filter.ts'
import { activeMark, messageOrigin, originId, regionFrom } from '../../../../host-plugin/src/plugin/fold/region.ts'
import type { Scope, Target } from '../../../../host-plugin/src/protocol/index.ts'
import { type Event, type Json, messageOf, surfaceOf, type Version } from './log.ts'
import { respell, systemMessage } from './migrate.ts'
import { batchOn, readLog } from './reading.ts'

export const text = (words: string) => ({ type: 'text', text: words })

/** The messages that the plugin's filter lets through to the provider. */
export function filtered(messages: Json[]): Json[] {
  let listener: Json
  const stream = (options: Json): Json => listener(options, () => options.messages)
  filterRequests({ on: (_: string, added: Json) => (listener = added), llm: { stream } } as Json)
  return stream({ messages })
}

/** A log in one format. This class plays DSH's loop, and the plugin's own code writes Rewind's part. */
export class Stage {
  readonly version: Version
  readonly events: Event[] = []
  readonly log: SessionLog
  private place = { turn: 0, step: 0 }
  private unanswered: Json[] = []

  constructor(version: Version) {
    this.version = version
    this.log = readLog(version, [])
  }

  /** Adds one of DSH's events, given in format 0's spelling. */
  add(type: string, data: object, placement: object = {}): number {
    this.take([respell(this.version, { type, seq: this.events.length, time: 0, data, ...placement })])
    return this.events.length - 1
  }

  /** The conversation as the provider gets it. */
  get request(): Json[] {
    const messages = filtered(surfaceOf(this.events).map(messageOf))
    return messages
      .filter(({ role }) => role !== 'system' && role !== 'developer')
      .map(({ id, source, ...sent }) => sent)
  }

  turn(play: () => void, kind = 'completed'): void {
    this.place = { turn: this.place.turn + 1, step: 0 }
    this.add('turn/start', { turn: this.place.turn })
    play()
    this.add('turn/end', { turn: this.place.turn, reason: { kind } })
  }

  step(play: () => void): void {
    this.place = { ...this.place, step: this.place.step + 1 }
    this.add('step/start', this.place)
    if (this.version > 0 && surfaceOf(this.events).length === 0) this.system('You are an agent.')
    play()
    while (this.unanswered.length > 0) this.result()
    this.add('step/end', this.place)
  }

  /** A turn of one prompt, whose id is its text: a step for each of `steps`, and a last word. */
  exchange(prompt: string, ...steps: (() => void)[]): void {
    this.turn(() => {
      for (const [index, play] of [...steps, () => this.reply([text(`Done: ${prompt}`)])].entries()) {
        this.step(() => {
          if (index === 0) this.user(prompt)
          play()
        })
      }
    })
  }

  system(words: string, replacing?: number): number {
    const { type, data, ...placement } = systemMessage(this.newId(), words, this.place, replacing)
    return this.add(type, data, placement)
  }

  developer(toolName: string): void {
    const content = [{ type: 'tool-removal', toolName }]
    const message = { id: this.newId(), role: 'developer', source: { kind: 'tool-registry' }, content }
    this.add('developer/message', { ...this.place, message }, { surfaceOp: 'append' })
  }

  user(id: string, attachments: object[] = [], source: object = { kind: 'user' }): void {
    this.add('user/message', { id, role: 'user', content: [text(id), ...attachments], source }, { surfaceOp: 'append' })
  }

  reply(blocks: object[], ...tools: string[]): void {
    const id = this.newId()
    this.unanswered = tools.map((name, n) => ({ type: 'tool-call', id: `${id}-${n}`, name, arguments: `{"n":${n}}` }))
    const source = { kind: 'model', provider: 'deepseek', model: 'flash' }
    const message = { id, role: 'assistant', content: [...blocks, ...this.unanswered], source }
    const stream = this.version > 0 && {
      stream: [{ type: 'chunk', time: 0, chunk: { type: 'finish', reason: { kind: 'stop' } } }],
    }
    const usage = { inputTokens: 9, outputTokens: 1 }
    this.add('assistant/message', { ...this.place, message, usage, ...stream }, { surfaceOp: 'append' })
  }

  /** Runs the next call. `during` happens between its start and its result. */
  result({ failed = false, content = [text('Found.')] as object[], during = () => {} } = {}): void {
    const { id: callId, name, arguments: args } = this.unanswered.shift()
    const call = this.add('tool/call', { ...this.place, callId, name, arguments: args })
    during()
    const error = failed ? { name: 'ToolError', code: 'FAILED' } : undefined
    this.answer(this.newId(), callId, content, error, { sourceEventSeqs: [call] })
  }

  /** What DSH writes, after a crash or at a fork, for the calls that had not begun. */
  repair(cause: 'interrupted' | 'forked', calls = this.unanswered.splice(0)): void {
    const error = { name: 'ToolNotStartedError', code: 'TOOL_NOT_STARTED' }
    const content = [text('Never begun.')]
    for (const { id } of calls) this.answer(`${cause}-tool-result-${id}-${this.events.length}`, id, content, error)
  }

  /** Shortens the last result on the surface, as DSH's pruner does. Needs an open turn. */
  prune(): void {
    const { seq, data } = structuredClone(
      surfaceOf(this.events).findLast(({ type }) => type === 'tool/result') as Event,
    )
    Object.assign(this.version === 4 ? data.message : data.message.content[0], { content: [text('Pruned.')] })
    this.add('compaction/prune', {
      shadowedRange: { start: seq, end: seq },
      shadowedSeqs: [seq],
      shadowedTokenCount: 1,
    })
    const { surfaceOp } = respell(this.version, {
      type: '',
      data: {},
      surfaceOp: { op: 'replace', start: seq, end: seq },
    })
    this.take([{ type: 'tool/result', seq: this.events.length, time: 0, data, surfaceOp, sourceEventSeqs: [seq] }])
  }

  /** Replaces all but the system prompt with a summary, as `/compact` does. */
  compact(): void {
    const nodes = surfaceOf(this.events).slice(this.version > 0 ? 1 : 0)
    const [shadowedSeqs, compactionId] = [nodes.map(({ seq }) => seq), this.newId()]
    const shadowedRange = { start: shadowedSeqs[0], end: shadowedSeqs.at(-1) }
    const summary = [text('Summary.')]
    const source = { kind: 'plugin', plugin: 'compact', compactionId }
    const model = { provider: 'deepseek', model: 'flash' }
    this.add('compaction/start', { compactionId, turn: null })
    this.add('compaction/summary', {
      compactionId,
      summary,
      shadowedRange,
      shadowedSeqs,
      shadowedTokenCount: 1,
      ...model,
    })
    const placement = { surfaceOp: { op: 'replace', ...shadowedRange }, sourceEventSeqs: shadowedSeqs }
    this.add('user/message', { id: this.newId(), role: 'user', content: summary, source }, placement)
    this.add('compaction/end', { compactionId, turn: null })
  }

  /** With `crash`, a first control turn dies just after the first copy that has calls. */
  move(target: Target, { scope = 'both' as Scope, notice = '', crash = false } = {}): void {
    const { timeline } = this.log
    const plan = planConversation(timeline, resolveTarget(timeline, target, scope), timeline.head)
    const operationId = this.newId()
    const batch = () => batchOn(this.log).move(this.place.turn, plan, operationId)
    if (crash) this.controlTurn(() => this.dieDuring(batch().events), 'interrupted')
    this.controlTurn(() => {
      this.take((notice ? batch().notice(notice, notice) : batch()).events)
      if (plan.side?.todos) this.add('todo/write', { todos: plan.side.todos })
    })
  }

  /** Folds from a message in a control turn, or from the open mark at once. */
  fold(messageId?: string): void {
    const { timeline } = this.log
    const origin = messageId ? messageOrigin(timeline, messageId) : activeMark(timeline)
    const { items, nodes } = regionFrom(timeline, origin)
    const id = ownId({ kind: 'fold', operationId: this.newId(), ref: originId(origin) })
    const keeping = originals(nodes).flatMap((node) => (isPrompt(node) ? node.item : []))
    const write = () =>
      this.take(
        batchOn(this.log).report(this.place.turn, items, { id, text: 'Report.', summary: 'Folded', keeping }).events,
      )
    if (messageId) this.controlTurn(write)
    else write()
  }

  nudge(): void {
    const id = ownId({ kind: 'nudge', operationId: this.newId(), ref: originId(activeMark(this.log.timeline)) })
    const data = this.deliver('next-step', ownMessage(this.log.format, id, 'Fold now.', 'A checkpoint is open'))
    this.take([{ type: 'user/message', seq: this.events.length, time: 0, data, surfaceOp: 'append' }])
  }

  private controlTurn(write: () => void, kind = 'blocked'): void {
    this.deliver(
      'next-turn',
      ownMessage(this.log.format, ownId({ kind: 'ticket', operationId: this.newId(), ref: '' }), 'Ticket.'),
    )
    this.turn(write, kind)
  }

  private dieDuring(events: readonly Event[]): void {
    const callsOf = ({ data }: Event): Json[] =>
      data.message?.content.filter(({ type }: Json) => type === 'tool-call') ?? []
    const last = events.find((event) => callsOf(event).length > 0)
    this.take(events.filter(({ seq }) => seq <= (last?.seq ?? Number.POSITIVE_INFINITY)))
    if (!last) return
    this.place = { turn: last.data.turn, step: last.data.step }
    this.repair('interrupted', callsOf(last))
    this.add('step/end', this.place)
  }

  private deliver(target: string, message: object): object {
    const data = { target, start: 0, inserted: [message] }
    this.take([{ type: 'agent/inbox/spliced', seq: this.events.length, time: 0, data }])
    this.add('agent/inbox/spliced', { target, start: 0, removedCount: 1, inserted: [] })
    return message
  }

  private answer(id: string, callId: string, content: object[], error?: object, cited?: object): void {
    const block = { type: 'tool-result', toolCallId: callId, content, isError: error !== undefined }
    const message = { id, role: 'user', content: [block], source: { kind: 'tool', callId } }
    this.add('tool/result', { ...this.place, message, ...(error && { error }) }, { surfaceOp: 'append', ...cited })
  }

  private take(events: readonly Event[]): void {
    for (const event of events) {
      this.events.push(event)
      this.log.read(event as Json)
    }
  }

  private newId(): string {
    return `m${this.events.length}`
  }
}
