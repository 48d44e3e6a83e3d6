import type { StoredDraft } from '../drafts/store.ts'
import type { MessageRef, SessionRef } from '../host/sessions.ts'
import {
  type Branch,
  type FileDiff,
  type FileNode as FileTreeNode,
  fileTree,
  type Hunk,
  type Landmark,
  type MessageSummary,
  type SessionView,
  type Step,
} from '../protocol.ts'
import { locale } from '../ui/format.ts'

/** `id` is unique in the view and stable, so that a row stays expanded and selected through a refresh. */
type Row<Kind, Rest = unknown> = { kind: Kind; id: string } & SessionRef & Rest

/** A message, or a part of one. Its fields say what a revert of the row takes back. */
export interface ChangeNode extends MessageRef {
  message: MessageSummary
  /** A message of a branch can be read, but not recalled. */
  place: 'newest' | 'earlier' | 'branch'
  paths?: string[]
  line?: number
}

export type SessionNode = Row<'session'>
/** `tries` are the branches that part from the conversation at this message, or amid it. */
export type MessageNode = Row<'message', ChangeNode & { tries: Branch[] }>
export type StepsNode = Row<'steps', ChangeNode>
export type StepNode = Row<'step', ChangeNode & { summary: Step }>
export type CallNode = Row<'call', { call: Step['calls'][number] }>
export type FolderNode = Row<'folder', ChangeNode & { folder: FileTreeNode<FileDiff> }>
export type FileNode = Row<'file', ChangeNode & { name: string; file: FileDiff }>
export type HunkNode = Row<'hunk', ChangeNode & { file: FileDiff; hunk: Hunk }>
export type BranchNode = Row<'branch', { branch: Branch }>
export type LandmarkNode = Row<'landmark', { landmark: Landmark }>
export type DraftNode = Row<'draft', { draft: StoredDraft; text: string }>
/** Rows of one kind, behind one closed row. */
export type GroupNode = Row<'group', { members: DraftNode[] | BranchNode[] }>
export type ContinueNode = Row<'continue', MessageRef>
export type NoticeNode = Row<'notice', { text: string; icon?: string; command?: string }>
export type Node =
  | SessionNode
  | MessageNode
  | StepsNode
  | StepNode
  | CallNode
  | FolderNode
  | FileNode
  | HunkNode
  | BranchNode
  | LandmarkNode
  | DraftNode
  | GroupNode
  | ContinueNode
  | NoticeNode

export function child<const Kind extends Node['kind']>(parent: Node, kind: Kind, key = ''): Row<Kind> {
  return { kind, id: `${parent.id}/${kind}:${key}`, sessionId: parent.sessionId }
}

/** A row that belongs to the same message and step as its parent. */
export function part<const Kind extends Node['kind']>(parent: Node & ChangeNode, kind: Kind, key = '') {
  const { messageId, step, message, place } = parent
  return { ...child(parent, kind, key), messageId, step, message, place }
}

export function messageNode(
  parent: Node,
  message: MessageSummary,
  place: ChangeNode['place'],
  tries: Branch[] = [],
): MessageNode {
  return { ...child(parent, 'message', message.id), messageId: message.id, message, place, tries }
}

/** One row at most, so that however many there are, they do not push the conversation off the screen. */
export function inOneRow(parent: Node, members: GroupNode['members']): Node[] {
  return members.length > 1 ? [{ ...child(parent, 'group', members[0]?.kind), members }] : members
}

export function branchNodes(parent: Node, branches: Branch[]): BranchNode[] {
  return branches.map((branch) => ({ ...child(parent, 'branch', branch.id), branch }))
}

/** Newest first. A branch lies under the message that took its place, and on top for as long as none has. */
export function conversation(session: SessionNode, { messages, branches, canContinue }: SessionView): Node[] {
  const after = (message: MessageSummary | undefined) =>
    branches.filter(({ afterMessageId, step }) => afterMessageId === message?.id && step === undefined)
  const amid = ({ id }: MessageSummary) =>
    branches.filter(({ afterMessageId, step }) => afterMessageId === id && step !== undefined)
  const [newest] = messages
  return [
    ...(newest && canContinue ? [{ ...child(session, 'continue'), messageId: newest.id, step: newest.steps + 1 }] : []),
    ...inOneRow(session, branchNodes(session, after(newest))),
    ...messages.map((message, index) =>
      messageNode(session, message, index === 0 ? 'newest' : 'earlier', [
        ...after(messages[index + 1]),
        ...amid(message),
      ]),
    ),
  ]
}

/** The rows for `files`, grouped as in the preview. */
export function fileNodes(parent: Node & ChangeNode, files: readonly FileDiff[]): Node[] {
  return treeNodes(parent, fileTree(locale, files))
}

export function treeNodes(parent: Node & ChangeNode, tree: readonly FileTreeNode<FileDiff>[]): Node[] {
  return tree.map((node) => {
    const [file] = node.files
    const paths = node.files.map(({ path }) => path)
    return node.kind === 'file' && file
      ? { ...part(parent, 'file', file.path), paths, name: node.name, file }
      : { ...part(parent, 'folder', node.id), paths, folder: node }
  })
}
