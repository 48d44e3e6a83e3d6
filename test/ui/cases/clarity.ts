import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { screenshot } from '../../rig/browser.ts'
import { bash, hang, PNG, say, until } from '../../rig/index.ts'
import type { UiRig } from '../fixture.ts'

/** The views stay short, and say only what happened. */
export function clarityCases(shared: UiRig): void {
  const { rig, session: newSession } = shared

  it('tucks numbered tries under their message, with how each ended, and reads one without switching', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('the opening')
    for (const answer of ['Used a cookie.', 'Used a token.']) {
      await session.turn('add a login', say(answer))
      await session.run('/rewind 1')
    }
    await session.turn('add a login', say('Used a passkey.'))
    await session.turn('the newest')
    await ui.row(ui.sessions, 'the newest').waitFor()
    const [, ...rows] = await ui.rows(ui.sessions)
    assert.match(rows.slice(0, 3).join('\n'), /^the newest.*\nadd a login.*try 3 of 3.*\nthe opening/i)

    await ui.click(ui.row(ui.sessions, /try 3 of 3/i), ui.row(ui.sessions, '2 other tries'))
    await ui.click(ui.row(ui.sessions, '2 other tries'), ui.row(ui.sessions, /try 2 of 3.*Used a token/i))
    await ui.press(ui.row(ui.sessions, /try 1 of 3.*Used a cookie/i), 'Read this try', ui.line('Used a cookie.'))
    await screenshot(ui.page, 'ui-tries')
    assert.match((await session.turn('still here')).chat, /passkey/)
  })

  it('leaves no empty branch after a switch back to what was recalled', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('the one that stays')
    await session.turn('there and back')
    await session.run('/rewind 1')
    const branch = ui.row(ui.sessions, 'Recalled: “there and back”')
    await ui.press(branch, 'Switch to this try', ui.row(ui.preview, 'Switch to “there and back”'))
    await ui.confirm()
    await branch.waitFor({ state: 'detached' })
    const [, ...rows] = await ui.rows(ui.sessions)
    assert.match(rows.join('\n'), /^there and back.*\nthe one that stays/)
  })

  it('does not call another session’s work the user’s edit', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('the first session', bash('echo a1 > a.txt'), say('Done.'))
    const other = await rig.dsh.createSession(session.cwd)
    await other.turn('the second session', bash('echo a2 > a.txt'), say('Done.'))
    await ui.row(ui.sessions, 'the second session').waitFor()
    await ui.run('DSH: Rewind to message…')
    await ui.page.getByPlaceholder('Search messages').fill('the first session')
    await ui.pick('the first session').click()
    await ui.row(ui.preview, /^a\.txt.*conflict with another session/).waitFor()
  })

  it('puts source first and build output in one row, under a message and in the preview', async () => {
    const { ui } = shared
    const session = await newSession({ '.gitignore': 'dist\n', 'src/a.js': 'a0\n', 'src/b.js': 'b0\n' })
    execFileSync('git', ['init', '-q'], { cwd: session.cwd })
    const build =
      'echo a1 > src/a.js; echo b1 > src/b.js; mkdir dist; for n in $(seq 100); do echo $n > dist/$n.js; done'
    await session.turn('edit and build', bash(build), say('Done.'))
    const grouped = /src\/.*2 files\na\.js.*\nb\.js.*\nIgnored by git: dist.*10\d files/
    await until('the message’s files', async () => grouped.test((await ui.rows(ui.sessions)).join('\n')))
    await ui.previewRecall('edit and build')
    await ui.tab('a.js (Now').waitFor()
    await until('the preview’s files', async () => grouped.test((await ui.rows(ui.preview)).join('\n')))
    await ui.click(ui.row(ui.preview, 'src/').locator('.monaco-checkbox'), ui.row(ui.preview, /b\.js.*left as it is/))
    await screenshot(ui.page, 'ui-grouped')
    await ui.confirm()
    await ui.notification(/Left as it is: src\/a\.js, src\/b\.js/)
    assert.equal(session.texts()['dist/1.js'], undefined)
    assert.equal(session.texts()['src/a.js'], 'a1\n')
  })

  it('says that nothing was changed, and what the user can do, where the one file is in conflict', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('one conflict', bash('echo a1 > a.txt'), say('Done.'))
    session.write({ 'a.txt': 'mine\n' })
    await ui.previewRecall('one conflict')
    await ui.row(ui.preview, /a\.txt.*conflict with your edit.*tick it/i).waitFor()
    await ui.row(ui.preview, 'Tick to restore, or Resolve…').waitFor()
    await ui.click(ui.row(ui.preview, 'Files only'), ui.row(ui.preview, 'Files back to before'))
    await ui.confirm()
    await ui.notification(/Nothing was changed.*a\.txt/)
  })

  it('shows no error for Conversation only, and highlights the active scope of the next preview', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('the earlier')
    await session.turn('the later', bash('echo x > x.txt'), say('Done.'))
    await ui.previewRecall('the later')
    const verdict = ui.row(ui.preview, 'The files stay as they are')
    await ui.click(ui.row(ui.preview, 'Conversation only'), verdict)
    assert.equal(await verdict.locator('.codicon-info').count(), 1)
    await ui.confirm()
    await ui.tab('Draft - the later').waitFor()
    await ui.previewRecall('the earlier')
    await ui.preview.locator('.monaco-list-row.selected', { hasText: 'Conversation and files' }).waitFor()
  })

  it('undoes no other recall from the notification of one that is no longer the latest', async () => {
    const { ui } = shared
    const session = await newSession()
    for (const text of ['older one', 'newer one']) await session.turn(text)
    for (const text of ['newer one', 'older one']) {
      await ui.previewRecall(text)
      await ui.confirm()
      await ui.tab(`Draft - ${text}`).waitFor()
    }
    await ui.row(ui.sessions, '2 unsent drafts').waitFor()
    await (await ui.notification('Recalled “newer one”')).getByRole('button', { name: 'Undo' }).click()
    await ui.notification(/no longer the latest/)
    assert.equal(await ui.preview.count(), 0)
  })

  it('ranks the picker by a message’s own words, in any order', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('Make the cart total right')
    await session.turn('Check all routes, then refactor', bash('echo x > cart.js'), say('Done.'))
    await ui.row(ui.sessions, 'cart.js').waitFor()
    await ui.run('DSH: Rewind to message…')
    const labels = () => ui.texts(ui.page.locator('.quick-input-list .monaco-list-row'))
    await ui.page.getByPlaceholder('Search messages').fill('cart')
    await until('the ranking', async () => /^Make the cart.*\nCheck all routes/.test((await labels()).join('\n')))
    await ui.page.getByPlaceholder('Search messages').fill('total cart')
    await ui.pick('Check all routes').waitFor({ state: 'hidden' })
    await ui.pick('Make the cart').waitFor()
    await ui.page.keyboard.press('Escape')
  })

  it('refuses to fold a short message in words for the user', async () => {
    const { ui } = shared
    await (await newSession()).turn('too short to fold')
    rig.model.script(say('A report that is far longer than the message. '.repeat(20)))
    await ui.menu(ui.row(ui.sessions, 'too short to fold'), 'Fold from here')
    await ui.page.getByPlaceholder('What must the report keep?').press('Enter')
    assert.doesNotMatch(await (await ui.notification('too short to fold: ')).innerText(), /with the task/i)
  })

  it('offers to stop a running turn in order to fold it', async () => {
    const { ui } = shared
    const session = await newSession()
    rig.model.script(bash('seq 1000'), hang(), say('A short report.'))
    await session.send('explore for ever')
    await until('the second step', () => rig.model.requests.filter(({ kind }) => kind === 'agent')[1])
    await ui.menu(ui.row(ui.sessions, 'explore for ever'), 'Fold from here')
    await ui.page.getByPlaceholder('What must the report keep?').press('Enter')
    await ui.answer('Stop and Fold')
    await ui.notification(/Folded: .* characters/)
  })

  it('does not call a session idle while its job runs', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('start a job', bash('sleep 600', { run_in_background: true }), say('Started.'))
    const row = ui.sessions.locator('.monaco-list-row[aria-level="1"]', { hasText: 'sleep 600' })
    await row.waitFor()
    assert.doesNotMatch(await row.innerText(), /idle/)
    await ui.press(row, 'Stop and recall', ui.row(ui.preview, 'Back to before'))
    await row.waitFor({ state: 'detached' })
  })

  it('shows progress while a hung DSH takes a draft', async function () {
    if (process.platform === 'win32') this.skip()
    const { ui } = shared
    const session = await newSession()
    await session.turn('send me again')
    await ui.previewRecall('send me again')
    await ui.confirm()
    await ui.typeAtEnd('send me again', ' slowly')
    process.kill(rig.dsh.child.pid, 'SIGSTOP')
    try {
      await ui.page.keyboard.press('ControlOrMeta+Enter')
      await ui.toast('Sending to').waitFor()
    } finally {
      process.kill(rig.dsh.child.pid, 'SIGCONT')
    }
    await ui.tab('Draft - send me').waitFor({ state: 'detached' })
    await session.idle()
  })

  it('shows both images of a changed PNG, and closes a preview’s tabs after a reload', async () => {
    const { ui } = shared
    const session = await newSession({ 'logo.png': Buffer.from(PNG.data, 'base64') })
    await session.turn('change the logo', bash('echo >> logo.png'), say('Done.'))
    await ui.previewRecall('change the logo')
    const loaded = () =>
      ui.page.frames().map((frame) =>
        frame
          .locator('body.ready img')
          .count()
          .catch(() => 0),
      )
    await until('both images', async () => (await Promise.all(loaded())).filter(Boolean).length === 2)
    await ui.tab('logo.png (Now').dblclick()
    await ui.press(ui.row(ui.sessions, 'logo.png'), 'Open file', ui.tab(/^logo\.png$/))

    await ui.run('Developer: Reload Window')
    await ui.preview.waitFor({ state: 'detached' })
    await ui.row(ui.sessions, 'change the logo').waitFor()
    await ui.tab(/^logo\.png$/).waitFor()
    await ui.tab('logo.png (Now').waitFor({ state: 'detached' })
  })
}
