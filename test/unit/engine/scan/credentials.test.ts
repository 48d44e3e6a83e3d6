import assert from 'node:assert/strict'
import { join } from 'node:path'
import { afterEach, describe, it } from 'mocha'
import { sha256 } from '../../../../host-plugin/src/engine/blobs/blobs.ts'
import { Credentials } from '../../../../host-plugin/src/engine/blobs/credentials.ts'
import { workspace, writeTree } from '../../../rig/tree.ts'
import { closeAll, open, scanned } from '../open.ts'
import { later, noise, type Rig, touchedBy } from '../store-rig.ts'

const HOME = { '.ssh/id_ed25519': 'key', '.aws/credentials': 'secret', 'app/.env': 'env' }
const stored = (rig: Rig, ...texts: string[]) => texts.map((text) => rig.content.has(sha256(Buffer.from(text))))

describe('credentials', () => {
  afterEach(closeAll)

  it('are known by whole names, at any depth and in any case', () => {
    const has = (path: string) => new Credentials([]).has(join('/', path))
    const yes = ['a/.SSH/x/y', 'home/me/.npmrc', 'a/keys/id_rsa', 'a/Library/Application Support/Google/Chrome/x']
    const no = ['a/.sshd/x', 'a/x.ssh/y', 'home/me/app/.npmrc', 'a/id_rsa.pub', 'a/.env', 'a/.docker/Dockerfile']
    assert.deepEqual([...yes, ...no].filter(has), yes)
  })

  it('are never opened, and a change to one is reported by its metadata', async () => {
    const rig = open(workspace(HOME))
    const opened = await touchedBy(rig, 'openSync', async () => {
      await rig.baseline.scan()
      writeTree(rig.root, { '.aws/credentials': 'another', '.netrc': 'password' })
      assert.deepEqual(await rig.changes(), [
        '.aws/credentials: credential > credential',
        '.netrc: absent > credential',
      ])
      const key = rig.at('.ssh/id_ed25519')
      for (const state of [rig.baseline.observe(key), rig.content.capture(key), rig.content.identify(key)])
        assert.equal(state?.kind === 'unheld' && state.why, 'credential')
    })
    assert.deepEqual([opened, stored(rig, 'key', 'env')], [['app/.env'], [false, true]])
  })

  it('are stored once a pattern that names them takes them back', async () => {
    const rig = await scanned(HOME, { exclude: ['!.aws', '!*/', '!*'] })
    assert.deepEqual(stored(rig, 'secret', 'key'), [true, false])
  })

  for (const isOpen of [false, true]) {
    it(`that were stored earlier are dropped from records and from ${isOpen ? 'an open' : 'a closed'} baseline`, async () => {
      const first = await scanned({ ...HOME, big: noise(1, 5 << 20) }, { exclude: ['!.ssh', '!.aws'] })
      await later(1000, () => first.baseline.save())
      assert.deepEqual(stored(first, 'key', 'secret'), [true, true])
      first.close()
      const rig = open(isOpen ? first.root : workspace(), {}, first.home)
      rig.records = [{ time: Date.now(), hashes: [sha256(Buffer.from('secret'))], path: first.at('.aws/credentials') }]
      await rig.baseline.scan()
      await rig.cleanUp()
      assert.deepEqual(stored(rig, 'key', 'secret', 'env'), [false, false, true])
    })
  }
})
