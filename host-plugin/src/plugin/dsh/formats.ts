import type { ContentBlock, Message } from '@deepseek-ai/dsh-llm'
import { PACKAGE_NAME } from '../../protocol/index.ts'
import type * as Later from './later.ts'
import { rebranded } from './later.ts'

/** The first and last seq of a run of the surface. */
export interface SeqRange {
  readonly start: number
  readonly end: number
}

interface Answer {
  readonly toolCallId: string
  readonly isError?: boolean
  readonly content: readonly ContentBlock[]
}

/**
 * How one log format spells what Rewind reads and writes. DSH's types in this project are those of format 0.
 * From format 3 on the system prompt is on the surface too, which `events.ts` reads in any format.
 */
export interface Format {
  /** The `surfaceOp` that replaces a run. */
  replacing(run: SeqRange): object
  replaced(surfaceOp: object): SeqRange
  /** The source of Rewind's own messages. In each format it is what DSH's migration makes of the one before. */
  readonly ownSource: object
  /** The part of a tool result's message that holds the answer. */
  answerIn(message: Message): Answer
  /** What an assistant event needs beside its message where no model call made it. */
  readonly unstreamed: object
  /** The event that ends a call made by a code-mode script. */
  readonly innerCall: string
}

const FORMAT_0: Format = {
  replacing: ({ start, end }) => ({ op: 'replace', start, end }),
  replaced: (surfaceOp) => surfaceOp as SeqRange,
  ownSource: { kind: 'plugin', plugin: PACKAGE_NAME },
  answerIn: (message) => message.content[0] as Answer,
  unstreamed: {},
  innerCall: 'tool/code-dispatch',
}

type LaterReplacement = Exclude<Later.SurfaceOp, 'append'>

const FORMAT_3: Format = {
  ...FORMAT_0,
  replacing: ({ start, end }): LaterReplacement => ({
    op: 'replace',
    startSeq: rebranded(start),
    endSeq: rebranded(end),
  }),
  replaced(surfaceOp) {
    const { startSeq, endSeq } = surfaceOp as LaterReplacement
    return { start: startSeq, end: endSeq }
  },
  unstreamed: { stream: [] } satisfies Omit<Later.SessionEventMap['assistant/message'], 'turn' | 'step' | 'message'>,
  innerCall: 'tool/ptc-dispatch',
}

const OWN_KIND: string = `plugin:${PACKAGE_NAME}`

const FORMAT_4: Format = {
  ...FORMAT_3,
  ownSource: { kind: OWN_KIND },
  answerIn: (message) => {
    const { toolCallId, isError, content } = rebranded<Later.ToolResultMessage>(message)
    return { toolCallId, isError, content: rebranded(content) }
  },
}

export function isOwnSource(source: Message['source']): boolean {
  return source.kind === 'plugin' ? source.plugin === PACKAGE_NAME : source.kind === OWN_KIND
}

/** By a session header's `version`. */
export const FORMATS: ReadonlyMap<number, Format> = new Map([
  [0, FORMAT_0],
  [3, FORMAT_3],
  [4, FORMAT_4],
])
