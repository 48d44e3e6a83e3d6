import type { StoredDraft } from '../drafts/store.ts'
import type { MessageRef, SessionRef } from '../host/sessions.ts'
import type { Branch, FileDiff, Landmark, MessageSummary, SessionView } from '../protocol.ts'

/** `id` is unique in the view and stable, so that a row stays expanded and selected through a refresh. */
type Row<Kind, Rest = unknown> = { kind: Kind; id: string } & SessionRef & Rest

export type SessionNode = Row<'session'>
export type MessageNode = Row<
  'message',
  MessageRef & { message: MessageSummary; place: 'newest' | 'earlier' | 'branch' }
>
export type BranchNode = Row<'branch', { branch: Branch }>
export type LandmarkNode = Row<'landmark', { landmark: Landmark }>
export type FileNode = Row<'file', { file: FileDiff; message: MessageSummary }>
export type DraftNode = Row<'draft', { draft: StoredDraft }>
export type NoticeNode = Row<'notice', { text: string; icon?: string }>
export type Node = SessionNode | MessageNode | BranchNode | LandmarkNode | FileNode | DraftNode | NoticeNode

export function child<const Kind extends Node['kind']>(parent: Node, kind: Kind, key: string): Row<Kind> {
  return { kind, id: `${parent.id}/${kind}:${key}`, sessionId: parent.sessionId }
}

export function messageNode(parent: Node, message: MessageSummary, place: MessageNode['place']): MessageNode {
  return { ...child(parent, 'message', message.id), messageId: message.id, message, place }
}

/** Newest first, with each branch just above the last message that it shares. */
export function conversation(session: SessionNode, { messages, branches }: SessionView): Node[] {
  const partingAfter = (messageId: string | undefined): BranchNode[] =>
    branches
      .filter(({ afterMessageId }) => afterMessageId === messageId)
      .map((branch) => ({ ...child(session, 'branch', branch.id), branch }))
  return [
    ...messages.flatMap((message, index) => [
      ...partingAfter(message.id),
      messageNode(session, message, index === 0 ? 'newest' : 'earlier'),
    ]),
    ...partingAfter(undefined),
  ]
}
