import assert from 'node:assert/strict'
import { previewRows, rowText, shortfallText, sidesOf, sizeText } from '../../../host-plugin/src/protocol/index.ts'
import { conflict, plan, row } from './plans.ts'

const flat = (rows) => rows.flatMap((each) => [each, ...flat(each.children)])
const outline = (rows, indent = '') =>
  rows.flatMap(({ name, open, children }) => [indent + name, ...(open ? outline(children, `${indent}  `) : [])])
const many = (folder, count, more) => Array.from({ length: count }, (_, n) => row(`${folder}/${n}.js`, more))

describe('the rows of a preview', () => {
  it('put source first, by folder, and all that git ignores in one row', () => {
    const built = [...many('dist', 300, { ignored: true }), row('app.log', { ignored: true })]
    const source = ['src/deep/a.ts', 'src/deep/b.ts', 'test/only.ts', 'z.md'].map((label) => row(label))
    assert.deepEqual(outline(previewRows('en', plan({ rows: [...built, ...source] }))), [
      'Files',
      '  test/only.ts',
      '  z.md',
      '  src/deep/',
      '    a.ts',
      '    b.ts',
      '  Ignored by git: app.log, dist/',
    ])
  })

  it('close a large folder and put it last where git ignores nothing', () => {
    const rows = [...many('build', 300), row('src/a.ts'), row('src/b.ts')]
    assert.deepEqual(outline(previewRows('en', plan({ rows }))), [
      'Files',
      '  src/',
      '    a.ts',
      '    b.ts',
      '  build/',
    ])
  })

  it('keep source in sight beside generated files in the same folder', () => {
    const rows = [...many('src/generated', 300), row('src/a.ts')]
    assert.deepEqual(outline(previewRows('en', plan({ rows }))), ['Files', '  src/', '    a.ts', '    generated/'])
  })

  it('list each file once under unique ids, also outside the workspace', () => {
    const labels = ['/etc/a', '/etc/b', '../up/a', 'C:\\x\\y', 'a', 'a/b', 'a/c']
    const rows = [
      ...labels.map((label) => row(label)),
      conflict('a/d'),
      conflict('a/e'),
      ...many('a', 2, { ignored: true }),
    ]
    const all = flat(previewRows('en', plan({ rows })))
    const listed = all.filter(({ kind }) => kind === 'file').map(({ files }) => files[0].label)
    assert.deepEqual(listed.sort(), rows.map(({ label }) => label).sort())
    assert.equal(new Set(all.map(({ id }) => id)).size, all.length)
  })

  it('give a folder one box for its files, and move no row on a tick', () => {
    const [before, after] = [true, false].map((ticked) =>
      flat(previewRows('en', plan({ rows: [row('src/a'), row('src/b', { ticked })] }))),
    )
    assert.deepEqual(
      after.map(({ id }) => id),
      before.map(({ id }) => id),
    )
    const { keys, ticked, size } = after.find(({ kind }) => kind === 'folder')
    assert.deepEqual([keys, ticked, size], [['/w/src/a', '/w/src/b'], 'some', '1 of 2 files'])
  })

  it('put what stays first, with its badge, its reason and what to do', () => {
    const rows = [
      row('a'),
      row('big', { action: 'gap', ticked: false, obstacle: 'too-large' }),
      conflict('c', { changedBy: 'user' }),
    ]
    const files = flat(previewRows('en', plan({ rows }))).filter(({ kind }) => kind === 'file')
    assert.deepEqual(
      files.map(({ badge, name, reason, advice, keys }) => [badge, name, reason, advice, keys.length]),
      [
        ['!', 'c', 'conflict with your edit', 'It stays. Tick it to restore it anyway.', 1],
        ['?', 'big', 'not covered: over the size limit', 'Restore it from git or a backup.', 0],
        ['M', 'a', 'restore', '', 1],
      ],
    )
  })

  it('show a unit as one row with one box, and its files below it without', () => {
    const units = [{ kind: 'database', id: 'db', label: 'app.db', ticked: true, tickable: true }]
    const rows = [row('app.db', { unit: 'db' }), row('app.db-wal', { unit: 'db' })]
    const shown = previewRows('en', plan({ rows, units }))
    assert.deepEqual(outline(shown), ['Database app.db: all its files go back together'])
    assert.deepEqual(
      flat(shown).map(({ keys }) => keys),
      [['db'], [], []],
    )
  })

  it('say "your" only of what the user changed', () => {
    for (const changedBy of ['user', 'session', 'process', 'agent', undefined]) {
      const rows = [
        conflict('a', { changedBy }),
        conflict('a', { changedBy, ticked: true }),
        row('a', { action: 'merge', changedBy }),
      ]
      for (const [locale, yours] of [
        ['en', /your/],
        ['zh', /你/],
      ]) {
        const reason = shortfallText(locale, { kind: 'conflict', subjects: ['a'], tools: [] }, rows)
        for (const text of [...rows.map((each) => rowText(locale, each)), reason])
          assert.equal(yours.test(text), changedBy === 'user', text)
      }
    }
  })

  it('show no difference for a file that stays', () => {
    const stays = conflict('a')
    assert.deepEqual(sidesOf(stays).after, stays.before)
    assert.deepEqual(sidesOf({ ...stays, ticked: true }).after, stays.after)
  })

  it('give sizes in binary units', () => {
    assert.deepEqual([0, 1023, 1536, 2 ** 31].map(sizeText), ['0 B', '1023 B', '1.5 KiB', '2 GiB'])
  })
})
