import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { Project } from './project.ts'

/** `$n` differs from command to command. Many fail in the state that they meet, which is part of the test. */
const COMMANDS = [
  'echo $n >>a; git add a',
  'echo $n >f$n; git add -A',
  'echo $n >>b; git commit -am $n',
  'git add -A; git commit -m $n',
  'git commit --amend -m $n',
  'git checkout -b b$n',
  'git checkout release',
  'git checkout main',
  'git checkout -f clashing',
  'git checkout --detach',
  'git merge clashing',
  'git merge release',
  'git merge --abort',
  'git rebase clashing',
  'git add -A; git rebase --continue',
  'git rebase --abort',
  'git cherry-pick clashing',
  'git revert HEAD',
  'git reset --hard HEAD~',
  'git reset --soft HEAD~',
  'git reset',
  'echo $n >>src/c; git stash',
  'git stash pop',
  'git stash drop',
  'git rm b',
  'git tag t$n',
  'git branch -D release',
  'git branch -m m$n',
  'git config x.k$n $n',
  'git worktree add w$n',
  'git pack-refs --all',
]
const script = (command: string, n: number): string => `n=${n}; (${command}) || true`
const RUNS = {
  seed: Number(process.env.REWIND_SEED ?? 14),
  numRuns: Number(process.env.REWIND_RUNS ?? 8),
  endOnFailure: true,
}

describe('random git commands', () => {
  it('by the agent alone are all taken back, and all come again', () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.constantFrom(...COMMANDS), { minLength: 7, maxLength: 9 }), async (commands) => {
        const project = new Project()
        for (const [n, command] of commands.slice(0, 3).entries()) project.user(script(command, n))
        const before = project.picture()
        for (const [n, command] of commands.slice(3).entries()) project.agent(script(command, n + 3))
        const after = project.picture()
        assert.deepEqual(
          (await project.recall()).flatMap(({ left }) => left ?? []),
          [],
        )
        assert.deepEqual(project.picture(), before)
        await project.redo()
        assert.deepEqual(project.picture(), after)
      }),
      RUNS,
    ))

  it('by both hands lose no commit or stash of the user’s by default, and undo returns all even after a tick', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.boolean(), fc.constantFrom(...COMMANDS)), { minLength: 4, maxLength: 7 }),
        async (commands) => {
          const project = new Project()
          for (const [n, [isAgent, command]] of commands.entries())
            if (isAgent) project.agent(script(command, n))
            else project.user(`export GIT_COMMITTER_NAME=User; ${script(command, n)}`)
          const mine = (): string[] =>
            project
              .user('git log --committer=User --format=%H --all $(git stash list --format=%H)')
              .split('\n')
              .filter(Boolean)
          const [before, commits] = [project.picture(), mine()]
          await project.recall()
          assert.deepEqual(
            commits.filter((id) => !mine().includes(id)),
            [],
          )
          project.picture()
          await project.undo()
          assert.deepEqual(project.picture(), before)
          await project.force()
          project.picture()
          await project.undo()
          assert.deepEqual(project.picture(), before)
        },
      ),
      RUNS,
    ))
})
