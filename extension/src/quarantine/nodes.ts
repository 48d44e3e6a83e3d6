import { l10n, type TreeItem } from 'vscode'
import {
  amountText,
  dotted,
  type FileNode,
  fileTree,
  type QuarantinedFile,
  type QuarantineSlot,
  sizeText,
  slotTitle,
  timeText,
  versionText,
} from '../protocol.ts'
import { ago, locale, sessionTitle } from '../ui/format.ts'
import { fileRow, folderRow, row } from '../ui/rows.ts'

/** A session, one operation of it, a folder or one file. The fields present say how much a discard takes. */
export interface QuarantineNode {
  sessionId: string
  slot?: string
  file?: QuarantinedFile
  /** Names the session or the operation that the files came from. */
  origin: string
  /** Every file at or below this row. */
  files: readonly QuarantinedFile[]
  item: TreeItem
  children?: QuarantineNode[]
}

/**
 * `slots` are newest first, and so is each level. Only the newest of each is expanded. The editor takes the expansion
 * only from a row that is new to it, so that is part of a row's id.
 */
export function quarantineNodes(slots: QuarantineSlot[]): QuarantineNode[] {
  return [...new Set(slots.map(({ sessionId }) => sessionId))].map((sessionId, index) => {
    const own = slots.filter((slot) => slot.sessionId === sessionId)
    const files = own.flatMap((slot) => slot.files)
    const [origin, description] = [sessionTitle(own[0]), amountText(locale, files)]
    const tooltip = [origin, own[0]?.cwd, description].join('\n')
    const item = row(origin, {
      icon: 'comment-discussion',
      description,
      tooltip,
      context: 'group',
      expanded: index === 0,
    })
    item.id = `${sessionId}/${index === 0}`
    return { sessionId, origin, files, item, children: own.map(slotNode) }
  })
}

function slotNode(slot: QuarantineSlot, index: number): QuarantineNode {
  const { sessionId, time, files } = slot
  const [origin, amount] = [slotTitle(locale, slot), amountText(locale, files)]
  const tooltip = [origin, timeText(locale, time), amount].join('\n')
  const expanded = index === 0
  const item = row(origin, {
    icon: 'archive',
    description: dotted(amount, ago(time)),
    tooltip,
    context: 'group',
    expanded,
  })
  item.id = `${sessionId}/${slot.slot}/${expanded}`
  const ref = { sessionId, slot: slot.slot, origin }
  // A slot can hold two versions of one path, so its files are told apart by their names.
  const listed = files.map((file) => ({ ...file, path: file.name, file }))
  return { ...ref, files, item, children: fileTree(locale, listed).map((node) => treeNode(ref, node)) }
}

type Listed = QuarantinedFile & { file: QuarantinedFile }

function treeNode(ref: Pick<QuarantineNode, 'sessionId' | 'slot' | 'origin'>, node: FileNode<Listed>): QuarantineNode {
  const files = node.files.map(({ file }) => file)
  const file = node.kind === 'file' ? files[0] : undefined
  const item = file ? fileItem(ref, node.name, file) : folderRow(node, { description: amountText(locale, files) })
  item.id = `${ref.sessionId}/${ref.slot}/${node.id}`
  return { ...ref, file, files, item, children: node.children.map((child) => treeNode(ref, child)) }
}

function fileItem(ref: object, name: string, file: QuarantinedFile): TreeItem {
  if (file.kind === 'repository') {
    const description = dotted(l10n.t('commits or a repository, which Undo brings back'), sizeText(file.size))
    return fileRow(name, file, { description, folder: true, context: 'group' })
  }
  return fileRow(name, file, {
    description: dotted(versionText(locale, file), file.kind === 'link' ? l10n.t('symlink') : sizeText(file.size)),
    context: 'file',
    open: ['openQuarantined', { ...ref, file }],
  })
}
