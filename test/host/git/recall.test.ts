import assert from 'node:assert/strict'
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { bash, scratch, useDsh, write } from '../../rig/index.ts'
import { COMMIT, GIT_ENV, LIBRARY, PROJECT, picture, REMOTE, SUBMODULE, sh } from '../../unit/engine/git/shell.ts'
import { planOf, recall, scanned } from '../files/support.ts'

/** Each command brings git's settings with it. */
const EXPORTS = Object.entries(GIT_ENV).map(([name, value]) => `export ${name}="${value}"`)
const git = (script: string) => bash([...EXPORTS, script].join('; '))

describe('a recall and git, on the real DSH', () => {
  const spyFolder = scratch('spy')
  const spyLog = join(spyFolder, 'log')
  writeFileSync(
    join(spyFolder, 'git'),
    `#!/bin/sh\necho "$*" 2>/dev/null >>${spyLog}\nexec ${sh('/', 'command -v git')} "$@"\n`,
  )
  chmodSync(join(spyFolder, 'git'), 0o755)
  const rig = useDsh({ env: { PATH: spyFolder + delimiter + process.env.PATH } })

  /** A session in a folder of its own, with room beside it for remotes. */
  async function open(setup: string) {
    const top = join(scratch('git'), 'project')
    mkdirSync(top)
    sh(top, setup)
    return rig.dsh.createSession(top)
  }

  const WHOLE: Record<string, [setup: string, commands: string[], row: string]> = {
    'a merge that conflicted': [PROJECT, ['git merge clashing'], 'Git: ends the unfinished merge; unstages 2 files'],
    'staged files': [
      `${PROJECT}; echo mine >b; git add b`,
      ['echo x >x; echo 2 >a', 'git add -A'],
      'Git: unstages 2 files',
    ],
    'a commit on a new branch': [
      PROJECT,
      [`git checkout -b feat; ${COMMIT}`],
      'Git: back to `main`; removes branch `feat` (1 commit)',
    ],
    'a pull': [`${PROJECT}\n${REMOTE}`, ['git pull'], 'Git: moves `main` back (1 commit)'],
    'a checkout': [PROJECT, ['git checkout release'], 'Git: back to `main`'],
    'a worktree': [
      PROJECT,
      ['git worktree add trees/side', `cd trees/side; ${COMMIT}`],
      'Git: removes worktree `trees/side`; removes branch `side` (1 commit)',
    ],
    'a removed worktree': [
      `${PROJECT}; git worktree add -q side`,
      ['git worktree remove side'],
      'Git: restores worktree `side`',
    ],
    'a stash and a hard reset': [
      `${PROJECT}; echo mine >b`,
      ['git stash; git reset --hard HEAD~'],
      'Git: returns `main` to where it was; drops 1 stash',
    ],
    'a clone': [
      `${PROJECT}; ${LIBRARY}`,
      ['git clone ../library vendor/lib'],
      'Git in vendor/lib: moves the repository to the quarantine',
    ],
    'a new repository': ['echo a >a', [`git init; ${COMMIT}`], 'Git: moves the repository to the quarantine'],
    'a new submodule': [
      `${PROJECT}; ${LIBRARY}`,
      ['git submodule add ../library lib; git commit -m lib'],
      'Git in lib: moves the repository to the quarantine',
    ],
    'a moved submodule': [`${PROJECT}; ${SUBMODULE}`, ['mkdir deps; git mv lib deps/lib'], 'Git: unstages 3 files'],
    'a moved repository with a commit': [
      `${PROJECT}; ${LIBRARY}; cp -r ../library lib`,
      ['mkdir packages; mv lib packages/lib', `cd packages/lib; ${COMMIT}`],
      'Git in packages/lib: moves `main` back (1 commit)',
    ],
    'a renamed .git': [`${PROJECT}; ${LIBRARY}; cp -r ../library web`, ['mv web/.git web/.git.bak'], 'web/.git.bak'],
  }
  for (const [name, [setup, commands, row]] of Object.entries(WHOLE))
    it(`takes back ${name}, and undo and switch bring it again`, async () => {
      const session = await open(setup)
      const before = picture(session.cwd)
      const first = await session.turn('M1', ...commands.map(git))
      const after = picture(session.cwd)
      assert.notDeepEqual(after, before)
      const text = await session.run('/rewind 1')
      assert.ok(text.includes(row) && /^Coverage: full$/m.test(text), text)
      assert.deepEqual(picture(session.cwd), before)

      if (existsSync(session.path('.git')))
        sh(session.cwd, 'git reflog expire --expire=now --all; git gc -q --prune=now')
      assert.match(await session.run('/rewind undo'), /^Coverage: full$/m)
      assert.deepEqual(picture(session.cwd), after)

      await session.run('/rewind 1')
      assert.equal(
        (await session.turn('M2', git('git tag other 2>&1; echo 2 >m2'))).body.messages.length,
        first.body.messages.length,
      )
      const other = picture(session.cwd)
      for (const expected of [after, other]) {
        assert.match(await session.run('/rewind switch 1'), /^Coverage: full$/m)
        assert.deepEqual(picture(session.cwd), expected)
      }
    })

  it('with --keep-git reverts the agent’s edits and returns the user’s, keeps what was pulled, and tells the model', async () => {
    const session = await open(
      `${PROJECT}\n${REMOTE}; echo t >b; git commit -qam b; git push -q; cd ../project; echo mine >b`,
    )
    await session.turn('M1', git(`git fetch; git reset --hard origin/main; ${COMMIT}`))
    const head = sh(session.cwd, 'git rev-parse HEAD')
    assert.match(await session.run('/rewind 1 --keep-git'), /Git stays: you chose to keep it\..*^Coverage: partial/ms)
    assert.equal(sh(session.cwd, 'git rev-parse HEAD; git status --short; cat b'), `${head}\n M a\n M b\n D x\nmine`)
    assert.match((await session.turn('M2')).raw, /Git stays/)
  })

  it('leaves a pushed commit until it is ticked', async () => {
    const session = await open(`${PROJECT}\n${REMOTE}; cd ../project; git pull -q`)
    const before = picture(session.cwd)
    await session.turn('M1', git(COMMIT))
    await scanned(session)
    sh(session.cwd, 'git push -q')
    assert.match(
      await session.run('/rewind plan 1'),
      /Git stays: commits on `main` were pushed\..*Run `git status`.*^Coverage: partial/ms,
    )
    const { units } = await planOf(session)
    await recall(session, 1, { tick: units.map(({ id }) => id) })
    assert.deepEqual(picture(session.cwd), before)
    assert.match(await session.run('/rewind quarantine'), /^ +\.git /m)
  })

  it('names a replaced .git, and leaves the new one', async () => {
    const session = await open(PROJECT)
    await session.turn('M1', git(`rm -rf .git; git init; ${COMMIT}`))
    assert.match(await session.run('/rewind 1'), /Git stays: `\.git` was replaced.*^Coverage: partial/ms)
    assert.equal(sh(session.cwd, 'git status --short; git log --format=%s'), ' M a\n D x\nwork')
    assert.match((await session.turn('M2')).raw, /was replaced/)
  })

  it('leaves a checkout that wrote a tracked file in an excluded folder', async () => {
    const session = await open(
      `${PROJECT}; mkdir node_modules; echo m >node_modules/m; git add -A; git commit -qm vendored`,
    )
    await session.turn('M1', git('git checkout release'))
    assert.match(await session.run('/rewind 1'), /Git stays: .* such as `node_modules\/m`.*^Coverage: partial/ms)
    assert.equal(sh(session.cwd, 'git status --short --branch'), '## release')
  })

  it('does not count a commit that the user made between two turns', async () => {
    const session = await open(PROJECT)
    await session.turn('M1', git('git branch feat'))
    await scanned(session)
    sh(session.cwd, 'echo mine >b; git commit -qam mine')
    await session.turn('M2', git('echo x >x; git add x'))
    assert.match(await session.run('/rewind 2'), /Git: removes branch `feat`; unstages 1 file$.*^Coverage: full$/ms)
    assert.equal(sh(session.cwd, 'git status --short; git log -1 --format=%s'), 'mine')
  })

  it('takes back a hook that the write tool made', async () => {
    const session = await open(PROJECT)
    const before = picture(session.cwd)
    await session.turn('M1', write('.git/hooks/pre-commit', 'exit 1\n'))
    assert.match(await session.run('/rewind 1'), /Git: restores `hooks\/pre-commit`.*^Coverage: full$/ms)
    assert.deepEqual(picture(session.cwd), before)
  })

  it('starts no git process for a step, nor for a recall that concerns no repository', async () => {
    const session = await open(PROJECT)
    await session.turn('M1', bash('true'))
    await scanned(session)
    writeFileSync(spyLog, '')
    await session.turn('M2', bash('echo x >x'), bash('echo y >a'))
    await session.run('/rewind 1')
    assert.equal(readFileSync(spyLog, 'utf8'), '')
    await session.turn('M3', git('git branch feat'))
    await session.run('/rewind 1')
    assert.match(readFileSync(spyLog, 'utf8'), /core\.hooksPath/)
  })
})
