import type { Session } from '@deepseek-ai/dsh-session'
import type { Context } from './types.ts'

/**
 * The releases that write format 0 have two listeners that go through the whole log at each event. A move appends a copy
 * of each message that comes back, so it would cost the number of those times the length of the log. Neither listener
 * checks anything, or needs to hear of a copy: it is no new prompt to make a title from, and the meter catches up at the
 * next event. DSH has no public switch for them. Where these private methods are missing, a move is only slower.
 */
const LISTENERS = [
  ['sessionTitle', 'onUserMessage'],
  ['tokenMeter', '_sync'],
] as const

/** `append` must not wait for anything, since the two are switched off for all sessions. */
export function withoutSlowListeners(ctx: Context, { header }: Session, append: () => void): void {
  const found = (header.version === 0 ? LISTENERS : []).flatMap(([name, method]) => {
    const service = ctx.get(name)
    return service && method in service && !Object.hasOwn(service, method) ? { service, method } : []
  })
  for (const { service, method } of found) Object.defineProperty(service, method, { value() {}, configurable: true })
  try {
    append()
  } finally {
    for (const { service, method } of found) Reflect.deleteProperty(service, method)
  }
}
