import { readFileSync, statSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { codeOf } from '../../platform/errno.ts'
import { fsPath } from '../../platform/paths.ts'
import { gitFoldersOf } from './locate.ts'

/** What decides about the entries of one folder in a work tree. */
interface Rules {
  /** The folder itself is ignored, so nothing in it can be taken back. */
  readonly ignoresAll: boolean
  /** The innermost first, as that one wins. */
  readonly lists: readonly { folder: string; patterns: Ignore }[]
}

function listIn(folder: string, file: string): Rules['lists'] {
  try {
    if (!statSync(fsPath(file), { throwIfNoEntry: false })?.isFile()) return []
    const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(readFileSync(fsPath(file), 'utf8'))
    return [{ folder, patterns }]
  } catch (error) {
    // Git, too, passes over a list that it cannot read.
    if (codeOf(error)) return []
    throw error
  }
}

function matches({ ignoresAll, lists }: Rules, path: string, suffix: '' | '/'): boolean {
  if (ignoresAll) return true
  for (const { folder, patterns } of lists) {
    const { ignored, unignored } = patterns.test(relative(folder, path).replaceAll(sep, '/') + suffix)
    if (ignored || unignored) return ignored
  }
  return false
}

/** The library ignores all below a folder that a list matches, even where an inner list has taken that folder back. */
function withFolderTakenBack(lists: Rules['lists'], path: string): Rules['lists'] {
  return lists.map(({ folder, patterns }) => {
    const name = `${relative(folder, path).replaceAll(sep, '/')}/`
    if (!patterns.ignores(name)) return { folder, patterns }
    const exception = `!/${name.replace(/[\\*?[]/g, '\\$&')}`
    return { folder, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns).add(exception) }
  })
}

/**
 * Tells whether a file's absolute path matches the `.gitignore` files and `info/exclude` of its repository, each of which
 * it reads once. The file need not exist. Outside a repository none does. It reads neither the index nor the user's global list.
 */
export function gitIgnores(): (path: string) => boolean {
  const known = new Map<string, Rules | undefined>()
  const rulesOf = (folder: string): Rules | undefined => {
    if (!known.has(folder)) known.set(folder, readRules(folder))
    return known.get(folder)
  }
  const readRules = (folder: string): Rules | undefined => {
    const own = (): Rules['lists'] => listIn(folder, join(folder, '.gitignore'))
    const gitDir = gitFoldersOf(folder)?.gitDir
    if (gitDir) return { ignoresAll: false, lists: [...own(), ...listIn(folder, join(gitDir, 'info', 'exclude'))] }
    const outer = dirname(folder) === folder ? undefined : rulesOf(dirname(folder))
    if (!outer) return undefined
    if (matches(outer, folder, '/')) return { ignoresAll: true, lists: [] }
    return { ignoresAll: false, lists: [...own(), ...withFolderTakenBack(outer.lists, folder)] }
  }
  return (path) => {
    const rules = rulesOf(dirname(path))
    return rules !== undefined && matches(rules, path, '')
  }
}

export function ignoredByGit(paths: Iterable<string>): Set<string> {
  return new Set([...paths].filter(gitIgnores()))
}
