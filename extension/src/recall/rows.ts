import { l10n, type TreeItem, TreeItemCheckboxState } from 'vscode'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import {
  busyText,
  dotted,
  extentText,
  headingText,
  noteText,
  type PlanRow,
  type PreviewRow,
  previewRows,
  Scope,
  type Shown,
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

/** What the editor knows of a file, and the plan does not. */
interface Marks {
  unsaved: UnsavedFiles
  resolved: ReadonlySet<string>
}

const TONES: Record<Tone, { icon: string; color?: string }> = {
  good: { icon: 'pass', color: 'testing.iconPassed' },
  neutral: { icon: 'info' },
  warning: { icon: 'warning', color: 'list.warningForeground' },
  bad: { icon: 'error', color: 'list.errorForeground' },
}

const UNIT_ICONS: Record<Unit['kind'], string> = {
  git: 'source-control',
  rename: 'replace',
  database: 'database',
  dependencies: 'package',
}

export const scopeId = (scope: Scope): string => `scope:${scope}`

/** Draws the shared preview model. No row comes or goes above the scopes, so a click there lands where it was aimed. */
export function previewNodes({ plan, request }: Shown, unsaved: UnsavedFiles): PreviewNode[] {
  const marks: Marks = { unsaved, resolved: new Set(request.options.resolved?.map(({ path }) => path)) }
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
    ...previewRows(locale, plan).map((each) => nodeOf(each, marks)),
  ]
}

function scopeNode(scope: Scope, selected: boolean): PreviewNode {
  const label = scopeText(locale, scope)
  const icon = selected ? 'circle-large-filled' : 'circle-large-outline'
  const item = row(label, { icon, open: ['setScope', scope] })
  item.accessibilityInformation = { label: dotted(label, selected ? l10n.t('selected') : l10n.t('not selected')) }
  return { id: scopeId(scope), item }
}

function nodeOf(model: PreviewRow, marks: Marks): PreviewNode {
  const { id, kind, keys, ticked, name, files, unit } = model
  const rows = model.children.map((child) => nodeOf(child, marks))
  const node = unit ? unitNode(model, unit, rows) : { id, item: itemOf(model, marks), children: rows }
  if (id === 'decide') node.children?.unshift(hintNode(files))
  if (keys.length > 0) {
    const label = l10n.t('Include {0}', name)
    const state = ticked === 'all' ? TreeItemCheckboxState.Checked : TreeItemCheckboxState.Unchecked
    node.item.checkboxState = { state, tooltip: label, accessibilityInformation: { label } }
  }
  return { ...node, keys, file: kind === 'file' ? files[0] : undefined }
}

function itemOf(model: PreviewRow, { unsaved, resolved }: Marks): TreeItem {
  const { kind, name, size, reason, advice, badge, files, open } = model
  const unsavedMark = !open && files.some(({ path }) => unsaved.has(path)) && `● ${l10n.t('unsaved edits')}`
  const [file] = files
  if (kind !== 'file' || !file) {
    const description = dotted(unsavedMark, size, reason, advice)
    return kind === 'section' ? row(name, { description, expanded: open }) : folderRow(model, { description })
  }
  const isResolved = file.ticked && file.action === 'merge' && resolved.has(file.path)
  // A narrow view cuts off the end, so a row that needs a decision leads with its reason.
  const parts = advice ? [reason, advice] : [size, isResolved ? l10n.t('as you resolved it') : reason]
  return fileRow(name, file, {
    badge,
    folder: [file.before.kind, file.after.kind].includes('folder'),
    description: dotted(unsavedMark, ...parts),
    context: file.sides ? 'file.conflict' : 'file',
    open: ['openPreviewChange', file.path],
  })
}

/** What to do about the files that need a decision, in a row of its own, since a narrow view cuts it off theirs. */
function hintNode(files: readonly PlanRow[]): PreviewNode {
  const item = files.some(({ sides }) => sides)
    ? row(l10n.t('Tick to restore, or Resolve…'), { icon: 'lightbulb', open: ['resolve', undefined] })
    : row(l10n.t('Tick to restore'), { icon: 'lightbulb' })
  return { id: 'hint', item }
}

/** A narrow view shows only the start of a unit's sentence, so each later clause is repeated in a row below it. */
function unitNode({ id, name, size, reason }: PreviewRow, unit: Unit, files: PreviewNode[]): PreviewNode {
  const { command, tickable, kind } = unit
  const clauses = kind === 'rename' ? [] : name.split(/; |；|(?<=\.) |(?<=。)/).slice(1)
  const details: PreviewNode[] = clauses
    .filter((clause) => !command || !clause.includes(command.text))
    .map((clause, index) => ({ id: `${id}/clause:${index}`, item: row(clause, { icon: 'debug-stackframe-dot' }) }))
  if (command) {
    const item = row(command.text, { icon: 'terminal', description: l10n.t('to run afterwards'), context: 'command' })
    details.push({ id: `${id}/command`, command, item })
  }
  const closedFiles =
    files.length > 0 ? [{ id: `${id}/files`, item: row(size, { expanded: false }), children: files }] : []
  const children = details.length > 0 ? [...details, ...closedFiles] : files
  const look = tickable ? { icon: UNIT_ICONS[kind] } : TONES.warning
  const expanded = children.length > 0 ? details.length > 0 : undefined
  return { id, children, item: row(name, { ...look, description: dotted(size, reason), expanded }) }
}
