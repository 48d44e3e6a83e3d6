import * as z from 'zod/mini'
import { type Locale, type Phrase, say } from './locale.ts'

/** Something to know that does not bear on coverage. */
export const Note = z.object({
  kind: z.enum([
    'head-moved',
    'excluded-changed',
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
  ]),
  subject: z.string(),
})
export type Note = z.infer<typeof Note>

const NOTES: Record<Note['kind'], Phrase> = {
  'head-moved': [
    'Git HEAD has moved ({0}). It is not moved back, so the revert shows as a working change.',
    'Git HEAD 已移动（{0}）。它不会被移回，还原会显示为工作区改动。',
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
  'queued-prompts': ['Queued prompts stay queued ({0}).', '排队中的消息保持排队（{0}）。'],
}

export function noteText(locale: Locale, note: Note): string {
  return say(locale, NOTES[note.kind], note.subject)
}
