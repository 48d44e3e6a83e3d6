import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { screenshot } from '../rig/browser.ts'
import { bash, say, until, useDsh, write } from '../rig/index.ts'
import { chat, eventually, HOSTILE, HOSTILE_NAME, inView, says, Tab } from './page.ts'

const LINES = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`).join('')

describe("DSH's page: the recall dialog", () => {
  const rig = useDsh({ config: { commandName: 'back', maxFileBytes: 4096 } })
  const tab = Tab.use()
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

    await tab.lists(
      'Your decision 0 of 1 file',
      '! both.txt +1 -1 conflict with your edit. It stays. Tick it to restore it anyway.',
      'Cannot go back 1 file',
      '? big.bin not covered: over the size limit. Restore it from git or a backup.',
      'Files 3 files',
      `D ${HOSTILE_NAME} +0 -1 to quarantine`,
      'M a.txt +1 -1 restore',
      'M keep.txt +1 -1 restore',
    )
    await says(tab.dialog, 'Back to before “M2 <img src=x', 'Not everything goes back: ')
    assert.match(await tab.dialog.innerText(), new RegExp(`goes to the quarantine: .*quarantine.${session.id}`))
    assert.equal(await box('big.bin').count(), 0)

    const opens = async (name: string, lines: string[]): Promise<void> => {
      await tab.toggle(name)
      const diff = tab.dialog.getByRole('region', { name: `Changes to ${name}` })
      await eventually(() => diff.innerText(), lines.join('\n'))
    }
    const context = (...numbers: number[]): string[] => numbers.map((number) => ` line ${number}`)
    await opens('a.txt', ['@@ -17,7 +17,7 @@', ...context(17, 18, 19), '-changed', '+line 20', ...context(21, 22, 23)])
    await opens(HOSTILE_NAME, ['@@ -1,1 +0,0 @@', `-${HOSTILE}`])
    await tab.toggle('both.txt')
    await says(tab.dialog, 'This file stays as it is. A tick would change it like this:')
    await screenshot(tab.page, 'web-dialog')

    await box('both.txt').check()
    await box('keep.txt').uncheck()
    await says(tab.dialog, 'left as it is', 'your version goes to quarantine')
    assert.deepEqual(session.texts(), before, 'a preview changes nothing')
    await tab.confirm('Recall')
    await tab.shows('M1', 'A1')
    assert.deepEqual(session.texts(), {
      'a.txt': LINES,
      'both.txt': 'old\n',
      'big.bin': before['big.bin'],
      'keep.txt': 'k1\n',
    })
    await says(
      tab.result,
      'Recalled “M2 <img',
      'Left as it is: big.bin, keep.txt.',
      '3 files changed · 3 kept in the quarantine',
    )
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
    for (const name of ['logo.bin', 'long.txt']) await tab.toggle(name)
    await tab.dialog.getByText('No text to show').waitFor()
    for (const left of [1200, 200]) await tab.dialog.getByText(`Show more (${left} left)`).click()
    await eventually(
      () => tab.dialog.locator('[data-sign]').allTextContents(),
      [...Array(1100).fill('-b'), ...Array(1100).fill('+a')],
    )
  })

  it('shows text in GBK, UTF-16 or an unknown encoding, says which, and shows the target of a link', async () => {
    const bytes = (text: string) => Buffer.from(text, 'latin1')
    const session = await rig.session({
      'gbk.txt': bytes('a\n\xd6\xd0\n'),
      'latin.txt': bytes('caf\xe9\n'),
      'wide.txt': bytes('\xff\xfea\0\n\0b\0\n\0'),
    })
    const script = String.raw`printf 'a\n\316\304\n' > gbk.txt; printf 'caf\350\n' > latin.txt; ln -s 目标 link; printf '\377\376a\0\n\0' > wide.txt`
    await session.turn('M1', bash(script), say('A1'))
    await tab.open(session)
    await tab.preview('M1')
    for (const name of ['gbk.txt', 'latin.txt', 'link', 'wide.txt']) await tab.toggle(name)
    await eventually(
      () => tab.dialog.locator('[data-sign]:not([data-sign="@"])').allTextContents(),
      [' a', '-文', '+中', '-caf\\xE8', '+caf\\xE9', '-目标', ' \ufeffa', '+b'],
    )
    await says(tab.dialog, 'it is shown as GBK', 'it is shown as UTF-16LE', 'shown as \\xNN')
  })

  it('numbers the messages in the picker, finds one by its number, and offers the undo and branches', async () => {
    const session = await rig.session()
    await chat(session, 'a', 'b')
    await session.run('/back 1')
    await chat(session, 'c')
    await tab.open(session)
    await tab.type('/back')
    const options = tab.page.getByRole('option')
    const labels = async () => (await options.allInnerTexts()).map((text) => text.split('\n')[0])
    await eventually(labels, [
      '1. Mc',
      '2. Ma',
      'Undo the latest operation',
      'Steps: go back to one, or revert it…',
      'Fold messages into a report…',
      'Branch: “Mb” · try 1 of 2',
    ])
    await screenshot(tab.page, 'web-picker')
    await options.last().click()
    await tab.confirm('Switch')
    await tab.shows('Ma', 'Aa', 'Mb', 'Ab')

    await tab.type('/back')
    await options.first().waitFor()
    await tab.page.keyboard.type('2')
    await eventually(labels, ['2. Ma', 'Branch: “Mc” · try 2 of 2'])
    await tab.page.keyboard.press('Enter')
    await tab.confirm('Recall')
    await tab.shows()
    await tab.drafts('Ma')
  })

  it('folds from the picker, and a typed undo reopens the fold and not an older recall', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/back 1')
    await session.turn(`M3 ${HOSTILE}`, say('A3 '.repeat(500)))
    await chat(session, 4)
    await tab.open(session)
    await tab.type('/back')
    await tab.page.getByRole('option', { name: 'Fold messages' }).click()
    await tab.dialog.getByRole('combobox').selectOption({ index: 1 })
    await tab.dialog.getByLabel('Keep above all').fill('the port number')
    await screenshot(tab.page, 'web-fold-dialog')
    rig.model.script(say('The report'))
    await tab.confirm('Fold')
    await tab.shows('M1', 'A1', 'Folded')
    assert.match(rig.model.last().raw, /the port number/)
    await tab.type('/back undo')
    await tab.shows('M1', 'A1', `M3 ${HOSTILE}`, 'A3 '.repeat(500).trim(), 'M4', 'A4')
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
    await says(tab.dialog, 'conflict with your edit. It stays.')
    assert.equal(await box('a.txt').isChecked(), false)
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
    await tab.result.getByText('Files are back to before “M2”.').waitFor()
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.drafts('')
    assert.doesNotMatch(await tab.transcriptText(), /The user rewound the session/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })

    await tab.preview('M1')
    await tab.dialog.getByLabel('Conversation only').check()
    await tab.dialog.locator('[data-tone="neutral"]', { hasText: 'The files stay as they are' }).waitFor()
    await tab.confirm('Recall')
    await tab.shows()
    await tab.drafts('M1')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })
  })

  it('says that nothing was changed when no file was ticked', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    await tab.open(session)
    await tab.preview('M1')
    await tab.dialog.getByLabel('Files only').check()
    await box('a.txt').uncheck()
    await tab.confirm('Recall')
    await says(tab.result, 'Nothing was changed. Left as it is: a.txt.')
  })

  it('stops a running command and recalls in one press, and hands back the queued prompt', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await chat(session, 1)
    await tab.open(session)
    rig.model.script(bash('echo a1 > a.txt; sleep 600'))
    await session.send('M2')
    await until('the command', () => session.texts()['a.txt'] === 'a1\n')
    await session.send('now deploy it')
    await tab.preview('M2')
    await says(tab.dialog, 'The session is still working (a turn)', 'this is what is known so far', 'now deploy it')
    await screenshot(tab.page, 'web-busy')
    await tab.confirm('Stop and recall')
    await tab.shows('M1', 'A1')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })

    await tab.drafts('M2')
    await screenshot(tab.page, 'web-queued')
    rig.model.script(say('A2'))
    await tab.composer.press('Enter')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.button('Add to the composer').click()
    await tab.drafts('now deploy it')
    await tab.result.waitFor({ state: 'detached' })
  })

  it('warns of a file that an editor has not saved', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', bash('echo a1 > a.txt'), say('A1'))
    await (await rig.dsh.connect()).call('unsaved', { paths: [session.path('a.txt')] })
    await tab.open(session)
    await tab.preview('M1')
    await says(tab.dialog.locator('[data-tone="warning"]'), 'An editor has unsaved changes in a.txt')
    await tab.confirm('Recall')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
  })

  it('finds out what happened when the reply is lost, and never undoes twice', async () => {
    const session = await rig.session()
    await chat(session, 1, 2, 3)
    await session.run('/back 1')
    await session.run('/back 1')
    await tab.open(session)
    await tab.result.getByRole('button', { name: 'Undo' }).click()
    await tab.planned()
    await tab.page.route('**/dsh-rewind/apply', (route) => route.abort())
    await tab.dialog.locator('button:text-is("Undo")').click()
    await tab.dialog.getByRole('alert').waitFor()
    await tab.shows('M1', 'A1')

    await tab.page.route('**/dsh-rewind/apply', (route) => route.fetch().then(() => route.abort()))
    await tab.page.route('**/dsh-rewind/outcome', (route) => route.abort())
    await tab.dialog.locator('button:text-is("Undo")').click()
    await says(tab.dialog, 'it is not known yet whether this was done')
    await tab.page.unrouteAll()
    await tab.confirm('Check again')
    await says(tab.result, '“M2” is back.')
    await tab.shows('M1', 'A1', 'M2', 'A2')
  })

  it('shows source first, build output and a repository in one row each, and keeps what is unticked', async () => {
    const session = await rig.session({ '.gitignore': 'dist/\n', 'src/a.ts': 'a0\n', 'src/b.ts': 'b0\n' })
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=u', '-c', 'user.email=u@example.com', ...args], {
        cwd: session.cwd,
        encoding: 'utf8',
      })
    for (const args of ['init -b main', 'add -A', 'commit -m one']) git(...args.split(' '))
    const build = 'mkdir dist; for i in $(seq 100 399); do echo $i > dist/$i.js; done'
    await session.turn(
      'M1',
      bash('git checkout -b feat'),
      bash(`echo a1 > src/a.ts; echo b1 > src/b.ts; ${build}`),
      say('A1'),
    )
    await tab.open(session)
    await tab.preview('M1')
    await screenshot(tab.page, 'web-groups')
    await tab.lists(
      'Git: back to main; removes branch feat',
      'Files 302 files',
      'src/ 2 files',
      'M a.ts +1 -1 restore',
      'M b.ts +1 -1 restore',
      'Ignored by git: dist/ 300 files to quarantine',
    )
    await box('Ignored by git: dist/').uncheck()
    await tab.confirm('Recall')
    assert.deepEqual([git('status', '-sb'), readdirSync(session.path('dist')).length], ['## main\n', 300])
  })

  it('keeps the verdict, the button and several lines of a diff in view, in a small window too', async () => {
    const session = await rig.session({ 'a.txt': LINES })
    await session.turn(
      'M1',
      bash('seq 40 > a.txt; for i in $(seq 1001 1999); do echo $i > file-$i.txt; done'),
      say('A1'),
    )
    await tab.open(session)
    await tab.preview('M1')
    await tab.toggle('a.txt')
    const lines = tab.dialog.locator('[data-sign]')
    for (const [width, height] of [
      [640, 420],
      [400, 700],
    ] as const) {
      await tab.resized(width, height, async () => {
        await lines.first().evaluate((line) => line.scrollIntoView())
        await screenshot(tab.page, `web-1000-files-${width}`)
        for (const part of [
          tab.dialog.locator('button:text-is("Recall")'),
          tab.dialog.locator('.rewind-verdict'),
          lines.nth(1),
          lines.nth(12),
        ])
          await until(`${part} to be in view`, () => inView(part))
      })
    }
    await tab.dialog.locator('[aria-label="Files"]').uncheck()
    await tab.dialog.locator('[aria-label="file-1999.txt"]').check()
    await tab.dialog.getByText('1 of 1000 files').waitFor()
    await tab.confirm('Recall')
    const left = Object.keys(session.texts())
    assert.deepEqual([left.length, left.includes('file-1999.txt')], [999, false])
  })
})
