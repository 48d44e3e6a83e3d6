import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { describe, it } from 'mocha'
import { fromFault, toFault } from '../../../host-plugin/src/engine/messages.ts'

const crossed = (error: unknown) => fromFault(structuredClone(toFault(error)))

describe('a fault that leaves the worker', () => {
  it('keeps its name and stack, and the code and stack of its cause', () => {
    try {
      readFileSync(new URL('missing', import.meta.url))
      assert.fail()
    } catch (cause) {
      const sent = new RangeError('outer', { cause })
      const got = crossed(sent)
      const inner = got.cause as NodeJS.ErrnoException
      assert.deepEqual([got.name, got.stack], ['RangeError', sent.stack])
      assert.deepEqual([inner.code, inner.stack], ['ENOENT', (cause as Error).stack])
    }
  })

  it('crosses when it is its own cause, or no error at all', () => {
    const loop = new Error('loop')
    loop.cause = loop
    assert.deepEqual([crossed(loop).message, crossed('text').message], ['loop', 'text'])
  })
})
