import { l10n, type TreeItem, TreeItemCheckboxState, TreeItemCollapsibleState } from 'vscode'
import {
  type Coverage,
  diffText,
  noteText,
  type Plan,
  type PlanRow,
  rowText,
  Scope,
  type Shortfall,
  shortfallText,
  statusLetter,
  verdictText,
} from '../protocol.ts'
import { locale } from '../ui/format.ts'
import { fileRow, row } from '../ui/rows.ts'
import { dotted } from '../ui/text.ts'
import { extent, SCOPES, WORDING } from './wording.ts'

export interface PreviewNode {
  item: TreeItem
  children?: PreviewNode[]
  /** The paths that its tick box stands for. */
  paths?: string[]
  file?: PlanRow
}

type IsUnsaved = (file: PlanRow) => boolean

const WARNING = { icon: 'warning', color: 'list.warningForeground' }

const VERDICTS: Record<Coverage['verdict'], { icon: string; color: string }> = {
  full: { icon: 'pass', color: 'testing.iconPassed' },
  partial: WARNING,
  none: { icon: 'error', color: 'list.errorForeground' },
}

/** What needs the user's eye comes first, so that it is not lost below a thousand plain rows. */
const GROUPS: { id: string; name: () => string; actions: PlanRow['action'][] }[] = [
  { id: 'decide', name: () => l10n.t('Your decision'), actions: ['conflict', 'uncertain'] },
  { id: 'gaps', name: () => l10n.t('Not covered'), actions: ['gap'] },
  { id: 'files', name: () => l10n.t('Files'), actions: ['restore', 'merge', 'remove'] },
]

/** Reasons that no file's row shows. */
const UNLISTED: Shortfall['kind'][] = ['unrecorded', 'trimmed', 'remote']

/** No row comes or goes above the control that was clicked, so the next click lands where it was aimed. */
export function previewRows(plan: Plan, isUnsaved: IsUnsaved): PreviewNode[] {
  const { target, busy, notes, coverage } = plan
  const heading = WORDING[target.kind].heading(plan)
  const quarantine = l10n.t('What this displaces is kept in {0}', plan.quarantineFolder)
  const verdict = verdictText(locale, coverage)
  const tooltip = [verdict, ...coverage.reasons.map((reason) => shortfallText(locale, reason))].join('\n')
  const warnings = [
    ...(busy ? [l10n.t('Still working: {0}', busy)] : []),
    ...coverage.reasons.filter(({ kind }) => UNLISTED.includes(kind)).map((reason) => shortfallText(locale, reason)),
  ]
  return [
    leaf('heading', row(heading, { icon: 'history', tooltip: `${heading}\n${quarantine}` })),
    ...(target.kind === 'recall' ? Scope.options.map((scope) => scopeRow(scope, scope === plan.scope)) : []),
    leaf('coverage', row(verdict, { ...VERDICTS[coverage.verdict], description: extent(plan), tooltip })),
    ...warnings.map((warning, index) => leaf(`warning:${index}`, row(warning, WARNING))),
    ...notes.map((note, index) => leaf(`note:${index}`, row(noteText(locale, note), { icon: 'info' }))),
    ...GROUPS.flatMap(({ id, name, actions }) => {
      const files = plan.rows.filter(({ action }) => actions.includes(action))
      return files.length > 0 ? [groupRow(id, name(), files, isUnsaved)] : []
    }),
  ]
}

function leaf(id: string, item: TreeItem): PreviewNode {
  item.id = id
  return { item }
}

function scopeRow(scope: Scope, selected: boolean): PreviewNode {
  const label = SCOPES[scope]()
  const item = row(label, {
    icon: selected ? 'circle-large-filled' : 'circle-large-outline',
    open: ['setScope', scope],
  })
  item.accessibilityInformation = { label: dotted(label, selected ? l10n.t('selected') : l10n.t('not selected')) }
  return leaf(`scope:${scope}`, item)
}

function groupRow(id: string, name: string, files: PlanRow[], isUnsaved: IsUnsaved): PreviewNode {
  const ticked = files.filter((file) => file.ticked).length
  const tickable = files.filter(({ action }) => action !== 'gap').map(({ path }) => path)
  const description = tickable.length > 0 ? l10n.t('{0} of {1}', ticked, files.length) : String(files.length)
  const item = row(name, { description })
  if (tickable.length > 0) item.checkboxState = tickBox(ticked === files.length, name)
  const sorted = [...files].sort((a, b) => Number(isUnsaved(b)) - Number(isUnsaved(a)))
  const children = sorted.map((file) => planFileRow(file, isUnsaved(file)))
  item.collapsibleState = TreeItemCollapsibleState.Expanded
  return { ...leaf(id, item), children, paths: tickable }
}

function planFileRow(file: PlanRow, unsaved: boolean): PreviewNode {
  const { action, path, before, after, ticked } = file
  const item = fileRow(file, {
    badge: action === 'conflict' ? '!' : action === 'gap' || action === 'uncertain' ? '?' : statusLetter(file),
    folder: [before.kind, after.kind].includes('folder'),
    description: dotted(unsaved && `● ${l10n.t('unsaved edits')}`, diffText(locale, file), rowText(locale, file)),
    context: 'file',
    open: ['openPreviewChange', path],
  })
  if (action !== 'gap') item.checkboxState = tickBox(ticked, file.label)
  return { ...leaf(`file:${path}`, item), paths: [path], file }
}

function tickBox(ticked: boolean, name: string): TreeItem['checkboxState'] {
  const label = l10n.t('Include {0}', name)
  const state = ticked ? TreeItemCheckboxState.Checked : TreeItemCheckboxState.Unchecked
  return { state, tooltip: label, accessibilityInformation: { label } }
}
