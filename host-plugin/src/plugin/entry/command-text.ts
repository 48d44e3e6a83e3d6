import {
  amountText,
  type Branch,
  countText,
  dotted,
  endingText,
  excerpt,
  type FileNode,
  type FoldResult,
  fileTree,
  type Locale,
  type MessageSummary,
  nameSome,
  type Phrase,
  type QuarantinedFile,
  type QuarantineSlot,
  type Step,
  say,
  sizeText,
  slotTitle,
  stepText,
  titleText,
  tryText,
  versionText,
} from '../../protocol/index.ts'

// The command's lists. DSH logs an answer for good, so they name files and never quote them.

export const MOST_LINES = 200
const QUOTED_CHARS = 80

/** Who is answered: in which language, and what the command is called here. */
export interface Reader {
  readonly locale: Locale
  readonly name: string
}

/** A file's name may hold a line break, and must not pass for a line of ours. */
export function oneLine(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1))
}

export function quote(locale: Locale, text: string): string {
  return say(locale, ['"{0}"', '“{0}”'], titleText(locale, text, QUOTED_CHARS))
}

export function atMost(locale: Locale, lines: readonly string[]): string[] {
  const more = lines.length - MOST_LINES
  const shown = lines.slice(0, MOST_LINES).map(oneLine)
  return more > 0 ? [...shown, say(locale, ['… and {0} more', '……还有 {0} 项'], more)] : shown
}

function withFacts(line: string, ...facts: (string | false | undefined)[]): string {
  const known = facts.filter(Boolean)
  return known.length > 0 ? `${line} (${known.join(', ')})` : line
}

const FOLDED: Phrase = ['folded', '已折叠']

const USAGE: readonly [line: string, does: Phrase][] = [
  ['list', ['list the messages; 1 is the newest', '列出消息；1 为最新']],
  ['steps <n>', ['list the steps of message n', '列出消息 n 的步骤']],
  [
    '[plan] <n>[.<k>] [--chat-only | --files-only]',
    ['go back to before message n, or its step k', '回到消息 n 或其第 k 步之前'],
  ],
  [
    '[plan] revert <n>[.<k>] [path…]',
    ['revert only those changes, and keep later work', '只还原这些改动，保留之后的工作'],
  ],
  ['[plan] undo', ['reverse your latest operation', '撤销你最近一次操作']],
  ['branches', ['list the branches that were left', '列出已离开的分支']],
  ['[plan] switch <n>', ['go to the end of one', '切换到某个分支的末尾']],
  ['fold <n> [focus]', ['replace message n and all after it with a report', '用一份报告替换消息 n 及其后的内容']],
  ['[plan] unfold', ['reopen the latest fold', '展开最近一次折叠']],
  ['quarantine', ['list the displaced files', '列出隔离区中的文件']],
  ['doctor', ['show versions, missing features and recent faults', '显示版本、缺少的功能和近期故障']],
]

export function usageText({ locale, name }: Reader): string {
  return [
    ...USAGE.map(([line, does]) => `/${name} ${line}  ${say(locale, does)}`),
    say(locale, [
      'With plan, nothing is changed. Flags: --exact, --all, --keep-git, --stop.',
      '加上 plan 则只预览，不做改动。选项：--exact、--all、--keep-git、--stop。',
    ]),
  ].join('\n')
}

export function messagesText({ locale, name }: Reader, messages: readonly MessageSummary[]): string {
  if (messages.length === 0) return say(locale, ['There is no message to recall.', '没有可撤回的消息。'])
  const lines = messages.map((message, index) =>
    withFacts(
      `${index + 1}. ${quote(locale, message.text)}`,
      message.fileCount > 0 && countText(locale, message.fileCount, 'file'),
      message.images > 0 && countText(locale, message.images, 'image'),
      message.folded && say(locale, FOLDED),
      message.try && tryText(locale, message.try),
    ),
  )
  const next: Phrase = [
    '/{0} <n> recalls one; /{0} plan <n> shows first what that would do.',
    '/{0} <n> 撤回其中一条；/{0} plan <n> 先预览其效果。',
  ]
  return [...atMost(locale, lines), say(locale, next, name)].join('\n')
}

export function stepsText({ locale, name }: Reader, number: number, steps: readonly Step[]): string {
  if (steps.length === 0) return say(locale, ['Message {0} has no step.', '消息 {0} 没有步骤。'], number)
  const lines = steps.map((step) => {
    const files = fileTree(locale, step.files).map((node) => node.name)
    return withFacts(
      `${number}.${step.number} ${stepText(locale, step)}`,
      nameSome(files, 5),
      step.fileCount > step.files.length && countText(locale, step.fileCount, 'file'),
      step.folded && say(locale, FOLDED),
    )
  })
  // A bad step is mostly a late one, so a long list loses its start.
  const skipped = lines.length - MOST_LINES
  const next: Phrase = [
    '/{0} {1}.<k> goes back to before a step; /{0} revert {1}.<k> reverts only its changes.',
    '/{0} {1}.<k> 回到某一步之前；/{0} revert {1}.<k> 只还原该步的改动。',
  ]
  return [
    ...(skipped > 0 ? [say(locale, ['… {0} earlier steps', '……之前还有 {0} 个步骤'], skipped)] : []),
    ...lines.slice(-MOST_LINES).map(oneLine),
    say(locale, next, name, number),
  ].join('\n')
}

export function branchesText({ locale, name }: Reader, branches: readonly Branch[]): string {
  if (branches.length === 0) return say(locale, ['No path has been left.', '没有已离开的分支。'])
  const lines = branches.map((branch, index) => {
    const { title, messages, step } = branch
    const last = messages.length > 1 && messages[0] ? ` … ${quote(locale, messages[0].text)}` : ''
    const line = withFacts(
      `${index + 1}. ${quote(locale, title)}${last}`,
      step !== undefined && say(locale, ['from step {0}', '从第 {0} 步起'], step),
      messages.length > 0 && countText(locale, messages.length, 'message'),
      branch.try && tryText(locale, branch.try),
    )
    return dotted(line, excerpt(endingText(locale, branch.ending), QUOTED_CHARS))
  })
  const next: Phrase = ['/{0} switch <n> goes to the end of one.', '/{0} switch <n> 切换到某个分支的末尾。']
  return [...atMost(locale, lines), say(locale, next, name)].join('\n')
}

function keptLines(locale: Locale, rows: readonly FileNode<QuarantinedFile>[], folder = ''): string[] {
  return rows.flatMap(({ kind, name, files, open, children }) => {
    if (open) return keptLines(locale, children, folder + name)
    const file = kind === 'file' ? files[0] : undefined
    return `  ${folder}${name}  ${file ? dotted(sizeText(file.size), versionText(locale, file)) : amountText(locale, files)}`
  })
}

export function quarantineText({ locale }: Reader, slots: readonly QuarantineSlot[], folder: string): string {
  if (slots.length === 0)
    return say(locale, ['The quarantine holds nothing from this session.', '隔离区中没有此会话的文件。'])
  const lines = slots.flatMap((slot) => [
    `${slot.slot} (${slotTitle(locale, slot)})`,
    ...keptLines(locale, fileTree(locale, slot.files)),
  ])
  return [say(locale, ['Quarantine: {0}', '隔离区：{0}'], folder), ...atMost(locale, lines)].join('\n')
}

export function foldText({ locale, name }: Reader, { foldedNodes, foldedChars, reportChars }: FoldResult): string {
  const phrase: Phrase = [
    'Folded {0} messages of {1} characters into a report of {2}. /{3} unfold reopens it.',
    '已将 {0} 条消息（{1} 个字符）折叠为 {2} 个字符的报告。/{3} unfold 可重新展开。',
  ]
  return say(locale, phrase, foldedNodes, foldedChars, reportChars, name)
}
