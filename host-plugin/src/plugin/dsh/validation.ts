import type { Session, SessionEvent } from '@deepseek-ai/dsh-session'
import { because, messageOf } from '../../protocol/index.ts'
import { eventsOf } from './api/storage.ts'
import { optional } from './library.ts'
import type { SessionLog } from './session-log.ts'
import { unsupported } from './support.ts'
import type { Context } from './types.ts'

type Check = (events: readonly SessionEvent[]) => unknown

/** The checks of a whole log that this DSH exports. The catalog's are the ones that it makes as it loads a session. */
function checksOf(ctx: Context, session: Session): Check[] {
  const { foldSurface, catalog } = optional
  const { messageProjections } = ctx.sessions as { messageProjections?: unknown }
  const { inheritedEventCount = 0 } = session as { inheritedEventCount?: number }
  return [
    (events) => foldSurface?.(events, messageProjections),
    (events) => {
      if (!catalog) return
      const header = catalog.encodeCurrentHeader(session.header, inheritedEventCount)
      const restore = catalog.createRestore(header, { recovery: 'strict', validation: 'current' })
      for (const event of events) restore.decodeRow(catalog.encodeCurrentEvent(event))
      restore.finish()
    },
  ]
}

function objection(check: Check, events: readonly SessionEvent[]): unknown {
  try {
    check(events)
    return undefined
  } catch (error) {
    return error
  }
}

/** Refuses events with which DSH would not load the session again. `append` checks far less, and cannot be undone. */
export function assertLoadable(
  ctx: Context,
  session: Session,
  log: SessionLog,
  planned: readonly SessionEvent[],
): void {
  const { version } = session.header
  const read = log.timeline.surface.map(({ item }) => item.seq)
  if (read.join() !== session.surface.nodes.join()) throw unsupported(because('unknown-message'), version)
  const events = eventsOf(session)
  const cause =
    objection((added) => added.map((event) => optional.snapshotSessionEvent?.(event)), planned) ??
    checksOf(ctx, session)
      // A check that already fails the log as it stands says nothing about what is added to it.
      .map((check) => ({ check, cause: objection(check, events.concat(planned)) }))
      .find(({ check, cause }) => cause && !objection(check, events))?.cause
  if (cause) throw unsupported(because('would-refuse', messageOf(cause)), version, cause)
}
