import type { DueMove } from '../../engine/api.ts'
import { nameSome } from '../../protocol/index.ts'

/** What the model must be told when the files and the conversation do not agree after a move. */
export function noticeFor({
  kind,
  disagreeing,
  incomplete,
}: Pick<DueMove, 'kind' | 'disagreeing' | 'incomplete'>): string | undefined {
  const paths = nameSome(disagreeing.map((path) => JSON.stringify(path)))
  const sentences = [
    paths && kind === 'files' && `The user reverted changes to these files and kept the conversation: ${paths}.`,
    paths &&
      kind !== 'files' &&
      `The user rewound the conversation, and these files are not as they were at this point: ${paths}.`,
    incomplete && 'The user rewound the conversation, and files may still hold changes that it does not show.',
  ].filter(Boolean)
  return sentences.length > 0 ? `${sentences.join(' ')} Read a file again before you rely on it.` : undefined
}
