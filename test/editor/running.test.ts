import assert from 'node:assert/strict'
import { appendFileSync, readFileSync } from 'node:fs'
import { NODE } from '../../scripts/paths.ts'
import { bash, hang, say, until } from '../rig/index.ts'
import { activeDraft, previewLast, run, shownDiff, tabs, useEditor } from './editor.ts'

const AS_JOB = { run_in_background: true }

describe('the editor while things run', () => {
  const { rig, session: newSession } = useEditor()

  it('recalls under a dev server, which serves the restored file without a restart', async () => {
    const server = `
      const server = require('node:http').createServer((_, reply) =>
        reply.end(process.pid + ' ' + require('node:fs').readFileSync('page.html')))
      server.listen(0, '127.0.0.1', () => require('node:fs').writeFileSync('port', String(server.address().port)))`
    const session = await newSession({ 'server.cjs': server, 'page.html': 'old\n' })
    await session.turn('start the server', bash(`"${NODE}" server.cjs`, AS_JOB), say('Started.'))
    const client = await rig.dsh.connect()
    try {
      const port = await until('the server', () => session.texts().port)
      const served = async () => (await fetch(`http://127.0.0.1:${port}/`)).text()
      const before = await served()
      await session.turn('change the page', bash('echo new > page.html'), say('Done.'))
      assert.equal(await served(), before.replace('old', 'new'))
      await run('stopAndRecall', { sessionId: session.id })
      await run('confirm')
      assert.equal(await served(), before)
      assert.equal((await activeDraft()).getText(), 'change the page')
    } finally {
      await client.call('stop', { sessionId: session.id })
    }
  })

  it('stops and recalls a job that outlived its turn', async () => {
    const session = await newSession({ 'data.csv': 'head\n' })
    await session.turn('collect', bash('while :; do echo row >> data.csv; sleep 0.1; done', AS_JOB), say('Started.'))
    await until('some rows', () => session.texts()['data.csv']?.includes('row\nrow\n'))
    await run('refresh')
    await run('stopAndRecall')
    // What a job writes between two calls is uncertain, so the user says that it is the agent's.
    await run('setTicks', [session.path('data.csv')], true)
    await run('confirm')
    assert.deepEqual(session.texts(), { 'data.csv': 'head\n' })
  })

  it('stops and recalls with one press during a command', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    rig.model.script(bash('echo a1 > a.txt; sleep 600'))
    await session.send('slow')
    await until('the command to start', () => session.texts()['a.txt'] === 'a1\n')
    await previewLast(session)
    await run('stopAndConfirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
  })

  it('hands a queued prompt back as a draft, which the next message does not drop', async () => {
    const session = await newSession()
    rig.model.script(hang())
    await session.send('build it')
    await until('the request', () => rig.model.requests.some(({ kind }) => kind === 'agent'))
    await session.send('now deploy it')
    await run('stopAndRecall', { sessionId: session.id })
    await run('confirm')
    const drafts = () => tabs().map(({ label }) => label)
    assert.deepEqual(drafts(), ['Draft - now deploy it', 'Draft - build it'])
    assert.doesNotMatch((await session.turn('something else')).chat, /deploy/)
    await until('the recalled message’s draft to go', () => drafts().length < 2)
    assert.deepEqual(drafts(), ['Draft - now deploy it'])
  })

  it('confirms while the user’s own server goes on writing its log', async () => {
    const session = await newSession({ 'a.txt': 'a0\n', 'dev.log': '' })
    const writer = setInterval(() => appendFileSync(session.path('dev.log'), 'GET /\n'), 20)
    try {
      await session.turn('edit', bash('echo a1 > a.txt; sleep 1'), say('Done.'))
      await previewLast(session)
      await run('setTicks', [session.path('dev.log')], false)
      await shownDiff('a.txt')
      const seen = readFileSync(session.path('dev.log'), 'utf8')
      await until('the log to grow', () => session.texts()['dev.log'] !== seen)
      await run('confirm')
      assert.equal(session.texts()['a.txt'], 'a0\n')
      assert.ok(session.texts()['dev.log']?.startsWith(seen))
    } finally {
      clearInterval(writer)
    }
  })
})
