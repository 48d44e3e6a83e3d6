import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { screenshot } from '../../rig/browser.ts'
import { bash, say, until } from '../../rig/index.ts'
import { lines } from '../../rig/lines.ts'
import type { UiRig } from '../fixture.ts'

/** Steps, reverts, conflicts and units. */
export function partCases(shared: UiRig): void {
  const { rig, session: newSession } = shared
  const writeLines = (changes: Record<number, string>) => bash(`printf '${lines(changes)}' > a.txt`)

  it('opens a message into its steps, recalls to before one, and sends a correction', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('work in steps', bash('echo good > good.txt'), bash('echo bad > bad.txt'), say('Done.'))
    const step = ui.row(ui.sessions, /^2\. .*echo bad/)
    await ui.click(ui.row(ui.sessions, '3 steps'), step)
    await ui.click(step, ui.row(ui.sessions, /^bash.*echo bad/))
    await ui.press(step, 'Open changes', ui.tab('bad.txt (step 2 of'))
    await screenshot(ui.page, 'ui-steps')
    await ui.press(step, 'Recall to before this step', ui.row(ui.preview, 'step 2'))
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'good.txt': 'good\n' })

    await ui.row(ui.sessions, 'Paused before step 2').waitFor()
    await ui.page.locator('.codelens-decoration', { hasText: 'Continue without a correction' }).waitFor()
    await screenshot(ui.page, 'ui-paused')
    await ui.page.keyboard.insertText('leave that file alone')
    await ui.page.keyboard.press('ControlOrMeta+Enter')
    const { chat } = await until('the correction', () =>
      rig.model.requests.find(({ chat }) => chat.includes('file alone')),
    )
    assert.match(chat, /work in steps.*echo good.*leave that file alone/)
    assert.doesNotMatch(chat, /echo bad/)
    await session.idle()
  })

  it('recalls to a step from the palette, and continues from the notification', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('go by palette', bash('echo 1 > one'), bash('echo 2 > two'), say('Done.'))
    await ui.row(ui.sessions, '3 steps').waitFor()
    await ui.run('DSH: Rewind to step…')
    await ui.pick('go by palette').click()
    await ui.pick('echo 2').click()
    await ui.confirm()
    assert.deepEqual(session.texts(), { one: '1\n' })
    rig.model.script(bash('echo 3 > three'), say('Done.'))
    await (await ui.notification('go by palette')).getByRole('button', { name: 'Continue' }).click()
    await until('the new step', () => session.texts().three)
    await session.idle()
  })

  it('reverts one hunk of an earlier message from its row, and keeps the later work', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': lines() })
    await session.turn('fix and debug', writeLines({ 2: 'fix', 6: 'debug' }), say('Done.'))
    await session.turn('more work', writeLines({ 2: 'fix', 6: 'debug', 11: 'later' }), say('Done.'))
    await ui.row(ui.sessions, /a\.txt.*\+1 -1/).waitFor()
    const [file, hunk] = [ui.row(ui.sessions, /a\.txt.*\+2 -2/), ui.row(ui.sessions, 'Line 6')]
    await ui.click(ui.row(ui.sessions, 'fix and debug'), file)
    await ui.click(file.locator('.monaco-tl-twistie'), hunk)
    await ui.click(hunk, ui.line('debug', 'modified'))
    await ui.page.locator('.editor-actions').getByRole('button', { name: 'Revert the change at the cursor' }).waitFor()
    await ui.press(hunk, 'Revert only this', ui.pane('Revert Preview'))
    await ui.line('line 6', 'modified').waitFor()
    await screenshot(ui.page, 'ui-revert')
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'a.txt': lines({ 2: 'fix', 11: 'later' }) })
    assert.match((await session.turn('next')).chat, /fix and debug.*more work/)
  })

  it('reverts one step from the palette', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('undo a part', bash('echo 1 > one'), bash('echo 2 > two'), say('Done.'))
    await ui.row(ui.sessions, '3 steps').waitFor()
    await ui.run('DSH: Revert changes of a message…')
    await ui.pick('undo a part').click()
    await ui.pick('echo 1').click()
    await ui.confirm()
    assert.deepEqual(session.texts(), { two: '2\n' })
  })

  it('resolves a conflict in the merge editor, with the clean hunk taken, and writes it with the recall', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': lines() })
    await session.turn('clash here', writeLines({ 2: 'agent', 10: 'agent too' }), say('Done.'))
    const mine = { 'a.txt': lines({ 2: 'agent', 10: 'mine' }) }
    session.write(mine)
    await ui.previewRecall('clash here')
    const result = ui.page.locator('.merge-editor .code-view.result')
    await ui.press(ui.row(ui.preview, /^a\.txt/), 'Resolve…', result)
    await result.locator('.view-line', { hasText: 'mine' }).click()
    await ui.page.keyboard.press('End')
    await ui.page.keyboard.insertText(' and resolved')
    await screenshot(ui.page, 'ui-resolve')
    await ui.page.locator('.editor-actions').getByRole('button', { name: 'Use this result' }).click()
    await ui.line('mine and resolved', 'modified').waitFor()
    await ui.row(ui.preview, 'as you resolved it').waitFor()
    assert.deepEqual(session.texts(), mine)
    await screenshot(ui.page, 'ui-resolved')
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'a.txt': lines({ 10: 'mine and resolved' }) })
    await ui.tab('Draft - clash here').waitFor()
  })

  it('gives the agent’s git operations one box, with each of them readable below it', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'a0\n' })
    const commit = 'git add -A; git -c user.name=a -c user.email=a@example.com commit -qm work'
    await session.turn('make a repository', bash(`git init -q -b main; ${commit}`), say('Done.'))
    await session.turn('commit on a branch', bash(`git checkout -qb feat; echo a1 > a.txt; ${commit}`), say('Done.'))
    await ui.previewRecall('commit on a branch')
    await ui.row(ui.preview, /^removes branch `feat`/).waitFor()
    assert.equal(
      await ui
        .row(ui.preview, /^Git: back to `main`/)
        .locator('.monaco-checkbox')
        .count(),
      1,
    )
    await screenshot(ui.page, 'ui-git')
    await ui.confirm()
    assert.equal(readFileSync(session.path('.git/HEAD'), 'utf8'), 'ref: refs/heads/main\n')
    await ui.tab('Draft - commit on a branch').waitFor()
  })

  it('gives a renamed folder one row and one box, and types a suggested command without running it', async () => {
    const { ui } = shared
    const session = await newSession({
      'lib/a.js': 'a\n',
      'lib/b.js': 'b\n',
      'package.json': '{}\n',
      'package-lock.json': '{}\n',
      'node_modules/ms/index.js': '',
    })
    const install = `mkdir node_modules/dayjs; echo '{"a":1}' | tee package.json package-lock.json node_modules/.package-lock.json`
    await session.turn('move and install', bash('mv lib src'), bash(install), say('Done.'))
    await ui.previewRecall('move and install')
    const rename = ui.row(ui.preview, 'Rename src back to lib')
    await ui.click(rename.locator('.monaco-checkbox'), ui.row(ui.preview, /Rename src.*left as it is/))
    await screenshot(ui.page, 'ui-units')
    await ui.press(ui.row(ui.preview, 'to run afterwards'), 'Type into a terminal', ui.page.locator('.xterm').first())
    await ui.page.keyboard.insertText(' --typed-only')
    await ui.page.locator('.xterm-rows', { hasText: /npm.install.--typed-only/ }).waitFor()
    await ui.run('Terminal: Kill All Terminals')
    await ui.confirm()
    await (await ui.notification('move and install')).getByRole('button', { name: 'Type “npm install”' }).waitFor()
    assert.equal(session.texts()['src/a.js'], 'a\n')
    assert.equal(session.texts()['package.json'], '{}\n')
  })
}
