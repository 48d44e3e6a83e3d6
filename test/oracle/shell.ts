import { spawn } from 'node:child_process'
import { devNull } from 'node:os'
import { createInterface } from 'node:readline'
import { cleanEnv } from '../rig/child.ts'

export const quote = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

/**
 * What a script may use beside the system's commands. Each writes in place and starts no process.
 * `put FILE LINE…` writes a file, `add FILE LINE…` appends, and `sub FILE OLD LINE…` replaces one line.
 */
const HELPERS = `put() { local f=$1; shift; if (($#)); then printf '%s\\n' "$@"; fi > "$f"; }
add() { local f=$1; shift; printf '%s\\n' "$@" >> "$f"; }
sub() { local f=$1 old=$2 line all=(); shift 2; [ -f "$f" ] || return
  while IFS= read -r line; do if [ "$line" = "$old" ]; then all+=("$@"); else all+=("$line"); fi; done < "$f"
  put "$f" "\${all[@]}"; }`

/** Keeps git from the user's settings, and from any repository above the workspace. */
export function gitEnv(ceiling: string): Record<string, string> {
  return {
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CEILING_DIRECTORIES: ceiling,
    GIT_EDITOR: 'true',
    ...Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((role) => [
        [`GIT_${role}_NAME`, 'Test'],
        [`GIT_${role}_EMAIL`, 'test@example.com'],
      ]),
    ),
  }
}

export const withHelpers = (command: string): string => `${HELPERS}\n${command}`

/** One bash for many commands: Node takes ten times as long to start a process as bash does. */
export class Shell {
  readonly #child
  readonly #lines: AsyncIterator<string>

  constructor(home: string) {
    const env = { ...cleanEnv(home), ...gitEnv(home) }
    this.#child = spawn('bash', [], { cwd: home, env, stdio: ['pipe', 'pipe', 'ignore'] })
    this.#lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]()
    this.#child.stdin.write(`${HELPERS}\n`)
  }

  /** Gives the lines that it printed. A command may fail, as an agent's do. */
  async run(cwd: string, command: string): Promise<string[]> {
    this.#child.stdin.write(`cd ${quote(cwd)} && eval ${quote(command)} < /dev/null; printf '\\n-- end\\n'\n`)
    const printed: string[] = []
    for (let line = await this.#lines.next(); line.value !== '-- end'; line = await this.#lines.next()) {
      if (line.done) throw new Error(`bash ended in: ${command}`)
      if (line.value) printed.push(line.value)
    }
    return printed
  }

  close(): void {
    this.#child.stdin.end()
  }
}
