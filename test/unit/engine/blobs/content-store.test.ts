import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { appendFileSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { afterEach, describe, it } from 'mocha'
import { folderBytes } from '../../../../host-plugin/src/platform/io.ts'
import { fromBytes, fsPath, isInside } from '../../../../host-plugin/src/platform/paths.ts'
import { workspace } from '../../../rig/tree.ts'
import { closeAll, open } from '../open.ts'
import { failWith, noise, type Rig, withFs } from '../store-rig.ts'

const fileOf = ({ content }: Rig, suffix: string): string =>
  join(content.folder, readdirSync(content.folder).find((name) => name.endsWith(suffix)) as string)

describe('paths', () => {
  it('carries any bytes through a string', () => {
    const roundTrip = (bytes: Uint8Array): boolean => Buffer.from(fsPath(fromBytes(Buffer.from(bytes)))).equals(bytes)
    fc.assert(fc.property(fc.uint8Array(), roundTrip), { seed: 1, numRuns: 2000 })
    assert.ok(roundTrip(Buffer.concat([Buffer.from('💀中'), Buffer.of(0x80)])))
  })

  it('does not take a sibling with a longer name to be inside', () => {
    const inside = ['a', join('a', 'b'), 'ab'].map((name) => isInside(join('/', 'a'), join('/', name)))
    assert.deepEqual(inside, [true, true, false])
  })
})

describe('the content store', () => {
  afterEach(closeAll)

  it('returns bytes of any length under their SHA-256, also to a store that was open before', () => {
    const rig = open(workspace())
    const other = open(rig.root, {}, rig.home)
    assert.equal(other.content.has('ab'.repeat(32)), false)
    for (const length of [0, 1, 131_072, 131_073, 1 << 20, (1 << 20) + 1, 3 << 20]) {
      const bytes = noise(length, length)
      const hash = rig.content.put(bytes)
      assert.equal(hash, createHash('sha256').update(bytes).digest('hex'))
      assert.ok(rig.content.read(hash)?.equals(bytes))
      rig.content.sync()
      assert.ok(other.content.read(hash)?.equals(bytes))
    }
  })

  it('stores only the new end of a large file that grew', () => {
    const rig = open(workspace({ log: noise(1, 8 << 20) }))
    rig.content.capture(rig.at('log'))
    appendFileSync(rig.at('log'), 'more')
    const state = rig.content.capture(rig.at('log'))
    assert.ok(state.kind === 'file' && rig.content.read(state.hash)?.equals(readFileSync(rig.at('log'))))
    assert.ok(folderBytes(rig.home) < 8.1 * 2 ** 20)
  })

  it('names what it cannot hold, and never calls it absent', async () => {
    const rig = open(workspace({ big: '12345', locked: '1' }), { maxFileBytes: 4 })
    const why = (name: string): string => {
      const state = rig.content.capture(rig.at(name))
      return state.kind === 'unheld' ? state.why : state.kind
    }
    assert.deepEqual(['big', 'none', 'big/below'].map(why), ['too-large', 'absent', 'absent'])
    for (const call of ['openSync', 'lstatSync'] as const) {
      assert.equal(
        await withFs(
          call,
          () => failWith('EACCES'),
          () => why('locked'),
        ),
        'unreadable',
      )
    }
  })

  it('reads again when the file changes during the read', async () => {
    const rig = open(workspace({ a: 'old' }))
    let calls = 0
    const state = await withFs(
      'fstatSync',
      (real, ...args) => {
        if (calls++ === 0) writeFileSync(rig.at('a'), 'newer')
        return real(...args)
      },
      () => rig.content.capture(rig.at('a')),
    )
    assert.equal(state.kind === 'file' && `${rig.content.read(state.hash)}`, 'newer')
  })

  for (const suffix of ['.pack', '.index']) {
    it(`gives the right bytes or none wherever a ${suffix} file is damaged or torn, and stores them afresh`, () => {
      const blobs = ['one', 'two', 'three'].map((text) => Buffer.from(text))
      for (let at = 0, size = 1; at < size; at += 5) {
        for (const isTorn of [false, true]) {
          const rig = open(workspace())
          const hashes = blobs.map((bytes) => rig.content.put(bytes))
          rig.close()
          const file = fileOf(rig, suffix)
          const stored = readFileSync(file)
          size = stored.length
          stored.writeUInt8(stored.readUInt8(at) ^ 0x91, at)
          if (isTorn) truncateSync(file, at)
          else writeFileSync(file, stored)
          const { content } = open(rig.root, {}, rig.home)
          const read = hashes.map((hash) => content.read(hash))
          assert.ok(read.includes(undefined))
          assert.deepEqual(
            read,
            hashes.map((hash, i) => (content.has(hash) ? blobs[i] : undefined)),
          )
          for (const bytes of blobs) content.put(bytes)
          assert.deepEqual(
            hashes.map((hash) => content.read(hash)),
            blobs,
          )
          closeAll()
        }
      }
    })
  }

  it('does not share a damaged blob that nobody has read', () => {
    const rig = open(workspace())
    const hash = rig.content.put(noise(1, 1000))
    rig.content.sync()
    writeFileSync(fileOf(rig, '.pack'), 'xxxx', { flag: 'r+' })
    rig.content.put(noise(1, 1000))
    assert.deepEqual(rig.content.read(hash), noise(1, 1000))
  })

  it('loses nothing that it handed out, whichever write finds the disk full', async () => {
    for (let failing = 1, failed = true; failed; failing++) {
      const rig = open(workspace())
      const kept = new Map<string, Buffer>()
      let writes = 0
      const work = (): void => {
        for (const bytes of [1, 2, 3].map((seed) => noise(seed, 100_000))) kept.set(rig.content.put(bytes), bytes)
        rig.content.sync()
      }
      const write = (real: (...args: unknown[]) => unknown, ...args: unknown[]): unknown =>
        ++writes >= failing ? failWith('ENOSPC') : real(...args)
      failed = await withFs('writeSync', write, work).then(
        () => false,
        (error) => error.code === 'ENOSPC',
      )
      assert.ok(failed || failing > 5)
      rig.content.sync()
      const { content } = open(rig.root, {}, rig.home)
      for (const [hash, bytes] of kept) assert.ok(content.read(hash)?.equals(bytes))
    }
  })

  it('stops claiming bytes that the system failed to make durable', async () => {
    const { content } = open(workspace())
    const hash = content.put(Buffer.from('a'))
    await assert.rejects(
      withFs(
        'fdatasyncSync',
        () => failWith('EIO'),
        () => content.sync(),
      ),
      /EIO/,
    )
    assert.equal(content.has(hash), false)
    assert.equal(`${content.read(content.put(Buffer.from('a')))}`, 'a')
  })

  if (process.platform !== 'win32') {
    it('does not wait on a FIFO', () => {
      const rig = open(workspace())
      execFileSync('mkfifo', [rig.at('pipe')])
      assert.partialDeepStrictEqual(rig.content.capture(rig.at('pipe')), { kind: 'unheld', why: 'special' })
    })

    it('keeps every file to its owner', async () => {
      const rig = open(workspace({ a: '1' }))
      await rig.baseline.scan()
      rig.baseline.save()
      const modes = readdirSync(rig.home, { recursive: true }).map((name) => statSync(join(rig.home, `${name}`)).mode)
      assert.deepEqual(new Set(modes), new Set([0o040700, 0o100600]))
    })
  }
})
