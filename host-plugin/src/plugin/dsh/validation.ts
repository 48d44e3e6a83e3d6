import type { Session, SessionEvent } from '@deepseek-ai/dsh-session'
import { because, messageOf } from '../../protocol/index.ts'
import { eventsOf } from './api/storage.ts'
import { loseFeature } from './features.ts'
import type * as Later from './later.ts'
import { asLater, rebranded } from './later.ts'
import { optional } from './library.ts'
import type { SessionLog } from './session-log.ts'
import { unsupported } from './support.ts'
import type { Context } from './types.ts'

/** Throws what DSH would say against these events. */
type Check = (events: readonly SessionEvent[]) => unknown

/** Encodes the log and loads it again, as a restart would. */
function loadCheck(session: Session): Check {
  return (events) => {
    const { catalog } = optional
    if (!catalog) return
    const { header, inheritedEventCount } = rebranded<Later.Session>(session)
    // A root session's header has no depth, and the catalog demands one.
    const encoded = catalog.encodeCurrentHeader({ delegationDepth: 0, ...header }, inheritedEventCount)
    const restore = catalog.createRestore(encoded, { recovery: 'strict', validation: 'current' })
    for (const event of events) restore.decodeRow(catalog.encodeCurrentEvent(rebranded(event)))
    restore.finish()
  }
}

function surfaceCheck(ctx: Context): Check {
  const projections = asLater<Later.SessionStore>(ctx.sessions, 'messageProjections')?.messageProjections
  return (events) => optional.foldSurface?.(rebranded(events), projections)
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
  const refuse = (cause: unknown): never => {
    throw unsupported(because('would-refuse', messageOf(cause)), version, cause)
  }
  const read = log.timeline.surface.map(({ item }) => item.seq)
  if (read.join() !== session.surface.nodes.join()) throw unsupported(because('unknown-message'), version)
  const malformed = objection((added) => added.map((event) => optional.snapshotSessionEvent?.(event)), planned)
  if (malformed) refuse(malformed)
  const events = eventsOf(session)
  for (const check of [surfaceCheck(ctx), loadCheck(session)]) {
    const cause = objection(check, events.concat(planned))
    if (!cause) continue
    // A check that already fails the log as it stands says nothing about what is added to it.
    const already = objection(check, events)
    if (already) loseFeature('write-check', already)
    else refuse(cause)
  }
}
