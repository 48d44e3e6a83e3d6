import { statSync } from 'node:fs'
import type { Session, SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import { dsh } from '../library.ts'
import type { Context } from '../types.ts'

export interface StoredLog {
  readonly meta: SessionHeader
  readonly events: readonly SessionEvent[]
}

/** From 0.1.3 on, in place of `inspect`. A handle that reads takes no lock. */
interface HandleStore {
  open(
    id: SessionId,
    access: 'read',
  ): Promise<{ header: SessionHeader; read(): Promise<Pick<StoredLog, 'events'>>; close(): Promise<void> }>
}

type CacheRead = (
  header: SessionHeader,
  inheritedEventCount?: number,
) => { values: { title?: string | null; sessionListMetadata?: { lastPromptAt: number | null } } } | undefined

/** `snapshotEvents` takes the place of `events` in 0.1.2. */
export function eventsOf(session: Session): readonly SessionEvent[] {
  return (session as { snapshotEvents?(): readonly SessionEvent[] }).snapshotEvents?.() ?? session.events
}

/** The log as a resume would find it, with a turn that a crash left open closed. */
export async function readStored(ctx: Context, id: SessionId): Promise<StoredLog | undefined> {
  const store = ctx.get('sessionPersistence')
  if (!store || !('open' in store)) return store?.inspect(id)
  const handle = await (store as HandleStore).open(id, 'read')
  try {
    const { events } = await handle.read()
    return { meta: handle.header, events: [...events, ...dsh.interruptedTurnClosers(events)] }
  } finally {
    await handle.close()
  }
}

/** From 0.1.3 on, each comes wrapped. */
export async function storedHeaders(ctx: Context): Promise<SessionHeader[]> {
  const listed: readonly (SessionHeader | { header: SessionHeader })[] =
    (await ctx.get('sessionPersistence')?.list()) ?? []
  return listed.map((entry) => ('header' in entry ? entry.header : entry))
}

/** From DSH's cache, without reading the log. A session not yet migrated has only its title there. */
export function glanceAt(ctx: Context, header: SessionHeader): { title: string; updatedAt: number } {
  const cache = ctx.get('sessionProjectionCache') as
    | { cachedSnapshot: CacheRead; cachedPredecessorTitle?: CacheRead }
    | undefined
  // From 0.1.2 to 0.1.6 a second of three parameters counts what a fork inherited. Later it selects the values.
  const inherited = cache?.cachedSnapshot.length === 3 ? 0 : undefined
  const cached = cache?.cachedSnapshot(header, inherited) ?? cache?.cachedPredecessorTitle?.(header, inherited)
  const store = ctx.get('sessionPersistence')
  const path = store && !('open' in store) ? store.locate(header)?.path : undefined
  const written = path === undefined ? undefined : statSync(path, { throwIfNoEntry: false })?.mtimeMs
  return {
    title: cached?.values.title ?? '',
    updatedAt: written ?? cached?.values.sessionListMetadata?.lastPromptAt ?? header.createdAt,
  }
}
