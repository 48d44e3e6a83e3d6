import type { CallId, MessageId, UserMessage } from '@deepseek-ai/dsh-llm'
import { deriveEventMessage, type Session, type TodoItem } from '@deepseek-ai/dsh-session'
import type { Item } from '../timeline/entries.ts'
import { copyId, ownId } from '../timeline/ids.ts'
import type { Journey } from '../timeline/journey.ts'
import type { Node } from '../timeline/nodes.ts'
import { planRewrite } from '../timeline/rewrite.ts'
import { eventOf, messageIn } from './events.ts'
import { mapCallIds, ownMessage } from './messages.ts'
import type { SessionLog } from './session-log.ts'
import type { Agent, Context } from './types.ts'

/** Only a DSH without this plugin sends it to the model. Empty text would make strict providers refuse every request. */
const PLACEHOLDER = 'The user rewound the session at this point.'
const CHARS_PER_TOKEN = 4

/** DSH's estimate of what these items cost in a request. */
function tokensOf(ctx: Context, items: readonly Item[]): number {
  const meter = ctx.get('tokenMeter')
  const messages = items.flatMap((item) => deriveEventMessage(eventOf(item)) ?? [])
  return messages.reduce((sum, message) => sum + (meter?.estimateMessage(message) ?? 0), 0)
}

/** What a request with this surface would cost, system prompt and tools included. */
export function priceOf(ctx: Context, log: SessionLog, surface: readonly Node[]): number {
  const { system = '', tools = [] } = log.request ?? {}
  const header = Math.ceil((system.length + JSON.stringify(tools).length) / CHARS_PER_TOKEN)
  return (
    header +
    tokensOf(
      ctx,
      surface.map((node) => node.item),
    )
  )
}

/** Puts `message` in the place of `cut`, a run of the surface; with nothing to cut, at the end. */
export function replaceRun(ctx: Context, { session }: Agent, cut: readonly Item[], message: UserMessage): void {
  const shadowedSeqs = cut.map((item) => item.seq)
  const [start, end] = [shadowedSeqs[0], shadowedSeqs.at(-1)]
  if (start === undefined || end === undefined) {
    session.append('user/message', message, { surfaceOp: 'append' })
    return
  }
  // DSH's meters learn what a replacement saves from the event just before it.
  session.append('compaction/prune', {
    shadowedRange: { start, end },
    shadowedSeqs,
    shadowedTokenCount: tokensOf(ctx, cut),
  })
  session.append('user/message', message, { surfaceOp: { op: 'replace', start, end }, sourceEventSeqs: shadowedSeqs })
}

/** Shadowed nodes cannot come back, but copies give the same request. Each assistant message gets a step. */
function appendCopies(session: Session, turn: number, nodes: readonly Node[], serial: number): void {
  const copy = (id: string): string => copyId(id, serial)
  let step = 0
  let asked: Item | undefined
  const endStep = (): void => {
    if (asked) session.append('step/end', { turn, step })
    asked = undefined
  }
  try {
    for (const { key, item } of nodes) {
      const event = eventOf(item)
      const id = copy(key) as MessageId
      if (event.type === 'tool/result') {
        const call = asked?.calls.find((each) => copy(each.id) === copy(item.answers?.callId ?? ''))
        const { name = '', arguments: args = '' } = call ?? {}
        const message = { ...mapCallIds(event.data.message, copy), id }
        const { seq } = session.append('tool/call', {
          turn,
          step,
          callId: message.source.callId as CallId,
          name,
          arguments: args,
        })
        session.append(
          'tool/result',
          { ...event.data, turn, step, message },
          { surfaceOp: 'append', sourceEventSeqs: [seq] },
        )
        continue
      }
      endStep()
      if (event.type === 'user/message') session.append('user/message', { ...event.data, id }, { surfaceOp: 'append' })
      else {
        session.append('step/start', { turn, step: ++step })
        asked = item
        // Without `usage`, which was counted once already.
        const { usage: _, ...data } = event.data
        session.append(
          'assistant/message',
          { ...data, turn, step, message: { ...mapCallIds(data.message, copy), id } },
          { surfaceOp: 'append' },
        )
      }
    }
  } finally {
    endStep()
  }
}

/** The one way in which the conversation moves: makes the surface equal to the journey's. Needs an open turn. */
export function writeMove(
  ctx: Context,
  agent: Agent,
  log: SessionLog,
  turn: number,
  journey: Journey,
  operationId: string,
): void {
  const { surface, placeholders } = log.timeline
  const serial = placeholders + 1
  const { cut, copies } = planRewrite(surface, journey.surface)
  const placeholder = ownMessage(ownId({ kind: journey.kind, operationId, ref: journey.ref }, serial), PLACEHOLDER)
  replaceRun(
    ctx,
    agent,
    cut.map((slot) => slot.item),
    placeholder,
  )
  appendCopies(agent.session, turn, copies, serial)
}

/** Each turn clears the to-do list, a control turn too. */
export function writeTodos({ session }: Agent, todos: unknown): void {
  if (todos) session.append('todo/write', { todos: todos as TodoItem[] })
}

export function writeNotice(ctx: Context, agent: Agent, text: string, summary: string): void {
  replaceRun(ctx, agent, [], ownMessage(crypto.randomUUID(), text, summary))
}

/** Puts a report in the place of `region`. The images of the user's messages in `keeping` stay with it. */
export function writeReport(
  ctx: Context,
  agent: Agent,
  region: readonly Item[],
  report: { id: string; text: string; summary: string; keeping: readonly Item[] },
): void {
  const images = report.keeping.flatMap((item) =>
    messageIn(eventOf(item)).content.filter((block) => block.type === 'image'),
  )
  replaceRun(ctx, agent, region, ownMessage(report.id, report.text, report.summary, images))
}
