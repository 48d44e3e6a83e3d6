import { PACKAGE_NAME, type PageMove } from '../protocol/index.ts'

// What this browser has done about a session's latest move. It is kept beside DSH's own drafts, for as long as they are.

type Deed = 'returned' | 'dismissed'

export function isDone(deed: Deed, sessionId: string, move: PageMove): boolean {
  return localStorage.getItem(`${PACKAGE_NAME}.${deed}.${sessionId}`) === move.operationId
}

export function markDone(deed: Deed, sessionId: string, move: PageMove): void {
  localStorage.setItem(`${PACKAGE_NAME}.${deed}.${sessionId}`, move.operationId)
}
