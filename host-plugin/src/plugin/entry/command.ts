import {
  diagnosisText,
  type ErrorCode,
  type Phrase,
  RewindError,
  refusalText,
  say,
  sentences,
  type Target,
  toRefusal,
} from '../../protocol/index.ts'
import { branches } from '../conversation/branches.ts'
import { promptsTo } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import type { Command } from '../dsh/lifecycle.ts'
import type { RewindService } from './api.ts'
import { BadLine, type CommandLine, type Move, parseCommandLine } from './command-line.ts'
import { outcomeText, planText } from './command-plan.ts'
import {
  branchesText,
  foldText,
  messagesText,
  oneLine,
  quarantineText,
  type Reader,
  stepsText,
  usageText,
} from './command-text.ts'
import type { OpenSessions } from './open-sessions.ts'
import type { PageState } from './page-state.ts'

interface Parts {
  readonly service: RewindService
  readonly open: OpenSessions
  /** The command answers in the page's language. */
  readonly page: PageState
  quarantineFolder(sessionId: string): string
}

const DESCRIPTION: Phrase = [
  'Recall a message, with the file changes that followed it',
  '撤回一条消息，以及其后的文件改动',
]

/** What the command adds to the way forward of a refusal. */
const NEXT: Partial<Record<ErrorCode, Phrase>> = {
  AGENT_BUSY: ['--stop ends it first.', '加上 --stop 可先将其停止。'],
}

function numbered<T>({ locale }: Reader, list: readonly T[], number: string, code: ErrorCode): T {
  const found = list[Number(number) - 1]
  if (found) return found
  const range: Phrase =
    list.length > 0 ? ['{0} (it has 1 to {1})', '{0}（只有 1 到 {1}）'] : ['{0} (it has none)', '{0}（一个也没有）']
  throw new RewindError(code, say(locale, range, number, list.length))
}

function messageIdOf(reader: Reader, timeline: Timeline, number: string): string {
  return numbered(reader, promptsTo(timeline.head), number, 'NO_SUCH_MESSAGE').key
}

function targetOf(reader: Reader, timeline: Timeline, move: Move): Target {
  if (!('number' in move)) return move
  if (move.kind === 'switch')
    return { kind: 'switch', branchId: numbered(reader, branches(timeline), move.number, 'NO_SUCH_BRANCH').operationId }
  const { number, ...rest } = move
  return { ...rest, messageId: messageIdOf(reader, timeline, number) }
}

async function answer(
  parts: Parts,
  reader: Reader,
  sessionId: string,
  line: CommandLine,
  signal: AbortSignal,
): Promise<string> {
  const { service, open } = parts
  switch (line.kind) {
    case 'help':
      return usageText(reader)
    case 'doctor':
      return diagnosisText(reader.locale, await service.doctor({}))
    case 'list':
      return messagesText(reader, (await service.view({ sessionId })).messages)
    case 'branches':
      return branchesText(reader, (await service.view({ sessionId })).branches)
    case 'quarantine': {
      const slots = (await service.quarantine({})).filter((slot) => slot.sessionId === sessionId)
      return quarantineText(reader, slots, parts.quarantineFolder(sessionId))
    }
    case 'steps': {
      const messageId = messageIdOf(reader, (await open.log(sessionId)).timeline, line.number)
      return stepsText(reader, Number(line.number), await service.steps({ sessionId, messageId }))
    }
    case 'fold': {
      const messageId = messageIdOf(reader, (await open.log(sessionId)).timeline, line.number)
      return foldText(
        reader,
        await service.fold({ sessionId, messageId, focus: line.focus, stop: line.stop }, { signal }),
      )
    }
    case 'move': {
      const target = targetOf(reader, (await open.log(sessionId)).timeline, line.move)
      const request = { sessionId, target, options: line.options }
      if (line.preview) return planText(reader, await service.plan(request))
      const outcome = await service.move({ ...request, stop: line.stop }, { signal })
      if (target.kind !== 'recall' || line.options.scope === 'files') return outcomeText(reader, outcome, undefined)
      // The move is made, so an image that cannot be read must not turn its answer into a refusal.
      const draft = await service
        .draft({ sessionId, messageId: target.messageId, step: target.step })
        .catch(() => undefined)
      return outcomeText(reader, outcome, draft?.text || undefined)
    }
  }
}

/** DSH may show only the start of an answer, so the sentence comes first and the code after it. */
function errorText(reader: Reader, error: unknown): string {
  const { locale } = reader
  if (error instanceof BadLine)
    return `${oneLine(say(locale, error.phrase, ...error.args))} (BAD_COMMAND)\n${usageText(reader)}`
  const refusal = toRefusal(error)
  const next = NEXT[refusal.code]
  return `${oneLine(sentences(locale, refusalText(locale, refusal), next && say(locale, next)))} (${refusal.code})`
}

export function rewindCommand(name: string, parts: Parts): Command {
  const { page } = parts
  return {
    name,
    get description() {
      return say(page.locale, DESCRIPTION)
    },
    onReworded: (listener) => page.onLocale(listener),
    hint: '[plan] <n>[.<k>] | undo | list | steps <n> | revert <n> | branches | switch <n> | fold <n> | unfold | help',
    async run({ id }, input, signal) {
      const reader = { locale: page.locale, name }
      try {
        return await answer(parts, reader, id, parseCommandLine(input), signal)
      } catch (error) {
        throw new Error(errorText(reader, error), { cause: error })
      }
    },
  }
}
