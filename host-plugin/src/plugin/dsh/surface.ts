import type { Session, SessionEvent, SurfaceEvent, TodoItem } from '@deepseek-ai/dsh-session'
import { newOperationId, RewindError } from '../../protocol/index.ts'
import type { Item } from '../conversation/entries.ts'
import type { Node } from '../conversation/nodes.ts'
import type { ConversationPlan } from '../conversation/plan.ts'
import { eventsOf } from './api/storage.ts'
import { Batch, type Report } from './batch.ts'
import { eventOf } from './events.ts'
import { asLater } from './later.ts'
import { dsh } from './library.ts'
import type { SessionLog } from './session-log.ts'
import { withoutSlowListeners } from './slow-listeners.ts'
import type { Agent, Context } from './types.ts'
import { assertLoadable } from './validation.ts'

const CHARS_PER_TOKEN = 4

/** DSH's estimate of what these items cost in a request. */
function tokensOf(ctx: Context, items: readonly Item[]): number {
  const meter = ctx.get('tokenMeter')
  // Each look-up on a service goes through a proxy, and costs more than the estimate.
  const estimate = meter?.estimateMessage.bind(meter)
  const messages = items.flatMap((item) => dsh.deriveEventMessage(eventOf(item)) ?? [])
  return messages.reduce((sum, message) => sum + (estimate?.(message) ?? 0), 0)
}

/** What a request with this surface would cost, system prompt and tools included. */
export function requestTokens(ctx: Context, log: SessionLog, surface: readonly Node[]): number {
  const { system = '', tools = [] } = log.request ?? {}
  const prompts = log.timeline.surface.map(({ item }) => (item.role === 'system' ? item.text : ''))
  const header = Math.ceil([system, ...prompts, JSON.stringify(tools)].join('').length / CHARS_PER_TOKEN)
  const items = surface.map((node) => node.item)
  return header + tokensOf(ctx, items)
}

function batchFor(ctx: Context, log: SessionLog): Batch {
  return new Batch(log, (items) => tokensOf(ctx, items))
}

/** The events that `plan` would add in the open turn or, if there is none, with a control turn round them. */
function rehearsal(ctx: Context, log: SessionLog, plan: (batch: Batch, turn: number) => Batch): SessionEvent[] {
  const batch = batchFor(ctx, log)
  if (log.open) return plan(batch, log.turn).events
  const turn = log.turn + 1
  batch.add('turn/start', { turn })
  plan(batch, turn).add('turn/end', { turn, reason: { kind: 'blocked' } })
  return batch.events
}

/** From 0.2.2 on, DSH takes a list as one append, which succeeds or fails whole. No published package has this. */
interface BatchingSession {
  readonly currentBatchPublication: unknown
  append(inputs: readonly (readonly unknown[])[]): unknown
}

function append(session: Session, events: readonly SessionEvent[]): void {
  const planned = events as readonly SurfaceEvent[]
  const batching = asLater<BatchingSession>(session, 'currentBatchPublication')
  if (batching) {
    const inputs = planned.map(({ type, data, surfaceOp, sourceEventSeqs }) =>
      surfaceOp ? [type, data, { surfaceOp, sourceEventSeqs }] : [type, data],
    )
    batching.append(inputs)
    return
  }
  for (const { type, data, surfaceOp, sourceEventSeqs } of planned)
    session.append(type, data, { surfaceOp, sourceEventSeqs })
}

/** The move that last passed DSH's checks. They take as long as loading the session, so no move takes them twice. */
const rehearsed = new WeakMap<SessionLog, string>()

function signatureOf({ timeline }: SessionLog, { kind, ref }: ConversationPlan): string {
  return [kind, ref, ...timeline.surface.map(({ item }) => item.seq)].join()
}

/** Refuses a move that DSH would refuse. Call it on an idle agent, before any file changes. */
export function rehearseMove(ctx: Context, { session }: Agent, log: SessionLog, plan: ConversationPlan): void {
  const events = rehearsal(ctx, log, (batch, turn) => batch.move(turn, plan, newOperationId()))
  assertLoadable(ctx, session, log, events)
  rehearsed.set(log, signatureOf(log, plan))
}

/** The one way in which the conversation moves: makes the surface equal to the plan's. Needs an open turn. */
export function writeMove(
  ctx: Context,
  { session }: Agent,
  log: SessionLog,
  turn: number,
  plan: ConversationPlan,
  operationId: string,
): void {
  const { events } = batchFor(ctx, log).move(turn, plan, operationId)
  if (rehearsed.get(log) !== signatureOf(log, plan)) assertLoadable(ctx, session, log, events)
  try {
    withoutSlowListeners(ctx, session, () => append(session, events))
  } catch (error) {
    // A listener refused one of them. DSH does not load a log with a step left open, or a call left unanswered.
    const closers = dsh.interruptedTurnClosers(eventsOf(session)).filter(({ type }) => type !== 'turn/end')
    append(session, closers)
    throw error
  }
}

/** Each turn clears the to-do list, a control turn too. */
export function writeTodos({ session }: Agent, todos: unknown): void {
  if (todos) session.append('todo/write', { todos: todos as TodoItem[] })
}

/** Call it after a move, whose placeholder has the same form and has passed DSH's checks. */
export function writeNotice(ctx: Context, agent: Agent, log: SessionLog, text: string, summary: string): void {
  append(agent.session, batchFor(ctx, log).notice(text, summary).events)
}

/** Refuses a report that DSH would refuse. Gives what puts it in the place of `region`, if that is still there. */
export function prepareReport(
  ctx: Context,
  { session }: Agent,
  log: SessionLog,
  region: readonly Item[],
  report: Report,
): () => void {
  const plan = (batch: Batch, turn: number): Batch => batch.report(turn, region, report)
  assertLoadable(ctx, session, log, rehearsal(ctx, log, plan))
  const inAgentTurn = log.open !== undefined
  return () => {
    const { events } = plan(batchFor(ctx, log), log.turn)
    // DSH's loop numbers the steps of its own turn, so a step of ours between two of them would spoil the log.
    if (inAgentTurn && events.some(({ type }) => type === 'step/start')) throw new RewindError('CHANGED')
    append(session, events)
  }
}
