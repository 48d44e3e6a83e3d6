import assert from 'node:assert/strict'
import { renameSync, rmSync, utimesSync } from 'node:fs'
import { relative } from 'node:path'
import { type Desk, useDesks } from '../desk.ts'
import { manyFiles } from '../open.ts'
import { outline, recordsOf } from './support.ts'

function renamesOf(desk: Desk): string[] {
  const label = (path: string) => relative(desk.cwd, path).replaceAll('\\', '/')
  const renames = recordsOf(desk).flatMap((record) => record.renames ?? [])
  return renames.map(({ from, to }) => `${label(from)} > ${label(to)}`).sort()
}

describe("a call's record", () => {
  const open = useDesks()

  it('has the mtime that each file had before, for a command and an edit tool', async () => {
    const desk = await open({ 'a.o': 'a0', 'b.o': 'b0' })
    utimesSync(desk.path('a.o'), 1000, 1000)
    utimesSync(desk.path('b.o'), 2000, 2000)
    await desk.agent.shell({ 'a.o': 'a1', 'new.o': 'n' })
    await desk.agent.edit('b.o', 'b1')
    await desk.engine.settle(desk.agent.ref.id)
    const times = recordsOf(desk).flatMap(({ changes }) => changes.map(({ path, mtime }) => [path, mtime]))
    assert.deepEqual(Object.fromEntries(times), {
      [desk.path('a.o')]: 1e6,
      [desk.path('b.o')]: 2e6,
      [desk.path('new.o')]: undefined,
    })
  })

  it('names the outermost paths that moved, excluded folders and .git among them', async () => {
    const desk = await open({
      'a.txt': 'a',
      'copied.txt': 'c',
      'lib/deep/b.txt': 'b',
      'lib/old.txt': 'o',
      'lib/node_modules/p/index.js': 'p',
      'node_modules/q/index.js': 'q',
      'web/.git/HEAD': 'ref: refs/heads/main\n',
    })
    const move = (from: string, to: string) => renameSync(desk.path(from), desk.path(to))
    await desk.agent.shell(() => {
      desk.write({ packages: { folder: true }, 'copy.txt': 'c' })
      rmSync(desk.path('copied.txt'))
      move('a.txt', 'packages/a.txt')
      move('lib', 'packages/lib')
      move('packages/lib/old.txt', 'packages/lib/new.txt')
      move('node_modules', 'packages/node_modules')
      move('web/.git', 'web/.git.bak')
    })
    assert.deepEqual(renamesOf(desk), [
      'a.txt > packages/a.txt',
      'lib > packages/lib',
      'lib/old.txt > packages/lib/new.txt',
      'node_modules > packages/node_modules',
      'web/.git > web/.git.bak',
    ])
  })

  it('has one rename for a file that scans saw move twice, and none for one that came back', async () => {
    const desk = await open({ 'a.txt': 'a', 'b.txt': 'b' })
    await desk.agent.shell(async () => {
      for (const [from, to] of Object.entries({ 'a.txt': 'a.1', 'b.txt': 'b.1', 'a.1': 'a.2', 'b.1': 'b.txt' })) {
        renameSync(desk.path(from), desk.path(to))
        await desk.engine.prepare(desk.agent.ref)
      }
    })
    assert.deepEqual(renamesOf(desk), ['a.txt > a.2'])
  })

  it('names a folder past maxFiles that the command removed', async () => {
    const desk = await open({ 'a.txt': 'a', ...manyFiles('data', 40) }, { maxFiles: 10 })
    await desk.agent.shell(() => rmSync(desk.path('data'), { recursive: true }))
    assert.notEqual((await desk.agent.plan()).coverage.verdict, 'full')
  })

  it('lists the folders past maxFiles once, and still names them at each step', async () => {
    const desk = await open({ 'a.txt': 'a0', ...manyFiles('data', 40) }, { maxFiles: 10 })
    for (const step of [1, 2, 3]) {
      if (step === 3) await desk.restart()
      await desk.agent.send()
      await desk.agent.shell({ 'a.txt': `a${step}` })
    }
    assert.equal(recordsOf(desk).filter(({ blind }) => blind).length, 1)
    const view = await desk.agent.plan(3)
    assert.deepEqual(outline(view), ['a.txt restore', 'partial'])
    assert.deepEqual(view.coverage.reasons[0]?.subjects, ['data/'])
  })

  it('holds what a command has changed so far, for a preview while it runs', async () => {
    const desk = await open({ 'a.txt': 'a0' })
    const close = await desk.agent.open()
    desk.write({ 'a.txt': 'a1' })
    assert.equal(outline(await desk.agent.plan())[0], 'a.txt restore')
    desk.write({ 'b.txt': 'b' })
    await close()
    assert.deepEqual(outline(await desk.agent.plan()), ['a.txt restore', 'b.txt remove', 'full'])
  })
})
