import assert from 'node:assert/strict'
import fs from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { afterEach, describe, it } from 'mocha'
import { fsPath } from '../../../../host-plugin/src/platform/paths.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { readTree, type Tree, writeTree } from '../../../rig/tree.ts'
import { closeAll, restarted, scanned } from '../open.ts'
import { later, type Rig, withFs } from '../store-rig.ts'

const remove = (path: string): void => fs.rmSync(path, { recursive: true, force: true })
const write = (tree: Tree) => (rig: Rig) => writeTree(rig.root, tree)
const replace = (name: string, tree: Tree) => (rig: Rig) => {
  remove(rig.at(name))
  writeTree(rig.root, tree)
}

type Case = [name: string, tree: Tree, change: (rig: Rig) => void, differences: string[], excluded?: string[]]

const CASES: Case[] = [
  [
    'the same size with the mtime put back',
    { a: 'one' },
    (rig) => {
      const { atime, mtime } = fs.statSync(rig.at('a'))
      fs.writeFileSync(rig.at('a'), 'two')
      fs.utimesSync(rig.at('a'), atime, mtime)
    },
    ['a: one > two'],
  ],
  ['nothing in a rewrite of the same bytes', { a: '1' }, write({ a: '1' }), []],
  ['line endings', { '.gitattributes': '* text=auto', a: '1\r\n' }, write({ a: '1\n' }), ['a: 1\r\n > 1\n']],
  [
    'ignored files',
    { '.gitignore': '.env', '.env': '1' },
    replace('.env', { '.gitignore': '' }),
    ['.env: 1 > absent', '.gitignore: .env > '],
  ],
  [
    'a nested repository without its .git',
    { 'r/.git/HEAD': '1', 'r/a': '1' },
    write({ 'r/.git/HEAD': '2', 'r/a': '2' }),
    ['r/a: 1 > 2'],
  ],
  [
    'empty folders',
    { a: { folder: true } },
    replace('a', { b: { folder: true } }),
    ['a: folder > absent', 'b: absent > folder'],
  ],
  ['a file that becomes a folder', { a: '1' }, replace('a', { 'a/b': '2' }), ['a/b: absent > 2', 'a: 1 > folder']],
  ['a folder that becomes a file', { 'a/b': '1' }, replace('a', { a: '2' }), ['a/b: 1 > absent', 'a: folder > 2']],
  [
    'a name that changes case',
    { a: '1' },
    (rig) => fs.renameSync(rig.at('a'), rig.at('A')),
    ['A: absent > 1', 'a: 1 > absent'],
  ],
  ['a root that is removed', { a: '1' }, (rig) => remove(rig.root), ['.: folder > absent', 'a: 1 > absent']],
  ['a root that is made anew', { a: '1' }, replace('.', { b: '2' }), ['a: 1 > absent', 'b: absent > 2']],
  [
    'a write through a new hard link',
    { 'd/a': '1' },
    (rig) => {
      fs.linkSync(rig.at('d/a'), rig.at('b'))
      fs.writeFileSync(rig.at('b'), '2')
    },
    ['b: absent > 2', 'd/a: 1 > 2'],
  ],
  [
    'source under a common name',
    { 'dist/a': '1', 'target/a': '1', 'venv/a': '1' },
    write({ 'dist/a': '2', 'target/a': '2', 'venv/a': '2' }),
    ['dist/a: 1 > 2', 'target/a: 1 > 2', 'venv/a: 1 > 2'],
  ],
  [
    'only a mention of dependencies',
    { 'node_modules/a': '1' },
    write({ 'node_modules/b': '1', 'v/pyvenv.cfg': '' }),
    [],
    ['node_modules', 'v'],
  ],
  [
    'no more than a mention of the folders that come with the tag of a cache',
    { 't/a': '1', 't/b': '1' },
    write({ 't/CACHEDIR.TAG': '', 't/b': '2', 't/c/d': '1' }),
    ['t/CACHEDIR.TAG: absent > ', 't/b: 1 > 2'],
    ['t/c'],
  ],
  [
    'no new files in a folder that stops being a cache',
    { 't/CACHEDIR.TAG': '', 't/a': '1' },
    replace('t/CACHEDIR.TAG', {}),
    ['t/a: not-seen > 1'],
    ['t'],
  ],
]

if (process.platform === 'linux') {
  CASES.push(
    [
      'a mode alone',
      { a: { bytes: '1', mode: 0o644 } },
      (rig) => fs.chmodSync(rig.at('a'), 0o600),
      ['a: 1 > 1 (private)'],
    ],
    ['a new target', { a: { link: 'x' } }, replace('a', { a: { link: 'y' } }), ['a: link to x > link to y']],
    [
      'a folder that becomes a link',
      { 'a/x': '1', 'b/x': '2' },
      replace('a', { a: { link: 'b' } }),
      ['a/x: 1 > absent', 'a: folder > link to b'],
    ],
    [
      'a name that is not UTF-8',
      {},
      (rig) => fs.writeFileSync(fsPath(rig.at('中\udcff')), '1'),
      ['中\udcff: absent > 1'],
    ],
  )
}

const anyPath = fc
  .array(fc.constantFrom('a', 'b', 'dist', 'c.png'), { minLength: 1, maxLength: 3 })
  .map((names) => join(...names))
const ACTIONS: Record<string, (rig: Rig, path: string, other: string, n: number) => unknown> = {
  write: (rig, path, _, n) => writeTree(rig.root, { [path]: String(n) }),
  mkdir: (rig, path) => fs.mkdirSync(rig.at(path), { recursive: true }),
  remove: (rig, path) => remove(rig.at(path)),
  move: (rig, path, other) => fs.renameSync(rig.at(path), rig.at(other)),
  symlink: (rig, path, _, n) => fs.symlinkSync(`nowhere/${n}`, rig.at(path)),
  chmod: (rig, path, _, n) => fs.chmodSync(rig.at(path), 0o700 + n),
}

for (const how of ['scan', 'refresh'] as const) {
  describe(`a ${how} reports`, () => {
    afterEach(closeAll)

    for (const [name, tree, change, differences, excluded = []] of CASES) {
      for (const isRestart of [false, true]) {
        it(isRestart ? `${name}, straight after the first scan of a restart` : name, async () => {
          const rig = isRestart ? await restarted(await scanned(tree)) : await scanned(tree)
          await later(1000, () => rig.baseline[isRestart ? 'refresh' : 'scan']())
          change(rig)
          assert.deepEqual(
            (await rig.changes(how)).filter((line) => line !== '.: folder > folder'),
            differences,
          )
          assert.deepEqual(rig.excluded.sort(), excluded)
          assert.deepEqual(await rig.changes(), [])
        })
      }
    }

    it('a write through a hard link outside the tree', async () => {
      const rig = await scanned({ a: '1' })
      const outside = join(scratch(), 'twin')
      fs.linkSync(rig.at('a'), outside)
      await rig.baseline.scan()
      fs.writeFileSync(outside, '2')
      assert.deepEqual(await rig.changes(how), ['a: 1 > 2'])
    })

    it('differences that lead from each reading of a random tree to the next', async () => {
      const action = fc.tuple(
        fc.constantFrom('write', 'write', 'observe', ...Object.keys(ACTIONS)),
        anyPath,
        anyPath,
        fc.nat(7),
      )
      const rounds = fc.array(fc.array(action, { maxLength: 8, size: 'max' }), { minLength: 8, maxLength: 8 })
      const property = fc.asyncProperty(
        rounds,
        fc.constantFrom(0, 1000),
        fc.nat(4),
        fc.nat(7),
        async (all, ahead, pace, restart) => {
          let rig = await scanned({ 'a/a/a': '1', 'a/b': '2', 'b/a': '3' })
          let model = readTree(rig.root)
          for (const [number, round] of all.map((actions) => [...actions]).entries()) {
            const act = (): void => {
              const [kind, path, other, n] = round.shift() as (typeof round)[number]
              try {
                ACTIONS[kind]?.(rig, path, other, n)
              } catch (error) {
                assert.match(String((error as NodeJS.ErrnoException).code), /^E[A-Z]+$/)
              }
            }
            // Some changes come right after a scan's look at a path, and the rest before the next scan.
            let looks = 0
            const racing = (real: (...args: unknown[]) => unknown, ...args: unknown[]): unknown => {
              const stat = real(...args)
              if (++looks % pace === 0 && round[0] && round[0][0] !== 'observe') act()
              return stat
            }
            if (number === restart) {
              // A first scan reports nothing, so the next differences start from the disk as it is after that scan's races.
              rig = await restarted(rig)
              await withFs('lstatSync', racing, () => later(1000, () => rig.baseline.refresh()))
              await later(1000, () => rig.baseline.refresh())
              rig.differences = []
              model = readTree(rig.root)
            } else if (pace) await withFs('lstatSync', racing, () => later(ahead, () => rig.baseline.scan()))
            while (round[0]) {
              if (round[0][0] === 'observe') rig.baseline.observe(rig.at(round[0][1]))
              act()
            }
            await later(ahead, () => rig.baseline[how]())
            for (const { path, before, after } of rig.differences.splice(0)) {
              const [from, to] = [before, after].map((state) => {
                assert.notEqual(state.kind, 'unheld')
                if (state.kind === 'file') return { bytes: rig.content.read(state.hash) as Buffer, mode: state.mode }
                if (state.kind === 'folder') return { folder: true as const, mode: state.mode }
                return state.kind === 'link' ? { link: state.target } : undefined
              })
              assert.deepEqual(from, model[rig.label(path)])
              assert.notDeepEqual(from, to)
              if (to) model[rig.label(path)] = to
              else delete model[rig.label(path)]
            }
            assert.deepEqual(model, readTree(rig.root))
          }
          closeAll()
        },
      )
      await fc.assert(property, { seed: 7, numRuns: 150 })
    })
  })
}
