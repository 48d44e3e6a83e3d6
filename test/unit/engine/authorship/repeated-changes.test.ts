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
    assert.deepEqual(outline(await desk.agent.plan(1)), ['a.txt restore', 'dev.log uncertain (left)', 'partial'])
    append(desk, 'dev.log')
    assert.deepEqual(outline(await desk.agent.recall(1)), ['a.txt restore', 'full'])
    await desk.engine.jobsEnded(desk.agent.ref.id)
    assert.deepEqual(outline(await desk.agent.plan(0)), ['dev.log uncertain (left)', 'partial'])
    await desk.agent.recall(0, { tick: [desk.path('dev.log')] })
    assert.deepEqual(desk.texts(), { 'dev.log': 'old\n', 'a.txt': 'a0' })
  })

  /** A job runs, and `change` has happened twice outside the calls. The newest message has the index 2. */
  async function changedTwice(tree: Record<string, string>, change: (desk: Desk) => void): Promise<Desk> {
    const desk = await serving(tree)
    for (let times = 0; times < 2; times++) {
      change(desk)
      await desk.agent.send()
    }
    return desk
  }

  const build = (desk: Desk) => desk.write({ 'dist/a.js': crypto.randomUUID() })

  it("stays a command's build output, however often the user has built it while a job ran", async () => {
    const desk = await changedTwice({ 'dist/a.js': '0' }, build)
    const built = desk.texts()
    await during(desk, 'npm run build', () => build(desk))
    assert.deepEqual(outline(await desk.agent.recall(2)), ['dist/a.js restore', 'full'])
    assert.deepEqual(desk.texts(), built)
  })

  it("is a watcher's output where it is rebuilt just after a command", async () => {
    const desk = await changedTwice({ 'dist/a.js': '0', 'a.ts': '0' }, build)
    const close = await openFor(desk, 'sed -i s/0/1/ a.ts')
    desk.write({ 'a.ts': '1' })
    const scanned = close()
    const closedAt = Date.now()
    while (statSync(desk.path('dist/a.js')).ctimeMs <= closedAt + 1) build(desk)
    await scanned
    assert.deepEqual(outline(await desk.agent.plan(2)), ['a.ts restore', 'full'])
  })

  for (const [name, change] of [
    ['dist/a.js', build],
    ['data.csv', (desk: Desk) => append(desk, 'data.csv')],
  ] as const) {
    it(`may be a later job's, however often the user has changed it while an earlier one ran (${name})`, async () => {
      const desk = await changedTwice({ [name]: '' }, change)
      await (await openFor(desk, 'npm run generate'))(true)
      change(desk)
      assert.deepEqual(outline(await desk.agent.plan(2)), [`${name} uncertain (left)`, 'partial'])
    })
  }

  it("stays in a command's range where the user appends to it before and after", async () => {
    const desk = await changedTwice({ '.gitignore': '' }, (each) => append(each, '.gitignore'))
    await during(desk, 'npx husky init', () => append(desk, '.gitignore'))
    append(desk, '.gitignore')
    assert.deepEqual(outline(await desk.agent.plan(2)), ['.gitignore uncertain (left)', 'partial'])
  })

  it("may be a command's where that rewrites what a job's loop has written", async () => {
    const desk = await serving({ 'state.json': 'a' }, 'until curl -s $URL > state.json; do sleep 1; done; npm run dev')
    await desk.agent.send()
    await during(desk, 'prettier --write .', () => desk.write({ 'state.json': 'b' }))
    assert.deepEqual(outline(await desk.agent.plan(1)), ['state.json uncertain (left)', 'partial'])
  })

  it("is the job's wherever it lies, but only while it is rewritten at a program's pace", async () => {
    const desk = await serving({ 'status.json': '' })
    const rewrite = () => desk.write({ 'status.json': crypto.randomUUID() })
    rewrite()
    await desk.agent.send()
    const timer = setInterval(rewrite, 20)
    await during(desk, 'make', () => [rewrite(), desk.write({ 'a.txt': 'a' })]).finally(() => clearInterval(timer))
    assert.deepEqual(outline(await desk.agent.plan(1)), ['a.txt remove', 'full'])

    await during(desk, 'make', rewrite)
    assert.deepEqual(outline(await desk.agent.plan(1)), ['a.txt remove', 'status.json restore', 'full'])
  })

  it("may be a later job's that takes up that pace", async () => {
    const desk = await serving({ 'status.json': '' })
    const rewrite = () => desk.write({ 'status.json': crypto.randomUUID() })
    rewrite()
    await desk.agent.send()
    const close = await openFor(desk, 'npm run monitor')
    rewrite()
    const timer = setInterval(rewrite, 20)
    await close(true).finally(() => clearInterval(timer))
    assert.deepEqual(outline(await desk.agent.plan(1)), ['status.json uncertain (left)', 'partial'])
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
