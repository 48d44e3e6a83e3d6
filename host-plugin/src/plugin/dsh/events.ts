import type { ContentBlock, Message } from '@deepseek-ai/dsh-llm'
import type { SessionEvent, SurfaceEvent } from '@deepseek-ai/dsh-session'
import type { Item, LogEntry, SideState, ToolCall, TurnEnding } from '../conversation/entries.ts'
import type { Format } from './formats.ts'

const NO_CALLS: readonly ToolCall[] = []

/** The last two exist from formats 3 and 4 on. */
const ROLES: ReadonlyMap<string, Item['role']> = new Map([
  ['user/message', 'context'],
  ['assistant/message', 'assistant'],
  ['tool/result', 'result'],
  ['system/message', 'system'],
  ['developer/message', 'system'],
])

const ENDINGS: Readonly<Record<string, TurnEnding>> = {
  completed: 'answered',
  'max-tokens': 'answered',
  aborted: 'stopped',
  interrupted: 'stopped',
  error: 'failed',
}

export function eventOf(item: Item): SurfaceEvent {
  return item.event as SurfaceEvent
}

export function messageIn(event: SurfaceEvent): Message {
  return event.type === 'user/message' ? event.data : event.data.message
}

function itemOf(format: Format, event: SurfaceEvent, kind: Item['role']): Item {
  const message = messageIn(event)
  const result = kind === 'result' ? format.answerIn(message) : undefined
  let [text, reasoning, images, calls] = ['', '', 0, NO_CALLS]
  for (const block of (result ?? message).content) {
    if (block.type === 'text') text = text ? `${text}\n${block.text}` : block.text
    else if (block.type === 'reasoning') reasoning += block.text
    else if (block.type === 'image') images++
    // The news of a stopped subagent quotes its last call, which is not this agent's.
    else if (block.type === 'tool-call' && kind !== 'context') calls = [...calls, block]
  }
  const role = kind === 'context' && message.source.kind === 'user' ? 'prompt' : kind
  const answers = result && { callId: result.toolCallId, failed: result.isError === true }
  const { seq, time } = event
  const fromGoal = message.source.kind === 'goal'
  return { id: message.id, seq, time, role, text, reasoning, images, calls, answers, fromGoal, event }
}

/** A script's call has no result message of its own, so it carries its answer. */
export interface ScriptCall extends ToolCall {
  readonly answer: readonly ContentBlock[]
}

function scriptCallIn({
  subCallId,
  name,
  arguments: args,
  content,
}: SessionEvent<'tool/code-dispatch'>['data']): ScriptCall {
  return { id: subCallId, name, arguments: JSON.stringify(args), answer: content }
}

function goalIn({ data }: SessionEvent<'goal/change'>): SideState['goal'] {
  if (data.operation === 'clear' || data.goal.phase === 'complete') return undefined
  return { objective: data.goal.objective, maxGoalRounds: data.goal.maxGoalRounds }
}

/** What an event means for the timeline, if anything. */
export function entryOf(format: Format, event: SessionEvent): LogEntry | undefined {
  const role = ROLES.get(event.type)
  if (role) {
    const { surfaceOp } = event as SurfaceEvent
    const replaces = surfaceOp === 'append' ? undefined : format.replaced(surfaceOp)
    return { kind: 'item', item: itemOf(format, event as SurfaceEvent, role), replaces }
  }
  if (event.type === format.innerCall) {
    const { data } = event as SessionEvent<'tool/code-dispatch'>
    return data.isError ? undefined : { kind: 'inner-call', call: scriptCallIn(data) }
  }
  switch (event.type) {
    case 'turn/start':
      return { kind: 'turn-start' }
    case 'turn/end':
      return {
        kind: 'turn-end',
        rejected: event.data.reason.kind === 'blocked',
        ending: ENDINGS[event.data.reason.kind],
      }
    case 'command/run': {
      const { name, commandId: id, args = '' } = event.data
      const command = { id, seq: event.seq, line: `/goal ${args.trim()}` }
      return name === 'goal' ? { kind: 'goal-command', command } : undefined
    }
    case 'step/end':
      return { kind: 'step-end' }
    case 'todo/write':
      return { kind: 'side', patch: { todos: event.data.todos } }
    case 'plan/mode':
      return { kind: 'side', patch: { planMode: event.data.active } }
    case 'goal/change':
      return { kind: 'side', patch: { goal: goalIn(event) } }
    default:
      return undefined
  }
}
