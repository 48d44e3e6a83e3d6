import { ownId } from '../../../../host-plugin/src/plugin/conversation/ids.ts'
import { isPrompt, originals } from '../../../../host-plugin/src/plugin/conversation/nodes.ts'
import { planConversation, resolveTarget } from '../../../../host-plugin/src/plugin/conversation/plan.ts'
import { ownMessage } from '../../../../host-plugin/src/plugin/dsh/messages.ts'
import type { SessionLog } from '../../../../host-plugin/src/plugin/dsh/session-log.ts'
import { filterRequests } from '../../../../host-plugin/src/plugin/dsh/wire-filter.ts'
import { activeMark, messageOrigin, originId, regionFrom } from '../../../../host-plugin/src/plugin/fold/region.ts'
import type { Scope, Target } from '../../../../host-plugin/src/protocol/index.ts'
import { checkedSession, RELEASES } from '../../../later-dsh/releases.ts'
import { type Draft, type Event, inFormat3, inFormat4, type Json, type Version } from './log.ts'
import { batchOn } from './reading.ts'

export const text = (words: string) => ({ type: 'text', text: words })

/** The messages that the plugin's filter lets through to the provider. */
export function filtered(messages: Json[]): Json[] {
  let listener: Json
  const stream = (options: Json): Json => listener(options, () => options.messages)
  filterRequests({ on: (_: string, added: Json) => (listener = added), llm: { stream } } as Json)
  return stream({ messages })
}

/**
 * A real `Session` of the release that writes one format, under that release's invariants. This class plays DSH's loop,
 * which is not published, and the plugin's adapter, loaded with that release's packages, writes Rewind's part.
 */
export class Stage {
  readonly version: Version
  readonly ctx: Json
  readonly session: Json
  readonly log: SessionLog
  private place = { turn: 0, step: 0 }
  private unanswered: Json[] = []

  constructor(version: Version, options?: object) {
    const { ctx, session } = checkedSession(version, options)
    this.version = version
    this.ctx = ctx
    this.session = session
    this.log = new RELEASES[version].rewind.Sessions(
      ctx,
      () => 'checkpoint',
      () => {},
    ).logOf(this)
  }

  get events(): Event[] {
    return this.version === 0 ? this.session.events : this.session.snapshotEvents()
  }

  /** The events whose messages the model sees, in order. */
  get surface(): Event[] {
    const { events } = this
    return this.session.surface.nodes.map((seq: number) => events[seq])
  }

  /** The conversation as the provider gets it. */
  get request(): Json[] {
    return filtered(this.session.deriveMessages())
      .filter(({ role }) => role !== 'system' && role !== 'developer')
      .map(({ id, source, ...sent }) => sent)
  }

  /** Adds one of DSH's events, given in format 0's spelling. */
  add(type: string, data: object, placement: object = {}): number {
    const third = this.version > 0 ? inFormat3({ type, data, ...placement }) : { type, data, ...placement }
    return this.append(this.version > 3 ? inFormat4(third) : third)
  }

  turn(play: () => void, kind = 'completed'): void {
    this.place = { turn: this.log.turn + 1, step: 0 }
    this.add('turn/start', { turn: this.place.turn })
    play()
    this.add('turn/end', { turn: this.place.turn, reason: { kind } })
  }

  step(play: () => void): void {
    this.place = { ...this.place, step: this.place.step + 1 }
    this.add('step/start', this.place)
    if (this.version > 0 && this.surface.length === 0) this.system('You are an agent.')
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

  /** With `replacing`, it takes that node's place. `sections` is what DSH adds to its source from 0.2.3 on. */
  system(words: string, replacing?: number, sections?: object): number {
    const source = { kind: 'plugin', plugin: '@deepseek-ai/dsh-system-prompt', ...(sections && { sections }) }
    const message = { id: this.newId(), role: 'system', source, content: words ? [text(words)] : [] }
    const placement =
      replacing === undefined
        ? { surfaceOp: 'append' }
        : { surfaceOp: { op: 'replace', start: replacing, end: replacing }, sourceEventSeqs: [replacing] }
    return this.add('system/message', { ...this.place, message }, placement)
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

  /** Answers the calls that have not begun as DSH does after a crash, or in format 4 at a fork. */
  repair(): void {
    const { interruptedTurnClosers, buildForkSeed } = RELEASES[this.version].dsh
    const { events } = this
    const closers = buildForkSeed?.(events, events.length - 1).slice(events.length) ?? interruptedTurnClosers(events)
    for (const closer of closers.filter(({ type }: Event) => type === 'tool/result')) this.append(closer)
    this.unanswered = []
  }

  /** Shortens the last result on the surface, as DSH's pruner does. Needs an open turn. */
  prune(): void {
    const { seq, data } = structuredClone(this.surface.findLast(({ type }) => type === 'tool/result') as Event)
    Object.assign(this.version === 4 ? data.message : data.message.content[0], { content: [text('Pruned.')] })
    this.add('compaction/prune', {
      shadowedRange: { start: seq, end: seq },
      shadowedSeqs: [seq],
      shadowedTokenCount: 1,
    })
    const draft = {
      type: 'tool/result',
      data,
      surfaceOp: { op: 'replace', start: seq, end: seq },
      sourceEventSeqs: [seq],
    }
    this.append(this.version > 0 ? inFormat3(draft) : draft)
  }

  /** Replaces all but the system prompt with a summary, as `/compact` does. */
  compact(): void {
    const nodes = this.surface.slice(this.version > 0 ? 1 : 0)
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
    const { ctx, log } = this
    const { rehearseMove, writeMove, writeNotice, writeTodos } = RELEASES[this.version].rewind
    const plan = planConversation(log.timeline, resolveTarget(log.timeline, target, scope), log.timeline.head)
    const operationId = this.newId()
    rehearseMove(ctx, this, log, plan)
    if (crash) this.dieDuring((turn) => batchOn(log).move(turn, plan, operationId).events)
    this.controlTurn(() => {
      writeMove(ctx, this, log, this.place.turn, plan, operationId)
      if (notice) writeNotice(ctx, this, log, notice, notice)
      writeTodos(this, plan.side?.todos)
    })
  }

  /** Folds from a message in a control turn, or from the open mark at once. */
  fold(messageId?: string): void {
    const { timeline } = this.log
    const origin = messageId ? messageOrigin(timeline, messageId) : activeMark(timeline)
    const { items, nodes } = regionFrom(timeline, origin)
    const id = ownId({ kind: 'fold', operationId: this.newId(), ref: originId(origin) })
    const prompts = originals(nodes).flatMap((node) => (isPrompt(node) ? node.item : []))
    const report = { id, text: 'Report.', summary: 'Folded', prompts }
    const write = RELEASES[this.version].rewind.prepareReport(this.ctx, this, this.log, items, report)
    if (messageId) this.controlTurn(write)
    else write()
  }

  nudge(): void {
    const id = ownId({ kind: 'nudge', operationId: this.newId(), ref: originId(activeMark(this.log.timeline)) })
    const data = this.deliver('next-step', ownMessage(this.log.format, id, 'Fold now.', 'A checkpoint is open'))
    this.append({ type: 'user/message', data, surfaceOp: 'append' })
  }

  private controlTurn(write: () => void): void {
    const id = ownId({ kind: 'ticket', operationId: this.newId(), ref: '' })
    this.deliver('next-turn', ownMessage(this.log.format, id, 'Ticket.'))
    this.turn(write, 'blocked')
  }

  /** DSH's own repair then closes the turn. */
  private dieDuring(planned: (turn: number) => readonly Event[]): void {
    this.place = { turn: this.log.turn + 1, step: 0 }
    this.add('turn/start', { turn: this.place.turn })
    for (const event of planned(this.place.turn)) {
      this.append(event)
      if (event.data.message?.content.some(({ type }: Json) => type === 'tool-call')) break
    }
    for (const closer of RELEASES[this.version].dsh.interruptedTurnClosers(this.events)) this.append(closer)
  }

  private deliver(target: string, message: object): object {
    this.append({ type: 'agent/inbox/spliced', data: { target, start: 0, inserted: [message] } })
    this.add('agent/inbox/spliced', { target, start: 0, removedCount: 1, inserted: [] })
    return message
  }

  private answer(id: string, callId: string, content: object[], error?: object, cited?: object): void {
    const block = { type: 'tool-result', toolCallId: callId, content, isError: error !== undefined }
    const message = { id, role: 'user', content: [block], source: { kind: 'tool', callId } }
    this.add('tool/result', { ...this.place, message, ...(error && { error }) }, { surfaceOp: 'append', ...cited })
  }

  private append({ type, data, surfaceOp, sourceEventSeqs }: Draft): number {
    return this.session.append(type, data, surfaceOp && { surfaceOp, sourceEventSeqs }).seq
  }

  private newId(): string {
    return `m${this.session.seq}`
  }
}
