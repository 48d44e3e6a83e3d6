import assert from 'node:assert/strict'
import fs from 'node:fs'
import { afterEach, describe, it } from 'mocha'
import { identityOf } from '../../../../host-plugin/src/platform/identity.ts'
import { closeAll, scanned } from '../open.ts'

for (const how of ['scan', 'refresh'] as const) {
  describe(`what a ${how} tells of a rename`, () => {
    afterEach(closeAll)

    it('gives the removal and the arrival one identity, and the old mtime', async () => {
      const rig = await scanned({ a: '1' })
      const stat = fs.lstatSync(rig.at('a'))
      fs.renameSync(rig.at('a'), rig.at('b'))
      await rig.baseline[how]()
      const seen = rig.differences.map((d) => [rig.label(d.path), d.beforeId, d.afterId, d.beforeMtimeMs])
      assert.deepEqual(seen.sort(), [
        ['a', identityOf(stat), undefined, stat.mtimeMs],
        ['b', undefined, identityOf(stat), undefined],
      ])
    })

    it('follows excluded folders and repositories inside a folder that moves', async () => {
      const rig = await scanned({ 'lib/.git/HEAD': '1', 'lib/node_modules/a': '1', 'tree/.git': 'gitdir: x' })
      const [git, modules] = ['lib/.git', 'lib/node_modules'].map((name) => identityOf(fs.lstatSync(rig.at(name))))
      fs.renameSync(rig.at('lib'), rig.at('pkg'))
      await rig.baseline[how]()
      assert.deepEqual(rig.uncovered.map((c) => [rig.label(c.path), c.kind, c.beforeId, c.afterId]).sort(), [
        ['lib/.git', 'version-control', git, undefined],
        ['lib/node_modules', 'excluded', modules, undefined],
        ['pkg/.git', 'version-control', undefined, git],
        ['pkg/node_modules', 'excluded', undefined, modules],
      ])
      assert.deepEqual([...rig.baseline.gitEntries].map((path) => rig.label(path)).sort(), ['pkg/.git', 'tree/.git'])
    })

    it('says nothing of work inside a repository', async () => {
      const rig = await scanned({ '.git/HEAD': '1' })
      fs.writeFileSync(rig.at('.git/index'), '1')
      assert.deepEqual([await rig.changes(how), rig.uncovered, rig.excluded], [[], [], []])
    })
  })
}
