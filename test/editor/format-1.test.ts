import assert from 'node:assert/strict'
import { join } from 'node:path'
import { Uri } from 'vscode'
import { Drafts } from '../../extension/src/drafts/store.ts'
import { unpack } from '../fixtures/format-1.ts'
import { PNG, scratch } from '../rig/index.ts'

describe('a draft that the first release stored', () => {
  it('opens with its edit and its image', async () => {
    const root = scratch('format')
    unpack(root, 'editor/')
    const drafts = new Drafts(Uri.file(join(root, 'editor')))
    const stored = await drafts.list('session-history')
    assert.deepEqual(await Promise.all(stored.map((draft) => drafts.content(draft))), [
      { text: 'M3, half rewritten', images: [PNG] },
    ])
    drafts.dispose()
  })
})
