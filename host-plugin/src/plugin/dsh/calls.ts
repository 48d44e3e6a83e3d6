import type { ToolCall } from '../conversation/entries.ts'
import type { Node } from '../conversation/nodes.ts'
import type { ScriptCall } from './events.ts'
import { textIn } from './messages.ts'

export interface AnsweredCall {
  readonly call: ToolCall
  readonly answer: string
  readonly failed: boolean
  /** The result that holds the answer; for a script's call, the script's result. */
  readonly node: Node
}

/** The calls that these nodes answer, in order, with those that code-mode scripts made. */
export function answeredCalls(nodes: readonly Node[]): AnsweredCall[] {
  return nodes.flatMap((node) => {
    const { answers, text } = node.item
    // A pruned result answers nothing anew.
    if (!answers || node.covers) return []
    let step = node.parent
    while (step && step.item.role !== 'assistant') step = step.parent
    const call = step?.item.calls.find(({ id }) => id === answers.callId)
    const inner = (node.innerCalls as ScriptCall[]).map((each) => ({
      call: each,
      answer: textIn(each.answer),
      failed: false,
      node,
    }))
    return call ? [...inner, { call, answer: text, failed: answers.failed, node }] : inner
  })
}
