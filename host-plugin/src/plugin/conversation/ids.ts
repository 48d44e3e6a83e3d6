import type { MoveKind } from '../../protocol/index.ts'

// The ids of the messages that Rewind writes say what each one is. The log alone therefore gives the tree of
// branches: also in a fork, after a migration, and when the store is gone.

export interface OwnId {
  readonly kind: MoveKind | 'fold' | 'nudge' | 'ticket' | 'continue'
  /** The operation that wrote the message. */
  readonly operationId: string
  /**
   * What it refers to. `recall`, `files` and `revert`: the message, or the model's message that is the step. `undo`: the
   * operation undone. `switch`: the operation that left the branch. `unfold`: the report. `fold`: the mark or the
   * message that it began at. `nudge`: the mark.
   */
  readonly ref: string
}

const OWN = /^dsh-rewind:(recall|files|revert|undo|switch|unfold|fold|nudge|ticket|continue):([\w-]+):\d+:(.*)$/s
const COPY = /__rw\d+$/

/** `serial` tells apart two messages of one operation, as when a move is written again after a crash. */
export function ownId({ kind, operationId, ref }: OwnId, serial = 0): string {
  return `dsh-rewind:${kind}:${operationId}:${serial}:${ref}`
}

export function parseOwnId(id: string): OwnId | undefined {
  const [, kind, operationId, ref] = (id.startsWith('dsh-rewind:') && OWN.exec(id)) || []
  return kind && operationId ? { kind: kind as OwnId['kind'], operationId, ref: ref ?? '' } : undefined
}

export function isMove(id: OwnId | undefined): id is OwnId & { kind: MoveKind } {
  return id !== undefined && !['fold', 'nudge', 'ticket', 'continue'].includes(id.kind)
}

/** Whether a message is only in the log, and is never sent to the model. */
export function isUnsent(id: OwnId | undefined): boolean {
  return isMove(id) || id?.kind === 'continue'
}

/** The id of a copy of a message or of a tool call. */
export function copyId(id: string, serial: number): string {
  return `${originalId(id)}__rw${serial}`
}

export function originalId(id: string): string {
  return id.includes('__rw') ? id.replace(COPY, '') : id
}

/** Names a call in its session. A provider's call ids alone may repeat. */
export function callKey(assistantKey: string, callId: string): string {
  return `${assistantKey}/${callId}`
}
