import type { ErrorCode, Refusal } from './errors.ts'
import { type Locale, type Phrase, say } from './locale.ts'
import type { Work } from './operations.ts'

/** The causes that a refusal's subject can name. `{0}` stands for the detail. */
const CAUSES = {
  turn: ['a turn', '一轮对话'],
  job: ['the job {0}', '后台任务 {0}'],
  subagent: ['the subagent {0}', '子智能体 {0}'],
  process: ['the process {0}', '进程 {0}'],
  move: ['another recall', '另一个撤回'],
  fold: ['a fold', '折叠'],
  maintenance: ['a compaction or the like', '压缩或类似的维护'],
  conversation: ['The conversation', '对话'],
  range: ['it has 1 to {0}', '只有 1 到 {0}'],
  none: ['it has none', '一个也没有'],
  'no-turn': ['DSH started no turn', 'DSH 没有开始新的一轮'],
  'no-method': ['there is no method {0}', '没有方法 {0}'],
  'empty-message': ['the message is empty', '消息为空'],
  'scope-needs-recall': [
    'only a recall can be limited to the files or the conversation',
    '只有撤回可以仅限于文件或对话',
  ],
  'line-needs-path': ['a hunk needs exactly one path', '还原一处改动时必须且只能指定一个路径'],
  'name-needs-slot': ['a file is named with its slot', '指定文件时必须同时指定其所在的批次'],
  'not-absolute': ['{0} is not an absolute path', '{0} 不是绝对路径'],
  unloaded: ['the plugin has been unloaded', '插件已被卸载'],
  'worker-ended': ['the worker thread ended', '工作线程已结束'],
  'no-model': [
    'no model is set; set summarizationProvider and summarizationModel',
    '未设置模型；请设置 summarizationProvider 和 summarizationModel',
  ],
  'cut-off': ['cut off at {0} tokens', '在 {0} 个 token 处被截断'],
  'empty-report': ['the report was empty', '报告为空'],
  'tool-call': ['the model called a tool instead', '模型调用了工具，而没有写报告'],
  release: ['DSH {0}', 'DSH {0}'],
  'log-format': ['log format {0}', '日志格式 {0}'],
  'known-formats': ['Rewind knows {0}', 'Rewind 支持 {0}'],
  'no-call': ['it has no {0}', '缺少 {0}'],
  'unknown-message': [
    'the conversation holds a kind of message that Rewind cannot read',
    '对话中有 Rewind 无法读取的消息类型',
  ],
  'would-refuse': ['it would refuse what Rewind writes: {0}', '它会拒绝 Rewind 写入的内容：{0}'],
} as const satisfies Record<string, Phrase>

/** A cause as a code, for a refusal's subject. Each line of a subject can be one. */
export function because(cause: keyof typeof CAUSES, detail: string | number = ''): string {
  return `@${cause}:${String(detail).replaceAll('\n', ' ')}`
}

function subjectText(locale: Locale, subject: string): string {
  return subject
    .replace(/@([a-z-]+):(.*)/g, (code, cause: string, detail: string) =>
      Object.hasOwn(CAUSES, cause) ? say(locale, CAUSES[cause as keyof typeof CAUSES], detail) : code,
    )
    .replaceAll('\n', say(locale, [', ', '，']))
}

/** The subject of `AGENT_BUSY`. */
export function busySubject(busy: readonly Work[]): string {
  return busy.map(({ kind, label }) => because(kind, label)).join('\n')
}

/** Such as "a turn, the job npm run dev". */
export function workText(locale: Locale, work: readonly Work[]): string {
  return subjectText(locale, busySubject(work))
}

/** What a model should do when its own fold is refused. */
const FOR_THE_MODEL: Partial<Record<ErrorCode, string>> = {
  EMPTY_REGION:
    'There is nothing to fold: no step follows the mark, or the mark is already folded. Go on with the task, and set a new checkpoint before exploring again.',
  UNBALANCED:
    'A tool call in the region has no result ({0}), so a fold would break the conversation. Go on without folding.',
  SHRINK:
    'The report is not shorter than what it would replace ({0} characters). Nothing was folded; go on with the task.',
}

const REFUSALS: Record<ErrorCode, Phrase> = {
  NO_CHECKPOINT: [
    'There is no checkpoint to fold back to. Set a checkpoint before exploring, then fold.',
    '没有可折叠的检查点。请先设置检查点，探索之后再折叠。',
  ],
  EMPTY_REGION: [
    'There is nothing to fold from there: it is already folded, or nothing follows it.',
    '从该处起没有可折叠的内容：它已被折叠，或其后没有内容。',
  ],
  UNBALANCED: [
    'A tool call there has no result ({0}), so a fold would break the conversation. Fold from a later message.',
    '其中有工具调用缺少结果（{0}），折叠会破坏对话。请从之后的消息开始折叠。',
  ],
  FOLD_IN_PROGRESS: [
    'This session is already being folded. Wait for that fold to end.',
    '此会话正在折叠。请等待其结束。',
  ],
  CHANGED: [
    'The conversation changed while the report was being written. Nothing was folded; fold again.',
    '生成报告期间对话发生了变化。未折叠任何内容；请重新折叠。',
  ],
  SHRINK: [
    'That is too short to fold: a report would be no shorter ({0} characters). Fold from an earlier message.',
    '内容太短，无需折叠：报告不会更短（{0} 个字符）。请从更早的消息开始折叠。',
  ],
  REPORT_FAILED: [
    'No complete report could be written ({0}). Nothing was folded; fold again, or go on without.',
    '未能生成完整的报告（{0}）。未折叠任何内容；请重试，或不折叠直接继续。',
  ],
  AGENT_BUSY: [
    'The session is still working ({0}). Stop it or wait for it, then try again.',
    '会话仍在运行（{0}）。请停止或等待其结束后重试。',
  ],
  NO_SUCH_SESSION: ['DSH has no session {0}. List the sessions again.', 'DSH 中没有会话 {0}。请刷新会话列表。'],
  NO_SUCH_MESSAGE: [
    'This conversation has no message {0}. List the messages again and pick one of them.',
    '此对话中没有消息 {0}。请重新列出消息后再选择。',
  ],
  NO_SUCH_STEP: [
    'That message has no such step ({0}). List its steps and pick one of them.',
    '该消息没有这一步（{0}）。请列出其步骤后再选择。',
  ],
  NO_SUCH_BRANCH: [
    'This session has no branch {0}. List the branches again and pick one of them.',
    '此会话中没有分支 {0}。请重新列出分支后再选择。',
  ],
  NO_SUCH_CHANGE: [
    'That message or step did not change {0}. List its files and pick one of them.',
    '该消息或步骤没有改动 {0}。请查看它改动的文件后再选择。',
  ],
  NO_SUCH_FILE: [
    'Rewind does not hold {0}. It may have been discarded or trimmed; refresh the list.',
    'Rewind 未保存 {0}。它可能已被丢弃或清理；请刷新列表。',
  ],
  NOTHING_TO_UNDO: ['This session has nothing left to undo.', '此会话没有可撤销的操作。'],
  NOT_LATEST: [
    'That is no longer the latest operation of this session, so nothing was undone. Undo the later ones first, or switch to its branch.',
    '该操作已不是此会话的最近一次操作，因此未撤销任何内容。请先撤销之后的操作，或切换到对应的分支。',
  ],
  NOTHING_TO_CONTINUE: [
    'The conversation ends with a reply of the agent, so there is nothing to continue. Send a message.',
    '对话以智能体的回复结束，没有可继续的内容。请发送消息。',
  ],
  UNSAVED_EDITORS: [
    'An editor has unsaved changes in {0}. Nothing was changed. Save them, or ask again to go ahead.',
    '编辑器中有未保存的修改：{0}。未做任何改动。请先保存，或再次执行以继续。',
  ],
  NOTHING_TO_UNFOLD: [
    'No such fold is in the conversation now. If DSH compacted it, recall a message from before the compaction.',
    '当前对话中没有该折叠。如果它已被 DSH 压缩，请撤回压缩之前的消息。',
  ],
  PLAN_STALE: [
    '{0} changed after the preview. Nothing was moved; preview again.',
    '{0} 在预览之后发生了变化。未做任何改动；请重新预览。',
  ],
  CONTEXT_TOO_LARGE: [
    'That conversation would not fit the context window of the model ({0} tokens). Pick an earlier message or a larger model.',
    '该对话会超出模型的上下文窗口（{0} 个 token）。请选择更早的消息或更大的模型。',
  ],
  TOO_LARGE: [
    'That is too large to send ({0} bytes). Open it from the disk.',
    '内容过大，无法传输（{0} 字节）。请直接从磁盘打开。',
  ],
  SESSION_HELD: [
    'Another DSH process ({0}) has this session open, and two writers would corrupt its log. Use that process, or stop it.',
    '另一个 DSH 进程（{0}）已打开此会话，同时写入会损坏日志。请使用该进程，或将其停止。',
  ],
  CANNOT_RESUME: [
    'This DSH process cannot open the session ({0}). Open it in "dsh web" and try again.',
    '此 DSH 进程无法打开该会话（{0}）。请在 “dsh web” 中打开后重试。',
  ],
  WORKSPACE_LOCKED: [
    'Another recall is changing {0}. Wait for it, then try again.',
    '另一个撤回正在修改 {0}。请等待其结束后重试。',
  ],
  WORKSPACE_MOVED: [
    'The folder {0} was renamed, removed or replaced after the agent worked in it, so no file was changed. Move it back, or recall the conversation only.',
    '智能体工作之后，文件夹 {0} 已被重命名、删除或替换，因此未改动任何文件。请将其移回原处，或仅撤回对话。',
  ],
  PATH_BLOCKED: [
    'What is at {0}, or above it, cannot be replaced. Move that away, and try again.',
    '{0} 或其上级位置的内容无法替换。请将其移开后重试。',
  ],
  WRITE_FAILED: [
    'A write failed ({0}). The files and the conversation are as they were; mend the cause and try again.',
    '写入失败（{0}）。文件和对话保持原样；请排除原因后重试。',
  ],
  UNFINISHED: [
    'A recall was interrupted ({0}). No byte is lost. Mend the cause: it is settled before the next step or recall.',
    '撤回被中断（{0}）。没有丢失任何内容。请排除原因：它会在下一个步骤或撤回之前自动处理。',
  ],
  CANCELLED: ['Cancelled. Nothing was changed.', '已取消。未做任何改动。'],
  UNSUPPORTED_HOST: [
    'Rewind does not know this DSH ({0}), so it writes nothing to the session. Update Rewind.',
    'Rewind 不支持此版本的 DSH（{0}），因此不会写入会话。请更新 Rewind。',
  ],
  UNSUPPORTED_STORE: [
    'The stored history is in a format that this Rewind does not know ({0}), and was left untouched. Update Rewind.',
    '已存储的历史使用了当前 Rewind 不支持的格式（{0}），未做改动。请更新 Rewind。',
  ],
  UNAUTHORIZED: ['The token is missing or wrong. Connect again.', '令牌缺失或错误。请重新连接。'],
  BAD_REQUEST: ['The request is not valid: {0}', '请求无效：{0}'],
  BAD_COMMAND: ['{0}', '{0}'],
  INTERNAL: ['Rewind failed: {0}', 'Rewind 出错：{0}'],
}

/** The cause of a refusal and the way forward, for the user. */
export function refusalText(locale: Locale, { code, subject }: Refusal): string {
  return say(locale, REFUSALS[code], code === 'BAD_COMMAND' ? subject : subjectText(locale, subject))
}

/** The same for a model, or for a log. */
export function modelText(refusal: Refusal): string {
  return FOR_THE_MODEL[refusal.code]?.replace('{0}', () => refusal.subject) ?? refusalText('en', refusal)
}
