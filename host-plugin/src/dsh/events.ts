import type { ContentBlock, Message } from '@deepseek-ai/dsh-llm'
import type { SessionEvent, SurfaceEvent } from '@deepseek-ai/dsh-session'
import type { Item, LogEntry, SideState, ToolCall } from '../timeline/entries.ts'

const NO_CALLS: readonly ToolCall[] = []

export function eventOf(item: Item): SurfaceEvent {
  return item.event as SurfaceEvent
}

export function messageIn(event: SurfaceEvent): Message {
  return event.type === 'user/message' ? event.data : event.data.message
}

function itemOf(event: SurfaceEvent): Item {
  const message = messageIn(event)
  const result = event.type === 'tool/result' ? event.data.message.content[0] : undefined
  const blocks: readonly ContentBlock[] = result?.content ?? message.content
  let [text, reasoning, images, calls] = ['', '', 0, NO_CALLS]
  for (const block of blocks) {
    if (block.type === 'text') text = text ? `${text}\n${block.text}` : block.text
    else if (block.type === 'reasoning') reasoning += block.text
    else if (block.type === 'image') images++
    else if (block.type === 'tool-call') calls = [...calls, block]
  }
  const role = result
    ? 'result'
    : message.role === 'assistant'
      ? 'assistant'
      : message.source.kind === 'user'
        ? 'prompt'
        : 'context'
  const answers = result && { callId: result.toolCallId, failed: result.isError === true }
  return { id: message.id, seq: event.seq, time: event.time, role, text, reasoning, images, calls, answers, event }
}

function goalIn({ data }: SessionEvent<'goal/change'>): SideState['goal'] {
  if (data.operation === 'clear' || data.goal.phase === 'complete') return undefined
  return { objective: data.goal.objective, maxGoalRounds: data.goal.maxGoalRounds }
}

/** What an event means for the timeline, if anything. */
export function entryOf(event: SessionEvent): LogEntry | undefined {
  switch (event.type) {
    case 'user/message':
    case 'assistant/message':
    case 'tool/result': {
      const { surfaceOp } = event as SurfaceEvent
      return {
        kind: 'item',
        item: itemOf(event as SurfaceEvent),
        replaces: surfaceOp === 'append' ? undefined : surfaceOp,
      }
    }
    case 'turn/start':
      return { kind: 'turn-start' }
    case 'turn/end':
      return { kind: 'turn-end', rejected: event.data.reason.kind === 'blocked' }
    case 'step/end':
      return { kind: 'step-end' }
    case 'tool/code-dispatch': {
      const { subCallId: id, name, isError } = event.data
      return isError
        ? undefined
        : { kind: 'inner-call', call: { id, name, arguments: JSON.stringify(event.data.arguments) } }
    }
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
