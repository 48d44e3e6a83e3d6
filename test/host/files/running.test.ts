import assert from 'node:assert/strict'
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { bash, edit, read, type Session, until, useDsh } from '../../rig/index.ts'
import { begin, Gate, planOf, recall, recallOf, summary } from './support.ts'

/** Serves the workspace's files, says where, and logs a line twenty times a second. It ends with its workspace. */
const SERVER = `const fs = require('node:fs')
const server = require('node:http').createServer((request, response) => response.end(fs.readFileSync('.' + request.url)))
server.listen(0, '127.0.0.1', () => {
  const log = process.argv[2] ? (line) => fs.appendFileSync(process.argv[2], line + '\\n') : console.log
  log('http://127.0.0.1:' + server.address().port)
  setInterval(() => log(fs.statSync('server.js').size + ' ' + Date.now()), 50)
})`
const PROJECT = { 'server.js': SERVER, 'app.js': 'one\ntwo\nthree\n', 'notes.md': 'n0' }
const JOB = { run_in_background: true }

const text = (session: Session, name: string) =>
  existsSync(session.path(name)) ? readFileSync(session.path(name), 'utf8') : ''

async function grown(session: Session, name: string): Promise<void> {
  const { length } = text(session, name)
  await until(`${name} to grow`, () => text(session, name).length > length)
}

/** A command that ends once the file has grown, and does not name it. */
const whileItGrows = (name: string) =>
  bash(`f=${name}; size=$(wc -c < $f); while [ $(wc -c < $f) = $size ]; do sleep 0.02; done`)

describe('a recall while things run', () => {
  const rig = useDsh()
  const stopAll = async (session: Session) => (await rig.dsh.connect()).call('stop', { sessionId: session.id })

  for (const command of [
    'node server.js dev.log',
    ...(process.platform === 'linux' ? ['node server.js > dev.log'] : []),
  ]) {
    it(`takes back a later message in full, and the server runs on (${command})`, async () => {
      const session = await rig.session(PROJECT)
      await session.turn('M1', bash(command, JOB))
      const url = await until('the server', () => /http:\S+(?=\n)/.exec(text(session, 'dev.log'))?.[0])
      const served = async () => (await fetch(`${url}/app.js`)).text()
      await session.turn('M2', read('app.js'), edit('app.js', 'two', 'TWO'), whileItGrows('dev.log'))
      assert.equal(await served(), 'one\nTWO\nthree\n')
      session.write({ 'notes.md': 'mine, from a terminal' })
      await grown(session, 'dev.log')

      const plan = await recall(session)
      assert.deepEqual([summary(plan), plan.busy, plan.notes], [['app.js restore', 'full'], undefined, []])
      assert.equal(await served(), 'one\ntwo\nthree\n')

      // Only a redirection shows that the log is the server's, and nothing shows whose the notes are.
      await stopAll(session)
      const log = command.includes('>') ? 'dev.log remove' : 'dev.log uncertain (left)'
      assert.deepEqual(summary(await planOf(session)), [log, 'notes.md uncertain (left)', 'partial uncertain'])
    })
  }

  it('stops the job that the message started, and only that, and reverts its changes', async () => {
    const session = await rig.session({ 'data.csv': 'header\n' })
    const loop = (name: string) => bash(`while [ -d "$PWD" ]; do echo row >> ${name}; sleep 0.05; done`, JOB)
    await session.turn('M1', loop('earlier.log'))
    await session.turn('M2', loop('data.csv'), whileItGrows('data.csv'), whileItGrows('data.csv'))
    await grown(session, 'data.csv')
    const { client, request } = await recallOf(session)
    const preview = await client.call('plan', request)
    assert.deepEqual(
      preview.busy?.map(({ kind, label }) => [kind, label.includes('data.csv')]),
      [['job', true]],
    )

    const { plan } = await client.call('apply', { ...request, planId: preview.id, stop: true })
    assert.deepEqual(summary(plan), ['data.csv restore', 'full'])
    await grown(session, 'earlier.log')
    await grown(session, 'earlier.log')
    assert.equal(text(session, 'data.csv'), 'header\n')
    await stopAll(session)
  })

  for (const restarts of [false, true]) {
    it(`tells the model once of a stopped job whose start it still sees${restarts ? ', after a restart' : ''}`, async () => {
      const session = await rig.session()
      await session.turn('M1', bash(`echo serving; ${new Gate().wait}`, JOB))
      await session.run('/rewind 1 --files-only --stop')
      if (restarts) await rig.dsh.restart()
      const news = (await session.turn('M2')).chat.split('started background job').at(-1) ?? ''
      assert.equal(news.match(/echo serving/g)?.length, 1, news)
    })
  }

  it('shows what a running command has changed so far, and stops and recalls at one press', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    const gate = new Gate()
    await begin(session, 'M1', bash(`printf a1 > a.txt; ${gate.wait}`))
    await gate.reached()
    const { client, request } = await recallOf(session)
    const preview = await client.call('plan', request)
    assert.deepEqual([summary(preview), preview.busy?.map(({ kind }) => kind)], [['a.txt restore', 'full'], ['turn']])
    await client.call('apply', { ...request, planId: preview.id, stop: true })
    assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
  })

  it("leaves the log of the user's own server, and goes ahead while it grows", async () => {
    const session = await rig.session({ ...PROJECT, 'dev.log': '' })
    let lines = 0
    const server = setInterval(() => appendFileSync(session.path('dev.log'), `${++lines}\n`), 30)
    try {
      await session.turn('M1', read('app.js'), edit('app.js', 'two', 'TWO'), whileItGrows('dev.log'))
      await grown(session, 'dev.log')
      const { client, request } = await recallOf(session)
      const preview = await client.call('plan', request)
      assert.deepEqual(summary(preview), ['app.js restore', 'dev.log uncertain (left)', 'partial uncertain'])
      await grown(session, 'dev.log')
      await client.call('apply', { ...request, planId: preview.id })
    } finally {
      clearInterval(server)
    }
    assert.equal(text(session, 'app.js'), PROJECT['app.js'])
    assert.equal(text(session, 'dev.log').split('\n').length, lines + 1)
  })
})
