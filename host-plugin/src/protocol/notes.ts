import * as z from 'zod/mini'
import { type Locale, type Phrase, say } from './locale.ts'

/** Something to know that does not bear on coverage. */
export const Note = z.object({
  kind: z.enum([
    'rescued',
    'excluded-changed',
    'excluded-removed',
    'process-running',
    'unsandboxed',
    'unsaved-editors',
    'near-compaction',
    'todos-reset',
    'goal-restored',
    'goal-cleared',
    'plan-mode-on',
    'plan-mode-off',
    'queued-prompts',
    'subagents-told',
    'shell-reset',
  ]),
  subject: z.string(),
})
export type Note = z.infer<typeof Note>

const NOTES: Record<Note['kind'], Phrase> = {
  rescued: [
    'The agent overwrote or deleted a version of yours, which goes to the quarantine: {0}',
    '智能体曾改写或删除你的版本，该版本将移入隔离区：{0}',
  ],
  'excluded-removed': [
    'These were deleted, and are not tracked, so they do not come back: {0}',
    '以下内容已被删除且未被跟踪，无法恢复：{0}',
  ],
  'excluded-changed': ['These changed but are not tracked, and stay: {0}', '以下内容有改动但未被跟踪，将保持不变：{0}'],
  'process-running': [
    'A process that the shell left running may still write ({0}).',
    'Shell 留下的进程仍在运行，可能继续写入（{0}）。',
  ],
  unsandboxed: [
    "A call ran outside DSH's sandbox ({0}). What it wrote outside the workspace is covered only where it named the file.",
    '有调用在 DSH 沙箱之外运行（{0}）。它在工作区之外写入的内容，只有命令中指明的文件会被跟踪。',
  ],
  'unsaved-editors': ['An editor has unsaved changes in {0}.', '编辑器中有未保存的修改：{0}。'],
  'near-compaction': [
    'The conversation will be large enough for DSH to compact it ({0} tokens).',
    '对话将达到 DSH 自动压缩的阈值（{0} 个 token）。',
  ],
  'todos-reset': ['The to-do list goes back to what it was then.', '待办列表恢复为当时的状态。'],
  'goal-restored': ['The goal of that time comes back, paused: {0}', '恢复当时的目标（已暂停）：{0}'],
  'goal-cleared': ['The goal was set later, and is cleared: {0}', '目标是之后设置的，将被清除：{0}'],
  'plan-mode-on': ['Plan mode is turned on again.', '计划模式将重新开启。'],
  'plan-mode-off': ['Plan mode is turned off again.', '计划模式将重新关闭。'],
  'queued-prompts': [
    'These queued prompts do not run, and are handed back to you: {0}',
    '以下排队中的消息不会执行，将交还给你：{0}',
  ],
  'subagents-told': [
    'These subagents remember instructions that leave the conversation, and are told to disregard them: {0}',
    '以下子智能体仍记得被撤回的指令，它们将被告知忽略这些指令：{0}',
  ],
  'shell-reset': [
    "The agent's persistent shell is restarted, which ends what runs in it. The model is told.",
    '智能体的持久 Shell 将重启，其中运行的进程随之结束。模型会收到通知。',
  ],
}

export function noteText(locale: Locale, note: Note): string {
  return say(locale, NOTES[note.kind], note.subject)
}

/** What Rewind cannot do on the DSH that it runs in, because that DSH lacks a call or has changed one. */
export const LostFeature = z.enum([
  'sessions',
  'moves',
  'write-check',
  'stored-sessions',
  'resume',
  'titles',
  'page',
  'page-login',
  'size-check',
  'read-record',
  'subagents',
  'news',
  'shell',
])
export type LostFeature = z.infer<typeof LostFeature>

const LOST_FEATURES: Record<LostFeature, Phrase> = {
  sessions: [
    'Nothing is tracked, recalled or folded. Only the quarantine works.',
    '无法跟踪、撤回或折叠，只有隔离区可用。',
  ],
  moves: ['Recall, undo and /rewind fold are refused.', '撤回、撤销和 /rewind fold 会被拒绝。'],
  'write-check': [
    "What Rewind writes to a session is not checked against all of DSH's load rules first.",
    'Rewind 写入会话的内容未事先通过 DSH 的全部加载检查。',
  ],
  'stored-sessions': ['Only open sessions are listed.', '只能列出已打开的会话。'],
  resume: [
    'The editor cannot open a stored session or send a message. Do that in DSH.',
    '编辑器无法打开已保存的会话或发送消息，请在 DSH 中操作。',
  ],
  titles: ['Stored sessions are listed without their titles.', '已保存的会话不显示标题。'],
  page: [
    "DSH's page has no recall button, and goes on showing recalled messages.",
    'DSH 页面没有撤回按钮，且仍显示已撤回的消息。',
  ],
  'page-login': ["A link to DSH's page does not log you in.", '指向 DSH 页面的链接不会自动登录。'],
  'size-check': [
    "A conversation that comes back is not checked against the model's context window.",
    '恢复对话时不会检查是否超出模型的上下文窗口。',
  ],
  'read-record': [
    "DSH's record of the files that the agent has read does not follow a recall.",
    'DSH 对智能体已读文件的记录不会随撤回而恢复。',
  ],
  subagents: [
    'Subagents are not told of a recall, and those of recalled messages stay listed.',
    '子智能体不会得知撤回，已撤回消息创建的子智能体仍会被列出。',
  ],
  news: [
    'After a recall, the model is not told again of earlier jobs and subagents that ended in the recalled turns.',
    '撤回之后，模型不会再次得知在被撤回轮次中结束的更早的后台任务和子智能体。',
  ],
  shell: ["The agent's persistent shell does not follow a recall.", '智能体的持久 Shell 不会随撤回而恢复。'],
}

export function lostFeatureText(locale: Locale, feature: LostFeature): string {
  return say(locale, LOST_FEATURES[feature])
}
