import { type Locale, type Phrase, say } from '../protocol/index.ts'

// The page's own labels. Rows, coverage, notes and refusals are worded in the protocol.

const PHRASES = {
  close: ['Close', '关闭'],
  cancel: ['Cancel', '取消'],
  retry: ['Try again', '重试'],
  loading: ['Loading…', '加载中…'],
  working: ['Working…', '处理中…'],
  showMore: ['Show more ({0} left)', '显示更多（还有 {0} 项）'],
  rewind: ['Rewind', 'Rewind'],

  recall: ['Recall', '撤回'],
  undo: ['Undo', '撤销'],
  switch: ['Switch', '切换'],
  unfold: ['Unfold', '展开折叠'],
  recallTitle: ['Recall this message', '撤回此消息'],
  undoTitle: ['Undo the latest recall or switch', '撤销最近一次撤回或切换'],
  switchTitle: ['Switch to this branch', '切换到此分支'],
  unfoldTitle: ['Unfold these steps', '展开这些已折叠的步骤'],
  recallStop: ['Stop and recall', '停止并撤回'],
  undoStop: ['Stop and undo', '停止并撤销'],
  switchStop: ['Stop and switch', '停止并切换'],
  unfoldStop: ['Stop and unfold', '停止并展开'],
  revert: ['Revert', '还原'],
  revertTitle: ['Revert these changes', '还原这些改动'],
  revertStop: ['Stop and revert', '停止并还原'],
  revertDone: ['Changes reverted.', '改动已还原。'],
  foldDone: ['Folded.', '已折叠。'],
  recallDone: ['Message recalled.', '消息已撤回。'],
  filesDone: ['Files reverted; the conversation is unchanged.', '文件已还原，对话保持不变。'],
  undoDone: ['Undone.', '已撤销。'],
  switchDone: ['Switched to another branch.', '已切换到另一个分支。'],
  unfoldDone: ['Unfolded.', '已展开。'],

  scope: ['What to recall', '撤回范围'],
  both: ['Conversation and files', '对话和文件'],
  chat: ['Conversation only', '仅对话'],
  files: ['Files only', '仅文件'],
  noText: ['(no text)', '（无文字）'],
  removed: ['Messages that leave the conversation: {0}', '移出对话的消息：{0} 条'],
  restored: ['Messages that come back: {0}', '恢复的消息：{0} 条'],
  ticked: ['Files: {0} of {1} ticked', '文件：已勾选 {0} / {1}'],
  noFiles: ['No file changes.', '没有文件需要改动。'],
  displaced: ['What is overwritten or removed goes to the quarantine:', '被覆盖或删除的内容会移入隔离区：'],
  changed: ['Files changed: {0}', '已改动文件：{0} 个'],
  quarantined: ['To the quarantine: {0}', '移入隔离区：{0} 个'],
  diffOf: ['Changes to {0}', '{0} 的改动'],
  notText: [
    'No text to compare: a side is binary, too large or not held.',
    '没有可比较的文本：其中一侧为二进制、过大或未保存。',
  ],
  sameText: ['No line differs.', '没有不同的行。'],
  stale: ['This page may be showing messages that were recalled. {0}', '此页面可能仍在显示已撤回的消息。{0}'],
  textLeft: ['The message could not be put back in the composer. {0}', '无法将消息放回输入框。{0}'],
  imagesLeft: ['The images of the recalled message could not be attached.', '无法附加已撤回消息中的图片。'],

  fold: ['Folded', '已折叠'],
  foldSize: ['Steps: {0} · {1} → {2} characters', '{0} 个步骤 · {1} → {2} 个字符'],
  messageDetail: ['{0} · Files: {1}', '{0} · {1} 个文件'],
  branch: ['Branch: {0}', '分支：{0}'],

  quarantine: ['Recall quarantine', '撤回隔离区'],
  quarantineAbout: [
    'Files that a recall overwrote or removed. They stay until you discard them, as plain files in:',
    '被撤回操作覆盖或删除的文件。在你丢弃之前，它们以普通文件的形式保存在：',
  ],
  quarantineEmpty: ['The quarantine is empty.', '隔离区为空。'],
  total: ['Files: {0} · {1}', '{0} 个文件 · {1}'],
  discard: ['Discard', '丢弃'],
  discardAll: ['Discard all', '全部丢弃'],
  discardOne: ['Discard {0}', '丢弃 {0}'],
  discardTitle: ['Discard for good?', '永久丢弃？'],
  discardWarning: [
    'Rewind deletes this from the quarantine, and cannot bring it back.',
    '将从隔离区删除，且无法找回。',
  ],
} satisfies Record<string, Phrase>

export interface Words {
  (key: keyof typeof PHRASES, ...args: (string | number)[]): string
  readonly locale: Locale
}

export function wordsIn(locale: Locale): Words {
  const words = (key: keyof typeof PHRASES, ...args: (string | number)[]) => say(locale, PHRASES[key], ...args)
  return Object.assign(words, { locale })
}

export function timeText(locale: Locale, time: number): string {
  return new Date(time).toLocaleString(locale, { dateStyle: 'medium', timeStyle: 'short' })
}

export function sizeText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3))
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${['B', 'kB', 'MB', 'GB'][power]}`
}
