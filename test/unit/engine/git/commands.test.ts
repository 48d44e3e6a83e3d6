import assert from 'node:assert/strict'
import { Project } from './project.ts'
import { COMMIT, LIBRARY, PROJECT, REMOTE, SUBMODULE } from './shell.ts'

const PRUNE = `for top in $(find . -name .git -prune | xargs -rn1 dirname); do
  git -C $top reflog expire --expire=now $(git -C $top for-each-ref --format='%(refname)' refs/heads refs/remotes) HEAD 2>/dev/null || true
  git -C $top gc -q --prune=now; done`

/** What the user did beforehand, each of the agent's commands, and the rows. */
const CASES: Record<string, { user?: string; setup?: string; agent: string[]; rows: string[] }> = {
  staging: { agent: ['echo x >x; rm b; git add -A'], rows: ['Git: unstages 2 files'] },
  'staging over what the user had staged': {
    user: 'echo mine >a; git add a',
    agent: ['echo agent >a; git add a'],
    rows: ['Git: restores 1 file in the index'],
  },
  unstaging: { user: 'echo mine >a; git add a', agent: ['git reset -q'], rows: ['Git: restores 1 file in the index'] },
  'an intent to add, a mode and flags': {
    agent: [
      'echo x >x; git add -N x; git update-index --chmod=+x a',
      'git update-index --skip-worktree b; git update-index --assume-unchanged src/c',
    ],
    rows: ['Git: unstages 4 files'],
  },
  'a new branch with a commit': {
    agent: ['git checkout -qb feat', COMMIT],
    rows: ['Git: back to `main`; removes branch `feat` (1 commit)'],
  },
  'a commit of the user’s staged work': {
    user: 'echo mine >b; git add b',
    agent: ['git commit -qm theirs'],
    rows: ['Git: moves `main` back (1 commit); restores 1 file in the index'],
  },
  'an amended commit': {
    agent: ['echo x >>a; git commit -qa --amend -m new'],
    rows: ['Git: returns `main` to where it was'],
  },
  'a checkout': { agent: ['git checkout -q release'], rows: ['Git: back to `main`'] },
  'a detached head with a commit': {
    agent: ['git checkout -q --detach release', COMMIT],
    rows: ['Git: back to `main`'],
  },
  'an orphan branch': { agent: ['git checkout -q --orphan new'], rows: ['Git: back to `main`; unstages 3 files'] },
  'a merge': { agent: ['git merge -q release'], rows: ['Git: moves `main` back (2 commits)'] },
  'a merge that conflicts': {
    agent: ['git merge clashing || true'],
    rows: ['Git: ends the unfinished merge; unstages 2 files'],
  },
  'a conflict resolved and committed': {
    agent: ['git merge clashing || true', 'echo both >a; git add a', 'git commit -q --no-edit'],
    rows: ['Git: moves `main` back (2 commits)'],
  },
  'an abort of the user’s merge': {
    user: 'git merge clashing || true',
    agent: ['git merge --abort'],
    rows: ['Git: returns to the unfinished merge; restores 2 files in the index'],
  },
  'a squash merge': {
    agent: ['git merge -q --squash release'],
    rows: ['Git: unstages 2 files; restores `SQUASH_MSG`'],
  },
  'a rebase': { agent: ['git rebase -q release'], rows: ['Git: returns `main` to where it was'] },
  'a rebase that stops': {
    user: 'echo dirty >b',
    agent: ['git rebase --autostash clashing || true'],
    rows: ['Git: ends the unfinished rebase; back to `main`; unstages 1 file'],
  },
  'a cherry-pick that stops': {
    agent: ['git cherry-pick release clashing || true'],
    rows: ['Git: ends the unfinished cherry-pick; moves `main` back (1 commit); unstages 2 files'],
  },
  'a revert without a commit': {
    agent: ['git revert -n HEAD'],
    rows: ['Git: ends the unfinished revert; unstages 1 file'],
  },
  'a patch that does not apply': {
    agent: ['git format-patch -1 --stdout clashing | git am || true'],
    rows: ['Git: ends the unfinished am'],
  },
  'a bisection': {
    user: 'for i in 1 2 3; do echo $i >b; git commit -qam $i; done',
    agent: ['git bisect start HEAD HEAD~4'],
    rows: ['Git: ends the unfinished bisect; back to `main`'],
  },
  'a hard reset': {
    user: 'echo mine >b',
    agent: ['git reset -q --hard HEAD~'],
    rows: ['Git: returns `main` to where it was'],
  },
  'a stash': {
    user: 'echo old >a; git stash -q; echo mine >b; git add b; echo u >u',
    agent: ['git stash -qu'],
    rows: ['Git: restores 1 file in the index; drops 1 stash'],
  },
  'a popped and a dropped stash': {
    user: 'for i in 1 2 3; do echo $i >b; git stash -qm $i; done',
    agent: ['git stash drop -q stash@{1}', 'git stash pop -q'],
    rows: ['Git: restores 2 stashes'],
  },
  'a cleared stash list with packed refs': {
    user: 'echo 1 >b; git stash -q; git pack-refs --all',
    agent: ['git stash clear'],
    rows: ['Git: restores 1 stash'],
  },
  'deleted branches and tags': {
    user: 'git tag -am one v1 release; git pack-refs --all',
    agent: ['git branch -qD release; git tag -d v1'],
    rows: ['Git: restores branch `release`; restores tag `v1`'],
  },
  'new refs that were then packed': {
    agent: ['git branch 功能/x; git tag -am two v2; git notes add -m note', 'git gc -q'],
    rows: ['Git: removes branch `功能/x`; restores `refs/notes/commits`; removes tag `v2`'],
  },
  'a branch renamed into its own folder': {
    agent: ['git branch -m main main/old'],
    rows: ['Git: back to `main`; restores branch `main`; removes branch `main/old`'],
  },
  'config, hooks and excludes': {
    agent: [
      'git config user.name Agent; git remote add up ../up',
      'echo exit >.git/hooks/pre-push; ln -s ../../a .git/hooks/pre-x; echo z >>.git/info/exclude',
    ],
    rows: ['Git: restores `config`; restores `hooks/pre-push`; restores `hooks/pre-x`; restores `info/exclude`'],
  },
  'a pull': { user: REMOTE, agent: ['git pull -q'], rows: ['Git: moves `main` back (1 commit)'] },
  'a pull with a rebase': {
    user: REMOTE,
    agent: [COMMIT, 'git pull -q --rebase'],
    rows: ['Git: moves `main` back (2 commits)'],
  },
  'a checkout of a remote branch': {
    user: `${REMOTE}; cd ../project; git branch -qD release`,
    agent: ['git checkout -q release'],
    rows: ['Git: back to `main`; removes branch `release` (1 commit); restores `config`'],
  },
  'a worktree with a commit': {
    agent: ['git worktree add -qb side trees/side', `cd trees/side; ${COMMIT}`],
    rows: ['Git: removes worktree `trees/side`; removes branch `side` (1 commit)'],
  },
  'a removed worktree': {
    user: 'git worktree add -q side release; cd side; echo mine >a; git add a',
    agent: ['git worktree remove -f side'],
    rows: ['Git: restores worktree `side`'],
  },
  'a worktree whose folder was deleted': {
    user: 'git worktree add -q side release',
    agent: ['rm -r side'],
    rows: ['Git: restores worktree `side`'],
  },
  'a moved worktree': {
    user: 'git worktree add -q side release',
    agent: ['git worktree move side other'],
    rows: ['Git: removes worktree `other`; restores worktree `side`'],
  },
  'a new submodule': {
    user: LIBRARY,
    agent: ['git submodule -q add ../library lib'],
    rows: ['Git: unstages 2 files; restores `config`', 'Git in lib: moves the repository to the quarantine'],
  },
  'a commit in a submodule': {
    user: SUBMODULE,
    agent: [`cd lib; ${COMMIT}`, 'git commit -qam bump'],
    rows: ['Git: moves `main` back (1 commit)', 'Git in lib: moves `main` back (1 commit)'],
  },
  'a removed submodule': {
    user: SUBMODULE,
    agent: ['git rm -q lib'],
    rows: ['Git: unstages 2 files', 'Git in lib: restores worktree `lib`'],
  },
  'a submodule checked out again': {
    user: `${SUBMODULE}; git submodule -q deinit lib`,
    agent: ['git submodule -q update --init'],
    rows: ['Git: restores `config`', 'Git in lib: removes worktree `lib`'],
  },
  'a commit in a nested repository': {
    user: `${LIBRARY}; git clone -q ../library vendor/lib`,
    agent: [`cd vendor/lib; ${COMMIT}`],
    rows: ['Git in vendor/lib: moves `main` back (1 commit)'],
  },
  'a clone': {
    user: LIBRARY,
    agent: ['git clone -q ../library vendor/lib', `cd vendor/lib; ${COMMIT}`],
    rows: ['Git in vendor/lib: moves the repository to the quarantine'],
  },
  'a new repository': {
    setup: 'echo a >a',
    agent: ['git init -q', COMMIT],
    rows: ['Git: moves the repository to the quarantine'],
  },
  'the first commit': {
    setup: 'git init -q; echo a >a',
    agent: [COMMIT],
    rows: ['Git: removes branch `main` (1 commit)'],
  },
  'names that are not ASCII or not UTF-8': {
    agent: [
      `id=$(echo x | git hash-object -w --stdin); for name in 文件 $'\\xd6\\xd0' $'new\\nline' __proto__; do git update-index --add --cacheinfo 100644 $id "$name"; done`,
    ],
    rows: ['Git: unstages 4 files'],
  },
}

const FORMATS = {
  'SHA-256': `export GIT_DEFAULT_HASH=sha256; ${PROJECT}`,
  'index version 4': `${PROJECT}; git config index.version 4; git update-index --index-version 4`,
  'a split index': `${PROJECT}; git config core.splitIndex true; git config splitIndex.maxPercentChange 100; git update-index --split-index`,
  'a sparse checkout': `${PROJECT}; git sparse-checkout set docs`,
  'a git folder elsewhere': `${PROJECT}; git init -q --separate-git-dir ../elsewhere`,
}
for (const [name, setup] of Object.entries(FORMATS))
  CASES[`commits, a stash and staging with ${name}`] = {
    setup,
    agent: [`git checkout -qb feat; ${COMMIT}`, 'echo s >b; git stash -q; git rm -q b; echo y >y; git add y'],
    rows: ['Git: back to `main`; removes branch `feat` (1 commit); unstages 2 files; drops 1 stash'],
  }

describe('a recall takes back, and an undo after a gc and a switch bring back', () => {
  for (const [name, { setup, user = '', agent, rows }] of Object.entries(CASES))
    it(name, async () => {
      const project = new Project(setup)
      project.user(user)
      const before = project.picture()
      for (const script of agent) project.agent(script)
      const after = project.picture()
      assert.deepEqual(await project.rows(), rows)
      assert.equal(JSON.stringify(await project.plan()), JSON.stringify(await project.plan()))

      await project.recall()
      assert.deepEqual(project.picture(), before)
      project.user(PRUNE)
      await project.undo()
      assert.deepEqual(project.picture(), after)
      project.user(PRUNE)
      await project.undo()
      assert.deepEqual(project.picture(), before)
      await project.redo()
      assert.deepEqual(project.picture(), after)
    })
})
