import assert from 'node:assert/strict'
import { screenshot } from '../../rig/browser.ts'
import { bash, say, until } from '../../rig/index.ts'
import { lines } from '../../rig/lines.ts'
import type { UiRig } from '../fixture.ts'

/** A recall that meets text which the user has not saved. */
export function unsavedCases(shared: UiRig): void {
  const { session: newSession } = shared

  it('flags an unsaved editor, keeps its text, and lets no save undo the recall', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.ts': '// a0\n', 'b.ts': '// b0\n' })
    await session.turn('edit both', bash('echo "// a1" > a.ts; echo "// b1" > b.ts'), say('Done.'))
    await ui.press(ui.row(ui.sessions, 'a.ts'), 'Open file', ui.line('// a1'))
    await ui.tab('a.ts').dblclick()
    await ui.press(ui.row(ui.sessions, 'b.ts'), 'Open file', ui.line('// b1'))
    await ui.typeAtEnd('// b1', ' typed')

    await ui.previewRecall('edit both')
    await ui.row(ui.preview, /b\.ts.*unsaved edits/).waitFor()
    assert.doesNotMatch(await ui.row(ui.preview, 'a.ts').innerText(), /unsaved/)
    await ui.confirm(ui.dialog)
    await ui.answer('Cancel')
    assert.deepEqual(session.texts(), { 'a.ts': '// a1\n', 'b.ts': '// b1\n' })
    await ui.confirm(ui.dialog)
    await ui.answer('Set Aside and Continue')
    await ui.tab('Draft - edit both').waitFor()

    await ui.click(ui.tab(/^a\.ts/), ui.line('// a0'))
    await ui.click(ui.tab('b (set aside).ts'), ui.line('// b1 typed'))
    await ui.click(ui.tab(/^b\.ts/), ui.line('// b0'))
    await ui.typeAtEnd('// b0', ' later')
    await ui.page.keyboard.press('ControlOrMeta+s')
    await until('the save', () => session.texts()['b.ts'].includes('later'))
    assert.deepEqual(session.texts(), { 'a.ts': '// a0\n', 'b.ts': '// b0 later\n' })
  })

  it('closes the tab of a removed file whose text is set aside, and names the new tab', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('make a file', bash('echo made > made.txt'), say('Done.'))
    await ui.press(ui.row(ui.sessions, 'made.txt'), 'Open file', ui.line('made'))
    await ui.typeAtEnd('made', ' typed')
    await ui.previewRecall('make a file')
    await ui.confirm(ui.dialog)
    await ui.answer('Set Aside and Continue')
    await ui.tab('Draft - make a file').waitFor()
    await ui.notification('made (set aside).txt')
    await ui.run('Notifications: Clear All Notifications')
    assert.equal(await ui.tab(/^made\.txt/).count(), 0)
    await ui.click(ui.tab('made (set aside).txt'), ui.line('made typed'))
    await ui.page.keyboard.press('ControlOrMeta+s')
    await until('the save', () => session.texts()['made (set aside).txt'])
    assert.deepEqual(session.texts(), { 'made (set aside).txt': 'made typed\n' })
  })

  it('merges on Save First where the agent edited the file after the user began to type', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('make the file', bash(`printf '${lines()}' > a.txt`), say('Done.'))
    await ui.press(ui.row(ui.sessions, 'a.txt'), 'Open file', ui.line('line 12'))
    await ui.typeAtEnd('line 12', ' typed')
    await session.turn('edit the top', bash(`printf '${lines({ 1: 'agent' })}' > a.txt`), say('Done.'))
    await ui.previewRecall('edit the top')
    await ui.confirm(ui.dialog)
    await ui.answer('Save First')
    await ui.row(ui.preview, 'merge, your edits stay').waitFor()
    assert.deepEqual(session.texts(), { 'a.txt': lines({ 1: 'agent', 12: 'line 12 typed' }) })
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'a.txt': lines({ 12: 'line 12 typed' }) })
    await ui.tab('Draft - edit the top').waitFor()
  })

  it('saves nothing on Save First where the agent changed the line that the user typed in', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('make one line', bash('echo start > a.txt'), say('Done.'))
    await ui.press(ui.row(ui.sessions, 'a.txt'), 'Open file', ui.line('start'))
    await ui.typeAtEnd('start', ' typed')
    await session.turn('edit that line', bash('echo agent > a.txt'), say('Done.'))
    await ui.previewRecall('edit that line')
    await ui.confirm(ui.dialog)
    await ui.answer('Save First')
    await ui.toast('in lines that you have edited').waitFor()
    await ui.line('start typed', 'modified').waitFor()
    await ui.line('agent', 'original').waitFor()
    await screenshot(ui.page, 'ui-save-clash')
    assert.deepEqual(session.texts(), { 'a.txt': 'agent\n' })
  })
}
