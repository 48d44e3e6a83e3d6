import {
  type Branch,
  diffText,
  type MessageSummary,
  noteText,
  type Outcome,
  type Plan,
  type QuarantineSlot,
  rowText,
  shortfallText,
  statusLetter,
  verdictText,
  workText,
} from '../../protocol/index.ts'

// DSH logs a command's answer for good, so these name files and never quote them.

const MOST_LINES = 200
const QUOTED_CHARS = 80

/** A file's name may hold a line break, and must not pass for a line of ours. */
function oneLine(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1))
}

function quote(text: string): string {
  const characters = [...text.trim().replace(/\s+/g, ' ')]
  return `"${characters.slice(0, QUOTED_CHARS).join('')}${characters.length > QUOTED_CHARS ? '…' : ''}"`
}

function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

function atMost(lines: readonly string[]): string[] {
  return lines.length > MOST_LINES
    ? [...lines.slice(0, MOST_LINES), `… and ${lines.length - MOST_LINES} more`]
    : [...lines]
}

export function messagesText(messages: readonly MessageSummary[], name: string): string {
  if (messages.length === 0) return 'There is no message to recall.'
  const lines = messages.map(({ text, files, images, folded }, index) => {
    const facts = [
      files.length > 0 && plural(files.length, 'file'),
      images > 0 && plural(images, 'image'),
      folded && 'folded',
    ].filter(Boolean)
    return `${index + 1}. ${quote(text)}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}`
  })
  return [...atMost(lines), `/${name} <n> recalls one; /${name} plan <n> shows first what that would do.`].join('\n')
}

export function branchesText(branches: readonly Branch[], name: string): string {
  if (branches.length === 0) return 'No path has been left.'
  const lines = branches.map(({ messages }, index) => {
    const [first, last] = [messages.at(-1), messages[0]]
    if (!first || !last) return `${index + 1}. where you were before the switch`
    return `${index + 1}. ${quote(first.text)}${first === last ? '' : ` … ${quote(last.text)}`} (${plural(messages.length, 'message')})`
  })
  return [...atMost(lines), `/${name} switch <n> goes to the end of one.`].join('\n')
}

export function quarantineText(slots: readonly QuarantineSlot[], folder: string): string {
  if (slots.length === 0) return 'The quarantine holds nothing from this session.'
  const lines = slots.flatMap(({ slot, operation, files }) => [
    `${slot} (${operation})`,
    ...files.map(({ label, size }) => `  ${oneLine(label)}  ${plural(size, 'byte')}`),
  ])
  return [`Quarantine: ${folder}`, ...atMost(lines)].join('\n')
}

function details({ rows, notes, coverage }: Plan, ...more: string[]): string[] {
  // What is left undone comes first, so that a long list cannot hide it.
  const sorted = [...rows.filter((row) => !row.ticked), ...rows.filter((row) => row.ticked)]
  const lines = sorted.map((row) => {
    const letter = row.ticked ? statusLetter(row) : row.action === 'conflict' ? '!' : '?'
    return [`${letter} ${oneLine(row.label)}`, diffText('en', row), rowText('en', row)].filter(Boolean).join('  ')
  })
  const left = new Set(coverage.reasons.map(({ kind }) => kind))
  const hints = [
    left.has('conflict') && '--exact restores a conflict too.',
    left.has('uncertain') && '--all takes uncertain changes too.',
  ]
  const reasons = coverage.reasons.map((reason) => shortfallText('en', reason, rows)).join('; ')
  return [
    ...(rows.length > 0 ? atMost(lines) : ['No file changes.']),
    ...notes.map((note) => oneLine(noteText('en', note))),
    ...hints.filter((hint) => hint !== false),
    ...more,
    oneLine(verdictText('en', coverage) + (reasons ? ` - ${reasons}` : '')),
  ]
}

function headline({ target, scope, title, messages }: Plan): string {
  const what = {
    recall: scope === 'files' ? 'Files back to before' : 'Back to before',
    revert: 'Revert of',
    undo: 'Undo of the move at',
    switch: 'Switch to',
    unfold: 'Unfold of',
  }[target.kind]
  const counts = [
    messages.removed > 0 && `${plural(messages.removed, 'message')} out`,
    messages.restored > 0 && `${plural(messages.restored, 'message')} back`,
  ]
  return [`${what} ${quote(title)}`, ...counts.filter(Boolean)].join(' · ')
}

export function planText(plan: Plan): string {
  const busy = plan.busy
    ? [`The session is still working (${oneLine(workText('en', plan.busy))}), and must stop first.`]
    : []
  return [`Plan, nothing is changed yet: ${headline(plan)}`, ...details(plan, ...busy)].join('\n')
}

/** `recalled` is the whole text of the message that was taken back. */
export function outcomeText({ plan, quarantined }: Outcome, recalled: string | undefined, name: string): string {
  const after = [
    ...(quarantined > 0 ? [`${plural(quarantined, 'file')} in the quarantine: ${plan.quarantineFolder}`] : []),
    ...(plan.target.kind === 'recall' || plan.target.kind === 'switch' ? [`/${name} undo reverses this.`] : []),
  ]
  return [
    `Done: ${headline(plan)}`,
    ...(recalled === undefined ? [] : ['', recalled, '']),
    ...details(plan, ...after),
  ].join('\n')
}
