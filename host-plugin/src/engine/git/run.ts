import { spawn } from 'node:child_process'
import { accessSync, constants } from 'node:fs'
import { devNull } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { IS_WINDOWS } from '../../platform/system.ts'

/** The agent can put a pipe where git expects a file, and git would wait on it for good. */
const TIMEOUT_MS = 120_000

/** Git ran and failed. */
export class GitError extends Error {
  override readonly name = 'GitError'
}

export interface GitOptions {
  readonly input?: string | Readable
  /** A file descriptor that takes the output. */
  readonly output?: number
}

/** Runs one of git's plumbing commands and gives its output. */
export type Git = (args: readonly string[], options?: GitOptions) => Promise<Buffer>

/** Only absolute folders of `PATH` count: the others, and Windows' own search, would find a `git` in the workspace. */
function findProgram(): string | undefined {
  const candidates = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  return candidates
    .map((folder) => join(folder, IS_WINDOWS ? 'git.exe' : 'git'))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK)
        return true
      } catch {
        return false
      }
    })
}

function environment(settings: readonly (readonly [key: string, value: string])[]): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_/i.test(name))),
    // A partial clone would fetch the objects that it lacks. An empty list allows no transport, whatever its config says.
    GIT_ALLOW_PROTOCOL: '',
    GIT_NO_LAZY_FETCH: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    LC_ALL: 'C',
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], i) => [
        [`GIT_CONFIG_KEY_${i}`, key],
        [`GIT_CONFIG_VALUE_${i}`, value],
      ]),
    ),
  }
}

/** The settings that switch off the filter or the hook that a key of the config belongs to. */
function switchOff(key: string): [string, string][] {
  const [, section, name] = /^(filter|hook)\.(.+)\.[^.]+$/s.exec(key) ?? []
  if (section === 'hook') return [[`hook.${name}.enabled`, 'false']]
  if (section !== 'filter') return []
  return ['clean', 'smudge', 'process', 'required'].map((each) => [`filter.${name}.${each}`, ''])
}

/**
 * A runner for the repository in `gitDir`, or `undefined` if no git is installed. The agent can write the repository's
 * config and we run outside its sandbox, so git gets no hook, no file system monitor, no filter and no network.
 * That suffices for plumbing only: never pass it a command that pages, edits, signs, merges or prints a patch.
 */
export async function openGit(gitDir: string, workTree?: string): Promise<Git | undefined> {
  const program = findProgram()
  if (!program) return undefined
  const fixed = ['--no-pager', '-c', `core.hooksPath=${devNull}`, '-c', 'core.fsmonitor=', `--git-dir=${gitDir}`]
  // Without a work tree of ours git enters the one that the config names, which may be gone.
  const cwd = workTree ?? gitDir
  let env = environment([])
  const git: Git = async (args, { input = '', output } = {}) => {
    const child = spawn(program, [...fixed, `--work-tree=${cwd}`, ...args], {
      cwd,
      env,
      stdio: ['pipe', output ?? 'pipe', 'pipe'],
      timeout: TIMEOUT_MS,
      windowsHide: true,
    })
    const ended = new Promise((resolve, reject) => child.on('error', reject).on('close', resolve))
    // Git may end before it has read everything, and its exit code then says why.
    const stdin = child.stdin?.on('error', () => {})
    const source = typeof input === 'string' ? Readable.from([input]) : input
    if (stdin) source.on('error', () => stdin.destroy()).pipe(stdin)
    const [code, out, errors] = await Promise.all([
      ended,
      child.stdout && buffer(child.stdout),
      child.stderr && buffer(child.stderr),
    ])
    if (code !== 0) throw new GitError(`git ${args[0]}: ${String(errors).trim() || `ended with ${code}`}`)
    return out ?? Buffer.alloc(0)
  }
  const keys = String(await git(['config', '--list', '--name-only', '-z'])).split('\0')
  env = environment(keys.flatMap(switchOff))
  return git
}
