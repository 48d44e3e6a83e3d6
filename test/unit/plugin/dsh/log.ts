/** A log of any format, as JSON. */

export type { Version } from '../../../later-dsh/releases.ts'

// biome-ignore lint/suspicious/noExplicitAny: the tests read payloads of three formats.
export type Json = any

export interface Event {
  type: string
  seq: number
  time: number
  data: Json
  surfaceOp?: Json
  sourceEventSeqs?: number[]
}

export type Draft = Omit<Event, 'seq' | 'time'>

/** Those that wait in the inbox too. */
function messagesIn({ type, data, surfaceOp }: Draft): Json[] {
  if (surfaceOp) return [type === 'user/message' ? data : data.message]
  if (type === 'agent/inbox/spliced') return data.inserted
  return type === 'session/title-llm-request' ? data.messages : []
}

/** One of DSH's events, given as format 0 spells it, in format 3. */
export function inFormat3<E extends Draft>(original: E): E {
  const event = structuredClone(original)
  const { op, start, end } = event.surfaceOp ?? {}
  event.type = event.type.replace('tool/code-', 'tool/ptc-')
  if (op) event.surfaceOp = { op, startSeq: start, endSeq: end }
  return event
}

const SOURCE_KINDS: Record<string, string> = {
  compact: 'compact-checkpoint',
  'tools-code-mode': 'ptc-mode',
  '@deepseek-ai/dsh-system-prompt': 'runtime-context',
  ...Object.fromEntries(['plan-mode', 'tool-jobs', 'tool-goal', 'dsh-session-title-llm'].map((name) => [name, name])),
}

/** A format 3 event in format 4. DSH has not published this migration, so it is written from reading DSH's source. */
export function inFormat4<E extends Draft>(original: E): E {
  const event = structuredClone(original)
  for (const message of messagesIn(event)) {
    const { kind, plugin, ...rest } = message.source
    const renamed = message.role === 'system' ? 'system-prompt' : (SOURCE_KINDS[plugin] ?? `plugin:${plugin}`)
    if (kind === 'plugin') message.source = { kind: renamed, ...rest }
    if (kind !== 'tool') continue
    const { type: _, ...answer } = message.content[0]
    Object.assign(message, { role: 'tool' }, answer)
  }
  return event
}
