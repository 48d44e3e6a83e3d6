import type { Disposable } from 'vscode'
import { toComparison } from '../documents/comparison.ts'
import { openChanges, prepareDiff } from '../documents/diffs.ts'
import { type Plan, type PlanRow, sameState } from '../protocol.ts'
import { report } from '../ui/notify.ts'
import { allTabs, closeTabs } from '../ui/tabs.ts'
import type { Preview } from './preview.ts'
import { WORDING } from './wording.ts'

interface Opened {
  /** A tab is known by its label, since that of an image diff has no input. */
  title: string
  /** The path that it shows; without one, every ticked row. */
  path?: string
  rows: PlanRow[]
}

/** The diff editors of the open plan. One that the plan no longer matches is replaced or closed, never left to mislead. */
export class PreviewEditors implements Disposable {
  private readonly preview: Preview
  private readonly subscription: Disposable
  private opened: Opened[] = []
  private queue: Promise<unknown> = Promise.resolve()

  constructor(preview: Preview) {
    this.preview = preview
    this.subscription = preview.onDidChange(() => this.inTurn(() => this.reconcile()).catch(report))
  }

  /** Opens the diff of one path, or of every ticked row. */
  open(path?: string): Promise<void> {
    return this.inTurn(() => this.show(path))
  }

  /** Opens the diff that is most likely to be worth a look. */
  async openFirst(): Promise<void> {
    const rows = this.preview.shown?.plan.rows ?? []
    const first =
      rows.find(({ ticked, lines, action }) => ticked && lines && action !== 'remove') ??
      rows.find(({ before, after }) => before.kind === 'file' || after.kind === 'file')
    if (first) await this.open(first.path)
  }

  /** Settles once the editors match the plan. */
  idle(): Promise<void> {
    return this.inTurn(async () => {})
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work)
    this.queue = done.catch(() => undefined)
    return done
  }

  private async show(path: string | undefined): Promise<void> {
    const plan = this.preview.shown?.plan
    if (!plan) return
    const rows = rowsOf(plan, path)
    const comparisons = rows.map((row) => toComparison(plan.sessionId, row))
    const caption = WORDING[plan.target.kind].sides()
    let title: string | undefined
    if (path === undefined) title = await openChanges(comparisons, caption)
    else if (comparisons[0]) {
      const open = await prepareDiff(comparisons[0], caption)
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

function rowsOf({ rows }: Plan, path: string | undefined): PlanRow[] {
  return rows.filter((row) => (path === undefined ? row.ticked : row.path === path))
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
