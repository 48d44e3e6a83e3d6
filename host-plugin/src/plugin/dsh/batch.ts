import type { ContentBlock, Message, UserMessage } from '@deepseek-ai/dsh-llm'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { Item } from '../conversation/entries.ts'
import { copyId, ownId } from '../conversation/ids.ts'
import type { Node } from '../conversation/nodes.ts'
import type { ConversationPlan } from '../conversation/plan.ts'
import { planRewrite } from '../conversation/rewrite.ts'
import { eventOf, messageIn } from './events.ts'
import type * as Later from './later.ts'
import { rebranded } from './later.ts'
import { mapCallIds, ownMessage } from './messages.ts'
import type { SessionLog } from './session-log.ts'

/** Only a DSH without this plugin sends it to the model. Empty text would make strict providers refuse every request. */
const PLACEHOLDER = 'The user rewound the session at this point.'
const APPEND = { surfaceOp: 'append' }
const ATTACHMENTS: ReadonlySet<string> = new Set(['image', 'file'])

export interface Report {
  readonly id: string
  readonly text: string
  readonly summary: string
  /** The user's messages, whose attachments stay with the report. */
  readonly prompts: readonly Item[]
}

/** The events that one write adds to a log, numbered and in that log's format. Planning them changes nothing. */
export class Batch {
  readonly events: SessionEvent[] = []
  private readonly log: SessionLog
  private readonly tokensOf: (items: readonly Item[]) => number
  /** How many steps it has begun. */
  private steps = 0

  constructor(log: SessionLog, tokensOf: (items: readonly Item[]) => number) {
    this.log = log
    this.tokensOf = tokensOf
  }

  /** Gives the event's seq. */
  add(type: string, data: object, placement?: object): number {
    const seq = this.log.length + this.events.length
    this.events.push({ type, seq, time: Date.now(), data, ...placement } as SessionEvent)
    return seq
  }

  /** Makes the surface equal to the plan's. Needs an open turn that has had no step. */
  move(turn: number, plan: ConversationPlan, operationId: string): this {
    const { format, timeline } = this.log
    const serial = timeline.placeholders + 1
    const { cut, copies } = planRewrite(timeline.surface, plan.surface)
    const id = ownId({ kind: plan.kind, operationId, ref: plan.ref }, serial)
    const items = cut.map((slot) => slot.item)
    this.replace(items, ownMessage(format, id, PLACEHOLDER))
    this.renewSystemPrompt(turn, items)
    this.copy(turn, copies, (original) => copyId(original, serial))
    return this
  }

  notice(text: string, summary: string): this {
    this.replace([], ownMessage(this.log.format, crypto.randomUUID(), text, summary))
    return this
  }

  /** Needs an open step, or an open turn that has had none. */
  report(turn: number, region: readonly Item[], { id, text, summary, prompts }: Report): this {
    const attachments: ContentBlock[] = prompts.flatMap((item) =>
      messageIn(eventOf(item)).content.filter((block) => ATTACHMENTS.has(block.type)),
    )
    this.replace(region, ownMessage(this.log.format, id, text, summary, attachments))
    this.renewSystemPrompt(turn, region)
    return this
  }

  /**
   * From 0.2.3 on, a later system message holds only the sections that changed, and DSH reads from the log, not from the
   * surface, which ones the model has. One without `sections` makes it send the whole prompt again.
   */
  private renewSystemPrompt(turn: number, cut: readonly Item[]): void {
    if (!cut.some((item) => item.role === 'system' && 'sections' in messageIn(eventOf(item)).source)) return
    const open = this.log.open?.step
    const step = open ?? ++this.steps
    const message: Later.SystemMessage = {
      id: rebranded(crypto.randomUUID()),
      role: 'system',
      content: [],
      source: { kind: 'system-prompt' },
    }
    if (!open) this.add('step/start', { turn, step })
    this.add('system/message', { turn, step, message }, APPEND)
    if (!open) this.add('step/end', { turn, step })
  }

  /** Puts `message` in the place of `cut`, a run of the surface; with nothing to cut, at the end. */
  private replace(cut: readonly Item[], message: UserMessage): void {
    const shadowedSeqs = cut.map((item) => item.seq)
    const [start, end] = [shadowedSeqs[0], shadowedSeqs.at(-1)]
    if (start === undefined || end === undefined) {
      this.add('user/message', message, APPEND)
      return
    }
    const shadowedRange = { start, end }
    // DSH's meters learn what a replacement saves from the event just before it.
    this.add('compaction/prune', { shadowedRange, shadowedSeqs, shadowedTokenCount: this.tokensOf(cut) })
    this.add('user/message', message, {
      surfaceOp: this.log.format.replacing(shadowedRange),
      sourceEventSeqs: shadowedSeqs,
    })
  }

  /** Shadowed nodes cannot come back, but copies give the same request. Each assistant message gets a step. */
  private copy(turn: number, nodes: readonly Node[], rename: (id: string) => string): void {
    const { format } = this.log
    let step = this.steps
    /** The calls of the open step that have no result yet. */
    let waiting: Map<string, Item['calls'][number]> | undefined
    const endStep = (): void => {
      if (waiting) this.add('step/end', { turn, step })
      waiting = undefined
    }
    for (const { key, item } of nodes) {
      const event = eventOf(item)
      const message: Message = { ...mapCallIds(messageIn(event), rename), id: rename(key) as Message['id'] }
      if (event.type === 'tool/result') {
        const callId = rename(item.answers?.callId ?? '')
        const { name = '', arguments: args = '' } = waiting?.get(callId) ?? {}
        waiting?.delete(callId)
        const call = this.add('tool/call', { turn, step, callId, name, arguments: args })
        // DSH accepts this code only under the message id that its own repair gave. The model never sees it.
        const { error, ...data } = event.data
        const failure = error && error.code !== 'TOOL_NOT_STARTED' ? { error } : {}
        this.add('tool/result', { ...data, ...failure, turn, step, message }, { ...APPEND, sourceEventSeqs: [call] })
      } else if (event.type === 'user/message') {
        if (!waiting?.size) endStep()
        // DSH counts each message from a goal as that goal's next round, and fails on a round that comes twice.
        const source = message.source.kind === 'goal' ? format.ownSource : message.source
        this.add('user/message', { ...message, source }, APPEND)
      } else {
        endStep()
        this.add('step/start', { turn, step: ++step })
        waiting = new Map(item.calls.map((call) => [rename(call.id), call]))
        // Without `usage`, which was counted once already.
        const { usage: _, ...data } = event.data
        this.add('assistant/message', { ...data, ...format.unstreamed, turn, step, message }, APPEND)
      }
    }
    endStep()
  }
}
