import assert from 'node:assert/strict'
import { appendFileSync, statSync } from 'node:fs'
import { type Desk, useDesks } from '../desk.ts'
import { openFor, outline } from './support.ts'

const append = (desk: Desk, name: string) => appendFileSync(desk.path(name), `${performance.now()}\n`)

/** A window of a command with this text, in which `change` happens. */
async function during(desk: Desk, text: string, change: () => unknown): Promise<void> {
  const close = await openFor(desk, text)
  change()
  await close()
}

describe('a path that changes again and again', () => {
  const open = useDesks()

  /** The first message has started a job. */
  async function serving(tree: Record<string, string>, command = 'npm run dev'): Promise<Desk> {
    const desk = await open(tree)
    await (await openFor(desk, command))(true)
    return desk
  }

  it("is the job's log in a later command too, and one tick takes it all back", async () => {
    const desk = await serving({ 'dev.log': 'old\n', 'a.txt': 'a0' })
    append(desk, 'dev.log')
    await desk.agent.send()
    await during(desk, 'make; tail dev.log', () => [append(desk, 'dev.log'), desk.write({ 'a.txt': 'a1' })])
    append(desk, 'dev.log')
    assert.deepEqual(outline(await desk.agent.plan(1)), ['a.txt restore', 'full'])
    await during(desk, 'make', () => append(desk, 'dev.log'))
    assert.deepEqual(outline(await desk.agent.recall(1)), ['a.txt restore', 'full'])
    await desk.engine.jobsEnded(desk.agent.ref.id)
    assert.deepEqual(outline(await desk.agent.plan(0)), ['dev.log uncertain (left)', 'partial'])
    await desk.agent.recall(0, { tick: [desk.path('dev.log')] })
    assert.deepEqual(desk.texts(), { 'dev.log': 'old\n', 'a.txt': 'a0' })
  })

  it("is a watcher's output in a folder of build output, unless the command names it", async () => {
    const desk = await serving({ 'dist/a.js': '0', 'dist/b.js': '0' })
    for (const version of ['1', '2']) {
      desk.write({ 'dist/a.js': version, 'dist/b.js': version })
      await desk.agent.send()
    }
    await during(desk, 'minify dist/b.js', () => desk.write({ 'dist/a.js': '3', 'dist/b.js': '3' }))
    assert.deepEqual(outline(await desk.agent.plan(2)), ['dist/b.js restore', 'full'])
  })

  it("is the job's wherever it lies, if it goes on being rewritten at a program's pace", async () => {
    const desk = await serving({ 'status.json': '' })
    const rewrite = () => desk.write({ 'status.json': crypto.randomUUID() })
    rewrite()
    await desk.agent.send()
    const timer = setInterval(rewrite, 20)
    await during(desk, 'make', () => [rewrite(), desk.write({ 'a.txt': 'a' })]).finally(() => clearInterval(timer))
    assert.deepEqual(outline(await desk.agent.plan(1)), ['a.txt remove', 'full'])
  })

  it("stays a command's where the user has edited it in a terminal, however often", async () => {
    const desk = await serving({ 'a.js': '0' })
    for (const text of ['1 0', '2 1 0', '3 2 1 0']) {
      desk.write({ 'a.js': text })
      await desk.agent.send()
    }
    await during(desk, 'prettier --write .', () => desk.write({ 'a.js': '3, 2, 1, 0' }))
    assert.deepEqual(outline(await desk.agent.recall(3)), ['a.js restore', 'full'])
    assert.deepEqual(desk.texts(), { 'a.js': '3 2 1 0' })
  })

  it("stays a command's append where the user's edit before it only made the file longer", async () => {
    const desk = await open({ 'a.js': '1\n3\n' })
    desk.write({ 'a.js': '1\n2\n3\n' })
    await during(desk, './generate', () => append(desk, 'a.js'))
    assert.deepEqual(outline(await desk.agent.plan()), ['a.js restore', 'full'])
  })

  it("may be a later job's if it begins to keep changing only once that runs", async () => {
    const desk = await serving({ 'data.csv': '' })
    append(desk, 'data.csv')
    await desk.agent.send()
    await (await openFor(desk, 'node import.js'))(true)
    append(desk, 'data.csv')
    assert.deepEqual(outline(await desk.agent.plan(1)), ['data.csv uncertain (left)', 'partial'])
  })

  it("stays a command's where that sends its own output there", async () => {
    const desk = await serving({ 'dev.log': '' }, 'while true; do date >> dev.log; sleep 1; done')
    append(desk, 'dev.log')
    await desk.agent.send()
    await during(desk, 'echo marker >> dev.log', () => append(desk, 'dev.log'))
    assert.deepEqual(outline(await desk.agent.plan(1)), ['dev.log restore', 'full'])
  })

  it("is surely the job's only at its first change where the job's command writes it once", async () => {
    const desk = await serving({}, 'echo 3000 > port.txt; echo draft > notes.txt; npm run dev')
    desk.write({ 'port.txt': '3000', 'notes.txt': 'draft' })
    await desk.agent.send()
    desk.write({ 'notes.txt': 'mine' })
    await desk.engine.jobsEnded(desk.agent.ref.id)
    assert.equal((await desk.agent.recall()).coverage.verdict, 'partial')
    assert.deepEqual(desk.texts(), { 'notes.txt': 'mine' })
  })

  it("is not surely the job's once the job has written the bytes that were there", async () => {
    const desk = await serving({ 'port.txt': '3000' }, 'echo 3000 > port.txt; npm run dev')
    const { ctimeMs } = statSync(desk.path('port.txt'))
    while (statSync(desk.path('port.txt')).ctimeMs === ctimeMs) desk.write({ 'port.txt': '3000' })
    await desk.agent.plan()
    desk.write({ 'port.txt': '4000' })
    assert.deepEqual(outline(await desk.agent.plan()), ['port.txt uncertain (left)', 'partial'])
  })

  for (const when of ['before', 'after']) {
    it(`is uncertain in a command where the user's own server also appends ${when} it`, async () => {
      const desk = await open({ 'dev.log': 'old\n' })
      if (when === 'before') append(desk, 'dev.log')
      await during(desk, 'sleep 3', () => append(desk, 'dev.log'))
      if (when === 'after') append(desk, 'dev.log')
      assert.deepEqual(outline(await desk.agent.plan()), ['dev.log uncertain (left)', 'partial'])
    })
  }
})
