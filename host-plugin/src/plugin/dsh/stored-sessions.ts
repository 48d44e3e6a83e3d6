import { setTimeout as sleep } from 'node:timers/promises'
import type { SessionHeader } from '@deepseek-ai/dsh-session'

const PATIENCE_MS = 100

/** DSH lists its sessions by opening each log in turn, which takes a second for some hundreds. */
export class StoredSessions {
  private readonly list: () => Promise<SessionHeader[]>
  private known: SessionHeader[] | undefined
  private listing: Promise<SessionHeader[]> | undefined

  constructor(list: () => Promise<SessionHeader[]>) {
    this.list = list
  }

  refresh(): Promise<SessionHeader[]> {
    this.listing ??= this.list()
      .then((headers) => {
        this.known = headers
        return headers
      })
      .finally(() => {
        this.listing = undefined
      })
    return this.listing
  }

  /** If DSH is slow, `headers` are those of its last list, and `late` brings the ones that it has found since. */
  async read(): Promise<{ headers: SessionHeader[]; late: Promise<SessionHeader[]> }> {
    const { known } = this
    const fresh = this.refresh()
    const headers = await (known ? Promise.race([fresh, sleep(PATIENCE_MS, known, { ref: false })]) : fresh)
    const ids = new Set(headers.map(({ id }) => id))
    return { headers, late: fresh.then((found) => found.filter(({ id }) => !ids.has(id))) }
  }
}
