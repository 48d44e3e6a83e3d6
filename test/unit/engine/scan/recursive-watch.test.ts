import assert from 'node:assert/strict'
import { EventEmitter } from 'node:events'
import { join } from 'node:path'
import { describe, it } from 'mocha'
import { TouchedPaths } from '../../../../host-plugin/src/engine/scan/touched-paths.ts'
import { Folder } from '../../../../host-plugin/src/engine/scan/tree.ts'
import { prefixOf } from '../../../../host-plugin/src/platform/paths.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { withFs } from '../store-rig.ts'

type Listener = (type: string, name: Buffer | null) => void

/** Gives what is taken after a recursive watch has told of these names. The cookie's watch is real. */
async function takenAfter(names: (string | null)[], delay?: 'until after the cookie') {
  const root = scratch()
  const touched = new TouchedPaths(root, scratch(), true)
  let tell: Listener | undefined
  let late: (() => void) | undefined
  const watch = (real: (...args: unknown[]) => unknown, path: unknown, options: unknown, listener: unknown) => {
    if (path !== root) {
      return real(path, options, (...event: Parameters<Listener>) => {
        ;(listener as Listener)(...event)
        if (late) setImmediate(late)
        late = undefined
      })
    }
    assert.equal((options as { recursive: boolean }).recursive, true)
    tell = listener as Listener
    return Object.assign(new EventEmitter(), { close() {} })
  }
  return withFs('watch', watch, async () => {
    for (const path of [root, join(root, 'src')]) touched.watch(new Folder(path, prefixOf(path), false))
    await touched.take()
    const tellAll = () => {
      for (const name of names) tell?.('rename', name === null ? null : Buffer.from(join(name)))
    }
    if (delay) late = tellAll
    else tellAll()
    const taken = await touched.take()
    touched.close()
    return taken && [...taken].map((path) => path.slice(root.length + 1))
  })
}

// On macOS so small a tree is not watched.
if (process.platform !== 'darwin') {
  describe('a recursive watch', () => {
    it('names each touched path, and no more than the top of a folder that is new or not covered', async () => {
      const names = ['src/a', 'node_modules/x/y', 'node_modules/z', 'src/new/deep/b']
      assert.deepEqual(await takenAfter(names), [join('src', 'a'), 'node_modules', join('src', 'new')])
    })

    it('waits for the events that come just after the cookie', async () => {
      assert.deepEqual(await takenAfter(['a'], 'until after the cookie'), ['a'])
    })

    it('names nothing after an overflow, a short name or a long burst', async () => {
      for (const names of [['a', null], ['LONGNA~1.TXT'], Array(70_000).fill('a')])
        assert.equal(await takenAfter(names), undefined)
    })
  })
}
