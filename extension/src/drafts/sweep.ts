import type { Disposable } from 'vscode'
import type { Sessions } from '../host/sessions.ts'
import { messageOf } from '../protocol.ts'
import { log } from '../ui/log.ts'
import { createdAt, type Drafts } from './store.ts'

/** Drops an unedited draft once the user has sent a later message, from wherever they sent it. */
export function sweepDrafts(drafts: Drafts, sessions: Sessions): Disposable {
  async function sweep(sessionId: string): Promise<void> {
    if (!sessions.holder(sessionId)) return
    // A running session changes all the time, so its view is asked for only where a draft could go.
    const unedited = await Promise.all((await drafts.list(sessionId)).map((draft) => drafts.isUnedited(draft)))
    if (!unedited.includes(true)) return
    const [newest] = (await sessions.view(sessionId)).messages
    if (newest) await drafts.discardUnedited(sessionId, (draft) => createdAt(draft) < newest.time)
  }

  let sweeping: Promise<void> = Promise.resolve()
  return sessions.onDidChange((ids) => {
    for (const id of ids) {
      sweeping = sweeping.then(() => sweep(id)).catch((error) => log.warn(`Cannot tidy drafts: ${messageOf(error)}`))
    }
  })
}
