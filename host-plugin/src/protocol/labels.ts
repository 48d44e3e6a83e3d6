import { dotted, excerpt, nameSome, titleText } from './format.ts'
import { type Locale, type Phrase, say } from './locale.ts'
import type { Work } from './operations.ts'
import type { QuarantinedFile, QuarantineSlot } from './quarantine.ts'
import { workText } from './refusals.ts'
import type { Branch, Ending, Step, Try } from './sessions.ts'

// How steps, branches and quarantined files are named, wherever they are listed.

export function busyText(locale: Locale, busy: readonly Work[]): string {
  return say(locale, ['The session is still working ({0}).', '会话仍在运行（{0}）。'], workText(locale, busy))
}

/** `try 2 of 3` */
export function tryText(locale: Locale, { number, of }: Try): string {
  return say(locale, ['try {0} of {1}', '第 {0} 次尝试，共 {1} 次'], number, of)
}

const ENDINGS: Record<Exclude<Ending['kind'], 'answered'>, Phrase> = {
  stopped: ['stopped', '已停止'],
  failed: ['failed', '失败'],
  open: ['unfinished', '未完成'],
}

/** How a reply ended: its last words, after the reason if it broke off. */
export function endingText(locale: Locale, { kind, text }: Ending): string {
  return dotted(kind !== 'answered' && say(locale, ENDINGS[kind]), excerpt(text))
}

/** `“Add a test” · try 1 of 2` */
export function branchTitle(locale: Locale, branch: Pick<Branch, 'title' | 'step' | 'try'>): string {
  return dotted(
    `“${titleText(locale, branch.title)}”`,
    branch.step !== undefined && say(locale, ['from step {0}', '从第 {0} 步起'], branch.step),
    branch.try && tryText(locale, branch.try),
  )
}

/** A step in one line: its calls, or what the model said where it made none. */
export function stepText(locale: Locale, { text, calls, answer }: Pick<Step, 'text' | 'calls' | 'answer'>): string {
  const made = calls.map(
    ({ name, subject, failed }) =>
      excerpt(`${name} ${subject}`) + (failed ? say(locale, [' (failed)', '（失败）']) : ''),
  )
  return dotted(
    made.length > 0 ? nameSome(made, 3) : `“${titleText(locale, text)}”`,
    answer !== undefined && say(locale, ['you answered “{0}”', '你的回答：“{0}”'], titleText(locale, answer)),
  )
}

const OPERATIONS: Record<QuarantineSlot['operation'], [alone: Phrase, named: Phrase]> = {
  recall: [
    ['Recall', '撤回'],
    ['Recall of “{0}”', '撤回“{0}”'],
  ],
  revert: [
    ['Revert', '还原'],
    ['Revert of “{0}”', '还原“{0}”'],
  ],
  undo: [
    ['Undo', '撤销'],
    ['Undo at “{0}”', '撤销对“{0}”的操作'],
  ],
  switch: [
    ['Switch', '切换'],
    ['Switch to “{0}”', '切换到“{0}”'],
  ],
  'put-back': [
    ['Put back', '放回'],
    ['Put back of “{0}”', '放回“{0}”'],
  ],
}

/** The operation that filled a slot of the quarantine, with its message. */
export function slotTitle(
  locale: Locale,
  { operation, subject }: Pick<QuarantineSlot, 'operation' | 'subject'>,
): string {
  return say(locale, OPERATIONS[operation][subject ? 1 : 0], excerpt(subject ?? ''))
}

const VERSIONS: Record<NonNullable<QuarantinedFile['whose']>, Phrase> = {
  agent: ["the agent's version", '智能体的版本'],
  user: ['changed since by you or a program', '之后被你或其他程序修改过的版本'],
  earlier: ['your earlier version', '你之前的版本'],
}

/** Whose version a quarantined file is, or nothing where that is not known. */
export function versionText(locale: Locale, { whose }: Pick<QuarantinedFile, 'whose'>): string {
  return whose ? say(locale, VERSIONS[whose]) : ''
}
