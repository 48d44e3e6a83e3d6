import { spawn, spawnSync } from 'node:child_process'
import { accessSync, constants } from 'node:fs'
import { devNull } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { IS_WINDOWS } from '../../platform/system.ts'

/** The agent can put a pipe where git expects a file, and git would wait on it for good. */
const TIMEOUT_MS = 120_000
const MAX_SYNC_BYTES = 256 << 20

/** Git ran and failed. */
export class GitError extends Error {
  override readonly name = 'GitError'
}

export interface GitOptions {
  readonly input?: string | Buffer
  /** A file descriptor that takes the output. */
  readonly output?: number
}

/** Runs one of git's plumbing commands and gives its output. */
export interface Git {
  (args: readonly string[], options?: GitOptions): Promise<Buffer>
  /** Blocks the thread. */
  sync(args: readonly string[], input?: string): Buffer
  /** The same runner, with the objects in these folders readable beside the repository's own. */
  borrowing(objectFolders: readonly string[]): Git
}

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

function failure(args: readonly string[], errors: unknown, code: unknown): GitError {
  return new GitError(`git ${args[0]}: ${String(errors ?? '').trim() || `ended with ${code}`}`)
}

function runner(program: string, fixed: readonly string[], cwd: string, env: NodeJS.ProcessEnv): Git {
  const common = { cwd, env, timeout: TIMEOUT_MS, windowsHide: true }
  const run = async (args: readonly string[], { input = '', output }: GitOptions = {}): Promise<Buffer> => {
    const child = spawn(program, [...fixed, ...args], { ...common, stdio: ['pipe', output ?? 'pipe', 'pipe'] })
    const ended = new Promise((resolve, reject) => child.on('error', reject).on('close', resolve))
    // Git may end before it has read everything, and its exit code then says why.
    child.stdin?.on('error', () => {}).end(input)
    const [code, out, errors] = await Promise.all([
      ended,
      child.stdout?.toArray().then(Buffer.concat),
      child.stderr?.toArray().then(Buffer.concat),
    ])
    if (code !== 0) throw failure(args, errors, code)
    return out ?? Buffer.alloc(0)
  }
  return Object.assign(run, {
    sync(args: readonly string[], input = ''): Buffer {
      const result = spawnSync(program, [...fixed, ...args], { ...common, input, maxBuffer: MAX_SYNC_BYTES })
      if (result.status !== 0) throw failure(args, result.error ?? result.stderr, result.status)
      return result.stdout
    },
    borrowing(objectFolders: readonly string[]): Git {
      const quoted = objectFolders.map((folder) => `"${folder.replace(/["\\]/g, '\\$&')}"`)
      return runner(program, fixed, cwd, { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(delimiter) })
    },
  })
}

/**
 * A runner for the repository in `gitDir`, or `undefined` if no git is installed. The agent can write the repository's
 * config and we run outside its sandbox, so git gets no hook, no file system monitor, no filter and no network.
 * That suffices for plumbing only: never pass it a command that pages, edits, signs, merges or prints a patch.
 */
export async function openGit(gitDir: string, workTree?: string): Promise<Git | undefined> {
  const program = findProgram()
  if (!program) return undefined
  // Without a work tree of ours git enters the one that the config names, which may be gone.
  const cwd = workTree ?? gitDir
  const off = ['--no-pager', '-c', `core.hooksPath=${devNull}`, '-c', 'core.fsmonitor=']
  const fixed = [...off, `--git-dir=${gitDir}`, `--work-tree=${cwd}`]
  const keys = await runner(program, fixed, cwd, environment([]))(['config', '--list', '--name-only', '-z'])
  return runner(program, fixed, cwd, environment(String(keys).split('\0').flatMap(switchOff)))
}
