import { basename } from 'node:path'
import { l10n, type TreeItem, TreeItemCollapsibleState, workspace } from 'vscode'
import { pathKey } from '../paths.ts'
import { type Branch, diffText, doubtText, type SessionSummary, statusLetter } from '../protocol.ts'
import {
  ago,
  dateTime,
  fileCount,
  imageCount,
  locale,
  messageCount,
  messageTitle,
  savings,
  sessionTitle,
} from '../ui/format.ts'
import { fileRow, row } from '../ui/rows.ts'
import { dotted } from '../ui/text.ts'
import type { FileNode, LandmarkNode, MessageNode, Node, SessionNode } from './nodes.ts'

const { Collapsed, Expanded, None } = TreeItemCollapsibleState

export const STATES: Record<SessionSummary['state'], { icon: string; name: () => string }> = {
  cold: { icon: 'comment-discussion', name: () => l10n.t('not open') },
  idle: { icon: 'comment-discussion', name: () => l10n.t('idle') },
  running: { icon: 'loading~spin', name: () => l10n.t('running') },
  rewinding: { icon: 'loading~spin', name: () => l10n.t('rewinding') },
  folding: { icon: 'loading~spin', name: () => l10n.t('folding') },
}

/** The session's state or age, and its folder where that is not simply the workspace. */
export function sessionDescription({ state, updatedAt, cwd }: SessionSummary): string {
  const [only, ...others] = workspace.workspaceFolders ?? []
  const elsewhere = others.length > 0 || pathKey(only?.uri.fsPath ?? '') !== pathKey(cwd)
  return dotted(state === 'cold' ? ago(updatedAt) : STATES[state].name(), elsewhere && basename(cwd))
}

export function sessionItem(session: SessionSummary, expanded: boolean): TreeItem {
  const { icon, name } = STATES[session.state]
  const item = row(sessionTitle(session), {
    icon,
    color: session.state === 'cold' ? 'descriptionForeground' : undefined,
    description: sessionDescription(session),
    tooltip: [sessionTitle(session), session.cwd, dotted(name(), dateTime(session.updatedAt))].join('\n'),
    context: `session.${session.state}`,
  })
  item.collapsibleState = expanded ? Expanded : Collapsed
  return item
}

export function branchTitle({ messages }: Branch): string {
  return messageTitle(messages.at(-1) ?? { text: '' })
}

export function childItem(node: Exclude<Node, SessionNode>): TreeItem {
  switch (node.kind) {
    case 'message':
      return messageItem(node)
    case 'landmark':
      return landmarkItem(node)
    case 'file':
      return fileItem(node)
    case 'branch': {
      const item = row(l10n.t('Left behind: “{0}”', branchTitle(node.branch)), {
        icon: 'git-branch',
        description: dotted(messageCount(node.branch.messages.length), ago(node.branch.leftAt)),
        context: 'branch',
      })
      item.collapsibleState = Collapsed
      return item
    }
    case 'draft':
      return row(l10n.t('Unsent draft'), {
        icon: 'edit',
        description: messageTitle({ text: node.draft.original }),
        context: 'draft',
        open: ['openDraft', node],
      })
    case 'notice':
      return row(node.text, { icon: node.icon })
  }
}

function messageItem({ message, place }: MessageNode): TreeItem {
  const { text, time, files, images, folded, landmarks } = message
  const facts = [files.length > 0 && fileCount(files.length), images > 0 && imageCount(images)]
  const item = row(messageTitle(message, 100), {
    icon: 'comment',
    color: folded || place === 'branch' ? 'descriptionForeground' : undefined,
    description: dotted(ago(time), ...facts, folded && l10n.t('folded')),
    tooltip: `${text}\n\n${dotted(dateTime(time), ...facts)}`.trim(),
    context: `${place === 'branch' ? 'leftMessage' : 'message'}${files.length > 0 ? '.changed' : ''}`,
  })
  item.collapsibleState = files.length + landmarks.length === 0 ? None : place === 'newest' ? Expanded : Collapsed
  return item
}

function landmarkItem(node: LandmarkNode): TreeItem {
  const { landmark } = node
  if (landmark.kind === 'mark') {
    const objective = landmark.objective && messageTitle({ text: landmark.objective }, 100)
    return row(objective ? l10n.t('Checkpoint: {0}', objective) : l10n.t('Checkpoint'), {
      icon: 'bookmark',
      description: landmark.state === 'open' ? l10n.t('open') : l10n.t('folded'),
    })
  }
  const { kind, steps, state } = landmark
  const stepCount = steps === 1 ? l10n.t('1 step') : l10n.t('{0} steps', steps)
  const states = {
    standing: savings(landmark),
    reopened: l10n.t('unfolded'),
    covered: l10n.t('inside a later summary'),
  }
  return row(kind === 'fold' ? l10n.t('Folded {0}', stepCount) : l10n.t('DSH compacted {0}', stepCount), {
    icon: state === 'reopened' ? 'unfold' : 'fold',
    description: states[state],
    context: `${kind}.${state}`,
    open: ['openReport', node],
  })
}

function fileItem(node: FileNode): TreeItem {
  const { file } = node
  return fileRow(file, {
    badge: statusLetter(file),
    folder: [file.before.kind, file.after.kind].includes('folder'),
    description: dotted(diffText(locale, file), file.doubt && l10n.t('uncertain: {0}', doubtText(locale, file.doubt))),
    context: 'file',
    open: ['openChange', node],
  })
}
