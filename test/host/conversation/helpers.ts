import { join } from 'node:path'
import { call, type ModelRequest, type Session, textOf, type WireMessage } from '../../rig/index.ts'

export const PROBE = { id: 'probe', name: join(import.meta.dirname, 'probe-plugin.mjs') }

export const checkpoint = (objective = 'find the port') => call('checkpoint', { objective })
export const rewind = () => call('rewind')

/** Text that a report can be shorter than, and that is easy to look for. */
export const bulk = (word: string) => `${word} filler\n`.repeat(150)

export async function probe(session: Session, what: string) {
  return JSON.parse(await session.run(`/probe ${what}`))
}

/** The request that DSH would make of the conversation as it stands. */
export async function nextRequest(session: Session): Promise<ModelRequest> {
  await probe(session, 'request')
  return session.dsh.model.last()
}

export function toolResults({ body }: ModelRequest): string[] {
  return body.messages.filter((message: WireMessage) => message.role === 'tool').map(textOf)
}

export async function viewOf(session: Session) {
  return (await session.dsh.connect()).call('view', { sessionId: session.id })
}
