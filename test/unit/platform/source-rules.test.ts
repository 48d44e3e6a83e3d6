import assert from 'node:assert/strict'
import { brokenSourceRules } from '../../../scripts/source-rules.ts'
import { workspace } from '../../rig/tree.ts'

describe('the lint of the source for other systems', () => {
  it('names each line that asks for the system outside platform/, or removes with rmSync', () => {
    const root = workspace({
      'host-plugin/src/platform/a.ts': "process.platform\nrmSync('x')",
      'host-plugin/src/engine/b.ts': "import { x } from '../platform/a.ts'\nif (process.platform) x()",
      'extension/src/c.ts': "import { platform } from 'node:os'\nconst { platform } = process",
    })
    assert.deepEqual(
      brokenSourceRules(root)
        .map((line) => line.split(': ')[0])
        .sort(),
      [
        'extension/src/c.ts:1',
        'extension/src/c.ts:2',
        'host-plugin/src/engine/b.ts:2',
        'host-plugin/src/platform/a.ts:2',
      ],
    )
  })
})
