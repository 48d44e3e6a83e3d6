import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { type Desk, nth, useDesks } from '../desk.ts'
import { manyFiles } from '../open.ts'
import { withFs } from '../store-rig.ts'

const listOf = (desk: Desk) =>
  desk.engine.listFiles(
    desk.agent.ref,
    desk.agent.messages.map(({ key }) => [key]),
  )

describe("the files in a session's list", () => {
  const open = useDesks()

  it('are counted in full, and the edits among a build are named first', async () => {
    const desk = await open({ '.gitignore': 'build/\n' })
    execFileSync('git', ['init', '-q'], { cwd: desk.cwd })
    await desk.agent.shell({ ...manyFiles('build', 5), ...manyFiles('dist', 250), 'src/a.ts': '', 'src/b.ts': '' })
    await desk.agent.send()
    await desk.agent.shell({ 'src/a.ts': '1' })
    const [build, edit] = await listOf(desk)
    assert.deepEqual([build.fileCount, build.files.length], [257, 200])
    assert.deepEqual(
      build.files.slice(0, 3).map(({ label }) => label),
      ['src/a.ts', 'src/b.ts', 'dist/0.txt'],
    )
    assert.deepEqual([edit.fileCount, nth(edit.files).label], [1, 'src/a.ts'])
    const unlisted = await desk.engine.changes(desk.agent.ref, ['message-0'], false, desk.path('build/4.txt'))
    assert.deepEqual(
      unlisted.map(({ label, ignored }) => [label, ignored]),
      [['build/4.txt', true]],
    )
  })

  it('are not read from the ledger again, until the message has changed more', async () => {
    const desk = await open()
    for (const folder of ['first', 'second']) {
      await desk.agent.shell(manyFiles(folder, 250))
      await desk.agent.send()
    }
    await desk.agent.shell(manyFiles('third', 250))
    const counts = async () => (await listOf(desk)).map(({ fileCount }) => fileCount)
    assert.deepEqual(await counts(), [250, 250, 250])
    const refuse = (open, path, ...rest) =>
      String(path).startsWith(desk.layout.ledgers) ? assert.fail('The ledger was read.') : open(path, ...rest)
    assert.deepEqual(await withFs('openSync', refuse, counts), [250, 250, 250])
    await desk.agent.shell({ 'third/0.txt': 'changed', another: '' })
    assert.deepEqual(await counts(), [250, 250, 251])
  })
})
