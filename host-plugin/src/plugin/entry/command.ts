import { RewindError, type Target } from '../../protocol/index.ts'
import { branches } from '../conversation/branches.ts'
import { type Node, promptsTo } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import type { Command } from '../dsh/lifecycle.ts'
import type { RewindService } from './api.ts'
import { type Move, parseCommandLine, usage } from './command-line.ts'
import { branchesText, messagesText, outcomeText, planText, quarantineText } from './command-text.ts'
import type { Roster } from './roster.ts'

function numbered<T>(list: readonly T[], number: string, code: 'NO_SUCH_MESSAGE' | 'NO_SUCH_BRANCH'): T {
  const found = list[Number(number) - 1]
  if (!found)
    throw new RewindError(code, `${number} (${list.length > 0 ? `it has 1 to ${list.length}` : 'it has none'})`)
  return found
}

function message(timeline: Timeline, number: string): Node {
  return numbered(promptsTo(timeline.head), number, 'NO_SUCH_MESSAGE')
}

function targetOf(timeline: Timeline, move: Move): Target {
  if (move.kind === 'recall') return { kind: 'recall', messageId: message(timeline, move.number).key }
  if (move.kind === 'switch')
    return { kind: 'switch', branchId: numbered(branches(timeline), move.number, 'NO_SUCH_BRANCH').operationId }
  return { kind: move.kind }
}

export function rewindCommand(
  name: string,
  service: RewindService,
  roster: Roster,
  quarantineFolder: (sessionId: string) => string,
): Command {
  return {
    name,
    description: 'Recall a message, with the file changes that followed it',
    hint: '[plan] <n> | undo | branches | switch <n> | fold <n> | unfold | quarantine',
    async run({ id: sessionId }, input, signal) {
      const line = parseCommandLine(name, input)
      switch (line.kind) {
        case 'help':
          return usage(name)
        case 'list':
          return messagesText((await service.view({ sessionId })).messages, name)
        case 'branches':
          return branchesText((await service.view({ sessionId })).branches, name)
        case 'quarantine':
          return quarantineText(
            (await service.quarantine({})).filter((slot) => slot.sessionId === sessionId),
            quarantineFolder(sessionId),
          )
        case 'fold': {
          const messageId = message((await roster.log(sessionId)).timeline, line.number).key
          const { foldedNodes, foldedChars, reportChars } = await service.fold(
            { sessionId, messageId, focus: line.focus },
            { signal },
          )
          return `Folded ${foldedNodes} messages of ${foldedChars} characters into a report of ${reportChars}. /${name} unfold reopens it.`
        }
        case 'move': {
          const { timeline } = await roster.log(sessionId)
          const target = targetOf(timeline, line.move)
          const request = { sessionId, target, options: line.options }
          if (line.preview) return planText(await service.plan(request))
          const outcome = await service.move(request, { signal })
          const recalled =
            target.kind === 'recall' && line.options.scope !== 'files' ? timeline.node(target.messageId) : undefined
          return outcomeText(outcome, recalled?.item.text, name)
        }
      }
    },
  }
}
