import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { builtExtension } from '../../rig/artefacts.ts'

describe('the extension’s bundle', () => {
  it('stays under 500 kB', async () => {
    const { size } = statSync(join(await builtExtension(), 'dist', 'extension.cjs'))
    assert.ok(size < 500_000, `${size} bytes`)
  })
})
