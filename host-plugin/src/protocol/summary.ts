import type { Scope, Shortfall } from './file-plan.ts'
import { countText, dotted, nameSome, sentences, titleText } from './format.ts'
import { type Locale, type Phrase, say } from './locale.ts'
import type { OperationKind } from './operations.ts'
import { shortfallText } from './phrases.ts'
import type { Outcome, Plan, Target } from './plan.ts'
import { saysWhyItStays } from './preview.ts'
import { unitText } from './units.ts'

// What is said of a plan as a whole: before it runs, and after.

/** `neutral` is for what the user chose, and for what is not settled yet. */
export type Tone = 'good' | 'neutral' | 'warning' | 'bad'

type MoveWord = 'view' | 'sides' | 'confirm' | 'stop' | 'working' | 'heading' | 'done'

const MOVES = {
  recall: {
    view: ['Recall Preview', '撤回预览'],
    sides: ['Now ↔ After recall', '当前 ↔ 撤回后'],
    confirm: ['Recall', '撤回'],
    stop: ['Stop and recall', '停止并撤回'],
    working: ['Recalling', '正在撤回'],
    heading: ['Back to before {0}', '回到{0}之前'],
    done: ['Recalled {0}.', '已撤回{0}。'],
  },
  revert: {
    view: ['Revert Preview', '还原预览'],
    sides: ['Now ↔ After revert', '当前 ↔ 还原后'],
    confirm: ['Revert', '还原'],
    stop: ['Stop and revert', '停止并还原'],
    working: ['Reverting', '正在还原'],
    heading: ['Revert changes of {0}', '还原{0}的改动'],
    done: ['Reverted changes of {0}.', '已还原{0}的改动。'],
  },
  undo: {
    view: ['Undo Preview', '撤销预览'],
    sides: ['Now ↔ After undo', '当前 ↔ 撤销后'],
    confirm: ['Undo', '撤销'],
    stop: ['Stop and undo', '停止并撤销'],
    working: ['Undoing', '正在撤销'],
    heading: ['Undo of the move at {0}', '撤销对{0}的操作'],
    done: ['The move at {0} is undone.', '已撤销对{0}的操作。'],
  },
  switch: {
    view: ['Switch Preview', '切换预览'],
    sides: ['Now ↔ After switch', '当前 ↔ 切换后'],
    confirm: ['Switch', '切换'],
    stop: ['Stop and switch', '停止并切换'],
    working: ['Switching', '正在切换'],
    heading: ['Switch to {0}', '切换到{0}'],
    done: ['Switched to {0}.', '已切换到{0}。'],
  },
  unfold: {
    view: ['Unfold Preview', '展开预览'],
    sides: ['Now ↔ After unfold', '当前 ↔ 展开后'],
    confirm: ['Unfold', '展开折叠'],
    stop: ['Stop and unfold', '停止并展开'],
    working: ['Unfolding', '正在展开'],
    heading: ['Unfold of {0}', '展开{0}的折叠'],
    done: ['Unfolded. The model sees the steps again.', '已展开。模型可以再次看到这些步骤。'],
  },
} satisfies Record<Target['kind'], Record<MoveWord, Phrase>>

const SCOPES: Record<Scope, Phrase> = {
  both: ['Conversation and files', '对话和文件'],
  chat: ['Conversation only', '仅对话'],
  files: ['Files only', '仅文件'],
}

/** The label of a view, a diff, a button or a progress line. */
export function moveText(locale: Locale, kind: Target['kind'], word: Exclude<MoveWord, 'heading' | 'done'>): string {
  return say(locale, MOVES[kind][word])
}

export function scopeText(locale: Locale, scope: Scope): string {
  return say(locale, SCOPES[scope])
}

/** The words of an undo, by what it reverses. */
const UNDONE: Partial<Record<OperationKind, Record<'heading' | 'done', Phrase>>> = {
  files: {
    heading: ['Bring back the changes of {0}', '恢复{0}的改动'],
    done: ['The changes of {0} are back.', '{0}的改动已恢复。'],
  },
  switch: {
    heading: ['Undo the switch to {0}', '撤销切换到{0}'],
    done: ['The switch to {0} is undone.', '已撤销切换到{0}。'],
  },
  recall: { heading: ['Bring back {0}', '恢复{0}'], done: ['{0} is back.', '{0}已恢复。'] },
  fold: MOVES.unfold,
}

function wordsFor({ target, scope, undoes }: Plan): Record<'heading' | 'done', Phrase> {
  if (target.kind === 'recall' && scope === 'files') {
    return {
      heading: ['Files back to before {0}', '文件回到{0}之前'],
      done: ['Files are back to before {0}.', '文件已回到{0}之前。'],
    }
  }
  if (target.kind === 'recall' && target.step !== undefined)
    return { ...MOVES.recall, done: ['Back to before {0}.', '已回到{0}之前。'] }
  return (undoes && UNDONE[undoes.kind === 'revert' ? 'files' : undoes.kind]) ?? MOVES[target.kind]
}

/** The message, or the step of it, that the plan is about. */
function subjectOf(locale: Locale, { target, undoes, title }: Plan, quoted = `“${titleText(locale, title)}”`): string {
  const step = 'step' in target ? target.step : undoes?.step
  const whole = step === undefined ? quoted : say(locale, ['step {0} of {1}', '{1}的第 {0} 步'], step, quoted)
  if (target.kind !== 'revert' || !target.paths) return whole
  const names = nameSome(
    target.paths.map((path) => path.match(/[^/\\]+(?=[/\\]*$)/)?.[0] ?? path),
    3,
  )
  return target.line === undefined
    ? say(locale, ['{0} in {1}', '{0}中 {1} '], whole, names)
    : say(locale, ['{0} at {1}:{2}', '{0}中 {1}:{2} 处'], whole, names, target.line)
}

/** Where the plan leads. `quoted` is the message's name, for a caller that quotes it in its own way. */
export function headingText(locale: Locale, plan: Plan, quoted?: string): string {
  return say(locale, wordsFor(plan).heading, subjectOf(locale, plan, quoted))
}

function writtenCount({ rows }: Plan): number {
  return rows.filter(({ ticked }) => ticked).length
}

function writesAnything(plan: Plan): boolean {
  return writtenCount(plan) > 0 || plan.units.some(({ ticked }) => ticked)
}

/** Whether the move leaves both the files and the conversation as they are. */
export function changesNothing(plan: Plan): boolean {
  return (plan.scope === 'files' || plan.target.kind === 'revert') && !writesAnything(plan)
}

/** `2 messages out · 1 message back` */
export function messagesMovedText(locale: Locale, { messages: { removed, restored } }: Plan): string {
  return dotted(
    removed > 0 && say(locale, ['{0} out', '移出 {0}'], countText(locale, removed, 'message')),
    restored > 0 && say(locale, ['{0} back', '恢复 {0}'], countText(locale, restored, 'message')),
  )
}

/** `2 messages out · 3 files` */
export function extentText(locale: Locale, plan: Plan): string {
  const written = writtenCount(plan)
  return dotted(messagesMovedText(locale, plan), written > 0 && countText(locale, written, 'file'))
}

/** The reasons that name no path, and so have no row. */
const UNLISTED: readonly Shortfall['kind'][] = ['unrecorded', 'trimmed', 'remote']

/** The labels of the files and units that the move leaves undone. What a chosen scope leaves is not among them. */
export function leftNames({ coverage }: Plan): string[] {
  const named = coverage.reasons.filter(({ kind }) => kind !== 'chat-only' && !UNLISTED.includes(kind))
  return [...new Set(named.flatMap(({ subjects }) => subjects))]
}

/** Each reason for less than full coverage that no row of the preview gives. */
export function warningTexts(locale: Locale, plan: Plan): string[] {
  const listed = new Set(plan.rows.filter(({ ticked }) => !ticked).map(({ label }) => label))
  return plan.coverage.reasons.flatMap((reason) => {
    if (reason.kind === 'chat-only' || reason.kind === 'unit') return []
    const subjects = reason.subjects.filter((subject) => UNLISTED.includes(reason.kind) || !listed.has(subject))
    return subjects.length > 0 || reason.subjects.length === 0 ? shortfallText(locale, { ...reason, subjects }) : []
  })
}

/** The verdict in a user's words. */
export function verdictOf(locale: Locale, plan: Plan): { tone: Tone; text: string } {
  const verdict = (tone: Tone, phrase: Phrase, subject = '') => ({ tone, text: say(locale, phrase, subject) })
  if (plan.scope === 'chat') return verdict('neutral', ['The files stay as they are', '文件保持不变'])
  if (plan.busy)
    return verdict('neutral', ['Still working: this is what is known so far', '仍在运行：以下是目前已知的改动'])
  if (plan.coverage.verdict === 'full') {
    return writesAnything(plan)
      ? verdict('good', ['Everything goes back', '全部可以恢复'])
      : verdict('good', ['No file needs to change', '没有文件需要改动'])
  }
  if (plan.coverage.verdict === 'none') return verdict('bad', ['The files cannot go back', '文件无法恢复'])
  const left = leftNames(plan)
  return left.length > 0
    ? verdict('warning', ['Not everything goes back: {0}', '部分内容不会恢复：{0}'], nameSome(left, 3))
    : verdict('warning', ['Some changes may stay', '部分改动可能不会恢复'])
}

/** What happened, in sentences that name what was left. `facts` counts the files. */
export function outcomeOf(
  locale: Locale,
  { plan, quarantined }: Pick<Outcome, 'plan' | 'quarantined'>,
): { tone: Tone; text: string; facts: string } {
  // Such a unit has a sentence of its own, which says what to do. It is too late for a tick.
  const explained = plan.units
    .filter(saysWhyItStays)
    .slice(0, 5)
    .map((unit) => ({ ...unit, tickable: false }))
  const left = leftNames(plan).filter((name) => !explained.some(({ label }) => name === (label || '.git')))
  const unlisted = plan.coverage.reasons.filter(({ kind }) => UNLISTED.includes(kind))
  const written = writtenCount(plan)
  const text = sentences(
    locale,
    changesNothing(plan)
      ? say(locale, ['Nothing was changed.', '未做任何改动。'])
      : say(locale, wordsFor(plan).done, subjectOf(locale, plan)).replace(/^step/, 'Step'),
    plan.scope === 'chat' && say(locale, ['The files stay as they are.', '文件保持不变。']),
    left.length > 0 && say(locale, ['Left as it is: {0}.', '保持不变：{0}。'], nameSome(left, 5)),
    ...explained.map((unit) => unitText(locale, unit)),
    ...unlisted.map((reason) =>
      say(locale, ['Changes may remain: {0}.', '可能仍有改动：{0}。'], shortfallText(locale, reason)),
    ),
  )
  const facts = dotted(
    written > 0 && say(locale, ['{0} changed', '已改动 {0}'], countText(locale, written, 'file')),
    quarantined > 0 && say(locale, ['{0} kept in the quarantine', '{0} 个已存入隔离区'], quarantined),
  )
  const tone = plan.scope === 'chat' ? 'neutral' : plan.coverage.verdict === 'full' ? 'good' : 'warning'
  return { tone, text, facts }
}
