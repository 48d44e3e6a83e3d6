import assert from 'node:assert/strict'
import { join } from 'node:path'
import type { Params, Target } from '../../../host-plugin/src/protocol/index.ts'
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

/** The id of a message of the conversation; 1 is the newest. */
export async function messageId(session: Session, n = 1): Promise<string> {
  return (await viewOf(session)).messages[n - 1]?.id ?? assert.fail(`There is no message ${n}.`)
}

/** Previews a move and confirms it, over the socket. */
export async function move(session: Session, target: Target, more: Pick<Params<'apply'>, 'options' | 'stop'> = {}) {
  const client = await session.dsh.connect()
  const request = { sessionId: session.id, target, options: more.options }
  return client.call('apply', { ...request, ...more, planId: (await client.call('plan', request)).id })
}
