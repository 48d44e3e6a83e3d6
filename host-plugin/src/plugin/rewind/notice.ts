import type { DueMove } from '../../engine/api.ts'
import { excerpt, nameSome } from '../../protocol/index.ts'
import { isStep, type Node } from '../conversation/nodes.ts'
import { titleOf } from '../conversation/operations.ts'
import type { Work } from '../dsh/family.ts'
import type { Notice } from '../dsh/step-notice.ts'

const quoted = (texts: readonly string[]): string => nameSome(texts.map((text) => JSON.stringify(text)))

/** `target` is the message or the step that the move names. */
function disagreement({ kind, disagreeing }: DueMove, target: Node | undefined): string | undefined {
  if (disagreeing.length === 0) return undefined
  if (kind === 'revert') {
    const step = target && isStep(target) ? `in step ${target.step} ` : ''
    const message = quoted([excerpt(titleOf(target))])
    return `The user reverted changes that you made ${step}for their message ${message}, and kept later work. Files: ${quoted(disagreeing)}.`
  }
  return kind === 'files'
    ? `The user reverted changes to these files and kept the conversation: ${quoted(disagreeing)}.`
    : `The user rewound the conversation, and these files are not as they were at this point: ${quoted(disagreeing)}.`
}

/** What the model must be told when the files and the conversation do not agree after a move. */
export function moveNotice(due: DueMove, target: Node | undefined): Omit<Notice, 'id'> | undefined {
  const sentences = [
    disagreement(due, target),
    due.incomplete && 'The user rewound the conversation, and files may still hold changes that it does not show.',
    due.advice?.length && `The user took back changes, and this was left: ${due.advice.join(' ')}`,
  ].filter(Boolean)
  if (sentences.length === 0) return undefined
  return {
    text: `${sentences.join(' ')} Read a file again before you rely on it.`,
    summary: due.kind === 'revert' ? 'Some changes were reverted' : 'Some files do not match the conversation',
  }
}

/** For the jobs and processes that were ended while the conversation still shows their start. */
export function endedNotice(ended: readonly Work[]): Notice | undefined {
  if (ended.length === 0) return undefined
  const names = nameSome(ended.map(({ kind, id, label }) => `${kind} ${id} (${JSON.stringify(label)})`))
  return {
    id: crypto.randomUUID(),
    text: `The user stopped these, and they no longer run: ${names}. Start one again if you need it.`,
    summary: 'Background work was stopped',
  }
}
