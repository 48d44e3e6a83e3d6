import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { commands, env, extensions, Uri, window, workspace } from 'vscode'
import { bash, say, until } from '../rig/index.ts'
import { activeDraft, previewLast, run, shownDiff, type, useEditor } from './editor.ts'

describe('the editor’s commands', () => {
  const { rig, session: newSession } = useEditor()

  it('are all registered', async () => {
    const extension = extensions.getExtension('dsh-rewind.dsh-rewind')
    await extension?.activate()
    const registered = await commands.getCommands()
    const named = JSON.stringify(extension?.packageJSON.contributes).matchAll(/command(?:":"|:)(dshRewind\.\w+)/g)
    const names = [...named].map(([, name = '']) => name)
    assert.ok(names.includes('dshRewind.confirm'))
    assert.deepEqual(
      names.filter((name) => !registered.includes(name)),
      [],
    )
  })

  it('recall the last message, and resend it as the same request', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('first')
    const sent = await session.turn('line one\r\nline two\n  第三行 ', bash('echo a1 > a.txt'), say('Done.'))
    await run('refresh')
    await run('recallLast')
    await Promise.all([run('confirm'), run('confirm')])
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
    const draft = await activeDraft()

    const earlier = rig.model.requests.length
    await Promise.all([run('sendDraft'), run('sendDraft')])
    await session.idle()
    assert.deepEqual(
      rig.model.requests.slice(earlier).map(({ raw }) => raw),
      [sent.raw],
    )
    assert.equal(existsSync(draft.uri.fsPath), false)
  })

  it('find the message that last changed a file', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('one', bash('echo a1 > a.txt'), say('Done.'))
    await session.turn('two', bash('echo a2 > a.txt'), say('Done.'))
    await session.turn('three', bash('echo b > b.txt'), say('Done.'))
    await run('refresh')
    await window.showTextDocument(Uri.file(session.path('a.txt')))
    await run('rewindFile')
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })
  })

  it('find that message also where it changed more files than its row names', async () => {
    const session = await newSession({ 'many/z.txt': 'z0\n' })
    await session.turn('one', bash('for n in $(seq 250); do : > many/$n.txt; done; echo z1 > many/z.txt'), say('Done.'))
    await run('refresh')
    await window.showTextDocument(Uri.file(session.path('many/z.txt')))
    await run('rewindFile')
    await run('confirm')
    assert.deepEqual(session.texts(), { 'many/z.txt': 'z0\n' })
  })

  it('replace an open diff that a new plan has made untrue', async () => {
    const text = (first: string, last: string) => `${first}\n2\n3\n4\n5\n${last}\n`
    const session = await newSession({ 'a.txt': text('1', '6') })
    await session.turn('one', bash(`printf '${text('agent', '6')}' > a.txt`), say('Done.'))
    session.write({ 'a.txt': text('agent', 'mine') })
    await previewLast(session)
    assert.equal((await shownDiff('a.txt')).right, text('1', 'mine'))
    await run('restoreExactly')
    await until('the exact diff', async () => (await shownDiff('a.txt')).right === text('1', '6'))
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': text('1', '6') })
  })

  it('report a save, so that one made during a shell command stays the user’s', async () => {
    const session = await newSession({ 'agent.txt': 'a0\n', 'mine.txt': 'm0\n' })
    const waiting = 'echo a1 > agent.txt; until grep -q typed mine.txt; do sleep 0.05; done; sleep 1'
    rig.model.script(bash(waiting), say('Done.'))
    await session.send('slow')
    await until('the command to start', () => session.texts()['agent.txt'] === 'a1\n')
    const document = await workspace.openTextDocument(session.path('mine.txt'))
    await type(document.uri, 'typed ')
    await document.save()
    await session.idle()
    assert.match(await session.run('/rewind 1'), /Coverage: full/)
    assert.deepEqual(session.texts(), { 'agent.txt': 'a0\n', 'mine.txt': 'typed m0\n' })
  })

  it('keep an open transcript true, as plain text, and copy a whole message', async () => {
    const session = await newSession()
    const long = `[x](command:a.b) ${'long '.repeat(600)}`
    await session.turn(long, say('The first answer.'))
    await session.turn('later', say('The second answer.'))
    await run('openTranscript', { sessionId: session.id })
    const { document } = await until('the transcript', () => window.activeTextEditor)
    assert.equal(document.languageId, 'dsh-transcript')
    assert.match(document.getText(), /first answer[\s\S]*second answer/)
    await session.run('/rewind 1')
    await until('the recalled turn to go', () => !document.getText().includes('second answer'))

    const { messages } = await (await rig.dsh.connect()).call('view', { sessionId: session.id })
    await run('copyMessage', { sessionId: session.id, messageId: messages[0]?.id })
    assert.equal(await env.clipboard.readText(), long)
  })

  it('recall 1,000 files, and cap the multi-file diff', async () => {
    const session = await newSession(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`${n}.txt`, `${n}\n`])))
    const before = session.tree()
    await session.turn('all', bash('for f in *.txt; do echo more >> $f; done'), say('Done.'))
    await previewLast(session)
    await run('openPreviewChanges')
    await until('the capped diff', () => window.tabGroups.activeTabGroup.activeTab?.label.includes('first 50 of 1000'))
    await run('confirm')
    assert.deepEqual(session.tree(), before)
  })
})
