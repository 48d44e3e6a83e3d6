import assert from 'node:assert/strict'
import { screenshot } from '../rig/browser.ts'
import { bash, say, until, useDsh } from '../rig/index.ts'
import { chat, HOSTILE, says, Tab } from './page.ts'

describe("DSH's page: keys, clicks and typed commands", () => {
  const rig = useDsh()
  const tab = Tab.use()

  it('keeps the focus in the dialog, and then gives it to the composer', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await tab.open(session)
    await tab.composer.fill('unsent')
    const composerHasFocus = () => tab.composer.evaluate((composer) => composer === document.activeElement)
    await tab.preview('M2')
    for (const key of [...Array(8).fill('Tab'), ...Array(8).fill('Shift+Tab')]) {
      await tab.page.keyboard.press(key)
      assert.ok(await tab.dialog.evaluate((dialog) => dialog.contains(document.activeElement)), key)
    }
    await tab.page.keyboard.press('Escape')
    await until('the focus', composerHasFocus)

    await tab.preview('M2')
    await tab.dialog.locator('button:text-is("Recall")').press('Enter')
    await tab.drafts('unsent\n\nM2')
    await until('the focus', composerHasFocus)
    await tab.shows('M1', 'A1')
  })

  it('opens the dialog on a double click', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await tab.open(session)
    await tab.button('Recall this message').dblclick({ delay: 50 })
    await tab.confirm('Cancel')
    await tab.shows('M1', 'A1')
  })

  it('shows all of an answer: a plan, a refusal, and a recall that left a file', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await chat(session, 1)
    await session.turn(`M2 ${HOSTILE}`, bash('echo a1 > a.txt; echo b > b.txt'), say('A2'))
    session.write({ 'a.txt': 'mine\n' })
    await tab.open(session)
    const answer = async (line: string, ...parts: string[]): Promise<void> => {
      await tab.drafts('')
      await tab.type(line)
      await says(tab.rows('command').last(), line, ...parts)
    }
    await answer('/rewind plan 1', 'Plan, nothing is changed yet', '! a.txt', 'D b.txt', 'Coverage: partial')
    await answer('/rewind 9', 'This conversation has no message 9 (it has 1 to 2).', '(NO_SUCH_MESSAGE)')
    await screenshot(tab.page, 'web-answers')
    await answer('/rewind 1', 'Done, except a.txt: Back to before', 'Coverage: partial')
    await says(tab.result, 'Left as it is: a.txt.')
    await tab.resized(400, 700, () => screenshot(tab.page, 'web-answer-400'))
  })
})
