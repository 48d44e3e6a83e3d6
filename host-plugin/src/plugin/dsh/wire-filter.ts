import type { Message } from '@deepseek-ai/dsh-llm'
import { isUnsent, originalId, parseOwnId } from '../conversation/ids.ts'
import { mapCallIds } from './messages.ts'
import type { Context } from './types.ts'

/** Makes each request what it would have been without any move: no placeholders, and the calls' first ids. */
export function filterRequests(ctx: Context): void {
  /** DSH hands over the same objects at each step. */
  const onWire = new WeakMap<Message, Message>()
  const wireForm = (message: Message): Message | null => {
    // From 0.1.7 on, a message made for one request alone, such as a compaction's instruction, has no id.
    if (message.id === undefined) return message
    if (!message.id.includes('__rw')) return isUnsent(parseOwnId(message.id)) ? null : message
    if (!onWire.has(message)) onWire.set(message, mapCallIds(message, originalId))
    return onWire.get(message) ?? null
  }
  ctx.on('llm/stream', (options, next) => {
    if (options.messages.every((message) => wireForm(message) === message)) return next()
    // A request cannot be changed in place. The new one comes through here again, and finds nothing to change.
    return ctx.llm.stream({ ...options, messages: options.messages.flatMap((message) => wireForm(message) ?? []) })
  })
}
