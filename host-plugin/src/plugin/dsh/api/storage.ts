import { statSync } from 'node:fs'
import type { Session, SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import { isMissing } from '../../../platform/errno.ts'
import type * as Later from '../later.ts'
import { asLater, rebranded } from '../later.ts'
import { dsh } from '../library.ts'
import type { Context } from '../types.ts'

export interface StoredLog {
  readonly meta: SessionHeader
  readonly events: readonly SessionEvent[]
}

/** What Rewind reads of DSH's cached view of a session. */
interface Cached {
  readonly values: { title?: string | null; sessionListMetadata?: { lastPromptAt: number | null } }
}

/** `snapshotEvents` takes the place of `events` in 0.1.2. */
export function eventsOf(session: Session): readonly SessionEvent[] {
  return rebranded(asLater<Later.Session>(session, 'snapshotEvents')?.snapshotEvents() ?? session.events)
}

/** From 0.1.3 on, a log is read through a handle. One that only reads takes no lock. */
function handleStore(ctx: Context): Later.SessionPersistence | undefined {
  return asLater<Later.SessionPersistence>(ctx.get('sessionPersistence'), 'open')
}

/** The log as a resume would find it, with a turn that a crash left open closed. */
export async function readStored(ctx: Context, id: SessionId): Promise<StoredLog | undefined> {
  const handle = await handleStore(ctx)?.open(rebranded(id), 'read')
  if (!handle) return ctx.get('sessionPersistence')?.inspect(id)
  try {
    const events = rebranded<SessionEvent[]>((await handle.read()).events)
    return { meta: rebranded(handle.header), events: [...events, ...dsh.interruptedTurnClosers(events)] }
  } finally {
    await handle.close()
  }
}

/** On Windows, DSH renames a project's new folder into place, and a listing at that moment fails. */
export function storedHeaders(ctx: Context): Promise<SessionHeader[]> {
  return listHeaders(ctx).catch((error) => (isMissing(error) ? listHeaders(ctx) : Promise.reject(error)))
}

async function listHeaders(ctx: Context): Promise<SessionHeader[]> {
  const snapshots = await handleStore(ctx)?.list()
  return snapshots?.map(({ header }) => rebranded(header)) ?? (await ctx.get('sessionPersistence')?.list()) ?? []
}

/** A session that DSH has not yet migrated has only its title in the cache. */
function cachedView(ctx: Context, header: SessionHeader): Cached | undefined {
  const cache = rebranded<Partial<Later.SessionProjectionCache> | undefined>(ctx.get('sessionProjectionCache'))
  // From 0.1.2 to 0.1.6 a second of three parameters counts what a fork inherited. Later it selects the values.
  const inherited = cache?.cachedSnapshot?.length === 3 ? 0 : undefined
  const query = rebranded<Parameters<Later.SessionProjectionCache['cachedPredecessorTitle']>>([header, inherited])
  return cache?.cachedSnapshot?.(...query) ?? cache?.cachedPredecessorTitle?.(...query)
}

/** A stored session's title and the time of its last change, without reading its log. */
export function storedSummary(ctx: Context, header: SessionHeader): { title: string; updatedAt: number } {
  const cached = cachedView(ctx, header)
  const path = handleStore(ctx) ? undefined : ctx.get('sessionPersistence')?.locate(header)?.path
  const written = path === undefined ? undefined : statSync(path, { throwIfNoEntry: false })?.mtimeMs
  return {
    title: cached?.values.title ?? '',
    updatedAt: written ?? cached?.values.sessionListMetadata?.lastPromptAt ?? header.createdAt,
  }
}
