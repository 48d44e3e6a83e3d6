import assert from 'node:assert/strict'
import { join } from 'node:path'
import { screenshot } from '../rig/browser.ts'
import { bash, workspace } from '../rig/index.ts'
import { useWorkbench } from './fixture.ts'

describe('a workspace of two folders, in Restricted Mode', () => {
  const root = workspace({
    'both.code-workspace': JSON.stringify({ folders: [{ path: 'api' }, { path: 'web' }] }),
    api: { folder: true },
    other: { folder: true },
    'web/a.txt': 'first\n2\n3\n4\nlast\n',
  })
  const shared = useWorkbench({ folder: join(root, 'both.code-workspace'), restricted: true })

  it('lists the sessions of each folder, recalls after Save First, and compares with the quarantine', async () => {
    const { ui, rig } = shared
    await ui.page.locator('.statusbar').getByText('Restricted Mode').waitFor()
    for (const name of ['other', 'api']) await (await rig.dsh.createSession(join(root, name))).turn(`in ${name}`)
    const session = await rig.dsh.createSession(join(root, 'web'))
    await session.turn('in web', bash("printf 'agent\\n2\\n3\\n4\\nlast\\n' > a.txt"))
    await ui.row(ui.sessions, /idle.*api/).waitFor()
    await ui.press(ui.row(ui.sessions, 'a.txt'), 'Open file', ui.line('agent'))
    assert.equal(await ui.row(ui.sessions, /other/).count(), 0)

    await ui.typeAtEnd('last', '-typed')
    await ui.previewRecall('in web')
    await ui.row(ui.preview, /a\.txt.*unsaved edits/).waitFor()
    await ui.confirm(ui.dialog)
    await ui.answer('Save First')
    await ui.row(ui.preview, 'merge, your edits stay').waitFor()
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'a.txt': 'first\n2\n3\n4\nlast-typed\n' })

    await ui.tab('Draft - in web').waitFor()
    await ui.showQuarantine()
    await ui.press(ui.row(ui.quarantine, 'a.txt'), 'Compare with the current file', ui.line('agent', 'original'))
    await ui.line('first', 'modified').waitFor()
    await screenshot(ui.page, 'ui-restricted')
  })
})
