import assert from 'node:assert/strict'
import { closeSync, openSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile, renamePath, replaceFile } from '../../host-plugin/src/platform/durable.ts'
import { isInUse } from '../../host-plugin/src/platform/in-use.ts'
import { readTexts, workspace } from '../rig/tree.ts'
import { EXCLUSIVE, holdOpen } from './holder.ts'
import '../unit/platform/files.test.ts'
import '../unit/platform/processes.test.ts'

describe('a file that a scanner holds for a moment', () => {
  const CHANGES: Record<string, [change: (path: string) => void, result: object]> = {
    renamed: [(path) => renamePath(path, `${path}.committed`), { 'a.committed': 'old' }],
    replaced: [(path) => replaceFile(path, 'new'), { a: 'new' }],
    removed: [removeFile, {}],
  }

  for (const [outcome, [change, result]] of Object.entries(CHANGES)) {
    it(`is ${outcome} once the scanner lets go`, async () => {
      const folder = workspace({ a: 'old' })
      const path = join(folder, 'a')
      const held = openSync(path, EXCLUSIVE)
      assert.throws(() => renameSync(path, `${path}.other`), { code: 'EBUSY' })
      // The scanner lets go during the first wait, so the test depends on no clock.
      const { wait } = Atomics
      Atomics.wait = () => {
        Atomics.wait = wait
        closeSync(held)
        return 'timed-out'
      }
      try {
        change(path)
      } finally {
        Atomics.wait = wait
      }
      assert.deepEqual(readTexts(folder), result)
    })
  }
})

describe('a file that another process has open', () => {
  it('counts as in use until that process ends', async () => {
    const path = join(workspace({ 'app.db': '' }), 'app.db')
    const holder = await holdOpen(path)
    assert.equal(isInUse([path]), true)
    await holder.stop()
    assert.equal(isInUse([path]), false)
  })
})
