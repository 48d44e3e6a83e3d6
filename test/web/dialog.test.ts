import assert from 'node:assert/strict'
import type { Locator } from 'playwright-core'
import { screenshot } from '../rig/browser.ts'
import { bash, hang, say, until, useDsh, write } from '../rig/index.ts'
import { chat, eventually, HOSTILE, HOSTILE_NAME, says, Tab } from './page.ts'

const LINES = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`).join('')

/** Whether a click at its middle would reach it, with no scrolling. */
function inView(locator: Locator): Promise<boolean> {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect()
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2))
  })
}

describe("DSH's page: the recall dialog", () => {
  const rig = useDsh({ config: { commandName: 'back', maxFileBytes: 4096 } })
  const tab = Tab.use()
  const files = async (): Promise<string[]> =>
    (await tab.dialog.locator('.rewind-opener').allInnerTexts()).map((text) => text.replaceAll('\n', ' '))
  const box = (name: string) => tab.dialog.getByRole('checkbox', { name, exact: true })

  it('previews files, diffs and coverage as text, runs what is ticked, and offers Undo', async () => {
    const session = await rig.session({
      'a.txt': LINES,
      'both.txt': 'old\n',
      'big.bin': 'x'.repeat(5000),
      'keep.txt': 'k0',
    })
    await chat(session, 1)
    await session.turn(
      `M2 ${HOSTILE}`,
      write(HOSTILE_NAME, `${HOSTILE}\n`),
      bash(
        'sed -i.bak "s/^line 20$/changed/" a.txt; rm a.txt.bak; echo agent > both.txt; echo y >> big.bin; echo k1 > keep.txt',
      ),
      say('A2'),
    )
    session.write({ 'both.txt': 'mine\n' })
    const before = session.texts()
    await tab.open(session)
    await tab.preview('M2')

    await eventually(files, [
      `D ${HOSTILE_NAME} +0 -1 to quarantine`,
      'M a.txt +1 -1 restore',
      '? big.bin not covered: over the size limit',
      'M both.txt +1 -1 conflict with your edit',
      'M keep.txt +1 -1 restore',
    ])
    await says(
      tab.dialog,
      `M2 ${HOSTILE}`,
      'Coverage: partial',
      'conflict with your edits in both.txt',
      'Files: 3 of 5 ticked',
    )
    assert.match(await tab.dialog.innerText(), new RegExp(`goes to the quarantine: .*quarantine.${session.id}`))
    assert.ok(await box('big.bin').isDisabled())

    const opens = async (name: string, lines: string[]): Promise<void> => {
      await tab.dialog.locator('.rewind-opener', { hasText: name }).click()
      const diff = tab.dialog.getByRole('region', { name: `Changes to ${name}` })
      await eventually(() => diff.innerText(), lines.join('\n'))
    }
    const context = (...numbers: number[]): string[] => numbers.map((number) => ` line ${number}`)
    await opens('a.txt', ['@@ -17,7 +17,7 @@', ...context(17, 18, 19), '-changed', '+line 20', ...context(21, 22, 23)])
    await opens(HOSTILE_NAME, ['@@ -1,1 +0,0 @@', `-${HOSTILE}`])
    await screenshot(tab.page, 'web-dialog')

    await box('both.txt').check()
    await box('keep.txt').uncheck()
    await tab.dialog.getByText('unticked: keep.txt').waitFor()
    assert.deepEqual(session.texts(), before, 'a preview changes nothing')
    await tab.confirm('Recall')
    await tab.shows('M1', 'A1')
    assert.deepEqual(session.texts(), {
      'a.txt': LINES,
      'both.txt': 'old\n',
      'big.bin': before['big.bin'],
      'keep.txt': 'k1\n',
    })
    await tab.result
      .getByText('Message recalled. Coverage: partial · Files changed: 3 · To the quarantine: 3')
      .waitFor()
    await tab.drafts(`M2 ${HOSTILE}`)
    await screenshot(tab.page, 'web-result')

    await tab.result.getByRole('button', { name: 'Undo' }).click()
    await tab.confirm('Undo')
    await tab.shows('M1', 'A1', `M2 ${HOSTILE}`, 'A2')
    assert.deepEqual(session.texts(), before)
  })

  it('shows a rewritten file whole, a part at a time, and says where there is no text to compare', async () => {
    const session = await rig.session({ 'long.txt': 'a\n'.repeat(1100), 'logo.bin': 'x\0' })
    await session.turn('M1', bash('yes b | head -1100 > long.txt; echo y >> logo.bin'), say('A1'))
    await tab.open(session)
    await tab.preview('M1')
    for (const name of ['logo.bin', 'long.txt']) await tab.dialog.locator('.rewind-opener', { hasText: name }).click()
    await tab.dialog.getByText('No text to compare').waitFor()
    for (const left of [1200, 200]) await tab.dialog.getByText(`Show more (${left} left)`).click()
    await eventually(
      () => tab.dialog.locator('[data-sign]').allTextContents(),
      [...Array(1100).fill('-b'), ...Array(1100).fill('+a')],
    )
  })

  it('marks the changed lines of a file that is not UTF-8, and shows the target of a link', async () => {
    const session = await rig.session({ 'gbk.txt': Buffer.from('a\n\xd6\xd0\n', 'latin1') })
    await session.turn('M1', bash(String.raw`printf 'a\n\316\304\n' > gbk.txt; ln -s 目标 link`), say('A1'))
    await tab.open(session)
    await tab.preview('M1')
    for (const name of ['gbk.txt', 'link']) await tab.dialog.locator('.rewind-opener', { hasText: name }).click()
    await eventually(
      () => tab.dialog.locator('[data-sign]:not([data-sign="@"])').allTextContents(),
      [' a', '-\ufffd\ufffd', '+\ufffd\ufffd', '-目标'],
    )
  })

  it('lists messages, the undo and branches for the bare command, under its configured name', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/back 1')
    await chat(session, ` ${HOSTILE}`)
    await tab.open(session)
    await tab.type('/back')
    const options = tab.page.getByRole('option')
    await eventually(
      async () => (await options.allInnerTexts()).map((text) => text.split('\n')[0]),
      [`M ${HOSTILE}`, 'M1', 'Undo the latest recall or switch', 'Branch: M2'],
    )
    await screenshot(tab.page, 'web-picker')
    await options.last().click()
    await tab.confirm('Switch')
    await tab.shows('M1', 'A1', 'M2', 'A2')

    await tab.type('/back')
    await options.filter({ hasText: /^M2/ }).click()
    await tab.confirm('Recall')
    await tab.shows('M1', 'A1')
    await tab.drafts('M2')
  })

  it('refuses a preview that has gone stale, and shows the new one with no tick carried over', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    session.write({ 'a.txt': 'mine\n' })
    await tab.open(session)
    await tab.preview('M1')
    await box('a.txt').check()
    await tab.dialog.getByText('restore, your version goes to quarantine').waitFor()
    session.write({ 'a.txt': 'mine, and more\n' })
    await tab.dialog.getByRole('button', { name: 'Recall', exact: true }).click()
    await tab.dialog.getByText('changed after the preview. Nothing was moved').waitFor()
    await eventually(files, ['M a.txt +1 -1 conflict with your edit'])
    await tab.confirm('Cancel')
    await tab.shows('M1', 'A1')
    assert.deepEqual(session.texts(), { 'a.txt': 'mine, and more\n' })
  })

  it('recalls the files alone, or the conversation alone', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    await session.turn('M2', bash('echo a2 > a.txt'), say('A2'))
    await tab.open(session)
    await tab.preview('M2')
    await tab.dialog.getByLabel('Files only').check()
    await tab.confirm('Recall')
    await tab.result.getByText('Files reverted; the conversation is unchanged.').waitFor()
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.drafts('')
    assert.doesNotMatch(await tab.transcriptText(), /The user rewound the session/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })

    await tab.preview('M1')
    await tab.dialog.getByLabel('Conversation only').check()
    await tab.dialog.getByText('Coverage: none').waitFor()
    await tab.confirm('Recall')
    await tab.shows()
    await tab.drafts('M1')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })
  })

  it('offers to stop a turn that is running', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await tab.open(session)
    rig.model.script(hang())
    await session.send('M2')
    await tab.shows('M1', 'A1', 'M2', 'Thinking')
    await tab.preview('M2')
    await tab.dialog.getByText('The session is still working').waitFor()
    await tab.confirm('Stop and recall')
    await tab.shows('M1', 'A1')
  })

  it('keeps the verdict and the confirm button in view with 1,000 files, in a small window too', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('for i in $(seq 1000 1999); do echo $i > file-$i.txt; done'), say('A1'))
    await tab.open(session)
    await tab.preview('M1')
    await tab.dialog.getByText('Files: 1000 of 1000 ticked').waitFor()
    const size = tab.page.viewportSize() ?? assert.fail('The page has no size.')
    for (const window of [{ width: 640, height: 420 }, size]) {
      await tab.page.setViewportSize(window)
      await until('the button', () => inView(tab.dialog.locator('button:text-is("Recall")')))
      await until('the verdict', () => inView(tab.dialog.getByText('Coverage: full')))
      await screenshot(tab.page, `web-1000-files-${window.width}`)
    }
    await tab.dialog.locator('label > [type=checkbox]').uncheck()
    await tab.dialog.locator('[aria-label="file-1999.txt"]').check()
    await tab.dialog.getByText('Files: 1 of 1000 ticked').waitFor()
    await tab.confirm('Recall')
    const left = Object.keys(session.texts())
    assert.deepEqual([left.length, left.includes('file-1999.txt')], [999, false])
  })
})
