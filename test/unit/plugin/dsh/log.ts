/** A log of any format, as JSON. DSH's own types here are those of format 0 alone. */

// biome-ignore lint/suspicious/noExplicitAny: the tests read, and spoil, payloads of three formats.
export type Json = any

export interface Event {
  type: string
  seq: number
  time: number
  data: Json
  surfaceOp?: Json
  sourceEventSeqs?: number[]
}

export type Version = 0 | 3 | 4

export const MESSAGE_TYPES = ['system/message', 'developer/message', 'user/message', 'assistant/message', 'tool/result']

export function messageOf({ type, data }: Pick<Event, 'type' | 'data'>): Json {
  return type === 'user/message' ? data : data.message
}

/** Those that wait in the inbox too. */
export function messagesIn(event: Pick<Event, 'type' | 'data'>): Json[] {
  if (MESSAGE_TYPES.includes(event.type)) return [messageOf(event)]
  if (event.type === 'agent/inbox/spliced') return event.data.inserted
  return event.type === 'session/title-llm-request' ? event.data.messages : []
}

/** The events whose messages the model sees, in order. */
export function surfaceOf(events: readonly Event[]): Event[] {
  const surface: Event[] = []
  for (const event of events) {
    const op = event.surfaceOp
    if (op === 'append') surface.push(event)
    else if (op) {
      const [first = 0, last = 0] = [op.startSeq ?? op.start, op.endSeq ?? op.end].map((seq) =>
        surface.findIndex((each) => each.seq === seq),
      )
      surface.splice(first, last - first + 1, event)
    }
  }
  return surface
}

/** The events that DSH 0.1.0 can write and that its migration lets through. */
export const CORE_TYPES = [
  ...['turn/start', 'turn/end', 'step/start', 'step/end', 'user/message', 'assistant/message', 'tool/call'],
  ...['tool/result', 'request/header', 'request/context', 'agent/inbox/spliced', 'agent-preset/selected'],
  ...['compaction/start', 'compaction/summary', 'compaction/end', 'compaction/prune', 'command/run', 'command/done'],
  ...['session/title', 'session/title-llm-request', 'session/end-seed', 'todo/write', 'plan/mode', 'goal/change'],
  ...['permission/preset', 'sandbox/mode', 'approval/policy', 'approval/asked', 'approval/decided'],
  ...['llm/retry', 'llm/retry-started', 'subagent/descriptor'],
  ...['run-start', 'run-end', 'agent-start', 'agent-end'].map((name) => `tool-workflow/${name}`),
]
