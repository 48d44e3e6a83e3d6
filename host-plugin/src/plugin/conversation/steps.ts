import type { ListedFiles, Step } from '../../protocol/index.ts'
import type { ToolCall } from './entries.ts'
import { SHORT_CHARS, type StepNodes } from './exchanges.ts'
import { isOriginal, type Node } from './nodes.ts'

const QUESTION_TOOL = 'ask_user_question'
/** The arguments that tell most about a call, best first. */
const SUBJECTS = ['command', 'pattern', 'file_path', 'path', 'description', 'query', 'url', 'objective', 'name']

/** The model's JSON may be broken, and a tool's result may be no JSON at all. */
function parsed<T>(text: string): Partial<T> {
  try {
    return JSON.parse(text) ?? {}
  } catch {
    return {}
  }
}

function subjectOf(call: ToolCall): string {
  const args = parsed<{ [name: string]: unknown; questions: { question?: unknown }[] }>(call.arguments)
  // This tool's `command` is a verb such as `view`.
  const names = call.name === 'str_replace_editor' ? ['path'] : SUBJECTS
  const subject = [args.questions?.[0]?.question, ...names.map((name) => args[name])].find(
    (value) => typeof value === 'string',
  )
  return (subject ?? '').slice(0, SHORT_CHARS)
}

function resultOf([, ...rest]: StepNodes, call: ToolCall): Node | undefined {
  return rest.find((node) => isOriginal(node) && node.item.answers?.callId === call.id)
}

/** What the user chose or typed where this step asked them questions, with a line for each. */
export function answerIn(step: StepNodes): string | undefined {
  const answers = step[0].item.calls
    .filter((call) => call.name === QUESTION_TOOL)
    .map((call) => resultOf(step, call)?.item.text ?? '')
    .flatMap((text) => parsed<{ answers: { selected?: string[]; custom?: string }[] }>(text).answers ?? [])
    .map(({ selected = [], custom }) => [...selected, custom].filter(Boolean).join(', '))
  return answers.length > 0 ? answers.join('\n') : undefined
}

/** `shown` is the surface, and `files` holds the changes of each step. */
export function describeSteps(steps: readonly StepNodes[], shown: ReadonlySet<Node>, files: ListedFiles[]): Step[] {
  return steps.map((step, index) => {
    const [reply] = step
    return {
      number: reply.step,
      time: reply.item.time,
      text: reply.item.text.slice(0, SHORT_CHARS),
      calls: reply.item.calls.map((call) => ({
        name: call.name,
        subject: subjectOf(call),
        failed: resultOf(step, call)?.item.answers?.failed ?? false,
      })),
      ...(files[index] as ListedFiles),
      folded: !shown.has(reply),
      answer: answerIn(step),
    }
  })
}
