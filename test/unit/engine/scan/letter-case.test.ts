import assert from 'node:assert/strict'
import fs from 'node:fs'
import { join, relative, sep } from 'node:path'
import { afterEach, describe, it } from 'mocha'
import { closeAll, scanned } from '../open.ts'
import { later, type Rig, withFs } from '../store-rig.ts'

/** Runs `task` as if the disk under the root ignored case. */
function ignoringCase<T>({ root }: Rig, task: () => T | Promise<T>): Promise<T> {
  const spelled = (folder: string, name: string): string => {
    const names = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder) : []
    return join(folder, names.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name)
  }
  const wrap = (real: (...args: unknown[]) => unknown, path: unknown, ...rest: unknown[]) =>
    real(
      String(path).startsWith(root + sep) ? relative(root, String(path)).split(sep).reduce(spelled, root) : path,
      ...rest,
    )
  return withFs('lstatSync', wrap, () => withFs('openSync', wrap, task))
}

const LOOKS: Record<string, (rig: Rig) => unknown> = {
  'a scan': (rig) => later(120_000, () => rig.baseline.scan()),
  'a refresh': (rig) => rig.baseline.refresh(),
  'a look at each path': (rig) =>
    ['button.ts', 'Button.ts', 'ui/a', 'UI/a'].map((name) => rig.baseline.observe(rig.at(name))),
}

describe('on a disk that ignores case', () => {
  afterEach(closeAll)

  for (const [name, look] of Object.entries(LOOKS)) {
    it(`${name} reports a change of case as a removal and an arrival`, async () => {
      const rig = await scanned({ 'button.ts': '1', 'ui/a': '1' })
      fs.renameSync(rig.at('button.ts'), rig.at('Button.ts'))
      fs.renameSync(rig.at('ui'), rig.at('UI'))
      await ignoringCase(rig, () => look(rig))
      const seen = rig.differences.splice(0).map(({ path, after }) => `${rig.label(path)} ${after.kind}`)
      const expected = ['Button.ts file', 'UI folder', 'UI/a file', 'button.ts absent', 'ui absent', 'ui/a absent']
      assert.deepEqual([seen.sort(), await ignoringCase(rig, () => rig.changes())], [expected, []])
    })
  }
})
