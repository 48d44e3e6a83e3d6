import assert from 'node:assert/strict'
import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { QUARANTINE_FOLDER } from '../../host-plugin/src/protocol/index.ts'
import { screenshot } from '../rig/browser.ts'
import { bash, say, until, useDsh, write } from '../rig/index.ts'
import { chat, eventually, HOSTILE, HOSTILE_NAME, inView, says, Tab } from './page.ts'

describe("DSH's page: settings and links", () => {
  const rig = useDsh()
  const tab = Tab.use()
  const quarantine = (): string => join(rig.dsh.home, ...QUARANTINE_FOLDER)

  it('lists the quarantine by session, and discards a file or a session only once confirmed', async () => {
    rmSync(quarantine(), { recursive: true, force: true })
    const [first, second] = [await rig.session(), await rig.session()]
    await first.turn('M1', write(HOSTILE_NAME, 'x'), bash('echo 12345 > b.txt'), say('A1'))
    await second.turn('M1', bash('echo c > c.txt; echo d > d.txt'), say('A1'))
    await rig.dsh.api('session.rename', { sessionId: first.id, title: HOSTILE })
    await rig.dsh.api('session.rename', { sessionId: second.id, title: 'Second' })
    for (const session of [first, second]) await session.run('/rewind 1')
    await tab.open(first)
    await tab.button('Settings').click()
    await tab.button('Recall quarantine').click()

    const listed = () =>
      tab.page
        .locator('.rewind-settings section')
        .evaluateAll((all) =>
          all.map((each) => [...each.querySelectorAll('h3, .rewind-path')].map((cell) => cell.textContent)),
        )
    await eventually(listed, [
      ['Second', 'c.txt', 'd.txt'],
      [HOSTILE, HOSTILE_NAME, 'b.txt'],
    ])
    await screenshot(tab.page, 'web-quarantine')
    const editor = await rig.dsh.connect()
    const kept = async () =>
      (await editor.call('quarantine', {})).flatMap(({ files }) => files.map(({ label }) => label))

    await tab.button(`Discard ${HOSTILE_NAME}`).click()
    await tab.button('Cancel').waitFor()
    await says(tab.dialog, HOSTILE_NAME)
    await screenshot(tab.page, 'web-discard')
    await tab.button('Cancel').click()
    assert.equal((await kept()).length, 4)
    await tab.button(`Discard ${HOSTILE_NAME}`).click()
    await tab.button('Discard').click()
    await eventually(listed, [
      ['Second', 'c.txt', 'd.txt'],
      [HOSTILE, 'b.txt'],
    ])

    await tab.button('Discard all').first().click()
    await tab.dialog.getByText('2 files · 4 B').waitFor()
    await tab.button('Discard').click()
    await eventually(listed, [[HOSTILE, 'b.txt']])
    assert.deepEqual(await kept(), ['b.txt'])
    assert.equal(existsSync(join(quarantine(), second.id)), false)
    await tab.button('Discard all').click()
    await tab.button('Discard').click()
    await tab.page.getByText('The quarantine is empty.').waitFor()
  })

  it('tells versions apart, shows one, puts one back, and fits a narrow window', async () => {
    rmSync(quarantine(), { recursive: true, force: true })
    const session = await rig.session({ 'src/keep.txt': '' })
    for (const word of ['first', 'second']) {
      await session.turn(`Write ${word}`, bash(`echo ${word} text > src/a.txt`), say('A'))
      await session.run('/rewind 1')
    }
    await chat(session, 1)
    await tab.open(session)
    await tab.button('Settings').click()
    await tab.button('Recall quarantine').click()
    const settings = tab.page.locator('.rewind-settings')
    await says(settings, 'Recall of “Write second”', 'Recall of “Write first”', "the agent's version")
    await tab.toggle('src/a.txt')
    await says(settings, 'first text')
    const putBack = tab.button('Put back src/a.txt').last()

    await tab.resized(400, 800, async () => {
      await putBack.scrollIntoViewIfNeeded()
      await screenshot(tab.page, 'web-quarantine-400')
      await until('the button', () => inView(putBack))
      assert.ok(await settings.evaluate((page) => page.clientWidth > 280 && page.scrollWidth <= page.clientWidth))
    })
    await putBack.click()
    await says(tab.dialog, 'Put this version back?', 'Write first')
    await tab.page.keyboard.press('Escape')
    await tab.page.locator('.rewind-dialog').waitFor({ state: 'detached' })
    assert.ok(await putBack.evaluate((button) => button === document.activeElement), 'Settings stays, with the focus')

    rmSync(session.path('src'), { recursive: true })
    session.write({ src: 'a file in the way' })
    await putBack.click()
    await tab.button('Put back').click()
    await settings.locator('li li', { hasText: 'first text' }).getByRole('alert').waitFor()
    await screenshot(tab.page, 'web-quarantine-error')
    rmSync(session.path('src'))
    await putBack.click()
    await tab.button('Put back').click()
    await eventually(() => session.texts(), { 'src/a.txt': 'first text\n' })
  })

  it("opens the session of the editor's link, in a new tab and in one that is open", async () => {
    const [first, second] = [await rig.session(), await rig.session()]
    await chat(first, 1)
    await chat(second, 2)
    await tab.open(second)
    for (const remembered of [true, false]) {
      if (!remembered) await tab.page.evaluate(() => localStorage.clear())
      await tab.page.goto('about:blank')
      await tab.page.goto(`${rig.dsh.url}#session=${first.id}`)
      await tab.shows('M1', 'A1')
      await tab.page.waitForLoadState('networkidle')
      await tab.shows('M1', 'A1')
    }
    await tab.page.goto(`${rig.dsh.url}#session=${encodeURIComponent(second.id)}`)
    await tab.shows('M2', 'A2')
    assert.equal(new URL(tab.page.url()).hash, '')

    await tab.page.goto(`${rig.dsh.url}#session=${encodeURIComponent(HOSTILE)}`)
    await tab.dialog.getByText(`DSH has no session ${HOSTILE}.`).waitFor()
    await tab.page.keyboard.press('Escape')
    await tab.shows('M2', 'A2')
  })
})
