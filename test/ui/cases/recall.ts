import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { basename } from 'node:path'
import { screenshot, startBrowser } from '../../rig/browser.ts'
import { bash, call, hang, PNG, read, say, until } from '../../rig/index.ts'
import { lines } from '../../rig/lines.ts'
import type { UiRig } from '../fixture.ts'

/** The main flows. */
export function recallCases(shared: UiRig): void {
  const { rig, session: newSession } = shared

  it('recalls from the row’s button after showing the diff, and undoes from the notification', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'before\n' })
    const before = session.tree()
    await session.turn('change a', bash('echo after > a.txt; echo new > b.txt'), say('Done.'))
    const after = session.tree()
    await ui.row(ui.sessions, /a\.txt.*\+1 -1/).waitFor()

    await ui.previewRecall('change a')
    await ui.row(ui.preview, 'Everything goes back').waitFor()
    await ui.line('after', 'original').waitFor()
    await ui.line('before', 'modified').waitFor()
    await screenshot(ui.page, 'ui-preview')
    assert.deepEqual(session.tree(), after)
    await ui.confirm()
    assert.deepEqual(session.tree(), before)
    await ui.tab('Draft - change a').waitFor()
    await ui.tab('After recall').waitFor({ state: 'detached' })
    await screenshot(ui.page, 'ui-recalled')

    await (await ui.notification('Recalled “change a”')).getByRole('button', { name: 'Undo' }).click()
    await ui.row(ui.preview, 'Bring back “change a”').waitFor()
    await ui.confirm()
    assert.deepEqual(session.tree(), after)
    await ui.tab('Draft - change a').waitFor({ state: 'detached' })
    await ui.notification('“change a” is back')
    assert.match((await session.turn('next')).raw, /change a/)
  })

  it('resends an edited message with its image, and keeps an earlier unsent draft', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.ts': 'a\n' })
    const first = await session.turn({ text: 'look at @a.ts', images: [PNG] })
    await session.turn('a second thought')

    await ui.previewRecall('a second thought')
    await ui.confirm()
    await ui.typeAtEnd('a second thought', ', half typed')
    await ui.previewRecall('look at @a.ts')
    await ui.confirm()
    await ui.page.locator('.codelens-decoration', { hasText: 'pixel.png' }).waitFor()
    await screenshot(ui.page, 'ui-draft')
    await ui.typeAtEnd('look at @a.ts', ' again')
    await ui.page.keyboard.press('ControlOrMeta+Enter')

    const resent = await until('the edited message', () =>
      rig.model.requests.find(({ raw }) => raw.includes('a.ts again')),
    )
    const partsOf = ({ body }: typeof first) => {
      const { content } = body.messages.find((each) => JSON.stringify(each).includes('look at')) ?? {}
      return [content]
        .flat()
        .map((part) => JSON.stringify(part))
        .sort()
    }
    assert.match(partsOf(first).join(), /image_url/)
    assert.deepEqual(
      partsOf(resent),
      partsOf(first).map((part) => part.replace('@a.ts', '@a.ts again')),
    )
    assert.doesNotMatch(resent.raw, /second thought/)
    await ui.tab('Draft - look at').waitFor({ state: 'detached' })
    await ui.click(
      ui.row(ui.sessions, /Unsent draft.*a second thought, half typed/),
      ui.line('a second thought, half typed'),
    )
  })

  it('shows a merge, follows tick boxes and scopes, and refreshes a stale plan', async () => {
    const { ui } = shared
    const session = await newSession({
      'merged.txt': lines(),
      'clash.txt': 'c0\n',
      'kept.txt': 'k0\n',
      'late.txt': 'l0\n',
    })
    const script = `printf '${lines({ 2: 'agent' })}' > merged.txt; echo c1 > clash.txt; echo k1 > kept.txt; echo l1 > late.txt`
    await session.turn('touch four', bash(script), say('Done.'))
    session.write({ 'merged.txt': lines({ 2: 'agent', 11: 'mine' }), 'clash.txt': 'my clash\n' })
    const box = (name: string) => ui.row(ui.preview, new RegExp(`^${name}`)).locator('.monaco-checkbox')

    await ui.previewRecall('touch four')
    await ui.click(ui.row(ui.preview, 'Conversation only'), ui.row(ui.preview, 'The files stay as they are'))
    const merge = ui.row(ui.preview, /merged\.txt.*merge, your edits stay/)
    await ui.click(ui.row(ui.preview, 'Conversation and files'), merge)
    await ui.click(merge, ui.line('mine', 'modified'))
    await ui.line('line 2', 'modified').waitFor()
    await ui.row(ui.preview, /clash\.txt.*conflict with your edit/).waitFor()
    await screenshot(ui.page, 'ui-merge')
    await ui.click(box('clash.txt'), ui.row(ui.preview, /clash\.txt.*your version goes to quarantine/))
    await ui.click(box('kept.txt'), ui.row(ui.preview, /kept\.txt.*left as it is/))

    session.write({ 'late.txt': 'mine, late\n' })
    const untouched = session.tree()
    await ui.confirm(ui.toast('late.txt changed after the preview'))
    await ui.row(ui.preview, /late\.txt.*conflict/).waitFor()
    await screenshot(ui.page, 'ui-stale')
    assert.deepEqual(session.tree(), untouched)
    await ui.confirm()
    const merged = lines({ 11: 'mine' })
    assert.deepEqual(session.texts(), {
      'merged.txt': merged,
      'clash.txt': 'c0\n',
      'kept.txt': 'k1\n',
      'late.txt': 'mine, late\n',
    })
    await ui.tab('Draft - touch four').waitFor()
  })

  it('opens, puts back and discards quarantined files, the last only when confirmed', async () => {
    const { ui } = shared
    const session = await newSession()
    await session.turn('make two', bash('echo first > one.txt; echo second > two.txt'), say('Done.'))
    await session.run('/rewind 1')
    const client = await rig.dsh.connect()
    const held = async () =>
      (await client.call('quarantine', {})).flatMap((slot) =>
        slot.sessionId === session.id ? slot.files.map(({ label }) => label) : [],
      )

    await ui.showQuarantine()
    await ui.click(ui.row(ui.quarantine, 'one.txt'), ui.line('first'))
    await ui.row(ui.quarantine, /make two.*2 files · 13 B/).waitFor()
    await ui.row(ui.quarantine, /one\.txt.*agent/).waitFor()
    const files = (await client.call('quarantine', {})).flatMap((slot) => slot.files)
    const bytes = files.reduce((sum, { size }) => sum + size, 0)
    await ui.quarantine.getByText(`${files.length} files · ${bytes} B. History`).waitFor()
    await ui.press(ui.row(ui.quarantine, 'one.txt'), 'Put back', ui.toast('Put back one.txt'))
    assert.deepEqual(session.texts(), { 'one.txt': 'first\n' })

    await ui.press(ui.row(ui.quarantine, 'two.txt'), 'Discard', ui.dialog)
    await ui.answer('Cancel')
    assert.ok((await held()).includes('two.txt'))
    await ui.press(ui.row(ui.quarantine, 'two.txt'), 'Discard', ui.dialog)
    assert.match(await ui.dialog.innerText(), /make two[\s\S]*two\.txt.*agent/)
    await screenshot(ui.page, 'ui-discard')
    await ui.answer('Discard')
    await ui.row(ui.quarantine, 'two.txt').waitFor({ state: 'detached' })
    assert.ok(!(await held()).includes('two.txt'))
  })

  it('stops a running agent and recalls', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'a0\n' })
    rig.model.script(bash('echo a1 > a.txt'), hang())
    await session.send('never ending')
    await ui.row(ui.sessions, /a\.txt/).waitFor()
    await ui.page.locator('.statusbar').getByText('DSH: running').waitFor()
    await ui.previewRecall('never ending')
    await ui.row(ui.preview, 'Still working').waitFor()
    await screenshot(ui.page, 'ui-busy')
    await ui.pressInTitle(ui.preview, 'Stop and recall', ui.tab('Draft - never ending'))
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
  })

  it('compares and switches to a branch', async () => {
    const { ui } = shared
    const session = await newSession({ 'a.txt': 'v0\n', 'b.txt': 'b0\n' })
    await session.turn('use a cookie', bash('echo cookie > a.txt; echo b1 > b.txt'), say('Done.'))
    await session.run('/rewind 1')
    await session.turn('use a token', bash('echo token > a.txt'), say('Done.'))
    const branch = ui.row(ui.sessions, '“use a cookie” · try 1 of 2')
    await ui.press(branch, 'Compare with this try', ui.line('token', 'original'))
    await ui.line('cookie', 'modified').waitFor()
    await screenshot(ui.page, 'ui-compare')
    await ui.press(branch, 'Switch to this try', ui.row(ui.preview, 'Switch to “use a cookie”'))
    await ui.confirm()
    assert.deepEqual(session.texts(), { 'a.txt': 'cookie\n', 'b.txt': 'b1\n' })
    await ui.row(ui.sessions, '“use a token” · try 2 of 2').waitFor()
  })

  it('shows marks and folds, opens the report and the steps, unfolds, and folds from a message', async () => {
    const { ui } = shared
    const session = await newSession({ 'conf.ini': `port=8123\n${'# padding\n'.repeat(300)}` })
    const exploration = [call('checkpoint', { objective: 'find the port' }), read('conf.ini'), call('rewind')]
    await session.turn('which port', ...exploration, say('The port is in conf.ini.'), say('Done.'))
    await ui.row(ui.sessions, /Checkpoint: find the port.*folded/).waitFor()
    const fold = ui.row(ui.sessions, /Folded \d+ steps?.*characters/)
    await ui.click(fold, ui.line('The port is in conf.ini.'))
    await ui.press(fold, 'Open replaced steps', ui.line('port=8123'))
    await screenshot(ui.page, 'ui-fold')
    await ui.press(fold, 'Unfold', ui.row(ui.preview, 'Unfold'))
    await ui.confirm()
    await ui.row(ui.sessions, /Checkpoint: find the port.*unfolded/).waitFor()
    assert.match((await session.turn('and now')).raw, /port=8123/)

    rig.model.script(say('All about the port.'))
    await ui.row(ui.sessions, 'and now').waitFor()
    await ui.row(ui.sessions, `idle · ${basename(session.cwd)}`).waitFor()
    await ui.menu(ui.row(ui.sessions, 'which port'), 'Fold from here')
    await ui.page.getByPlaceholder('What must the report keep?').fill('keep the number')
    await ui.page.keyboard.press('Enter')
    await ui.toast(/Folded: .* characters/).waitFor()
    assert.match(rig.model.last().raw, /keep the number/)
    const { raw } = await session.turn('once more')
    assert.match(raw, /All about the port/)
    assert.doesNotMatch(raw, /port=8123/)
  })

  it('hands over the link to a session and the quarantine’s path, which a browser editor cannot open', async function () {
    const { ui } = shared
    // A desktop editor passes both to the system.
    if (!ui.page.url().startsWith('http')) this.skip()
    const copied = async (toast: string, button: string, part: string): Promise<string> => {
      await ui.click(ui.toast(toast).getByRole('button', { name: button }), ui.toast(toast), { gone: true })
      return until(part, async () => {
        const text = await ui.page.evaluate(() => navigator.clipboard.readText())
        return text.includes(part) && text
      })
    }
    const session = await newSession()
    await session.turn('show me there', say('Here it is.'))
    await session.turn('make one', bash('echo x > x.txt'), say('Done.'))
    await session.run('/rewind 1')
    await ui.row(ui.sessions, 'Recalled: “make one”').waitFor()
    await ui.menu(ui.row(ui.sessions, `idle · ${basename(session.cwd)}`), 'Open in DSH')
    const link = await copied('cannot open DSH’s page', 'Copy Link', `#session=${session.id}`)
    await ui.run('DSH: Reveal quarantine folder')
    assert.ok(readdirSync(await copied('The quarantine is in', 'Copy Path', rig.dsh.home)).includes(session.id))

    await (await newSession()).turn('a later one')
    const { page, stop } = await startBrowser()
    await page
      .goto(link)
      .then(() => page.getByText('Here it is.').waitFor())
      .finally(stop)
  })

  it('shows Markdown, icons and command links in a message as plain text everywhere', async () => {
    const { ui } = shared
    const text = '**b** $(zap) [run](command:workbench.action.quit) <i>x</i>'
    rig.model.route = ({ kind }) => (kind === 'title' ? say('$(zap) [t](command:a.b)') : undefined)
    const session = await newSession()
    await session.turn(text, bash(`echo x > '$(zap) [f](command:a.b).txt'`), say('Done.'))
    const showsPlainly = async (place: ReturnType<typeof ui.row>, expected = text) => {
      const shown = async () => (await place.innerText()).replaceAll('\u2060', '').replaceAll('\u00a0', ' ')
      await until(`${place} to show ${expected}`, async () => (await shown()).includes(expected))
      assert.equal(
        await ui.page
          .locator('.codicon-zap, a[href^="command:a.b"], a[href*="action.quit"], a[data-href*="action.quit"]')
          .count(),
        0,
      )
    }

    const row = ui.row(ui.sessions, '**b**')
    await showsPlainly(row)
    await showsPlainly(await ui.hover(row.locator('.label-name'), '[run]'))
    await ui.run('DSH: Rewind to message…')
    await ui.page.getByPlaceholder('Search messages').fill('action.quit')
    await showsPlainly(ui.pick('**b**'))
    await screenshot(ui.page, 'ui-picker')
    await ui.pick('**b**').click()
    await showsPlainly(ui.row(ui.preview, 'Back to before'))
    await showsPlainly(ui.row(ui.preview, '.txt'), '$(zap) [f](command:a.b).txt')
    const status = ui.page.locator('.statusbar-item', { hasText: 'Confirm: Recall' })
    await showsPlainly(await ui.hover(status, 'Back to before'))
    await ui.click(status, ui.preview, { gone: true })
    await showsPlainly(ui.toast('Recalled'))
    await showsPlainly(ui.line('**b**'))
    await showsPlainly(ui.page.locator('.codelens-decoration'), '$(zap) [t](command:a.b)')
    await showsPlainly(ui.row(ui.sessions, 'Recalled: '), '**b** $(zap) [run](command:')
    await screenshot(ui.page, 'ui-plain-text')
  })
}
