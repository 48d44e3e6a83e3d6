import { l10n, type TreeItem, TreeItemCheckboxState } from 'vscode'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import {
  busyText,
  dotted,
  extentText,
  headingText,
  noteText,
  type Plan,
  type PlanRow,
  type PreviewRow,
  previewRows,
  Scope,
  scopeText,
  type Tone,
  type Unit,
  verdictOf,
  warningTexts,
} from '../protocol.ts'
import { locale } from '../ui/format.ts'
import { fileRow, folderRow, row } from '../ui/rows.ts'

export interface PreviewNode {
  id: string
  item: TreeItem
  children?: PreviewNode[]
  /** What its tick box stands for. */
  keys?: readonly string[]
  file?: PlanRow
  command?: Unit['command']
}

const TONES: Record<Tone, { icon: string; color?: string }> = {
  good: { icon: 'pass', color: 'testing.iconPassed' },
  neutral: { icon: 'info' },
  warning: { icon: 'warning', color: 'list.warningForeground' },
  bad: { icon: 'error', color: 'list.errorForeground' },
}

const UNIT_ICONS: Record<string, string> = { rename: 'replace', database: 'database', dependencies: 'package' }

export const scopeId = (scope: Scope): string => `scope:${scope}`

/** Draws the shared preview model. No row comes or goes above the scopes, so a click there lands where it was aimed. */
export function previewNodes(plan: Plan, unsaved: UnsavedFiles): PreviewNode[] {
  const heading = headingText(locale, plan)
  const quarantine = l10n.t('What this displaces is kept in {0}', plan.quarantineFolder)
  const { tone, text } = verdictOf(locale, plan)
  const warnings = [...(plan.busy ? [busyText(locale, plan.busy)] : []), ...warningTexts(locale, plan)]
  return [
    { id: 'heading', item: row(heading, { icon: 'history', tooltip: `${heading}\n${quarantine}` }) },
    ...(plan.target.kind === 'recall' ? Scope.options.map((scope) => scopeNode(scope, scope === plan.scope)) : []),
    { id: 'verdict', item: row(text, { ...TONES[tone], description: extentText(locale, plan) }) },
    ...warnings.map((warning, index) => ({ id: `warning:${index}`, item: row(warning, TONES.warning) })),
    ...plan.notes.map((note, index) => ({ id: `note:${index}`, item: row(noteText(locale, note), TONES.neutral) })),
    ...previewRows(locale, plan).map((each) => nodeOf(each, unsaved)),
  ]
}

function scopeNode(scope: Scope, selected: boolean): PreviewNode {
  const label = scopeText(locale, scope)
  const icon = selected ? 'circle-large-filled' : 'circle-large-outline'
  const item = row(label, { icon, open: ['setScope', scope] })
  item.accessibilityInformation = { label: dotted(label, selected ? l10n.t('selected') : l10n.t('not selected')) }
  return { id: scopeId(scope), item }
}

function nodeOf(model: PreviewRow, unsaved: UnsavedFiles): PreviewNode {
  const { id, kind, keys, ticked, name, files, unit } = model
  const item = itemOf(model, files.some(({ path }) => unsaved.has(path)) && `● ${l10n.t('unsaved edits')}`)
  if (keys.length > 0) {
    const label = l10n.t('Include {0}', name)
    const state = ticked === 'all' ? TreeItemCheckboxState.Checked : TreeItemCheckboxState.Unchecked
    item.checkboxState = { state, tooltip: label, accessibilityInformation: { label } }
  }
  const children = model.children.map((child) => nodeOf(child, unsaved))
  if (unit?.command) children.unshift(commandNode(`${id}/command`, unit.command))
  return { id, item, keys, children, file: kind === 'file' ? files[0] : undefined }
}

function itemOf(model: PreviewRow, unsavedMark: string | false): TreeItem {
  const { kind, name, size, reason, advice, badge, unit, files, open } = model
  const [file] = files
  if (kind === 'file' && file) {
    const next = advice && file.sides ? l10n.t('resolve it, or tick it') : advice
    return fileRow(name, file, {
      badge,
      folder: [file.before.kind, file.after.kind].includes('folder'),
      // A narrow view cuts off the end, so a row that needs a decision leads with its reason.
      description: next ? dotted(unsavedMark, reason, next) : dotted(unsavedMark, size, reason),
      context: file.sides ? 'file.conflict' : 'file',
      open: ['openPreviewChange', file.path],
    })
  }
  const description = dotted(!open && unsavedMark, size, reason, advice)
  if (kind === 'section') return row(name, { description, expanded: open })
  if (!unit) return folderRow(model, { description })
  const look = unit.tickable ? { icon: UNIT_ICONS[unit.kind] ?? 'source-control' } : TONES.warning
  const expanded = unit.command ? true : files.length > 0 ? open : undefined
  return row(name, { ...look, description, expanded })
}

function commandNode(id: string, command: NonNullable<Unit['command']>): PreviewNode {
  const description = l10n.t('to run afterwards')
  return { id, command, item: row(command.text, { icon: 'terminal', description, context: 'command' }) }
}
