import { l10n } from 'vscode'
import { Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import type { MessageRef, Sessions } from '../host/sessions.ts'
import { messageOf, type SessionSummary, type SessionView } from '../protocol.ts'
import { log } from '../ui/log.ts'

export interface LoadedSession {
  session: SessionSummary
  view: SessionView
}

/** Newest first. Throws the reason where there is none. */
export async function requireSessions(hosts: Hosts, sessions: Sessions): Promise<SessionSummary[]> {
  await sessions.ready()
  hosts.primary()
  const list = sessions.list()
  if (list.length === 0) throw new Problem(l10n.t('DSH has no session in this workspace yet.'))
  return list
}

/** Loads one log at a time, for as long as the caller reads on. One damaged log does not hide the other sessions. */
export async function* loadViews(sessions: Sessions, list: SessionSummary[]): AsyncGenerator<LoadedSession> {
  for (const session of list) {
    const view = await sessions.view(session.id).catch((error) => {
      if (list.length === 1) throw error
      log.warn(`Cannot read session ${session.id}: ${messageOf(error)}`)
    })
    if (view) yield { session, view }
  }
}

export async function lastMessage(sessions: Sessions, list: SessionSummary[]): Promise<MessageRef> {
  for await (const { session, view } of loadViews(sessions, list)) {
    if (view.messages[0]) return { sessionId: session.id, messageId: view.messages[0].id }
  }
  throw new Problem(l10n.t('There is no message to recall.'))
}
