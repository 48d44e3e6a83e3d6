import { diffChars } from 'diff'
import type { Phrase, PlanOptions } from '../../protocol/index.ts'

/** A message's number as it was typed, and perhaps the number of one of its steps. */
export interface Place {
  readonly number: string
  readonly step?: number
}

export type Move =
  | ({ readonly kind: 'recall' } & Place)
  | ({ readonly kind: 'revert'; readonly paths?: string[] } & Place)
  | { readonly kind: 'switch'; readonly number: string }
  | { readonly kind: 'undo' | 'unfold' }

const LISTS = ['list', 'branches', 'quarantine', 'doctor', 'help'] as const

export type CommandLine =
  | { kind: (typeof LISTS)[number] }
  | { kind: 'steps'; number: string }
  | { kind: 'fold'; number: string; focus: string | undefined; stop: boolean }
  | { kind: 'move'; move: Move; preview: boolean; options: PlanOptions; stop: boolean }

/** A line that is no command. The caller words it, since it knows the user's language. */
export class BadLine extends Error {
  readonly phrase: Phrase
  readonly args: string[]

  constructor(phrase: Phrase, ...args: string[]) {
    super(phrase[0])
    this.phrase = phrase
    this.args = args
  }
}

const VERBS = [...LISTS, 'plan', 'undo', 'unfold', 'switch', 'fold', 'steps', 'revert']

const FLAGS = new Map<string, PlanOptions>([
  ['--chat-only', { scope: 'chat' }],
  ['--files-only', { scope: 'files' }],
  ['--exact', { exact: true }],
  ['--all', { all: true }],
  ['--keep-git', { keepGit: true }],
  ['--stop', {}],
])

interface Word {
  /** As it was typed, less its quotes. */
  readonly text: string
  /** In lower case, with what an input method or a spelling checker makes of digits, dots and dashes undone. */
  readonly plain: string
  readonly isFlag: boolean
  /** Where it ends in the line. */
  readonly end: number
}

/** Quotes are the only syntax. A shell's rules would eat the backslashes of a Windows path. */
function* wordsOf(input: string): Generator<Word, undefined> {
  for (const match of input.matchAll(/"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’|\S+/g)) {
    const quoted = match.slice(1).find((part) => part !== undefined)
    const text = quoted ?? match[0]
    if (quoted === undefined && /^["'“‘]/.test(text))
      throw new BadLine(['The quote before {0} is not closed.', '{0} 之前的引号没有闭合。'], text.slice(1))
    const plain = text
      .normalize('NFKC')
      .toLowerCase()
      .replace('。', '.')
      .replace(/^\p{Pd}+(?=\p{L})/u, '--')
    yield { text, plain, isFlag: quoted === undefined && plain.startsWith('--'), end: match.index + match[0].length }
  }
}

/** Refuses a word, and names the known one that it is a slip of the finger away from. */
function unknown({ text, plain }: Word, known: Iterable<string>, otherwise: Phrase): never {
  const near = [1, 2].flatMap((most) => [...known].filter((each) => diffChars(plain, each, { maxEditLength: most })))
  if (!near[0]) throw new BadLine(otherwise, text)
  throw new BadLine(['"{0}" is not known. Did you mean "{1}"?', '无法识别“{0}”。你是想输入“{1}”吗？'], text, near[0])
}

function placeIn(word: Word | undefined, verbs: readonly string[] = []): Place {
  if (!word) throw new BadLine(['A number is missing.', '缺少编号。'])
  const [, number, step] = /^(-?\d+)(?:\.(\d{1,9}))?\.?$/.exec(word.plain) ?? []
  if (number === undefined) unknown(word, verbs, ['"{0}" is not a number from the list.', '“{0}”不是列表中的编号。'])
  if (step === undefined) return { number }
  if (Number(step) === 0) throw new BadLine(['Steps are counted from 1.', '步骤从 1 开始计数。'])
  return { number, step: Number(step) }
}

function numberIn(word: Word | undefined, verb: string): string {
  const { number, step } = placeIn(word)
  if (step !== undefined)
    throw new BadLine(['"{0}" takes a whole number, not a step.', '“{0}”需要整数编号，而不是步骤。'], verb)
  return number
}

function noMore([extra]: readonly Word[]): void {
  if (extra) throw new BadLine(['"{0}" is one word too many.', '多余的参数“{0}”。'], extra.text)
}

/** The focus is free text, so it is cut from the line and never split into words. */
function parseFold(input: string, words: Iterator<Word, undefined>): CommandLine {
  const word = words.next().value
  const stopsFirst = word?.plain === '--stop'
  const place = stopsFirst ? words.next().value : word
  const number = numberIn(place, 'fold')
  const rest = input.slice(place?.end).trim()
  const focus = rest.replace(/^\p{Pd}+stop(\s+|$)|\s+\p{Pd}+stop$/iu, '')
  if (focus.startsWith('--'))
    throw new BadLine(
      ['A fold takes no flag but --stop, such as {0}.', '折叠只接受 --stop，不接受 {0}。'],
      ...focus.split(/\s/, 1),
    )
  return { kind: 'fold', number, focus: focus || undefined, stop: stopsFirst || focus !== rest }
}

function parseMove([first, ...rest]: readonly Word[]): Move {
  const verb = first?.plain ?? ''
  if (verb === 'revert') {
    const paths = rest.slice(1).map(({ text }) => text)
    if (paths.includes('')) throw new BadLine(['A path is empty.', '路径为空。'])
    return { kind: verb, ...placeIn(rest[0]), ...(paths.length > 0 && { paths }) }
  }
  const move: Move =
    verb === 'undo' || verb === 'unfold'
      ? { kind: verb }
      : verb === 'switch'
        ? { kind: verb, number: numberIn(rest.shift(), verb) }
        : { kind: 'recall', ...placeIn(first, VERBS) }
  noMore(rest)
  return move
}

function optionsOf(flags: readonly Word[], move: Move): PlanOptions {
  const options: PlanOptions = {}
  for (const flag of flags) {
    const more = FLAGS.get(flag.plain) ?? unknown(flag, FLAGS.keys(), ['Unknown flag {0}.', '未知的选项 {0}。'])
    if (more.scope && options.scope && more.scope !== options.scope)
      throw new BadLine([
        '--chat-only and --files-only exclude each other.',
        '--chat-only 与 --files-only 不能同时使用。',
      ])
    Object.assign(options, more)
  }
  // A revert moves only files as it is.
  if (move.kind === 'revert' && options.scope === 'files') delete options.scope
  if (options.scope && move.kind !== 'recall')
    throw new BadLine(
      ['--{0}-only goes with a recall, not with {1}.', '--{0}-only 只能用于撤回，不能用于 {1}。'],
      options.scope,
      move.kind,
    )
  return options
}

export function parseCommandLine(input: string): CommandLine {
  const reader = wordsOf(input)
  const first = reader.next().value
  if (!first) return { kind: 'list' }
  if (['help', '--help', '--h', '?'].includes(first.plain)) return { kind: 'help' }
  if (first.plain === 'fold') return parseFold(input, reader)
  const rest = [...reader]
  const list = LISTS.find((kind) => kind === first.plain)
  if (list || first.plain === 'steps') {
    const line: CommandLine = list ? { kind: list } : { kind: 'steps', number: numberIn(rest.shift(), 'steps') }
    noMore(rest)
    return line
  }
  const flags = [first, ...rest].filter(({ isFlag }) => isFlag)
  const words = [first, ...rest].filter(({ isFlag }) => !isFlag)
  const preview = words[0]?.plain === 'plan'
  if (preview) words.shift()
  const verb = words[0]?.plain ?? ''
  if ([...LISTS, 'plan', 'fold', 'steps'].includes(verb))
    throw new BadLine(['"{0}" must come first, and has no plan.', '“{0}”必须写在最前面，且不能预览。'], verb)
  const move = parseMove(words)
  return {
    kind: 'move',
    move,
    preview,
    options: optionsOf(flags, move),
    stop: flags.some(({ plain }) => plain === '--stop'),
  }
}
