import type { EpochHeader, SessionEvent, SessionHeader } from '@deepseek-ai/dsh-session'
import { Timeline } from '../timeline/timeline.ts'
import type { SessionRef } from '../tracking/records.ts'
import { entryOf } from './events.ts'

export function isSubagent(header: SessionHeader): boolean {
  return header.origin === 'subagent'
}

/** What Rewind has read from one session's log, live or cold. */
export class SessionLog {
  readonly header: SessionHeader
  readonly ref: SessionRef
  readonly timeline: Timeline
  title = ''
  updatedAt: number
  /** The system prompt, tools and route of the last model request. */
  request: EpochHeader | undefined
  contextWindow: number | undefined
  /** How many events it has read. */
  length = 0

  constructor(header: SessionHeader, events: readonly SessionEvent[], checkpointTool: string) {
    this.header = header
    const fork =
      header.parentSession && !isSubagent(header)
        ? { parentId: header.parentSession, time: header.createdAt }
        : undefined
    this.ref = { id: header.id, cwd: header.cwd ?? process.cwd(), fork }
    this.timeline = new Timeline(checkpointTool)
    this.updatedAt = header.createdAt
    for (const event of events) this.read(event)
  }

  /** Whether the event changes what a client shows. */
  read(event: SessionEvent): boolean {
    if (event.seq < this.length) return false
    this.length = event.seq + 1
    if (event.type === 'request/header') this.request = event.data.header
    else if (event.type === 'request/context') this.contextWindow = event.data.contextWindow
    else if (event.type === 'session/title') this.title = event.data.title
    const entry = entryOf(event)
    if (!entry) return event.type === 'session/title'
    this.timeline.read(entry)
    this.updatedAt = event.time
    return entry.kind === 'step-end' || (entry.kind === 'item' && entry.item.role !== 'assistant')
  }
}
