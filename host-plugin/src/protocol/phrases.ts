import type { Coverage, Obstacle, PlanRow, Shortfall } from './file-plan.ts'
import type { Doubt, FileDiff } from './files.ts'
import { nameSome } from './format.ts'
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
  background: ['another process or a terminal may have changed it', '可能是其他进程或终端修改的'],
  overlap: ['another session or an earlier subagent was working too', '当时另一个会话或之前的子智能体也在运行'],
  early: ['dated before the command began', '修改时间早于命令开始运行'],
  late: ['changed just after the tool ended', '在工具刚结束后被修改'],
  fork: ['changed before this session was forked', '在此会话分叉之前被修改'],
  save: ['you saved it while the agent was working', '你在智能体运行期间保存过此文件'],
}

/** Whose change a merge keeps, or a conflict is with. `unknown` blames nobody. */
const OTHERS: Record<
  NonNullable<PlanRow['changedBy']> | 'unknown',
  Record<'merge' | 'conflict' | 'replace', Phrase>
> = {
  user: {
    merge: ['merge, your edits stay', '合并，保留你的修改'],
    conflict: ['conflict with your edit', '与你的修改冲突'],
    replace: ['restore, your version goes to quarantine', '恢复，你的版本移入隔离区'],
  },
  session: {
    merge: ["merge, another session's work stays", '合并，保留另一个会话的改动'],
    conflict: ["conflict with another session's work", '与另一个会话的改动冲突'],
    replace: ["restore, another session's version goes to quarantine", '恢复，另一个会话的版本移入隔离区'],
  },
  process: {
    merge: ['merge, what a running program wrote stays', '合并，保留运行中的程序写入的内容'],
    conflict: ['conflict with what a running program wrote', '与运行中的程序写入的内容冲突'],
    replace: ["restore, a running program's version goes to quarantine", '恢复，运行中的程序写入的版本移入隔离区'],
  },
  agent: {
    merge: ["merge, the agent's later work stays", '合并，保留智能体之后的改动'],
    conflict: ["conflict with the agent's later work", '与智能体之后的改动冲突'],
    replace: ["restore, the agent's later version goes to quarantine", '恢复，智能体之后的版本移入隔离区'],
  },
  unknown: {
    merge: ['merge, later changes stay', '合并，保留之后的改动'],
    conflict: ['conflict with a later change', '与之后的改动冲突'],
    replace: ['restore, the present version goes to quarantine', '恢复，当前版本移入隔离区'],
  },
}

const LEFT: Phrase = ['left as it is', '保持不变']

function actionPhrase({ action, ticked, changedBy, before }: PlanRow): Phrase {
  const other = OTHERS[changedBy ?? 'unknown']
  switch (action) {
    case 'restore':
      return ticked ? ['restore', '恢复'] : LEFT
    case 'merge':
      return ticked ? other.merge : LEFT
    case 'remove':
      if (!ticked) return LEFT
      return before.kind === 'folder' ? ['remove the empty folder', '删除空文件夹'] : ['to quarantine', '移入隔离区']
    case 'rescue':
      return ticked
        ? ["your version comes back, with the agent's earlier change in it", '恢复你的版本，其中仍含智能体之前的改动']
        : ['your version, which the agent destroyed, goes to quarantine', '被智能体破坏的你的版本移入隔离区']
    case 'conflict':
      return ticked ? other.replace : other.conflict
    case 'uncertain':
      return ticked
        ? ['restore, though uncertain: {0}', '恢复（来源不确定：{0}）']
        : ['uncertain: {0}', '来源不确定：{0}']
    case 'gap':
      return ['not covered: {0}', '无法恢复：{0}']
  }
}

const OWN_COPY: Phrase = ['Restore it from git or a backup.', '请从 git 或备份中恢复。']

const WAYS_ROUND: Partial<Record<Obstacle, Phrase>> = {
  unreadable: ['Check its permissions.', '请检查其权限。'],
  blocked: ['Move that away, then preview again.', '请先将其移走，再重新预览。'],
}

const SHORTFALLS: Record<Shortfall['kind'], Phrase> = {
  conflict: ['conflict with later changes in {0}', '与之后的改动冲突：{0}'],
  uncertain: ['uncertain who changed {0}', '无法确定是谁修改了 {0}'],
  unticked: ['unticked: {0}', '未勾选：{0}'],
  gap: ['not covered: {0}', '无法恢复：{0}'],
  unit: ['still to do: {0}', '尚待处理：{0}'],
  'checked-out': ['kept as they are on the branch that is checked out now: {0}', '保持为当前检出分支中的内容：{0}'],
  unrecorded: ['no record of what these calls changed: {0}', '没有这些调用的改动记录：{0}'],
  trimmed: ['the file history of that time was trimmed or lost', '当时的文件历史已被清理或丢失'],
  remote: ['the agent works on another file system', '智能体运行在另一个文件系统上'],
  'chat-only': ['conversation only, the files stay as they are', '仅对话，文件保持不变'],
}

const VERDICTS: Record<Coverage['verdict'], Phrase> = {
  full: ['Coverage: full', '恢复范围：完整'],
  partial: ['Coverage: partial', '恢复范围：部分'],
  none: ['Coverage: none', '恢复范围：无'],
}

export function doubtText(locale: Locale, doubt: Doubt): string {
  return say(locale, DOUBTS[doubt])
}

/** What the plan does with a row, or why it does nothing. */
export function rowText(locale: Locale, row: PlanRow): string {
  const cause = row.obstacle ? say(locale, OBSTACLES[row.obstacle]) : row.doubt ? doubtText(locale, row.doubt) : ''
  return say(locale, actionPhrase(row), cause)
}

/** What the user can do about a file that the plan leaves. A file of a unit has no choice of its own. */
export function adviceText(locale: Locale, { action, ticked, obstacle, unit, after }: PlanRow): string {
  if (ticked || unit !== undefined) return ''
  if (action === 'conflict')
    return say(locale, ['It stays. Tick it to restore it anyway.', '保持不变。勾选后仍可恢复。'])
  if (action === 'uncertain')
    return say(locale, ["It stays. Tick it if the change is the agent's.", '保持不变。如果是智能体的改动，请勾选。'])
  if (action !== 'gap' || !obstacle) return ''
  const byHand: Phrase = after.kind === 'absent' ? ['Delete it yourself.', '请自行删除。'] : OWN_COPY
  return say(locale, WAYS_ROUND[obstacle] ?? byHand)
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

/** `Coverage: full`: the verdict as the command's last line gives it. */
export function verdictText(locale: Locale, coverage: Coverage): string {
  return say(locale, VERDICTS[coverage.verdict])
}

/** With the plan's `rows`, a conflict is called the user's where every one of them is. */
export function shortfallText(
  locale: Locale,
  { kind, subjects, tools }: Shortfall,
  rows: readonly PlanRow[] = [],
): string {
  const conflicts = kind === 'conflict' ? rows.filter(({ action, ticked }) => action === kind && !ticked) : []
  const yours = conflicts.length > 0 && conflicts.every(({ changedBy }) => changedBy === 'user')
  const phrase: Phrase = yours ? ['conflict with your edits in {0}', '与你的修改冲突：{0}'] : SHORTFALLS[kind]
  return say(locale, phrase, nameSome(subjects)) + (tools.length > 0 ? ` (${tools.join(', ')})` : '')
}
