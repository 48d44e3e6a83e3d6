import { type Locale, type Phrase, say } from '../protocol/index.ts'

// The page's own labels. Rows, verdicts, notes and refusals are worded in the protocol.

const PHRASES = {
  close: ['Close', '关闭'],
  cancel: ['Cancel', '取消'],
  retry: ['Try again', '重试'],
  loading: ['Loading…', '加载中…'],
  working: ['Working…', '处理中…'],
  showMore: ['Show more ({0} left)', '显示更多（还有 {0} 项）'],
  sentence: ['{0}.', '{0}。'],

  recallTitle: ['Recall this message', '撤回此消息'],
  stepTitle: ['Go back to before this step', '回到此步之前'],
  revertTitle: ['Revert these changes', '还原这些改动'],
  undoTitle: ['Undo the latest operation', '撤销最近一次操作'],
  switchTitle: ['Switch to this branch', '切换到此分支'],
  unfoldTitle: ['Unfold these steps', '展开这些已折叠的步骤'],
  scope: ['What to recall', '撤回范围'],
  displaced: ['What is overwritten or removed goes to the quarantine:', '被覆盖或删除的内容会移入隔离区：'],
  replyLost: [
    'DSH did not answer, so it is not known yet whether this was done.',
    'DSH 没有响应，暂时无法确定此操作是否已完成。',
  ],
  checkAgain: ['Check again', '再次检查'],

  stays: ['This file stays as it is.', '此文件保持不变。'],
  staysUnlessTicked: [
    'This file stays as it is. A tick would change it like this:',
    '此文件保持不变。勾选后将做如下改动：',
  ],
  diffOf: ['Changes to {0}', '{0} 的改动'],
  notText: [
    'No text to show: it is binary, too large or not stored.',
    '没有可显示的文本：内容为二进制、过大或未保存。',
  ],
  sameText: ['No line differs.', '没有不同的行。'],
  emptyFile: ['The file is empty.', '文件为空。'],
  shownAs: [
    'Not UTF-8, so it is shown as {0}. Its bytes are kept as they are.',
    '不是 UTF-8，已按 {0} 显示。字节内容不受影响。',
  ],
  shownAsBytes: [
    'Its encoding is not known, so bytes outside ASCII are shown as \\xNN.',
    '无法识别其编码，非 ASCII 字节以 \\xNN 显示。',
  ],

  moveDone: ['Rewind has moved the session at “{0}”.', 'Rewind 已对“{0}”执行操作。'],
  foldDone: ['Folded from “{0}”.', '已从“{0}”起折叠。'],
  continue: ['Continue', '继续'],
  queued: ['This queued prompt did not run: “{0}”', '这条排队中的消息未执行：“{0}”'],
  toComposer: ['Add to the composer', '放入输入框'],
  stale: ['This page may be showing messages that were recalled. {0}', '此页面可能仍在显示已撤回的消息。{0}'],
  textLeft: ['The message could not be put back in the composer. {0}', '无法将消息放回输入框。{0}'],
  imagesLeft: ['The images of the recalled message could not be attached.', '无法附加已撤回消息中的图片。'],
  imagesGone: ['The images of the recalled message are gone from the composer.', '已撤回消息中的图片已不在输入框中。'],
  attachAgain: ['Attach again', '重新附加'],

  stepsTitle: ['Steps and changes', '步骤与改动'],
  stepsAbout: [
    'Going back takes the conversation and the files to just before a step. A revert takes back only those changes, and keeps later work.',
    '“回到此步之前”会让对话和文件一起回退；“还原”只撤销这些改动，保留之后的工作。',
  ],
  message: ['Message', '消息'],
  noSteps: ['This message has no step.', '此消息没有步骤。'],
  backToHere: ['Go back', '回到此步之前'],
  backToStep: ['Go back to before {0}', '回到此步之前：{0}'],
  revertAll: ['Revert all', '全部还原'],
  hunk: ['Line {0}', '第 {0} 行'],
  previousTry: ['Previous try', '上一次尝试'],
  nextTry: ['Next try', '下一次尝试'],

  fold: ['Fold', '折叠'],
  stopAndFold: ['Stop and fold', '停止并折叠'],
  foldTitle: ['Fold messages into a report', '将消息折叠为报告'],
  foldAbout: [
    'The model writes a report, which takes the place of this message and all after it. No file changes.',
    '模型会撰写一份报告，用来替换此消息及其后的全部内容。文件不会改动。',
  ],
  foldFrom: ['From', '起始消息'],
  foldFocus: ['Keep above all', '重点保留'],
  foldFromHere: ['Fold from here…', '从此处折叠…'],
  folded: ['Folded', '已折叠'],
  foldSize: ['Steps: {0} · {1} → {2} characters', '{0} 个步骤 · {1} → {2} 个字符'],

  pickSteps: ['Steps: go back to one, or revert it…', '步骤：回到某一步，或还原其改动…'],
  pickFold: ['Fold messages into a report…', '将消息折叠为报告…'],
  branch: ['Branch: {0}', '分支：{0}'],

  quarantine: ['Recall quarantine', '撤回隔离区'],
  quarantineAbout: [
    'Files that a recall overwrote or removed. They stay until you discard them, as plain files in:',
    '被撤回操作覆盖或删除的文件。在你丢弃之前，它们以普通文件的形式保存在：',
  ],
  quarantineEmpty: ['The quarantine is empty.', '隔离区为空。'],
  discard: ['Discard', '丢弃'],
  discardAll: ['Discard all', '全部丢弃'],
  discardTitle: ['Discard for good?', '永久丢弃？'],
  discardWarning: [
    'Rewind deletes this from the quarantine, and cannot bring it back.',
    '将从隔离区删除，且无法找回。',
  ],
  repository: ['commits or a repository, which only an undo brings back', '提交或仓库，只能通过撤销恢复'],
  putBack: ['Put back', '放回'],
  putBackTitle: ['Put this version back?', '放回此版本？'],
  putBackWarning: ['What is in its place now goes to the quarantine.', '该位置上现有的内容会移入隔离区。'],
} satisfies Record<string, Phrase>

export interface Words {
  (key: keyof typeof PHRASES, ...args: (string | number)[]): string
  readonly locale: Locale
}

export function wordsIn(locale: Locale): Words {
  const words = (key: keyof typeof PHRASES, ...args: (string | number)[]) => say(locale, PHRASES[key], ...args)
  return Object.assign(words, { locale })
}
