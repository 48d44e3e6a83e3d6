import {
  type Disposable,
  FileDecoration,
  l10n,
  ThemeColor,
  ThemeIcon,
  TreeItem,
  TreeItemCollapsibleState,
  Uri,
  window,
} from 'vscode'
import { type Badge, dotted } from '../protocol.ts'
import { shortPath, wellFormed } from './text.ts'

const ROW_SCHEME = 'dsh-rewind-row'

const BADGES: Record<Badge, { color: string; name: () => string }> = {
  A: { color: 'gitDecoration.addedResourceForeground', name: () => l10n.t('Added') },
  D: { color: 'gitDecoration.deletedResourceForeground', name: () => l10n.t('Deleted') },
  M: { color: 'gitDecoration.modifiedResourceForeground', name: () => l10n.t('Modified') },
  '!': { color: 'gitDecoration.conflictingResourceForeground', name: () => l10n.t('Conflict') },
  '?': { color: 'gitDecoration.ignoredResourceForeground', name: () => l10n.t('Not certain or not covered') },
}

export function registerBadges(): Disposable {
  return window.registerFileDecorationProvider({
    provideFileDecoration({ scheme, query }) {
      if (scheme !== ROW_SCHEME || !Object.hasOwn(BADGES, query)) return undefined
      const { color, name } = BADGES[query as Badge]
      return new FileDecoration(query, name(), new ThemeColor(color))
    },
  })
}

export interface RowOptions {
  icon?: string
  color?: string
  description?: string
  /** Always a string: the editor shows it as it is, where it would render a `MarkdownString`. */
  tooltip?: string
  /** What the manifest's menus match as `viewItem`. */
  context?: string
  /** Run on a click or Enter, as `dshRewind.<name>` with this argument. */
  open?: [name: string, argument: unknown]
  /** Whether its children show at first. Missing for a row that has none. */
  expanded?: boolean
}

/** A tree row whose description, which may be cut off, is also in its hover and is read out by a screen reader. */
export function row(label: string, options: RowOptions = {}): TreeItem {
  const { icon, color, description, tooltip, context, open, expanded } = options
  const { None, Collapsed, Expanded } = TreeItemCollapsibleState
  const item = new TreeItem(label, expanded === undefined ? None : expanded ? Expanded : Collapsed)
  item.description = description
  item.tooltip = tooltip ?? dotted(label, description)
  item.contextValue = context
  item.accessibilityInformation = { label: dotted(label, description) }
  if (icon) item.iconPath = new ThemeIcon(icon, color ? new ThemeColor(color) : undefined)
  if (open) item.command = { title: label, command: `dshRewind.${open[0]}`, arguments: [open[1]] }
  return item
}

/** A row for a path, with the icon of its file type and Git's letter and colour. `name` is its path from the row above. */
export function fileRow(
  name: string,
  file: { path: string; label: string },
  { badge, folder, ...options }: RowOptions & { badge?: Badge; folder?: boolean },
): TreeItem {
  const item = row(shortPath(name), { ...options, tooltip: `${file.path}\n${options.description ?? ''}`.trim() })
  item.resourceUri = Uri.file(wellFormed(file.path)).with({ scheme: ROW_SCHEME, query: badge })
  item.iconPath = folder ? new ThemeIcon('symbol-folder') : ThemeIcon.File
  item.accessibilityInformation = { label: dotted(file.label, badge && BADGES[badge].name(), options.description) }
  return item
}

/** A row for the files of a folder, or for those that git ignores. */
export function folderRow(group: { kind: string; name: string; open: boolean }, options: RowOptions): TreeItem {
  const icon = group.kind === 'ignored' ? 'diff-ignored' : 'symbol-folder'
  return row(group.name, { icon, expanded: group.open, ...options })
}
