import {
  boundContextSummary,
  type ContentBlock,
  type Message,
  type MessageId,
  type UserMessage,
} from '@deepseek-ai/dsh-llm'
import { PACKAGE_NAME } from '../protocol/index.ts'

/** A message of Rewind's own. With a `summary`, DSH's page shows it as a notice. */
export function ownMessage(
  id: string,
  text: string,
  summary?: string,
  images: readonly ContentBlock[] = [],
): UserMessage {
  const notice = summary === undefined ? {} : { form: 'notice' as const, summary: boundContextSummary(summary) }
  return {
    id: id as MessageId,
    role: 'user',
    content: [{ type: 'text', text }, ...images],
    source: { kind: 'plugin', plugin: PACKAGE_NAME, ...notice },
  }
}

/** The message with each id of a tool call in it mapped; the same object if none changes. */
export function mapCallIds<M extends Message>(message: M, map: (id: string) => string): M {
  let changed = false
  const mapped = <Id extends string>(id: Id): Id => {
    const next = map(id)
    changed ||= next !== id
    return next as Id
  }
  const content = message.content.map((block) => {
    if (block.type === 'tool-call') return { ...block, id: mapped(block.id) }
    return block.type === 'tool-result' ? { ...block, toolCallId: mapped(block.toolCallId) } : block
  })
  const source =
    message.source.kind === 'tool' ? { ...message.source, callId: mapped(message.source.callId) } : message.source
  return changed ? { ...message, content, source } : message
}
