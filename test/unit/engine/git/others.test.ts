import assert from 'node:assert/strict'
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { Project, reversed } from './project.ts'
import { COMMIT, LIBRARY, PROJECT, REMOTE, SUBMODULE, sh } from './shell.ts'

const MINE = 'echo mine >mine; git add mine; git commit -qm mine'
const status = (project: Project): string => project.user('git status --short --branch --no-ahead-behind')
const refs = (project: Project): string => project.user('git for-each-ref; git symbolic-ref -q HEAD; git stash list')

async function onlyUnit(project: Project, options = {}) {
  const units = (await project.plan(options)).flatMap(({ unit }) => unit ?? [])
  assert.equal(units.length, 1)
  return units[0]
}

describe('the user’s git work beside the agent’s', () => {
  it('keeps what the user staged, stashed, tagged, configured and committed elsewhere', async () => {
    const project = new Project()
    project.agent(`echo s >b; git stash -qm agent; git checkout -qb feat; ${COMMIT}; git config user.name Agent`)
    project.user(`echo s2 >b; git stash -qm mine; git tag mine; git config core.editor vi; git config user.email me
      git branch -f release clashing; echo staged >src/c; git add src/c`)
    const release = project.user('git rev-parse release')
    await project.recall()
    assert.equal(status(project), '## main\nM  src/c')
    assert.equal(
      project.user('git stash list --format=%s; git tag; git rev-parse release'),
      `On feat: mine\nmine\n${release}`,
    )
    assert.match(project.user('cat .git/config'), /\teditor = vi\n\[user\]\n\temail = me$/)
  })

  it('leaves a branch that the user committed on, until a tick puts that commit in the bundle', async () => {
    const project = new Project()
    project.agent(COMMIT)
    project.user(MINE)
    const [before, mine] = [project.picture(), project.user('git rev-parse HEAD')]
    assert.deepEqual(await project.rows(), [
      'Git stays: `main` has newer commits. Review the working changes and commit them. ' +
        'If ticked: moves `main` back (2 commits).',
    ])
    await project.recall({ all: true, exact: true })
    assert.equal(status(project), '## main\n M a\n D x')
    await project.undo()
    await project.force()
    assert.equal(status(project), '## main\n?? mine')
    const fetched = `git clone -q --no-local . ../copy; cd ../copy; git fetch -q ${project.quarantines[0]}/*.bundle main`
    assert.equal(project.user(`${fetched}; git rev-parse FETCH_HEAD`), mine)
    await project.undo()
    assert.deepEqual(project.picture(), before)
  })

  const LEFT: Record<string, [setup: string, agent: string, user: string, left: string, tickable: boolean]> = {
    'the agent pushed its commit': [
      REMOTE,
      `git checkout -qb feat; ${COMMIT}; git push -q origin feat:other`,
      '',
      'pushed',
      true,
    ],
    'the user pushed the agent’s commit': [REMOTE, `git pull -q; ${COMMIT}`, 'git push -q', 'pushed', true],
    'the agent pushed a fast-forward': [
      `${REMOTE}; cd ../project; git pull -q; git checkout -qb topic; ${MINE}; git checkout -q main`,
      'git merge -q topic; git push -q',
      '',
      'pushed',
      true,
    ],
    'the user committed on the agent’s detached head': ['', 'git checkout -q --detach', MINE, 'user-commit', true],
    'the user committed on the branch that the agent checked out': [
      '',
      'git checkout -q release',
      MINE,
      'user-commit',
      true,
    ],
    'the user concluded the agent’s merge': [
      '',
      'git merge clashing || true',
      'git commit -qam merged',
      'user-commit',
      false,
    ],
    'the user resolved a conflict of the agent’s merge': [
      '',
      'git merge clashing || true',
      'echo r >a; git add a',
      'clash',
      true,
    ],
    'the user staged over the agent': ['', 'echo 1 >a; git add a', 'echo 2 >a; git add a', 'clash', true],
    'the user changed the same setting': ['', 'git config user.name A', 'git config user.name B', 'clash', true],
    'the user made a branch in the way of a deleted one': [
      '',
      'git branch -qD release',
      'git branch release/2',
      'clash',
      false,
    ],
    'the user began a merge': ['', COMMIT, 'git merge clashing || true', 'busy', false],
    'the user checked out the agent’s branch': ['', 'git branch feat', 'git checkout -q feat', 'checked-out', false],
    'the user deleted the branch to go back to': [
      '',
      'git checkout -qb feat',
      'git branch -qD main',
      'checked-out',
      false,
    ],
    'another worktree has the branch to go back to': [
      '',
      'git checkout -qb feat',
      'git worktree add -q ../w main',
      'checked-out',
      false,
    ],
    'the agent added a worktree outside the workspace': ['', 'git worktree add -q ../w', '', 'outside-worktree', false],
    'the user committed in the agent’s clone': [
      LIBRARY,
      'git clone -q ../library lib',
      `cd lib; ${MINE}`,
      'user-commit',
      true,
    ],
    'the agent deleted .git': ['', 'rm -rf .git', '', 'deleted', false],
    'the agent replaced .git': ['', `rm -rf .git; git init -q; ${COMMIT}`, '', 'replaced', false],
    'the agent moved a repository that no rename takes back': [
      `${LIBRARY}; cp -r ../library lib`,
      'mv lib moved',
      '',
      'moved',
      false,
    ],
    'the agent pruned the branch that it deleted': [
      '',
      'git branch -qD release; git reflog expire --expire=now --all; git gc -q --prune=now',
      '',
      'not-held',
      false,
    ],
    'the agent damaged the index': ['', 'echo junk >.git/index', '', 'unreadable', false],
    'the agent put a symlink in the place of the refs': [
      '',
      'mv .git/refs/heads ../h; ln -s ../../../h .git/refs/heads',
      '',
      'unreadable',
      false,
    ],
    'the index is sparse': ['git sparse-checkout set --sparse-index docs', COMMIT, '', 'sparse-index', false],
    'the refs are in a reftable': [
      'mkdir .git/reftable; echo 1 >.git/reftable/tables.list',
      'echo 2 >>.git/reftable/tables.list',
      '',
      'reftable',
      false,
    ],
  }
  for (const [name, [setup, agent, user, left, tickable]] of Object.entries(LEFT))
    it(`leaves the repository when ${name}`, async () => {
      const project = new Project(`${PROJECT}\n${setup}`)
      project.agent(agent)
      project.user(user)
      const unit = await onlyUnit(project)
      assert.deepEqual([unit.left, unit.ticked, unit.tickable], [left, false, tickable])
      assert.equal((await onlyUnit(project, { tick: [unit.id] })).ticked, tickable)
      if (!tickable) return
      const before = project.picture()
      await project.force()
      assert.notDeepEqual(project.picture(), before)
      await project.undo()
      assert.deepEqual(project.picture(), before)
    })

  const DONE_BY_THE_USER: Record<string, [agent: string[], user: string, status: string]> = {
    'reset the commits': [[COMMIT, 'echo 2 >x; git commit -qam 2'], 'git reset -q HEAD~2', '## main'],
    'unstaged the files': [['echo 1 >a; git add a', 'echo 2 >a; git add a'], 'git reset -q', '## main'],
    'aborted the rebase': [['git rebase clashing || true', 'echo r >a; git add a'], 'git rebase --abort', '## main'],
    'committed what the agent staged': [['echo 1 >a; git add a'], 'git commit -qm mine', '## main\n M a'],
    'removed the worktree': [['git worktree add -q --detach w', `cd w; ${COMMIT}`], 'git worktree remove w', '## main'],
    'deleted the clone': [[`${LIBRARY}; git clone -q ../library lib`], 'rm -rf lib', '## main'],
  }
  for (const [name, [agent, user, expected]] of Object.entries(DONE_BY_THE_USER))
    it(`has nothing to do once the user has ${name}`, async () => {
      const project = new Project()
      for (const script of agent) project.agent(script)
      project.user(user)
      assert.deepEqual(await project.recall(), [])
      assert.equal(status(project), expected)
    })

  it('stays on the branch that the user has switched to, with its files and what is staged there', async () => {
    const project = new Project()
    project.agent('git merge -q release')
    project.user('git checkout -qb mine; echo staged >b; git add b')
    assert.deepEqual(await project.rows(), ['Git: moves `main` back (2 commits)'])
    await project.recall()
    assert.equal(status(project), '## mine\nM  b')
  })

  it('unstages the agent’s file after the user committed another', async () => {
    const project = new Project()
    project.agent('echo x >x; git add x')
    project.user('echo mine >b; git commit -qm mine b')
    await project.recall()
    assert.equal(status(project), '## main')
  })

  it('reverts the agent’s edits and keeps the files that git brought when told to keep git', async () => {
    const project = new Project(`${PROJECT}\n${REMOTE}; cd ../project; echo s >src/c; git stash -q`)
    project.agent(`${COMMIT}; git pull -q --rebase`)
    project.agent('git merge -q release; git stash pop -q')
    project.agent('git worktree add -q trees/w')
    const before = refs(project)
    const [unit] = await project.recall({ keepGit: true })
    assert.equal(unit.left, 'kept')
    assert.equal(refs(project), before)
    assert.match(status(project), /^## main.*\n M a\n M src\/c\n D x\n\?\? trees\/$/)
    assert.equal(project.user('git -C trees/w status --short'), '')
  })

  it('brings back the uncommitted work that a hard reset destroyed, even when told to keep git', async () => {
    const project =
      new Project(`${PROJECT}; git checkout -q release; echo c2 >src/c; git commit -qam c2; git checkout -q main
      git config core.autocrlf true; rm src/c; git checkout -q src/c; echo edited >a; echo staged >b; git add b`)
    project.agent('git reset -q --hard release')
    await project.recall({ keepGit: true })
    assert.equal(project.user('git status --short; cat a b'), ' M a\n M b\nedited\nstaged')
  })

  // Git has this format from 2.45 on.
  if (sh('/', 'git init -h 2>&1 || true').includes('ref-format'))
    it('names the gap in a real reftable repository', async () => {
      const project = new Project(`export GIT_DEFAULT_REF_FORMAT=reftable; ${PROJECT}`)
      assert.deepEqual(project.agent('git status; git log'), [])
      project.agent('git branch feat')
      assert.equal((await onlyUnit(project)).left, 'reftable')
    })

  it('words the row in Chinese, keeps a name from ending its code span, and stays one line', async () => {
    const project = new Project()
    project.agent(`git checkout -qb 'a\`b'; ${COMMIT}`)
    assert.deepEqual(await project.rows({}, 'zh'), ['Git：回到 `main`；删除分支 `a?b`（1 个提交）'])
    project.agent('for i in $(seq 20); do git tag t$i; done')
    assert.match((await project.rows())[0], /; removes tag `t14`; 14 more$/)
  })

  it('starts an uncertain change unticked', async () => {
    const project = new Project()
    project.agent(COMMIT, true)
    assert.equal((await onlyUnit(project)).left, 'uncertain')
    assert.equal((await onlyUnit(project, { all: true })).ticked, true)
  })

  it('leaves a submodule and its parent together', async () => {
    const project = new Project(`${PROJECT}; ${SUBMODULE}`)
    project.agent(`cd lib; ${COMMIT}; cd ..; git commit -qam bump`)
    project.user(`cd lib; ${MINE}`)
    assert.deepEqual(
      (await project.recall()).map(({ left }) => left),
      ['submodule', 'user-commit'],
    )
  })

  it('leaves a repository whose files cannot follow', async () => {
    const project = new Project()
    project.agent('git checkout -q release')
    const [{ unit, brought }] = await project.plan()
    assert.deepEqual(
      brought,
      ['a', 'b', 'docs/r'].map((path) => join(project.top, path)),
    )
    const [left] = await project.plan({}, undefined, { blocked: new Set([unit.id]) })
    assert.deepEqual([left.unit.left, left.write, left.stays.get('r0').size], ['files', undefined, 4])
  })

  it('names the gap when no git is installed', async () => {
    const project = new Project()
    project.agent('git checkout -q release')
    const path = process.env.PATH
    process.env.PATH = '.'
    const [{ unit, stays }] = await project.plan().finally(() => Object.assign(process.env, { PATH: path }))
    assert.equal(unit.left, 'no-git')
    assert.ok(stays.get('r0').has(join(project.top, 'docs/r')))
  })
})

describe('a repository in an unusual place', () => {
  it('takes back a commit made from a subfolder', async () => {
    const project = new Project(PROJECT, 'src')
    const before = project.picture()
    project.agent('git checkout -qb feat; echo 2 >c; git commit -qam 2')
    assert.deepEqual(await project.rows(), ['Git: back to `main`; removes branch `feat` (1 commit)'])
    await project.recall()
    assert.deepEqual(project.picture(), before)
  })

  for (const script of ['git checkout -q release', 'git stash -q'])
    it(`leaves \`${script}\` from a subfolder, which wrote files outside it`, async () => {
      const project = new Project(`${PROJECT}; echo mine >.gitattributes; git add -A`, 'src')
      project.agent(script)
      assert.equal((await onlyUnit(project)).left, 'outside')
    })

  it('leaves a checkout that wrote a tracked file in an excluded folder, but not a mixed reset past one', async () => {
    const project = new Project(
      `${PROJECT}; mkdir node_modules; echo m >node_modules/m; git add -A; git commit -qm vendored`,
    )
    project.agent('git reset -q HEAD~')
    assert.equal((await onlyUnit(project)).left, undefined)
    await project.recall()
    project.records.length = 0
    project.agent('git checkout -q release')
    assert.deepEqual([(await onlyUnit(project)).left, (await onlyUnit(project)).subject], ['outside', 'node_modules/m'])
  })

  it('takes back a worktree outside the workspace whose folder is gone', async () => {
    const project = new Project()
    const before = project.picture()
    project.agent('git worktree add -q ../w; rm -r ../w')
    await project.recall()
    assert.deepEqual(project.picture(), before)
  })

  it('in a linked worktree, takes back the agent’s commit and not one made meanwhile in the main work tree', async () => {
    const project = new Project(`${PROJECT}; git worktree add -qb side trees/side`, 'trees/side')
    project.agent(`${COMMIT}; cd ../..; git checkout -qb theirs; ${MINE}`)
    assert.deepEqual(await project.rows(), ['Git: moves `side` back (1 commit)'])
    await project.recall()
    assert.equal(project.user('git status --short; git log -1 --format=%s theirs'), 'mine')
  })

  for (const [from, to] of [
    ['moved', 'lib'],
    ['lib/.git.bak', 'lib/.git'],
  ])
    it(`follows a repository to ${from}, which the plan renames back`, async () => {
      const project = new Project(`${PROJECT}; ${LIBRARY}; cp -r ../library lib`)
      const before = project.user('git -C lib for-each-ref')
      project.agent('git -C lib branch feat')
      project.agent(`mv ${to} ${from}`)
      const renames = [{ from: join(project.top, from), to: join(project.top, to) }]
      assert.deepEqual((await project.plan({}, reversed(project.records.slice(1)), { renames }))[0].unit, undefined)
      const [{ write }] = await project.plan({}, undefined, { renames })
      await project.apply([write], () => renameSync(renames[0].from, renames[0].to))
      assert.equal(project.user('git -C lib for-each-ref'), before)
    })

  it('switches between two repositories that the agent made in one place', async () => {
    const project = new Project('echo a >a')
    project.agent(`git init -q; ${COMMIT}`)
    const [first, wanted] = [project.records.splice(0), project.picture()]
    await project.move(reversed(first))
    project.agent(`git init -qb other; ${MINE}`)
    const second = project.picture()
    await project.move([...reversed(project.records), ...first])
    assert.deepEqual(project.picture(), wanted)
    await project.undo()
    assert.deepEqual(project.picture(), second)
  })
})
