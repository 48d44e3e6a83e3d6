import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'

/** Gives every git command of a test the same identity and defaults, whatever the machine's config says. */
export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'A',
  GIT_AUTHOR_EMAIL: 'a@example.com',
  GIT_COMMITTER_NAME: 'A',
  GIT_COMMITTER_EMAIL: 'a@example.com',
  GIT_EDITOR: 'true',
  GIT_CONFIG_PARAMETERS: "'init.defaultBranch=main' 'protocol.file.allow=always' 'core.fsync=none'",
}

export function sh(cwd: string, script: string): string {
  const env = { ...process.env, ...GIT_ENV }
  return execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd()
}

/** A repository with two commits on `main`, and the branches `release` and `clashing`, which has another `a`. */
export const PROJECT = `
  git init -q .; mkdir src; echo a >a; echo b >b; echo c >src/c; git add -A; git commit -qm first
  git checkout -qb release; mkdir docs; echo r >docs/r; echo b2 >b; git add -A; git commit -qm release
  git checkout -qb clashing main; echo theirs >a; echo n >n; git add -A; git commit -qm clashing
  git checkout -q main; echo ours >a; git commit -qam second`

/** After `PROJECT`: the remote `../origin`, to which a teammate has pushed a commit. */
export const REMOTE = `
  git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main
  git clone -q ../origin ../mate; cd ../mate; echo t >team; git add -A; git commit -qm team; git push -q`

export const LIBRARY =
  'git init -q ../library; (cd ../library; echo l >l; git add l; git commit -qm l; echo m >l; git commit -qam m)'
export const SUBMODULE = `${LIBRARY}; git submodule -q add ../library lib; git commit -qm lib`
export const COMMIT = 'echo x >x; echo edit >>a; git add -A; git commit -qm work'

/** By path from `root`, the bytes of each file outside `.git`, or `null` for a folder. */
export function readFiles(root: string, folder = root, files = new Map<string, Buffer | null>()) {
  for (const name of readdirSync(folder).sort()) {
    if (name === '.git') continue
    const path = join(folder, name)
    const isFolder = lstatSync(path).isDirectory()
    files.set(relative(root, path), isFolder ? null : readFileSync(path))
    if (isFolder) readFiles(root, path, files)
  }
  return files
}

/** What git itself says of one work tree. It fails if `git fsck` does, or if a lock was left. */
export function gitPicture(top: string): string {
  return sh(
    top,
    `export GIT_OPTIONAL_LOCKS=0
    git status --long --untracked-files=all | grep -v -e 'Your branch' -e 'git pu' -e '^and have' -e '^$' -e '^HEAD detached' -e '^Not currently'
    git for-each-ref refs/heads refs/tags refs/notes refs/bisect; git rev-parse -q --verify HEAD || true
    git ls-files --stage -v; git stash list --format='%H %gs'; git worktree list --porcelain; git config --local -l | sort
    cd "$(git rev-parse --git-dir)"; grep -rs '' MERGE_HEAD MERGE_MSG SQUASH_MSG rebase-* sequencer BISECT_LOG | sort
    grep -rs '' hooks info/exclude --exclude='*.sample' | sort; test -z "$(find . -name '*.lock' -o -name '*.tmp')"
    cd - >/dev/null; git fsck --no-dangling --no-progress 2>/dev/null`,
  )
}

/** The files of a folder, and what git says of each work tree in it. */
export function picture(root: string): Record<string, string> {
  const files = [...readFiles(root)]
  const tops = ['.', ...files.map(([path]) => path)].filter((path) => existsSync(join(root, path, '.git')))
  if (!tops.includes('.') && existsSync(join(dirname(root), '.git'))) tops.push('..')
  return Object.fromEntries([
    ...files.map(([path, bytes]) => [path, bytes ? createHash('sha1').update(bytes).digest('hex') : 'folder']),
    ...tops.map((top) => [`${top}/.git`, gitPicture(join(root, top))]),
  ])
}
