import type { Session, SessionEvent } from '@deepseek-ai/dsh-session'
import type { Context } from './types.ts'

// In DSH 0.1.0 two listeners read the whole log at each append. Copying a long conversation would therefore take time
// in proportion to its length times the log's, and each undo makes the log longer.

/** Fewer copies than this are quick however long the log is. */
const MANY_COPIES = 50

/** The title service reads every prompt of the log again for each new one, unless the user has named the session. */
function withTitleFixed(session: Session, write: () => void): void {
  const named = session.events.findLast((event) => event.type === 'session/title')?.data
  if (named) session.append('session/title', { title: named.title, messageSeqs: [], source: { kind: 'user' } })
  try {
    write()
  } finally {
    if (named) session.append('session/title', named)
  }
}

/** `session.events` copies the log after each append, and the token meter asks each time. Meanwhile it gets one growing list. */
function withEventsShared(ctx: Context, session: Session, write: () => void): void {
  const events: SessionEvent[] = [...session.events]
  const stop = ctx.on('session/event', (owner, event) => void (owner === session && events.push(event)), {
    prepend: true,
  })
  Object.defineProperty(session, 'events', { value: events, configurable: true })
  try {
    write()
  } finally {
    Reflect.deleteProperty(session, 'events')
    stop()
  }
}

/** Runs `write`, which appends this many copies and must not wait for anything. */
export function appendInBulk(ctx: Context, session: Session, copies: number, write: () => void): void {
  if (copies < MANY_COPIES || 'snapshotEvents' in session) write()
  else withEventsShared(ctx, session, () => withTitleFixed(session, write))
}
