import type { ContentBlock, Message, MessageId, UserMessage } from '@deepseek-ai/dsh-llm'
import type { Format } from './formats.ts'
import { dsh } from './library.ts'

/** A message of Rewind's own. With a `summary`, DSH's page shows it as a notice. */
export function ownMessage(
  format: Format,
  id: string,
  text: string,
  summary?: string,
  attachments: readonly ContentBlock[] = [],
): UserMessage {
  const notice = summary === undefined ? {} : { form: 'notice', summary: dsh.boundContextSummary(summary) }
  return {
    id: id as MessageId,
    role: 'user',
    content: [{ type: 'text', text }, ...attachments],
    source: { ...format.ownSource, ...notice } as UserMessage['source'],
  }
}

export function textIn(content: readonly ContentBlock[], separator = ''): string {
  return content.flatMap((block) => (block.type === 'text' && block.text ? block.text : [])).join(separator)
}

/** The message with each id of a tool call in it mapped, in any format; the same object if none changes. */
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
  const answered = 'toolCallId' in message ? { toolCallId: mapped(message.toolCallId as string) } : {}
  return changed ? { ...message, content, source, ...answered } : message
}
