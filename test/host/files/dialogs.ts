import assert from 'node:assert/strict'
import { until } from '../../rig/index.ts'
import type { Session } from '../../rig/session.ts'

interface Frame {
  rpcId: string
  payload: { type: string; sessionId?: string; approvalId?: string }
}

/** Waits, as DSH's page does, for something that the session asks of the user. Gives the function that answers. */
export async function asked(session: Session, type: string): Promise<(value: object) => Promise<void>> {
  const frames: Frame[] = []
  const socket = new WebSocket(new URL('/api/events.mux', session.dsh.url))
  socket.onmessage = ({ data }) => frames.push(JSON.parse(data))
  const isWanted = ({ payload }: Frame) => payload?.type === type && payload.sessionId === session.id
  const { rpcId, payload } = await until(type, () => frames.find(isWanted)).finally(() => socket.close())
  return async (value) => {
    const result = { ok: true, value: { sessionId: session.id, approvalId: payload.approvalId, ...value } }
    const response = await fetch(new URL('/api/respond', session.dsh.url), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ type: 'client-response', rpcId, result }),
    })
    assert.deepEqual(await response.json(), { accepted: true })
    await session.idle()
  }
}

export async function approval(session: Session): Promise<(outcome: 'allowed-once' | 'rejected') => Promise<void>> {
  const answer = await asked(session, 'approval/requested')
  return (outcome) => answer({ outcome })
}

export async function question(session: Session): Promise<(id: string, text: string) => Promise<void>> {
  const answer = await asked(session, 'question/requested')
  return (id, custom) => answer({ answer: { answers: [{ id, selected: [], custom }] } })
}
