import { basename } from 'node:path'
import { l10n, type TreeItem, workspace } from 'vscode'
import { pathKey } from '../paths.ts'
import {
  type Branch,
  branchTitle,
  diffText,
  dotted,
  doubtText,
  endingText,
  excerpt,
  type Hunk,
  type SessionSummary,
  type Step,
  statusLetter,
  stepText,
  timeText,
  tryText,
  workText,
} from '../protocol.ts'
import { ago, counted, locale, messageTitle, savings, sessionTitle } from '../ui/format.ts'
import { fileRow, folderRow, row } from '../ui/rows.ts'
import type {
  ChangeNode,
  FileNode,
  GroupNode,
  LandmarkNode,
  MessageNode,
  Node,
  SessionNode,
  StepNode,
} from './nodes.ts'

const DIM = 'descriptionForeground'

export const STATES: Record<SessionSummary['state'], { icon: string; name: () => string }> = {
  cold: { icon: 'comment-discussion', name: () => l10n.t('not open') },
  idle: { icon: 'comment-discussion', name: () => l10n.t('idle') },
  running: { icon: 'loading~spin', name: () => l10n.t('running') },
  rewinding: { icon: 'loading~spin', name: () => l10n.t('rewinding') },
  folding: { icon: 'loading~spin', name: () => l10n.t('folding') },
}

/** Whether it has a turn, a job or a subagent that can be stopped. */
export function isWorking({ state, background = [] }: SessionSummary): boolean {
  return state === 'running' || (state === 'idle' && background.length > 0)
}

function stateText({ state, background = [] }: SessionSummary): string {
  return state === 'idle' && background.length > 0
    ? l10n.t('running: {0}', workText(locale, background))
    : STATES[state].name()
}

/** The session's state or age, and its folder where that is not simply the workspace. */
export function sessionDescription(session: SessionSummary): string {
  const { state, updatedAt, cwd } = session
  const [only, ...others] = workspace.workspaceFolders ?? []
  const elsewhere = others.length > 0 || pathKey(only?.uri.fsPath ?? '') !== pathKey(cwd)
  return dotted(state === 'cold' ? ago(updatedAt) : stateText(session), elsewhere && basename(cwd))
}

export function sessionItem(session: SessionSummary, expanded: boolean): TreeItem {
  const { state, cwd, updatedAt } = session
  return row(sessionTitle(session), {
    icon: state === 'idle' && isWorking(session) ? 'server-process' : STATES[state].icon,
    color: state === 'cold' ? DIM : undefined,
    description: sessionDescription(session),
    tooltip: [sessionTitle(session), cwd, dotted(stateText(session), timeText(locale, updatedAt))].join('\n'),
    context: isWorking(session) ? 'session.working' : 'session',
    expanded,
  })
}

/** How a branch reads in its row and in the picker. Its ending tells two tries of one prompt apart. */
export function branchLabel(branch: Branch): { label: string; description: string } {
  const { title, messages, ending, leftAt } = branch
  const name = branchTitle(locale, { ...branch, title: excerpt(title, 30) })
  return {
    label: branch.try ? name : l10n.t('Recalled: {0}', name),
    description: dotted(
      endingText(locale, ending),
      messages.length > 1 && counted(messages.length, 'message'),
      ago(leftAt),
    ),
  }
}

export function stepLabel(step: Step): { label: string; description: string } {
  return {
    label: `${step.number}. ${stepText(locale, step)}`,
    description: dotted(counted(step.fileCount, 'file'), step.folded && l10n.t('folded')),
  }
}

export function hunkLabel({ line, added, removed }: Hunk): { label: string; description: string } {
  return { label: l10n.t('Line {0}', line), description: `+${added} -${removed}` }
}

export function childItem(node: Exclude<Node, SessionNode>): TreeItem {
  switch (node.kind) {
    case 'message':
      return messageItem(node)
    case 'steps':
      return row(counted(node.message.steps, 'step') ?? '', { icon: 'list-ordered', expanded: false })
    case 'step':
      return stepItem(node)
    case 'call': {
      const { name, subject, failed } = node.call
      const description = dotted(failed && l10n.t('failed'), excerpt(subject, 200))
      return row(name, { icon: failed ? 'error' : 'tools', description })
    }
    case 'folder':
      return folderRow(node.folder, {
        description: counted(node.folder.files.length, 'file'),
        context: tags('folder', node),
      })
    case 'file':
      return fileItem(node)
    case 'hunk': {
      const { label, description } = hunkLabel(node.hunk)
      return row(label, { icon: 'diff', description, context: tags('hunk', node), open: ['openChange', node] })
    }
    case 'landmark':
      return landmarkItem(node)
    case 'branch': {
      const { label, description } = branchLabel(node.branch)
      const expanded = node.branch.messages.length > 0 ? false : undefined
      return row(label, { icon: 'git-branch', color: DIM, description, context: 'branch', expanded })
    }
    case 'draft': {
      const label = node.draft.queued ? l10n.t('Queued, not sent') : l10n.t('Unsent draft')
      const description = excerpt(node.text, 100)
      return row(label, { icon: 'edit', description, context: 'draft', open: ['openDraft', node] })
    }
    case 'group':
      return groupItem(node)
    case 'continue':
      return row(l10n.t('Paused before step {0}', node.step ?? 1), {
        icon: 'debug-pause',
        description: l10n.t('continue, or send a correction'),
        context: 'paused',
        open: ['editMessage', node],
      })
    case 'notice':
      return row(node.text, { icon: node.icon, open: node.command ? [node.command, undefined] : undefined })
  }
}

/** The row's kind and what can be done with it, for the manifest's menus: `step.recall.revert.diff`. */
function tags(kind: string, { place }: ChangeNode, { changed = true, whole = false } = {}): string {
  const present = place !== 'branch'
  return [kind, present && whole && 'recall', present && changed && 'revert', changed && whole && 'diff']
    .filter(Boolean)
    .join('.')
}

function messageItem(node: MessageNode): TreeItem {
  const { message, place, tries } = node
  const { text, time, fileCount, images, folded, landmarks, steps, ending } = message
  const facts = [message.try && tryText(locale, message.try), counted(fileCount, 'file'), counted(images, 'image')]
  const unfinished = ending.kind === 'stopped' || ending.kind === 'failed'
  const hasRows = fileCount + landmarks.length + tries.length > 0 || steps > 1
  return row(messageTitle(message, 100), {
    icon: tries.length > 0 ? 'versions' : 'comment',
    color: folded || place === 'branch' ? DIM : undefined,
    description: dotted(
      ...facts,
      unfinished && endingText(locale, { ...ending, text: '' }),
      folded && l10n.t('folded'),
      ago(time),
    ),
    tooltip: [text, endingText(locale, ending), dotted(timeText(locale, time), ...facts)].filter(Boolean).join('\n\n'),
    context: tags('message', node, { changed: fileCount > 0, whole: true }),
    expanded: hasRows ? place === 'newest' : undefined,
  })
}

function stepItem(node: StepNode): TreeItem {
  const { text, calls, fileCount, answer, folded } = node.summary
  const { label, description } = stepLabel(node.summary)
  return row(label, {
    icon: answer !== undefined ? 'question' : calls.length > 0 ? 'debug-stackframe-dot' : 'comment',
    color: folded ? DIM : undefined,
    description,
    tooltip: [dotted(label, description), text].filter(Boolean).join('\n\n'),
    context: tags('step', node, { changed: fileCount > 0, whole: true }),
    expanded: calls.length + fileCount > 0 ? false : undefined,
  })
}

function groupItem({ members }: GroupNode): TreeItem {
  return members[0]?.kind === 'draft'
    ? row(l10n.t('{0} unsent drafts', members.length), { icon: 'edit', expanded: false })
    : row(l10n.t('{0} other tries', members.length), { icon: 'git-branch', color: DIM, expanded: false })
}

function landmarkItem(node: LandmarkNode): TreeItem {
  const { landmark } = node
  if (landmark.kind === 'mark') {
    const objective = excerpt(landmark.objective, 100)
    const states = { open: l10n.t('open'), folded: l10n.t('folded'), reopened: l10n.t('unfolded') }
    return row(objective ? l10n.t('Checkpoint: {0}', objective) : l10n.t('Checkpoint'), {
      icon: 'bookmark',
      description: states[landmark.state],
    })
  }
  const { kind, state } = landmark
  const steps = counted(landmark.steps, 'step') ?? ''
  const states = {
    standing: savings(landmark),
    reopened: l10n.t('unfolded'),
    covered: l10n.t('inside a later summary'),
  }
  return row(kind === 'fold' ? l10n.t('Folded {0}', steps) : l10n.t('DSH compacted {0}', steps), {
    icon: state === 'reopened' ? 'unfold' : 'fold',
    description: states[state],
    context: `${kind}.${state}`,
    open: ['openReport', node],
  })
}

function fileItem(node: FileNode): TreeItem {
  const { file, name } = node
  const { before, after, lines, doubt } = file
  const mayHaveHunks =
    before.kind === 'file' && after.kind === 'file' && lines && Math.max(lines.added, lines.removed) > 1
  return fileRow(name, file, {
    badge: statusLetter(file),
    folder: [before.kind, after.kind].includes('folder'),
    description: dotted(diffText(locale, file), doubt && l10n.t('uncertain: {0}', doubtText(locale, doubt))),
    context: tags('file', node),
    open: ['openChange', node],
    expanded: mayHaveHunks ? false : undefined,
  })
}
