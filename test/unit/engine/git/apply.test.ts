import assert from 'node:assert/strict'
import fs, { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import { mock } from 'node:test'
import { applyRepositories, rollBackRepositories } from '../../../../host-plugin/src/engine/git/apply.ts'
import { openGit } from '../../../../host-plugin/src/engine/git/run.ts'
import { IS_LINUX } from '../../../../host-plugin/src/platform/system.ts'
import { Project, reversed } from './project.ts'
import { COMMIT, LIBRARY, PROJECT } from './shell.ts'

const nothing = async () => {}
const writesOf = async (project: Project, records?) =>
  (await project.plan({}, records)).flatMap(({ write }) => write ?? [])

/** Runs `task` as a process that dies at its nth rename or link: from then on it changes nothing on disk. */
async function dyingAt(nth: number, task: () => Promise<void>): Promise<'died' | 'finished'> {
  let count = 0
  for (const name of ['renameSync', 'linkSync', 'rmSync', 'writeFileSync', 'appendFileSync', 'mkdirSync']) {
    const original = fs[name]
    mock.method(fs, name, (...args) => {
      if (name === 'renameSync' || name === 'linkSync') count++
      if (count > nth) throw new Error('died')
      return original(...args)
    })
  }
  syncBuiltinESMExports()
  try {
    await task()
    return 'finished'
  } catch (error) {
    if (error.message !== 'died') throw error
    return 'died'
  } finally {
    // Node's own copying code keeps the functions that it found when it was first loaded.
    count = Number.NEGATIVE_INFINITY
    mock.restoreAll()
    syncBuiltinESMExports()
  }
}

/** Dies at each point of the apply in turn, and once more in the roll-back, which a fresh process then finishes. */
async function survivesEachCrash(project: Project, writes, context = project.context()): Promise<void> {
  const before = project.picture()
  let nth = 0
  for (let outcome = 'died'; outcome === 'died'; nth++) {
    assert.ok(nth < 200, 'the apply never finishes')
    outcome = await dyingAt(nth, () => applyRepositories(writes, context, nothing))
    const fresh = await import(`../../../../host-plugin/src/engine/git/apply.ts?${Math.random()}`)
    await dyingAt(nth, () => fresh.rollBackRepositories(writes, context, nothing))
    await fresh.rollBackRepositories(writes, context, nothing)
    assert.deepEqual(project.picture(), before, `died at ${nth}`)
    assert.deepEqual(existsSync(context.quarantine) ? readdirSync(context.quarantine) : [], [], `died at ${nth}`)
  }
  assert.ok(nth > 4)
}

describe('writing a repository', () => {
  it('rolls refs, a stash, a merge and a worktree back from any crash', async () => {
    const project = new Project(`${PROJECT}; echo 1 >b; git stash -q`)
    project.agent(`git branch -m main main/x; ${COMMIT}; git stash drop -q; git worktree add -q --detach w
      git pack-refs --all; git config a.b c; git merge clashing || true`)
    await survivesEachCrash(project, await writesOf(project))
  })

  it('rolls the removal of a repository and its return back from any crash, also across file systems', async function () {
    if (!IS_LINUX) this.skip()
    const project = new Project('echo a >a')
    project.agent(`git init -q --template=; ${COMMIT}`)
    const elsewhere = mkdtempSync('/dev/shm/rewind-test-')
    try {
      await survivesEachCrash(project, await writesOf(project), {
        ...project.context(),
        quarantine: join(elsewhere, 'git'),
      })
    } finally {
      rmSync(elsewhere, { recursive: true })
    }
    await project.recall()
    const [write] = await writesOf(project, reversed(project.operations))
    for (const nth of [0, 1, 2]) {
      await dyingAt(nth, () => applyRepositories([write], project.context(), nothing))
      await rollBackRepositories([write], project.context(), nothing)
      assert.deepEqual(readdirSync(project.top), ['a'])
    }
  })

  it('keeps a commit that the user made between a crash and the recovery', async () => {
    const project = new Project()
    project.agent(COMMIT)
    const [writes, context] = [await writesOf(project), project.context()]
    await applyRepositories(writes, context, nothing)
    const mine = project.user('git commit -qam mine; git rev-parse HEAD')
    await rollBackRepositories(writes, context, nothing)
    assert.equal(project.user('git rev-parse HEAD; git status --short -uno'), mine)
    assert.ok(readdirSync(context.quarantine).some((name) => name.endsWith('.bundle')))
  })

  for (const script of [
    'git commit -qm mine --allow-empty',
    'git reset -q HEAD~',
    'echo 2 >x; git add x',
    'git checkout -qb other',
  ])
    it(`refuses as stale after \`${script}\`, and its roll-back leaves that alone`, async () => {
      const project = new Project()
      project.agent(COMMIT)
      const [writes, context] = [await writesOf(project), project.context()]
      project.user(script)
      const before = project.picture()
      await assert.rejects(applyRepositories(writes, context, nothing), { code: 'PLAN_STALE' })
      await rollBackRepositories(writes, context, nothing)
      assert.deepEqual(project.picture(), before)
      assert.ok(!existsSync(context.quarantine))
    })

  it('waits for a lock of git’s, names it, and never removes it', async () => {
    const project = new Project()
    project.agent(COMMIT)
    const [writes, context] = [await writesOf(project), project.context()]
    project.user('touch .git/HEAD.lock')
    await assert.rejects(applyRepositories(writes, context, nothing), { code: 'WRITE_FAILED', subject: /HEAD\.lock$/ })
    await rollBackRepositories(writes, context, nothing)
    assert.equal(project.user('find .git -name "*.lock"'), '.git/HEAD.lock')
    await Promise.all([
      applyRepositories(writes, context, nothing),
      fs.promises.rm(join(project.top, '.git/HEAD.lock')),
    ])
    assert.equal(project.user('git log -1 --format=%s'), 'second')
  })

  it('still shows an edit that was made in the same second as the index', async () => {
    const project = new Project()
    project.user('git config core.trustctime false')
    project.agent('git update-index --add --cacheinfo 100644 $(git rev-parse :a) x')
    project.user(`touch -d @1700000000 b; git add b
      echo B >b; touch -d @1700000000 b .git/index`)
    await project.recall()
    assert.equal(project.user('git status --short'), ' M b')
  })

  it('writes through no symlink in the git folder', async () => {
    const project = new Project(`${PROJECT}; mkdir ../target`)
    project.agent('git branch -qD release')
    project.user('rm -r .git/logs/refs/heads; ln -s ../../../../target .git/logs/refs/heads')
    await project.recall()
    assert.equal(project.user('ls -A ../target; git branch --list release'), '  release')
  })

  it('runs no program that the repository configures, and writes nothing for a preview', async () => {
    const project = new Project(`${PROJECT}; ${LIBRARY}`)
    project.agent(`git checkout -qb feat; ${COMMIT}; echo s >b; git stash -q`)
    const ran = join(project.base, 'ran')
    project.user(`printf '#!/bin/sh\\necho "$0 $@" >>${ran}; cat\\n' >../spy; chmod +x ../spy; echo '* filter=f diff=f' >.git/info/attributes
      for hook in reference-transaction post-index-change post-checkout pre-auto-gc; do cp ../spy .git/hooks/$hook; done
      for key in core.fsmonitor core.pager core.alternateRefsCommand filter.f.clean filter.f.smudge diff.f.textconv diff.external hook.h.command
      do git config $key ${project.base}/spy; done; git config filter.f.required true; git config hook.h.event post-index-change`)
    const stats = () => project.user('find . -printf "%p %C@\\n"')
    const before = stats()
    await project.plan()
    assert.equal(stats(), before)
    await project.recall()
    await project.undo()
    const git = await openGit(join(project.top, '.git'), project.top)
    await git(['update-index', '--add', 'a'])
    assert.ok(!existsSync(ran))
    project.user('git hash-object a')
    assert.ok(existsSync(ran))
  })

  it('fetches nothing that a partial clone lacks', async () => {
    const project = new Project(`${LIBRARY}; git -C ../library config uploadpack.allowFilter true
      git clone -q --filter=blob:none file://$PWD/../library .`)
    const old = project.user('git rev-parse HEAD~:l')
    const git = await openGit(join(project.top, '.git'))
    await assert.rejects(git(['cat-file', 'blob', old]))
    const before = project.picture()
    project.agent('echo 3 >l; git commit -qam 3')
    await project.recall()
    assert.deepEqual(project.picture(), before)
  })
})
