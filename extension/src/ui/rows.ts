import { type Disposable, FileDecoration, l10n, ThemeColor, ThemeIcon, TreeItem, Uri, window } from 'vscode'
import { dotted, shortPath, wellFormed } from './text.ts'

const ROW_SCHEME = 'dsh-rewind-row'

export type Badge = 'A' | 'D' | 'M' | '!' | '?'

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
}

/** A tree row whose description, which may be cut off, is also in its hover and is read out by a screen reader. */
export function row(label: string, { icon, color, description, tooltip, context, open }: RowOptions = {}): TreeItem {
  const item = new TreeItem(label)
  item.description = description
  item.tooltip = tooltip ?? dotted(label, description)
  item.contextValue = context
  item.accessibilityInformation = { label: dotted(label, description) }
  if (icon) item.iconPath = new ThemeIcon(icon, color ? new ThemeColor(color) : undefined)
  if (open) item.command = { title: label, command: `dshRewind.${open[0]}`, arguments: [open[1]] }
  return item
}

/** A row for a path, with the icon of its file type and Git's letter and colour. */
export function fileRow(
  file: { path: string; label: string },
  { badge, folder, ...options }: RowOptions & { badge?: Badge; folder?: boolean },
): TreeItem {
  const item = row(shortPath(file.label), { ...options, tooltip: `${file.path}\n${options.description ?? ''}`.trim() })
  item.resourceUri = Uri.file(wellFormed(file.path)).with({ scheme: ROW_SCHEME, query: badge })
  item.iconPath = folder ? new ThemeIcon('symbol-folder') : ThemeIcon.File
  item.accessibilityInformation = { label: dotted(file.label, badge && BADGES[badge].name(), options.description) }
  return item
}
