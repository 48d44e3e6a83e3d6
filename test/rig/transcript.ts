/** A message as a chat-completions provider receives it. */
export interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool'
  content: string | { type: string; text?: string; image_url?: { url: string } }[] | null
  reasoning_content?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
  tool_call_id?: string
}

export function textOf({ content }: WireMessage): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '')
}

function isEmpty(message: WireMessage): boolean {
  const hasImage = Array.isArray(message.content) && message.content.some((part) => part.image_url)
  return !(textOf(message).trim() || hasImage || message.tool_calls?.length || message.reasoning_content)
}

/** Why a strict provider would refuse these messages, if it would. */
export function objectionTo(messages: WireMessage[]): string | undefined {
  let waiting: string[] = []
  for (const [index, message] of messages.entries()) {
    if (isEmpty(message)) return `message ${index} (${message.role}) is empty`
    if (message.role === 'tool') {
      const call = waiting.indexOf(message.tool_call_id ?? '')
      if (call < 0) return `tool result ${message.tool_call_id} answers no call`
      waiting.splice(call, 1)
    } else if (waiting.length > 0) break
    else waiting = message.tool_calls?.map((call) => call.id) ?? []
  }
  return waiting.length > 0 ? `tool call ${waiting[0]} has no result` : undefined
}
