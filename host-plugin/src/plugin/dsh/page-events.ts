import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { PageRevision } from '../../protocol/index.ts'
import type { Boundary } from '../conversation/hidden-rows.ts'
import { isMove, parseOwnId } from '../conversation/ids.ts'

const BOUNDARIES: Readonly<Record<string, Boundary['kind']>> = {
  'turn/start': 'turn-start',
  'turn/end': 'turn-end',
  'command/run': 'command-start',
  'command/done': 'command-end',
}

export function boundaryOf(event: SessionEvent): Boundary | undefined {
  const kind =
    event.type === 'user/message' && isMove(parseOwnId(event.data.id)) ? 'placeholder' : BOUNDARIES[event.type]
  return kind && { kind, seq: event.seq }
}

export const UNMOVED: PageRevision = { moved: -1, changed: -1, awaits: 'nothing' }

/** Gives the same object for an event that leaves the page's view as it is. */
export function nextRevision(revision: PageRevision, event: SessionEvent): PageRevision {
  const changed = event.seq
  if (event.type === 'turn/end' && revision.awaits === 'turn-end') return { ...revision, changed, awaits: 'prompt' }
  if (event.type !== 'user/message') return revision
  const own = parseOwnId(event.data.id)
  const replaces = event.surfaceOp !== 'append'
  if (isMove(own) || (own && replaces)) return { moved: changed, changed, awaits: 'turn-end' }
  const { source } = event.data
  // The first round of a goal stands for the `/goal` that set it, whose row then gets a recall button.
  const beginsGoal = source.kind === 'goal' && source.round === 1
  if (beginsGoal || (revision.awaits === 'prompt' && (source.kind === 'user' || own?.kind === 'continue')))
    return { ...revision, changed, awaits: 'nothing' }
  // A compaction may have taken in a fold.
  return replaces && revision.moved >= 0 ? { ...revision, changed } : revision
}
