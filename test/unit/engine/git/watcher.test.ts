import assert from 'node:assert/strict'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import { mock } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { hashesOfChange } from '../../../../host-plugin/src/engine/git/change.ts'
import { ignoredByGit } from '../../../../host-plugin/src/engine/git/ignored.ts'
import { Project } from './project.ts'
import { LIBRARY, PROJECT, REMOTE } from './shell.ts'

/** Lets the clock pass the tick in which the repository was last written. */
const nextTick = () => sleep(30)

describe('the repository watcher', () => {
  for (const [name, format] of [
    ['', ''],
    [' with a split index', 'git update-index --split-index'],
  ])
    it(`sees no change in housekeeping${name}`, () => {
      const project = new Project(
        `${PROJECT}\n${REMOTE}; git tag v9; git push -q --tags; cd ../project; echo s >b; git stash -q; ${format}`,
      )
      for (const script of [
        'touch -d yesterday a b; git status; git diff; git log',
        'git fetch -q; git rev-parse v9',
        'git pack-refs --all',
        'git gc -q --prune=now',
        'git reset -q; git checkout -q release; git checkout -q main',
        'echo x >a; git stash -q; git stash pop -q',
      ])
        assert.deepEqual(project.agent(script), [], script)
    })

  it('reads none of a repository’s files while nothing moves', async () => {
    const project = new Project()
    const entries = project.gitEntries()
    await nextTick()
    project.watcher.skip(entries)
    const reads = [mock.method(fs, 'readFileSync'), mock.method(fs, 'readdirSync')]
    syncBuiltinESMExports()
    try {
      project.watcher.skip(entries)
      assert.deepEqual([...project.watcher.look(entries), ...project.watcher.lookForNew(entries)], [])
      assert.deepEqual(
        reads.map((read) => read.mock.callCount()),
        [0, 0],
      )
    } finally {
      mock.restoreAll()
      syncBuiltinESMExports()
    }
  })

  it('notices each kind of change from its stats alone', async () => {
    const project = new Project(
      `${PROJECT}; git branch a/b/c; echo 1 >.git/hooks/pre-push; git worktree add -q w; for i in 1 2; do echo $i >b; git stash -q; done`,
    )
    for (const script of [
      'git branch a/b/d',
      'git tag v1',
      'echo 2 >.git/hooks/pre-push',
      'echo z >>.git/info/exclude',
      'echo "[x]" >>.git/config',
      'git stash drop -q stash@{1}',
      'git rev-parse release >.git/refs/heads/main',
      'git -C w rm -q a',
      'git worktree lock w',
    ]) {
      await nextTick()
      assert.equal(project.agent(script).length, 1, script)
    }
  })

  it('stores the bytes that a change names, and no others', () => {
    const project = new Project()
    const [change] = project.agent('git config user.name A; git merge clashing || true')
    assert.deepEqual(new Set(hashesOfChange(change)), new Set(project.blobs.keys()))
  })

  it('never takes a repository that the scans find late for one that was made', async () => {
    const project = new Project(`${PROJECT}; ${LIBRARY}; cp -r ../library quiet; cp -r ../library busy`)
    await nextTick()
    project.watcher.skip([])
    project.user('git -C busy checkout -qb feat')
    const changes = project.watcher.lookForNew(project.gitEntries())
    assert.deepEqual(
      changes.map(({ root, gap }) => [root, gap]),
      [[join(project.top, 'busy'), 'not-seen']],
    )
  })

  it('removes only the pointer when the agent links to a repository elsewhere', async () => {
    const project = new Project(`${PROJECT}; ${LIBRARY}`)
    const before = project.picture()
    project.agent('mkdir link; echo "gitdir: ../../library/.git" >link/.git')
    await project.recall()
    assert.deepEqual(project.picture(), before)
    assert.equal(project.user('git -C ../library log --format=%s'), 'm\nl')
  })
})

describe('what git ignores', () => {
  it('agrees with `git check-ignore`', () => {
    const project = new Project(`${PROJECT}; ${LIBRARY}; cp -r ../library nested; mkdir -p src/gen/deep
      printf '*.o\\r\\n!keep.o\\nbuild/\\n/top\\ngen/\\n!build/back\\n' >.gitignore; echo '*.log' >>.git/info/exclude
      printf '!inner.o\\n!gen/\\n!kept.log\\nlocal\\n' >src/.gitignore; echo '*.tmp' >nested/.gitignore`)
    const names =
      `a v.o V.O keep.o top src/top build/x build/back src/build/y src/inner.o src/other.o src/local local gen/x
      src/gen/deep/x src/gen/deep/x.o x.log src/kept.log 文件.o`.split(/\s+/)
    const ignored = (list: string[]) =>
      [...ignoredByGit(list.map((name) => join(project.top, name)))].map((path) => path.slice(project.top.length + 1))
    assert.deepEqual(
      ignored(names),
      project.user(`git -c core.quotePath=false check-ignore ${names.join(' ')}`).split('\n'),
    )
    assert.deepEqual(ignored(['nested/v.o', 'nested/x.tmp']), ['nested/x.tmp'])
  })
})
