import {
  busyText,
  changesNothing,
  countText,
  dotted,
  headingText,
  type Locale,
  leftNames,
  messagesMovedText,
  nameSome,
  noteText,
  type Outcome,
  type Phrase,
  type Plan,
  type PreviewRow,
  previewRows,
  say,
  shortfallText,
  titleText,
  verdictText,
} from '../../protocol/index.ts'
import { atMost, MOST_LINES, oneLine, quote, type Reader } from './command-text.ts'

// A plan and its outcome as the command's answer. The first line carries the outcome, and the last the coverage.

function lineOf({ kind, badge, name, files, size, reason, ticked }: PreviewRow): string {
  const label = kind === 'file' ? (files[0]?.label ?? name) : name
  const mark = badge === '!' || ticked !== 'none' ? (badge ?? '*') : '?'
  return [`${mark} ${label}`, size, reason].filter(Boolean).join('  ')
}

/** A unit and what git ignores take one line each. So does a closed folder of more than `most` files. */
function linesOf(rows: readonly PreviewRow[], most: number, folder = ''): string[] {
  return rows.flatMap((row) => {
    if (row.kind === 'section') return linesOf(row.children, most)
    if (row.kind !== 'folder') return lineOf(row)
    const name = folder + row.name
    return row.open || row.files.length <= most ? linesOf(row.children, most, name) : lineOf({ ...row, name })
  })
}

/** Names every file where all fit. Otherwise the largest folders are summed up first. */
function fileLines(locale: Locale, plan: Plan): string[] {
  const rows = previewRows(locale, plan)
  if (rows.length === 0) return [say(locale, ['No file changes.', '没有文件改动。'])]
  const fitting = [MOST_LINES, MOST_LINES / 4]
    .map((most) => linesOf(rows, most))
    .find(({ length }) => length <= MOST_LINES)
  return atMost(locale, fitting ?? linesOf(rows, 0))
}

function details(locale: Locale, plan: Plan, ...more: (string | false | undefined)[]): string[] {
  const { rows, notes, coverage } = plan
  const left = new Set(coverage.reasons.map(({ kind }) => kind))
  const reasons = coverage.reasons.map((reason) => shortfallText(locale, reason, rows)).join('; ')
  const rest = [
    ...notes.map((note) => noteText(locale, note)),
    left.has('conflict') && say(locale, ['--exact restores a conflict too.', '加上 --exact 可一并恢复冲突的文件。']),
    left.has('uncertain') &&
      say(locale, ['--all takes uncertain changes too.', '加上 --all 可一并恢复来源不确定的改动。']),
    ...more,
    verdictText(locale, coverage) + (reasons ? ` - ${reasons}` : ''),
  ]
  return [...fileLines(locale, plan), ...rest.flatMap((line) => (line ? oneLine(line) : []))]
}

function headline(locale: Locale, plan: Plan): string {
  return dotted(headingText(locale, plan, quote(locale, plan.title)), messagesMovedText(locale, plan))
}

export function planText({ locale }: Reader, plan: Plan): string {
  const first = say(locale, ['Plan, nothing is changed yet: {0}', '预览，尚未做任何改动：{0}'], headline(locale, plan))
  const busy =
    plan.busy &&
    say(locale, ['{0} --stop ends that first.', '{0}加上 --stop 可先将其停止。'], busyText(locale, plan.busy))
  return [oneLine(first), ...details(locale, plan, busy)].join('\n')
}

function outcomePhrase(plan: Plan, anyNamed: boolean): Phrase {
  if (changesNothing(plan))
    return anyNamed
      ? ['Nothing was changed, {1} left: {0}', '未做任何改动，{1} 保持不变：{0}']
      : ['Nothing was changed: {0}', '未做任何改动：{0}']
  if (anyNamed) return ['Done, except {1}: {0}', '已完成，但 {1} 保持不变：{0}']
  return plan.coverage.verdict === 'full' || plan.scope === 'chat'
    ? ['Done: {0}', '已完成：{0}']
    : ['Done, but changes may remain: {0}', '已完成，但可能仍有改动：{0}']
}

/** `recalled` is the whole text of the message that was taken back. */
export function outcomeText({ locale, name }: Reader, outcome: Outcome, recalled: string | undefined): string {
  const { plan, quarantined, queued } = outcome
  const left = leftNames(plan)
  const canUndo = plan.target.kind !== 'undo' && plan.target.kind !== 'unfold' && !changesNothing(plan)
  const kept: Phrase = ['{0} in the quarantine: {1}', '{0}已存入隔离区：{1}']
  const held: Phrase = ['This queued prompt will not run: {0}', '这条排队中的消息不会执行：{0}']
  return [
    oneLine(say(locale, outcomePhrase(plan, left.length > 0), headline(locale, plan), nameSome(left, 3))),
    ...(recalled === undefined ? [] : ['', recalled, '']),
    ...queued.map(({ text }) => say(locale, held, text || titleText(locale, text))),
    ...details(
      locale,
      { ...plan, notes: plan.notes.filter(({ kind }) => kind !== 'queued-prompts') },
      quarantined > 0 && say(locale, kept, countText(locale, quarantined, 'file'), plan.quarantineFolder),
      canUndo && say(locale, ['/{0} undo reverses this.', '/{0} undo 可撤销此操作。'], name),
    ),
  ].join('\n')
}
