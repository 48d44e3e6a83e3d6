import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join, matchesGlob, resolve } from 'node:path'
import { type ParseEntry, parse } from 'shell-quote'
import { listNames } from '../../platform/paths.ts'
import { realPath, withListedName } from '../../platform/real-path.ts'
import { look } from '../blobs/read-file.ts'

// A net for the common ways in which a command names a file. It is no parser of any shell's language.

const MAX_CHARS = 20_000
const MAX_WORDS = 200
/** Stands in a word for a variable or a substitution, whose value only the shell knows. */
const UNKNOWN = '\0'
/** `/dev/shm` is an ordinary folder. */
const DEVICES = /^\/(dev(?!\/shm(\/|$))|proc|sys)(\/|$)/
const HEREDOC = /(?<!<)<<-?\s*["'\\]?([\w.-]+)/
const WRITING_GIT = /\b(git|gh|glab|jj)\b(?! +(status|diff|log|show|grep|blame|ls-files|rev-parse)\b)/
const REDIRECTS = new Set(['>', '>>', '>|', '&>', '&>>', '>&'])
const INPUTS = new Set(['<', '<<', '<<-', '<<<', '<&'])

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/))
const LOOPS = words('for while until')
/** What may stand before the name of a program. */
const PREFIXES = words('while until do if then elif else { ! sudo env nohup time exec command setsid')
const READERS = words(`cat head tail less grep egrep rg ls wc stat file diff cmp du echo printf test [ [[ sleep which
  readlink realpath for get-content get-childitem select-string`)
const COPIERS = words('cp mv ln install copy-item move-item')
/** These change each file that they are given. */
const WRITERS = words(`rm rmdir unlink mv touch mkdir chmod truncate patch
  remove-item move-item rename-item new-item set-content add-content out-file`)
const EDITS_IN_PLACE = /^(g?sed|perl)( .*)? -[alnprsEz0]*i|^g?sed .*--in-place| --(write|fix)( |$)/
const OUTPUT_OPTION = /^(-[oO]|--out(put|file)?)$/
const OUTPUT_ASSIGNMENT = /^(--out(put|file)?|of)=/

export interface Command {
  readonly text: string
  /** The folder that it starts in. */
  readonly cwd: string
  readonly isPowerShell?: boolean
}

/** What the text of a window's commands says about its writes. The paths are real ones. */
export class CommandPaths {
  /** The paths that it may write, targets included. */
  readonly named = new Set<string>()
  /** Those that it says it writes. It may only read the others. */
  readonly written = new Set<string>()
  /** The paths that it sends output to. */
  readonly targets = new Set<string>()
  /** The targets inside a loop that sleeps, which it goes on writing. */
  readonly repeated = new Set<string>()
  /** False for a call that is not a shell command. */
  isKnown = false
  /** It mentions git, and not just to read. */
  runsGit = false
  #words = 0
  readonly #realFolders = new Map<string, string>()

  add(command: Command): void {
    this.isKnown = true
    this.runsGit ||= WRITING_GIT.test(command.text)
    this.#words = 0
    this.#realFolders.clear()
    this.#read(command)
  }

  #read({ text, cwd, isPowerShell }: Command): void {
    /** The working folder of the shell and of each open subshell, where it is known. */
    const folders: (string | undefined)[] = [cwd]
    const sleeps = /\bsleep\b/.test(text)
    let loops = 0
    for (const { args, outputs, ending } of simpleCommands(text, isPowerShell)) {
      const folder = folders.at(-1)
      const start = args.findIndex((word) => !PREFIXES.has(word) && !/^\w+=/.test(word))
      const [first = '', ...rest] = start < 0 ? [] : args.slice(start)
      const program = basename(first).toLowerCase()
      const operands = rest.map((word) => word.replace(/^(--?[\w-]+|of)=/, '')).filter((word) => !word.startsWith('-'))
      if (args.slice(0, start + 1).some((word) => LOOPS.has(word))) loops++
      for (const path of this.#resolve(folder, program === 'tee' ? [...outputs, ...operands] : outputs)) {
        this.named.add(path)
        this.written.add(path)
        this.targets.add(path)
        if (loops > 0 && sleeps) this.repeated.add(path)
      }
      if (program === 'done') loops--
      else if (/^(cd|pushd|set-location)$/.test(program))
        folders[folders.length - 1] = place(folder, operands[0] ?? '~')
      else if (/^(ba|z)?sh$/.test(program) && /^-\w*c$/.test(rest[0] ?? '')) {
        if (folder) this.#read({ text: rest[1] ?? '', cwd: folder })
      } else if (!READERS.has(program)) {
        const into = COPIERS.has(program) ? operands.slice(0, -1) : []
        const copies = into.map((source) => `${operands.at(-1)}/${basename(source)}`)
        const written = new Set([...writtenBy(program, rest, operands), ...copies])
        for (const word of [...operands, ...copies])
          for (const path of this.#resolve(folder, [word])) {
            this.named.add(path)
            if (written.has(word)) this.written.add(path)
          }
      }
      if (ending === '(') folders.push(folders.at(-1))
      else if (ending === ')' && folders.length > 1) folders.pop()
    }
  }

  /** A tool may replace a symlink or write through it, so both ends count. */
  #resolve(folder: string | undefined, operands: readonly string[]): string[] {
    return operands.flatMap((word) => {
      const path = this.#words++ < MAX_WORDS ? place(folder, word) : undefined
      if (path === undefined || DEVICES.test(path)) return []
      try {
        const [parent, name] = [this.#realFolder(dirname(path)), basename(path)]
        const names = /[*?]/.test(name) ? listNames(parent).filter((each) => matchesGlob(each, name)) : [name]
        this.#words += names.length
        const paths = names.slice(0, MAX_WORDS).map((each) => withListedName(join(parent, each)))
        return paths
          .flatMap((each) => (isLink(each) ? [each, realPath(each)] : each))
          .filter((each) => !DEVICES.test(each))
      } catch {
        // Most words are no paths, and some cannot even be looked up as one.
        return []
      }
    })
  }

  /** The command waits for this, and `realPath` is slow where nothing exists, as with most words that are no paths. */
  #realFolder(folder: string): string {
    const above = dirname(folder)
    const real =
      this.#realFolders.get(folder) ??
      (above === folder || existsSync(folder) ? realPath(folder) : join(this.#realFolder(above), basename(folder)))
    this.#realFolders.set(folder, real)
    return real
  }
}

/** The operands that a program surely writes. `args` has its options too. */
function writtenBy(program: string, args: readonly string[], operands: readonly string[]): readonly string[] {
  if (WRITERS.has(program) || EDITS_IN_PLACE.test([program, ...args].join(' '))) return operands
  if (COPIERS.has(program)) return operands.slice(-1)
  return args.flatMap((word, index) =>
    OUTPUT_OPTION.test(args[index - 1] ?? '') || OUTPUT_ASSIGNMENT.test(word)
      ? word.replace(OUTPUT_ASSIGNMENT, '')
      : [],
  )
}

function isLink(path: string): boolean {
  const stat = look(path)
  return typeof stat === 'object' && stat.isSymbolicLink()
}

function place(folder: string | undefined, word: string): string | undefined {
  const path = word.replace(/^~(?=$|[/\\])/, homedir)
  if (path === '' || path.includes(UNKNOWN)) return undefined
  return isAbsolute(path) ? resolve(path) : folder && resolve(folder, path)
}

/** Each program's words and redirected outputs, with the operator that ends it. */
function* simpleCommands(text: string, isPowerShell = false) {
  let command = { args: [] as string[], outputs: [] as string[], ending: '' }
  let redirect = ''
  for (const token of [...tokensOf(text, isPowerShell), { op: ';' }]) {
    const word = typeof token === 'string' ? token : 'pattern' in token ? token.pattern : undefined
    const op = typeof token === 'object' && 'op' in token ? token.op : ';'
    if (word !== undefined) {
      if (!redirect) command.args.push(word)
      else if (REDIRECTS.has(redirect) && !(redirect === '>&' && /^[\d-]+$/.test(word))) command.outputs.push(word)
      redirect = ''
    } else if (REDIRECTS.has(op) || INPUTS.has(op)) {
      // The number of the stream, as in `2>`.
      if (/^\d$/.test(command.args.at(-1) ?? '')) command.args.pop()
      redirect = op
    } else {
      yield { ...command, ending: op.at(-1) }
      command = { args: [], outputs: [], ending: '' }
      redirect = ''
    }
  }
}

function tokensOf(text: string, isPowerShell: boolean): ParseEntry[] {
  const escapeChar = isPowerShell ? '`' : '\\'
  let heredocEnd: string | undefined
  const lines = text.split(/\r?\n/).filter((line) => {
    const isBody = heredocEnd !== undefined
    if (!isBody) heredocEnd = HEREDOC.exec(line.slice(0, MAX_CHARS))?.[1]
    else if (line.trim() === heredocEnd) heredocEnd = undefined
    return !isBody
  })
  // The library takes the end of a line for a space.
  const script = lines.map((line) => (line.endsWith(escapeChar) ? line.slice(0, -1) : `${line}\n;`)).join('')
  const variable = (name: string): string => (name === 'HOME' ? homedir() : name === 'PWD' ? '.' : UNKNOWN)
  try {
    return parse(script.slice(0, MAX_CHARS), variable, { escape: escapeChar })
  } catch {
    // A broken `${`, which the shell refuses too.
    return []
  }
}
