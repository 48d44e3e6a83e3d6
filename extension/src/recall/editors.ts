import { type Disposable, l10n } from 'vscode'
import { toComparison } from '../documents/comparison.ts'
import { openChanges, prepareDiff } from '../documents/diffs.ts'
import { moveText, type Plan, type PlanRow, type PreviewRow, previewRows, sameState, sidesOf } from '../protocol.ts'
import { locale } from '../ui/format.ts'
import { report } from '../ui/notify.ts'
import { allTabs, closeTabs } from '../ui/tabs.ts'
import type { Preview } from './preview.ts'

interface Opened {
  /** A tab is known by its label, since that of an image diff has no input. */
  title: string
  /** The path that it shows; without one, every ticked row. */
  path?: string
  rows: PlanRow[]
}

const stays = () => l10n.t('stays as it is')

/** The diff editors of the open plan. One that the plan no longer matches is replaced or closed, never left to mislead. */
export class PreviewEditors implements Disposable {
  private readonly preview: Preview
  private readonly subscription: Disposable
  private opened: Opened[] = []
  private queue: Promise<unknown> = Promise.resolve()

  constructor(preview: Preview) {
    this.preview = preview
    this.subscription = preview.onDidChange(() => this.enqueue(() => this.reconcile()).catch(report))
    this.enqueue(closeLeftovers).catch(report)
  }

  /** Opens the diff of one path, or of every ticked row. */
  open(path?: string): Promise<void> {
    return this.enqueue(() => this.show(path))
  }

  /** Opens the diff of `preferred`, or else the one that is most likely to be worth a look. */
  async openFirst(preferred?: (row: PlanRow) => boolean): Promise<void> {
    const plan = this.preview.shown?.plan
    const rows = plan ? inOrder(plan) : []
    const first =
      (preferred && rows.find(preferred)) ??
      rows.find(({ ticked, lines, action, ignored }) => ticked && lines && action !== 'remove' && !ignored) ??
      rows.find(({ before, after }) => before.kind === 'file' || after.kind === 'file')
    if (first) await this.open(first.path)
  }

  /** Settles once the editors match the plan. */
  idle(): Promise<void> {
    return this.enqueue(async () => {})
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work)
    this.queue = done.catch(() => undefined)
    return done
  }

  private async show(path: string | undefined): Promise<void> {
    const plan = this.preview.shown?.plan
    if (!plan) return
    const rows = rowsOf(plan, path)
    const comparisons = rows.map((row) => toComparison(plan.sessionId, row))
    const caption = moveText(locale, plan.target.kind, 'sides')
    let title: string | undefined
    if (path === undefined) title = await openChanges(comparisons, caption)
    else if (comparisons[0]) {
      const open = await prepareDiff(comparisons[0], rows[0]?.ticked ? caption : stays())
      if (this.preview.shown) title = await open()
    }
    if (title) this.opened.push({ title, path, rows })
  }

  private async reconcile(): Promise<void> {
    const plan = this.preview.shown?.plan
    const visible = this.opened.filter(({ title }) => allTabs().some(({ label }) => label.startsWith(title)))
    const outdated = visible.filter(({ path, rows }) => !plan || !sameSides(rows, rowsOf(plan, path)))
    this.opened = visible.filter((each) => !outdated.includes(each))
    await closeTabs(({ label }) => outdated.some(({ title }) => label.startsWith(title)))
    const last = outdated.at(-1)
    if (last && plan && rowsOf(plan, last.path).length > 0) await this.show(last.path)
  }

  dispose(): void {
    this.subscription.dispose()
  }
}

/** The editor brings back a preview's tabs after a reload, but the preview itself is gone. */
function closeLeftovers(): Promise<void> {
  const kinds = ['recall', 'revert', 'undo', 'switch', 'unfold'] as const
  const captions = [stays(), ...kinds.map((kind) => moveText(locale, kind, 'sides'))]
  const isOurs = (label: string) => captions.some((each) => label.startsWith(each) || label.includes(` (${each}`))
  return closeTabs(({ label, isDirty }) => !isDirty && isOurs(label))
}

/** The plan's files in the order of the view, which has source before build output. */
function inOrder(plan: Plan): PlanRow[] {
  const files = (row: PreviewRow): readonly PlanRow[] => (row.kind === 'file' ? row.files : row.children.flatMap(files))
  return previewRows(locale, plan).flatMap(files)
}

function rowsOf(plan: Plan, path: string | undefined): PlanRow[] {
  const rows =
    path === undefined ? inOrder(plan).filter(({ ticked }) => ticked) : plan.rows.filter((row) => row.path === path)
  return rows.map((row) => ({ ...row, ...sidesOf(row) }))
}

function sameSides(a: PlanRow[], b: PlanRow[]): boolean {
  return (
    a.length === b.length &&
    a.every((row, index) => {
      const other = b[index]
      return other?.path === row.path && sameState(row.before, other.before) && sameState(row.after, other.after)
    })
  )
}
