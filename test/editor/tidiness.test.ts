import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { commands, env, Uri, window } from 'vscode'
import { bash, type Session, say, until } from '../rig/index.ts'
import { activeDraft, previewLast, run, tabs, type, useEditor } from './editor.ts'

describe('the editor’s housekeeping', () => {
  const { rig, session: newSession } = useEditor()

  /** The rows of the quarantine after a recall of a message that made two files. */
  async function quarantineTwo(session: Session) {
    await session.turn('make two', bash('echo 1 > one.txt; echo 2 > two.txt'), say('Done.'))
    await session.run('/rewind 1')
    const slots = await (await rig.dsh.connect()).call('quarantine', {})
    const { slot, files = [] } = slots.find(({ sessionId }) => sessionId === session.id) ?? {}
    return files.map((file) => ({ sessionId: session.id, slot, file, origin: '' }))
  }

  it('drops an unedited draft when the next message is sent, and keeps an edited one', async () => {
    const session = await newSession()
    await session.turn('first')
    await session.turn('second')
    await previewLast(session)
    await run('confirm')
    const edited = await activeDraft()
    await type(edited.uri, 'my ')
    await previewLast(session)
    await run('confirm')
    const unedited = await activeDraft()
    await session.turn('sent from DSH’s page')
    await until('the unedited draft to go', () => !existsSync(unedited.uri.fsPath))
    assert.ok(existsSync(edited.uri.fsPath))
    assert.equal(edited.getText(), 'my second')
  })

  it('puts back one file on a double click, though the next row has moved under the pointer', async () => {
    const session = await newSession()
    const [first, second] = await quarantineTwo(session)
    await run('putBack', first)
    await run('putBack', second)
    assert.deepEqual(Object.keys(session.texts()), [first?.file.label])
  })

  it('closes the tab of a quarantined file that is discarded, and no other', async () => {
    const [first, second] = await quarantineTwo(await newSession())
    await run('openQuarantined', first)
    await commands.executeCommand('workbench.action.keepEditor')
    await run('openQuarantined', second)
    const { sessionId = '', slot, file } = first ?? {}
    await (await rig.dsh.connect()).call('quarantineDiscard', { sessionId, slot, name: file?.name })
    await until('one tab to close', () => tabs().length < 2)
    assert.deepEqual(
      tabs().map(({ label }) => label),
      [`${second?.file.label} (Quarantined)`],
    )
  })

  it('tells DSH of unsaved files, so that the typed command warns of them', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('edit', bash('echo a1 > a.txt'), say('Done.'))
    const warns = async () => /unsaved/i.test(await session.run('/rewind plan 1'))
    const { document } = await window.showTextDocument(Uri.file(session.path('a.txt')))
    await type(document.uri, 'typed ')
    await until('the warning', warns)
    await commands.executeCommand('workbench.action.files.revert')
    await until('the warning to go', async () => !(await warns()))
  })

  it('copies diagnostics of the editor and the host, without the token', async () => {
    const { announcement } = await rig.dsh.connect()
    await run('refresh')
    await run('copyDiagnostics')
    const text = await env.clipboard.readText()
    assert.match(text, /^Rewind extension \d/)
    assert.match(text, new RegExp(`DSH process ${announcement.pid}\\nRewind \\S+ on DSH`))
    assert.ok(!text.includes(announcement.token))
  })
})
