import * as z from 'zod/mini'
import { type Locale, type Phrase, say } from './locale.ts'

/** Why a change to a repository can be neither made nor taken back. */
export const GitGap = z.enum([
  'deleted',
  'replaced',
  'not-seen',
  'unreadable',
  'reftable',
  'sparse-index',
  'no-git',
  'not-held',
])
export type GitGap = z.infer<typeof GitGap>

/** Why a repository stays as it is. */
export const GitLeft = z.enum([
  ...GitGap.options,
  'kept',
  'uncertain',
  'user-commit',
  'pushed',
  'clash',
  'busy',
  'checked-out',
  'outside',
  'outside-worktree',
  'moved',
  'files',
  'submodule',
])
export type GitLeft = z.infer<typeof GitLeft>

export const GitOperation = z.enum(['merge', 'rebase', 'cherry-pick', 'revert', 'bisect', 'am'])
export type GitOperation = z.infer<typeof GitOperation>

const SIMPLE = {
  'remove-repository': ['moves the repository to the quarantine', '将仓库移入隔离区'],
  'restore-repository': ['brings the repository back', '恢复仓库'],
  switch: ['back to {0}', '回到 {0}'],
  abort: ['ends the unfinished {0}', '结束未完成的 {0}'],
  resume: ['returns to the unfinished {0}', '回到未完成的 {0}'],
  'remove-branch': ['removes branch {0}', '删除分支 {0}'],
  'restore-branch': ['restores branch {0}', '恢复分支 {0}'],
  'rewind-branch': ['moves {0} back', '回退 {0}'],
  'move-branch': ['returns {0} to where it was', '将 {0} 恢复到原位置'],
  'remove-tag': ['removes tag {0}', '删除标签 {0}'],
  'restore-tag': ['restores tag {0}', '恢复标签 {0}'],
  'remove-worktree': ['removes worktree {0}', '移除工作树 {0}'],
  'restore-worktree': ['restores worktree {0}', '恢复工作树 {0}'],
  settings: ['restores {0}', '恢复 {0}'],
} as const satisfies Record<string, Phrase>

const COUNTED = {
  unstage: [['unstages 1 file', 'unstages {0} files'], '取消暂存 {0} 个文件'],
  stage: [['restores 1 file in the index', 'restores {0} files in the index'], '恢复暂存区中的 {0} 个文件'],
  'drop-stash': [['drops 1 stash', 'drops {0} stashes'], '丢弃 {0} 个储藏'],
  'restore-stash': [['restores 1 stash', 'restores {0} stashes'], '恢复 {0} 个储藏'],
} as const

/** One thing that the write does. */
export const GitAction = z.union([
  z.object({
    kind: z.enum(Object.keys(SIMPLE) as (keyof typeof SIMPLE)[]),
    name: z.string(),
    /** How many commits leave the branch. */
    commits: z.optional(z.number()),
  }),
  z.object({ kind: z.enum(Object.keys(COUNTED) as (keyof typeof COUNTED)[]), count: z.number() }),
])
export type GitAction = z.infer<typeof GitAction>

/** What a repository's unit has beside the fields of every unit. */
export const gitFields = {
  kind: z.literal('git'),
  /** What it does, or would do if it were ticked. */
  actions: z.array(GitAction),
  /** Why it is not written. A unit that the user merely unticked has `kept`. */
  left: z.optional(GitLeft),
  /** The branch or the path that `left` is about. */
  subject: z.optional(z.string()),
}

export type GitUnit = z.infer<z.ZodMiniObject<typeof gitFields>> & {
  id: string
  /** The top of the work tree, or empty for the repository around the workspace. */
  label: string
  ticked: boolean
  tickable: boolean
  command?: { text: string; cwd: string }
}

const LEFT: Record<GitLeft, Phrase> = {
  deleted: [
    '`.git` was deleted, and history is not stored. Restore it from a remote or a backup.',
    '`.git` 已被删除，而提交历史不会被保存。请从远程仓库或备份恢复。',
  ],
  replaced: [
    '`.git` was replaced, and the earlier history is not stored. Restore it from a remote or a backup.',
    '`.git` 已被替换，而之前的提交历史不会被保存。请从远程仓库或备份恢复。',
  ],
  'not-seen': [
    'the repository was not seen before the change. Check it yourself.',
    '改动之前未扫描到此仓库。请自行检查。',
  ],
  unreadable: ['the repository could not be read. Check it yourself.', '无法读取此仓库。请自行检查。'],
  reftable: [
    'its refs are in the reftable format, which Rewind cannot restore. Move the branches back yourself.',
    '其引用采用 reftable 格式，Rewind 无法恢复。请自行回退分支。',
  ],
  'sparse-index': [
    'it has a sparse index, which Rewind cannot restore. Check what is staged and committed.',
    '它使用稀疏索引，Rewind 无法恢复。请检查已暂存和已提交的内容。',
  ],
  'no-git': [
    "no `git` program is on DSH's PATH. Install git, then preview again.",
    'DSH 的 PATH 中没有 `git` 程序。请安装 git 后重新预览。',
  ],
  'not-held': [
    'commits or files that it needs no longer exist. Fetch them, or restore them from a backup.',
    '所需的提交或文件已不存在。请重新获取，或从备份恢复。',
  ],
  kept: ['you chose to keep it.', '你选择了保留。'],
  uncertain: ["the change may not be the agent's.", '此改动可能并非来自智能体。'],
  'user-commit': [
    '{0} has newer commits. Review the working changes and commit them.',
    '{0} 上已有更新的提交。请检查工作区改动并提交。',
  ],
  pushed: [
    'commits on {0} were pushed. Review the working changes and commit them.',
    '{0} 上的提交已被推送。请检查工作区改动并提交。',
  ],
  clash: [
    '{0} has changed since. Check what is staged and committed.',
    '{0} 之后又被改动过。请检查已暂存和已提交的内容。',
  ],
  busy: [
    'your {0} is unfinished. Finish or abort it, then preview again.',
    '你的 {0} 尚未完成。请先完成或中止，再重新预览。',
  ],
  'checked-out': [
    '{0} is checked out. Switch that work tree to another branch, then preview again.',
    '{0} 已被检出。请先将该工作树切换到其他分支，再重新预览。',
  ],
  outside: [
    'git also wrote files that are excluded or outside the workspace, such as {0}. Go back with git itself.',
    'git 还写入了被排除或位于工作区之外的文件，例如 {0}。请直接用 git 回退。',
  ],
  'outside-worktree': [
    'the worktree {0} is outside the workspace. Remove it or add it again yourself, then preview again.',
    '工作树 {0} 位于工作区之外。请自行移除或重新添加，再重新预览。',
  ],
  moved: ['the repository was moved. Move it back to {0}.', '仓库已被移动。请将其移回 {0}。'],
  files: [
    'a file that git wrote has changed since, or is not stored. Go back with git itself.',
    'git 写入的某个文件之后被改动过，或未被保存。请直接用 git 回退。',
  ],
  submodule: ['it belongs with the repository {0}, which stays.', '它与仓库 {0} 相关联，而后者保持不变。'],
}

/** A repository can have thousands of tags, and the row is one line. */
const MAX_ACTIONS = 8

function quoted(name: string): string {
  return `\`${name.replace(/[`\p{Cc}]/gu, '?')}\``
}

function actionText(locale: Locale, action: GitAction): string {
  if ('count' in action) {
    const [[one, many], zh] = COUNTED[action.kind]
    return say(locale, [action.count === 1 ? one : many, zh], action.count)
  }
  const { kind, name, commits } = action
  const text = say(locale, SIMPLE[kind], kind === 'abort' || kind === 'resume' ? name : quoted(name))
  if (!commits) return text
  return text + say(locale, [commits === 1 ? ' (1 commit)' : ' ({0} commits)', '（{0} 个提交）'], commits)
}

/** The unit's one row, without its command. */
export function gitText(locale: Locale, { label, actions, left, subject = '', tickable }: GitUnit): string {
  const parts = actions.slice(0, MAX_ACTIONS).map((action) => actionText(locale, action))
  if (actions.length > MAX_ACTIONS) parts.push(say(locale, ['{0} more', '另有 {0} 项'], actions.length - MAX_ACTIONS))
  const does = parts.join(say(locale, ['; ', '；']))
  const name = label ? say(locale, ['Git in {0}', 'Git（{0}）'], label) : 'Git'
  if (!left) return say(locale, ['{0}: {1}', '{0}：{1}'], name, does)
  const why = say(locale, LEFT[left], left === 'busy' ? subject : quoted(subject))
  const forced = tickable ? say(locale, [' If ticked: {0}.', '若勾选：{0}。'], does) : ''
  return say(locale, ['{0} stays: {1}', '{0} 保持不变：{1}'], name, why) + forced
}
