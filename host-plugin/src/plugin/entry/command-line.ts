import { type PlanOptions, RewindError } from '../../protocol/index.ts'

export type Move = { kind: 'recall' | 'switch'; number: string } | { kind: 'undo' | 'unfold' }

export type CommandLine =
  | { kind: 'list' | 'branches' | 'quarantine' | 'help' }
  | { kind: 'fold'; number: string; focus: string | undefined }
  | { kind: 'move'; move: Move; preview: boolean; options: PlanOptions }

const FLAGS: Readonly<Record<string, PlanOptions>> = {
  '--chat-only': { scope: 'chat' },
  '--files-only': { scope: 'files' },
  '--exact': { exact: true },
  '--all': { all: true },
}

export function usage(name: string): string {
  return [
    `/${name}  list the messages; 1 is the newest`,
    `/${name} [plan] <n> [--chat-only | --files-only] [--exact] [--all]  recall message n, or show what that would do`,
    `/${name} [plan] undo  reverse the latest recall or switch`,
    `/${name} branches, /${name} [plan] switch <n>  list the paths that were left, go to one`,
    `/${name} fold <n> [focus], /${name} [plan] unfold  fold from message n to the end, reopen the latest fold`,
    `/${name} quarantine  list the displaced files`,
  ].join('\n')
}

/** `name` is the command's, for the usage in an error. */
export function parseCommandLine(name: string, input: string): CommandLine {
  const refuse = (cause: string): never => {
    throw new RewindError('BAD_COMMAND', `${cause}\n${usage(name)}`)
  }
  const numberIn = (word: string | undefined): string =>
    word !== undefined && /^-?\d+$/.test(word)
      ? word
      : refuse(word === undefined ? 'A number is missing.' : `"${word}" is not a number from the list.`)
  const all = input.split(/\s+/).filter(Boolean)
  const [first] = all
  if (first === undefined) return { kind: 'list' }
  if (first === 'help' || first === '--help') return { kind: 'help' }
  if (first === 'fold') {
    const focus = input.trim().replace(/^\S+\s*\S*\s*/, '')
    if (focus.startsWith('--')) refuse(`A fold takes no flag, such as ${all[2]}.`)
    return { kind: 'fold', number: numberIn(all[1]), focus: focus || undefined }
  }
  if (first === 'branches' || first === 'quarantine')
    return all.length === 1 ? { kind: first } : refuse(`"${all[1]}" is one word too many.`)

  const flags = all.filter((word) => /^-\D/.test(word))
  const words = all.filter((word) => !flags.includes(word))
  const options: PlanOptions = {}
  for (const flag of flags)
    Object.assign(options, Object.hasOwn(FLAGS, flag) ? FLAGS[flag] : refuse(`Unknown flag ${flag}.`))
  if (flags.includes('--chat-only') && flags.includes('--files-only'))
    refuse('--chat-only and --files-only exclude each other.')
  const preview = words[0] === 'plan'
  const [verb, ...rest] = words.slice(preview ? 1 : 0)
  const move: Move =
    verb === 'undo' || verb === 'unfold'
      ? { kind: verb }
      : verb === 'switch'
        ? { kind: verb, number: numberIn(rest.shift()) }
        : { kind: 'recall', number: numberIn(verb) }
  if (rest.length > 0) refuse(`"${rest[0]}" is one word too many.`)
  if (options.scope && move.kind !== 'recall')
    refuse(`--${options.scope}-only goes with a recall, not with ${move.kind}.`)
  return { kind: 'move', move, preview, options }
}
