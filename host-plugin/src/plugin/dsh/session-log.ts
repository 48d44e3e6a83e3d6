import type { EpochHeader, SessionEvent, SessionHeader } from '@deepseek-ai/dsh-session'
import type { SessionRef } from '../../engine/api.ts'
import type { Boundary } from '../conversation/hidden-rows.ts'
import { originalId } from '../conversation/ids.ts'
import { Timeline } from '../conversation/timeline.ts'
import { entryOf } from './events.ts'
import type { Format } from './formats.ts'
import type * as Later from './later.ts'
import { asLater, rebranded } from './later.ts'
import { textIn } from './messages.ts'
import { boundaryOf } from './page-events.ts'
import { formatOf } from './support.ts'

/** Releases from 0.2.1 on log a session's move to another folder under one of these. */
const FOLDER_CHANGES: ReadonlySet<string> = new Set(['working-directory/change', 'workspace-root/change'])

export function isSubagent(header: SessionHeader): boolean {
  return header.origin === 'subagent'
}

/** After 0.2.1 a fork's header no longer names its parent, which is then known by the replies that the fork inherited. */
function forkOf(header: SessionHeader, events: readonly SessionEvent[]): SessionRef['fork'] {
  const { parentSession: parentId, createdAt: time } = header
  if (isSubagent(header)) return undefined
  if (parentId) return { parentId, time }
  if (!asLater<Later.SessionHeader>(header, 'isSeeded')?.isSeeded) return undefined
  const log = rebranded<readonly Later.SessionEvent[]>(events)
  // This event stands at `inheritedEventCount`.
  const end = log.findLastIndex((event) => event.type === 'session/end-seed' && event.data.inherited)
  const replies = log
    .slice(0, end)
    .flatMap((event) => (event.type === 'assistant/message' ? originalId(event.data.message.id) : []))
  return { time, inherited: [...new Set(replies)] }
}

/** What Rewind has read from one session's log, live or cold. */
export class SessionLog {
  readonly header: SessionHeader
  readonly format: Format
  readonly ref: SessionRef
  readonly timeline: Timeline
  readonly boundaries: Boundary[] = []
  /** What subagents have sent to the inbox, by message id, whether or not the model has read it. */
  readonly subagentNews = new Map<string, { subagentId: string; text: string; time: number }>()
  title = ''
  updatedAt: number
  /** The tools and route of the last model request, and in format 0 its system prompt. */
  request: EpochHeader | undefined
  contextWindow: number | undefined
  /** How many events it has read. */
  length = 0
  /** The number of the latest turn. */
  turn = 0
  /** Set while a turn is open, with the step that is open in it. */
  open: { readonly step?: number } | undefined
  /** Whether DSH has moved the session to another folder than `ref.cwd`, as the latest releases can. */
  relocated = false

  constructor(header: SessionHeader, events: readonly SessionEvent[], checkpointTool: string) {
    this.header = header
    this.format = formatOf(header)
    this.ref = { id: header.id, cwd: header.cwd ?? process.cwd(), fork: forkOf(header, events) }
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
    else if (event.type === 'turn/start') [this.turn, this.open] = [event.data.turn, {}]
    else if (event.type === 'step/start') this.open = { step: event.data.step }
    else if (event.type === 'step/end') this.open = {}
    else if (event.type === 'turn/end') this.open = undefined
    else if (event.type === 'agent/inbox/spliced') this.readInbox(event)
    else if (FOLDER_CHANGES.has(event.type)) this.relocated = (event.data as { cwd?: string }).cwd !== this.ref.cwd
    const boundary = boundaryOf(event)
    if (boundary) this.boundaries.push(boundary)
    const entry = entryOf(this.format, event)
    if (!entry) return event.type === 'session/title'
    this.timeline.read(entry)
    this.updatedAt = event.time
    return entry.kind === 'step-end' || (entry.kind === 'item' && entry.item.role !== 'assistant')
  }

  private readInbox({ data, time }: SessionEvent<'agent/inbox/spliced'>): void {
    for (const { id, source, content } of data.inserted) {
      if ('senderSessionId' in source && !this.subagentNews.has(id))
        this.subagentNews.set(id, { subagentId: source.senderSessionId, text: textIn(content, '\n'), time })
    }
  }
}
