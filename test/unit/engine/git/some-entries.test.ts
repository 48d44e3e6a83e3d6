import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { IndexFile } from '../../../../host-plugin/src/engine/git/index-file.ts'
import { Objects } from '../../../../host-plugin/src/engine/git/objects.ts'
import { openGit } from '../../../../host-plugin/src/engine/git/run.ts'
import { fsPath } from '../../../../host-plugin/src/platform/paths.ts'
import { workspace } from '../../../rig/tree.ts'
import { GIT_ENV } from './shell.ts'

const env = { ...process.env, ...GIT_ENV }
/** Git's id of the empty file. */
const ENTRY = '100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391 0'
/** Names that git could take for a pattern or an option, and on Linux a decomposed accent and GBK. */
const NAMES = [
  ...['a/[b]', 'a/b', '-r', '文 档'],
  ...(process.platform === 'linux' ? [':(top)x', 'a/*', 'e\u0301', '\udcd6\udcd0'] : []),
]

describe('asking for some entries of a repository', () => {
  for (const format of ['--index-version=2', '--index-version=4', '--split-index']) {
    it(`finds each name in a commit, and in an index with ${format}`, async () => {
      const cwd = workspace({ 'a/other': '' })
      for (const name of NAMES) writeFileSync(fsPath(join(cwd, name)), '')
      const commit = ['commit', '-qm', 'a']
      for (const args of [['init', '-q'], ['add', '-A'], commit, ['update-index', format]])
        execFileSync('git', args, { cwd, env })
      const gitDir = join(cwd, '.git')
      for (const name of NAMES) {
        const objects = new Objects(await openGit(gitDir))
        assert.equal((await objects.tree('HEAD', new Set([name, 'missing']))).get(name), ENTRY, name)
        assert.deepEqual([...new IndexFile(gitDir, 20).entries([name, 'missing'])], [[name, ENTRY]])
      }
    })
  }
})
