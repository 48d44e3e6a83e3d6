import type { Coverage, Obstacle, PlanRow, Shortfall } from './file-plan.ts'
import type { Doubt, FileDiff } from './files.ts'
import { type Locale, type Phrase, say } from './locale.ts'

// The command, the editor and DSH's page all describe a plan in these words.

const OBSTACLES: Record<Obstacle, Phrase> = {
  'too-large': ['over the size limit', '超过大小上限'],
  'over-budget': ['over the storage budget', '超出存储配额'],
  unreadable: ['unreadable', '无法读取'],
  special: ['not a regular file', '不是普通文件'],
  'not-seen': ['not seen before the change', '改动之前未被扫描到'],
  credential: ['a credential, which is never stored', '凭据文件，不会被保存'],
  'not-held': ['the stored copy is missing or damaged', '保存的副本缺失或已损坏'],
  blocked: ['something else is in its place', '该位置已被其他内容占用'],
}

const DOUBTS: Record<Doubt, Phrase> = {
  background: ['a background process was running', '当时有后台进程在运行'],
  overlap: ['another session was working too', '当时另一个会话也在运行'],
  early: ['dated before the tool began', '修改时间早于工具开始运行'],
  late: ['changed just after the tool ended', '在工具刚结束后被修改'],
  fork: ['changed before this session was forked', '在此会话分叉之前被修改'],
  save: ['you saved it while the agent was working', '你在智能体运行期间保存过此文件'],
}

const ACTIONS: Record<PlanRow['action'], [ticked: Phrase, unticked: Phrase]> = {
  restore: [
    ['restore', '恢复'],
    ['left as it is', '保持不变'],
  ],
  merge: [
    ['merge, your edits stay', '合并，保留你的修改'],
    ['left as it is', '保持不变'],
  ],
  remove: [
    ['to quarantine', '移入隔离区'],
    ['left as it is', '保持不变'],
  ],
  rescue: [
    ["your version comes back, with the agent's earlier change in it", '恢复你的版本，其中仍含智能体之前的改动'],
    ['your version, which the agent destroyed, goes to quarantine', '被智能体破坏的你的版本移入隔离区'],
  ],
  conflict: [
    ['restore, your version goes to quarantine', '恢复，你的版本移入隔离区'],
    ['conflict with your edit', '与你的修改冲突'],
  ],
  uncertain: [
    ['restore, though uncertain: {0}', '恢复（来源不确定：{0}）'],
    ['uncertain: {0}', '来源不确定：{0}'],
  ],
  gap: [
    ['not covered: {0}', '未覆盖：{0}'],
    ['not covered: {0}', '未覆盖：{0}'],
  ],
}

const SHORTFALLS: Record<Shortfall['kind'], Phrase> = {
  conflict: ['conflict with your edits in {0}', '与你的修改冲突：{0}'],
  uncertain: ['uncertain who changed {0}', '无法确定是谁修改了 {0}'],
  unticked: ['unticked: {0}', '未勾选：{0}'],
  gap: ['not covered: {0}', '未覆盖：{0}'],
  unit: ['still to do: {0}', '尚待处理：{0}'],
  unrecorded: ['no record of what these calls changed: {0}', '没有这些调用的改动记录：{0}'],
  trimmed: ['the file history of that time was trimmed or lost', '当时的文件历史已被清理或丢失'],
  remote: ['the agent works on another file system', '智能体运行在另一个文件系统上'],
  'chat-only': ['conversation only, the files stay as they are', '仅对话，文件保持不变'],
}

const VERDICTS: Record<Coverage['verdict'], Phrase> = {
  full: ['Coverage: full', '覆盖：完整'],
  partial: ['Coverage: partial', '覆盖：部分'],
  none: ['Coverage: none', '覆盖：无'],
}

const MOST_NAMED = 20

/** A list for one line of text. */
export function nameSome(names: readonly string[], most = MOST_NAMED): string {
  const more = names.length - most
  return names.slice(0, most).join(', ') + (more > 0 ? `, … (+${more})` : '')
}

export function doubtText(locale: Locale, doubt: Doubt): string {
  return say(locale, DOUBTS[doubt])
}

/** What the plan does with a row, or why it does nothing. */
export function rowText(locale: Locale, row: PlanRow): string {
  if (row.ticked && row.action === 'remove' && row.before.kind === 'folder') {
    return say(locale, ['remove the empty folder', '删除空文件夹'])
  }
  const cause = row.obstacle ? say(locale, OBSTACLES[row.obstacle]) : row.doubt ? doubtText(locale, row.doubt) : ''
  return say(locale, ACTIONS[row.action][row.ticked ? 0 : 1], cause)
}

/** The size of a difference: `+3 -12`, `644 → 755`, `symlink`, or nothing. */
export function diffText(locale: Locale, { before, after, lines }: FileDiff): string {
  const parts: string[] = []
  const sameBytes = before.kind === 'file' && after.kind === 'file' && before.hash === after.hash
  const kinds = [before.kind, after.kind]
  if (lines && !sameBytes) parts.push(`+${lines.added} -${lines.removed}`)
  else if (kinds.includes('link')) parts.push(say(locale, ['symlink', '符号链接']))
  else if (kinds.includes('folder')) parts.push(say(locale, ['folder', '文件夹']))
  if ('mode' in before && 'mode' in after && before.kind === after.kind && before.mode !== after.mode) {
    parts.push(`${before.mode.toString(8)} → ${after.mode.toString(8)}`)
  }
  return parts.join(' ')
}

export function verdictText(locale: Locale, coverage: Coverage): string {
  return say(locale, VERDICTS[coverage.verdict])
}

export function shortfallText(locale: Locale, { kind, subjects, tools }: Shortfall): string {
  return say(locale, SHORTFALLS[kind], nameSome(subjects)) + (tools.length > 0 ? ` (${tools.join(', ')})` : '')
}
