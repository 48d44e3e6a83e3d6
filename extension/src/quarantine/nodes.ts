import { l10n, type TreeItem, TreeItemCollapsibleState } from 'vscode'
import type { QuarantinedFile, QuarantineSlot } from '../protocol.ts'
import { dateTime, fileCount, sessionTitle, size } from '../ui/format.ts'
import { fileRow, row } from '../ui/rows.ts'
import { dotted } from '../ui/text.ts'

/** A session, one operation of it, or one file. The fields present say how much a discard takes. */
export interface QuarantineNode {
  sessionId: string
  slot?: string
  file?: QuarantinedFile
  /** Every file at or below this row. */
  files: QuarantinedFile[]
  item: TreeItem
  children?: QuarantineNode[]
}

const OPERATIONS: Record<QuarantineSlot['operation'], () => string> = {
  recall: () => l10n.t('Recall'),
  undo: () => l10n.t('Undo'),
  switch: () => l10n.t('Switch'),
  'put-back': () => l10n.t('Put back'),
}

export function amount(files: QuarantinedFile[]): string {
  return dotted(fileCount(files.length), size(files.reduce((bytes, file) => bytes + file.size, 0)))
}

/** `slots` are newest first, and so is each level. Only the newest of each starts expanded. */
export function quarantineNodes(slots: QuarantineSlot[]): QuarantineNode[] {
  return [...new Set(slots.map(({ sessionId }) => sessionId))].map((sessionId, index) => {
    const own = slots.filter((slot) => slot.sessionId === sessionId)
    const files = own.flatMap((slot) => slot.files)
    const title = sessionTitle(own[0])
    const tooltip = [title, own[0]?.cwd, amount(files)].join('\n')
    const item = row(title, { icon: 'comment-discussion', description: amount(files), tooltip, context: 'group' })
    return { sessionId, files, item: expandable(item, sessionId, index), children: own.map(slotNode) }
  })
}

function slotNode({ sessionId, slot, operation, time, files }: QuarantineSlot, index: number): QuarantineNode {
  const id = `${sessionId}/${slot}`
  const description = dotted(dateTime(time), amount(files))
  const item = row(OPERATIONS[operation](), { icon: 'archive', description, context: 'group' })
  const children = files.map((file): QuarantineNode => {
    const ref = { sessionId, slot, file }
    const description = file.kind === 'link' ? l10n.t('symlink') : size(file.size)
    const item = fileRow(file, { description, context: 'file', open: ['openQuarantined', ref] })
    item.id = `${id}/${file.name}`
    return { ...ref, files: [file], item }
  })
  return { sessionId, slot, files, item: expandable(item, id, index), children }
}

function expandable(item: TreeItem, id: string, index: number): TreeItem {
  item.id = id
  item.collapsibleState = index === 0 ? TreeItemCollapsibleState.Expanded : TreeItemCollapsibleState.Collapsed
  return item
}
