import type { PlanRow } from './file-plan.ts'
import { type FileNode, fileTree } from './file-tree.ts'
import { statusLetter } from './files.ts'
import { countText } from './format.ts'
import { type Locale, type Phrase, say } from './locale.ts'
import { adviceText, diffText, rowText } from './phrases.ts'
import type { Plan } from './plan.ts'
import { type Unit, unitText } from './units.ts'

// The rows of a preview. The command, DSH's page and the editor only draw them.

/** Git's letter; `!` for a conflict; `?` for a change that is uncertain or cannot be undone. */
export type Badge = 'A' | 'D' | 'M' | '!' | '?'

export interface PreviewRow {
  readonly kind: 'section' | 'unit' | FileNode<PlanRow>['kind']
  /** Unique in the preview. A tick changes no id and moves no row, so the next click lands where it was aimed. */
  readonly id: string
  /** For a unit, its whole sentence. */
  readonly name: string
  readonly badge?: Badge
  /** A file's `+3 -12`; a group's `4 files` or `3 of 4 files`. */
  readonly size: string
  /** What happens to a file, or why nothing does. */
  readonly reason: string
  /** What the user can do about a file that stays. */
  readonly advice: string
  /** What its tick box stands for, to pass to `withTicks`. A row without keys has no box. */
  readonly keys: readonly string[]
  readonly ticked: 'all' | 'some' | 'none'
  /** Every file at or below it. */
  readonly files: readonly PlanRow[]
  readonly unit?: Unit
  readonly open: boolean
  readonly children: readonly PreviewRow[]
}

/** What needs the user's eye comes first, so that it is not lost below a thousand plain rows. */
const SECTIONS: readonly { id: string; name: Phrase; actions: readonly PlanRow['action'][] }[] = [
  { id: 'decide', name: ['Your decision', '需要你决定'], actions: ['conflict', 'uncertain', 'rescue'] },
  { id: 'gaps', name: ['Cannot go back', '无法恢复'], actions: ['gap'] },
  { id: 'files', name: ['Files', '文件'], actions: ['restore', 'merge', 'remove'] },
]

function badgeOf(file: PlanRow): Badge {
  if (file.action === 'conflict') return '!'
  return file.action === 'gap' || file.action === 'uncertain' ? '?' : statusLetter(file)
}

function ticksOf(files: readonly PlanRow[]): Pick<PreviewRow, 'keys' | 'ticked'> {
  const tickable = files.filter(({ action, unit }) => action !== 'gap' && unit === undefined)
  const count = tickable.filter(({ ticked }) => ticked).length
  return {
    keys: tickable.map(({ path }) => path),
    ticked: count === 0 ? 'none' : count === tickable.length ? 'all' : 'some',
  }
}

function groupOf(
  locale: Locale,
  files: readonly PlanRow[],
): Omit<PreviewRow, 'kind' | 'id' | 'name' | 'open' | 'children'> {
  const ticks = ticksOf(files)
  const all = countText(locale, files.length, 'file')
  const some = say(locale, ['{0} of {1}', '{0} / {1}'], files.filter(({ ticked }) => ticked).length, all)
  return {
    ...ticks,
    files,
    size: ticks.keys.length === 0 || ticks.ticked === 'all' ? all : some,
    reason: '',
    advice: '',
  }
}

function rowOf(locale: Locale, node: FileNode<PlanRow>, parentId: string): PreviewRow {
  const [file] = node.files
  if (node.kind !== 'file' || !file) {
    const children = node.children.map((child) => rowOf(locale, child, parentId))
    // A closed row hides its files, so it says what happens to them where that is one thing.
    const [reason = '', other] = new Set(node.open ? [] : node.files.map((each) => rowText(locale, each)))
    return {
      ...node,
      ...groupOf(locale, node.files),
      reason: other ? '' : reason,
      id: `${parentId}/${node.id}`,
      children,
    }
  }
  return {
    ...node,
    ...ticksOf(node.files),
    badge: badgeOf(file),
    size: diffText(locale, file),
    reason: rowText(locale, file),
    advice: adviceText(locale, file),
    children: [],
  }
}

function rowsOf(locale: Locale, files: readonly PlanRow[], parentId: string): PreviewRow[] {
  return fileTree(locale, files).map((node) => rowOf(locale, node, parentId))
}

/** Whether the unit stays, and its own sentence gives the reason. */
export function saysWhyItStays(unit: Unit): boolean {
  return !unit.ticked && (!unit.tickable || ('left' in unit && unit.left !== undefined))
}

function unitRow(locale: Locale, unit: Unit, files: readonly PlanRow[]): PreviewRow {
  const id = `unit:${unit.id}`
  return {
    kind: 'unit',
    id,
    name: unitText(locale, unit),
    badge: unit.tickable ? undefined : '?',
    size: files.length > 0 ? countText(locale, files.length, 'file') : '',
    reason: !unit.ticked && !saysWhyItStays(unit) ? say(locale, ['left as it is', '保持不变']) : '',
    advice: '',
    keys: unit.tickable ? [unit.id] : [],
    ticked: unit.ticked ? 'all' : 'none',
    files,
    unit,
    open: false,
    children: rowsOf(locale, files, id),
  }
}

/** One row for each unit, with its files below it, and then the other files in sections. */
export function previewRows(locale: Locale, { rows, units }: Pick<Plan, 'rows' | 'units'>): PreviewRow[] {
  const members = new Map<string | undefined, PlanRow[]>(units.map(({ id }) => [id, []]))
  const loose: PlanRow[] = []
  for (const row of rows) (members.get(row.unit) ?? loose).push(row)
  const sections = SECTIONS.flatMap(({ id, name, actions }): PreviewRow[] => {
    const files = loose.filter(({ action }) => actions.includes(action))
    if (files.length === 0) return []
    const children = rowsOf(locale, files, id)
    return [{ ...groupOf(locale, files), kind: 'section', id, name: say(locale, name), open: true, children }]
  })
  const unitRows = units.map((unit) => unitRow(locale, unit, members.get(unit.id) ?? []))
  // Renames are plain work and may be many, so they do not push a decision off the screen.
  const isRename = ({ unit }: PreviewRow): boolean => unit?.kind === 'rename' && unit.tickable
  return [...unitRows.filter((row) => !isRename(row)), ...sections, ...unitRows.filter(isRename)]
}

/** The two sides of a row's diff. A file that the plan leaves stays as it is, whatever a tick would make of it. */
export function sidesOf(file: PlanRow): Pick<PlanRow, 'before' | 'after'> {
  return { before: file.before, after: file.ticked ? file.after : file.before }
}
