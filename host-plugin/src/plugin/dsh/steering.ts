import { argumentOf, typedText } from '../conversation/entries.ts'
import { parseOwnId } from '../conversation/ids.ts'
import { isPrompt, type Node } from '../conversation/nodes.ts'
import { type AnsweredCall, answeredCalls } from './calls.ts'
import { eventOf, messageIn } from './events.ts'
import { isOwnSource } from './formats.ts'

/** Words that tell the agent what to do, and that no report may shorten. */
export type Steering =
  | {
      readonly kind: 'user' | 'parent-agent' | 'approved-plan' | 'notice' | 'skill' | 'instructions'
      readonly text: string
    }
  | { readonly kind: 'answer'; readonly question: string; readonly text: string }

/** By the source of a message that DSH puts in the user's role. */
const CONTEXT_KINDS: ReadonlyMap<string, 'parent-agent' | 'skill' | 'instructions'> = new Map([
  ['coordinator', 'parent-agent'],
  ['skill-invocation', 'skill'],
  ['agent-instructions', 'instructions'],
])

function inCall({ call, answer, failed }: AnsweredCall): Steering[] {
  if (call.name === 'exit_plan_mode') {
    const plan = argumentOf(call, 'plan') ?? ''
    if (!failed) return [{ kind: 'approved-plan', text: plan }]
    // DSH gives what the user said against a plan as the call's error.
    return answer.includes('The user')
      ? [{ kind: 'answer', question: plan.trim().split('\n')[0] ?? '', text: answer }]
      : []
  }
  if (failed) return []
  if (call.name === 'ask_user_question') return [{ kind: 'answer', question: call.arguments, text: answer }]
  return call.name === 'skill' ? [{ kind: 'skill', text: answer }] : []
}

/** In the order in which the model read it. */
export function steeringIn(nodes: readonly Node[]): Steering[] {
  return nodes.flatMap((node): Steering[] => {
    const { item } = node
    if (isPrompt(node)) return [{ kind: 'user', text: typedText(item) }]
    if (item.role !== 'context') return answeredCalls([node]).flatMap(inCall)
    const { source } = messageIn(eventOf(item))
    // Such as that the user has reverted a file, or withdrawn an instruction that is kept here too.
    if (isOwnSource(source) && !parseOwnId(item.id)) return [{ kind: 'notice', text: item.text }]
    const kind = CONTEXT_KINDS.get(source.kind)
    // DSH itself sends the instructions of the project's root again once they are gone from the conversation.
    return kind && !('baseline' in source) ? [{ kind, text: item.text }] : []
  })
}
