import assert from 'node:assert/strict'
import { screenshot } from '../rig/browser.ts'
import { bash, call, read, say, together, useDsh } from '../rig/index.ts'
import { chat, eventually, HOSTILE, says, Tab } from './page.ts'

const LONG = 'a line of the notes\n'.repeat(200)

describe("DSH's page: the transcript", () => {
  const rig = useDsh()
  const tab = Tab.use()

  it('hides a recalled turn at once and after a reload, and an undo brings its own rows back', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn('M2', bash('echo made > made.txt'), say('A2'))
    await tab.open(session)
    await tab.shows('M1', 'A1', 'M2', 'A2')
    const original = await tab.transcriptText()

    const editor = await rig.dsh.connect()
    const move = async (target: { kind: 'undo' } | { kind: 'recall'; messageId: string }): Promise<void> => {
      const request = { sessionId: session.id, target }
      await editor.call('apply', { ...request, planId: (await editor.call('plan', request)).id })
    }
    const [newest] = (await editor.call('view', { sessionId: session.id })).messages
    await move({ kind: 'recall', messageId: newest?.id ?? '' })
    await tab.shows('M1', 'A1')
    assert.doesNotMatch(await tab.transcriptText(), /M2|A2|Run a command|rewound/)
    await tab.page.reload()
    await tab.shows('M1', 'A1')

    await move({ kind: 'undo' })
    await eventually(() => tab.transcriptText(), original)
    await tab.page.reload()
    await eventually(() => tab.transcriptText(), original)
  })

  it('shows one branch at a time, in a fork and in a session that is cold too', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/rewind 1')
    await chat(session, '2b')
    await tab.open(session)
    await tab.shows('M1', 'A1', 'M2b', 'A2b')
    await eventually(() => tab.rows('command').count(), 0)
    await session.run('/rewind switch 1')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await chat(session, 3)
    await session.run('/rewind 1')
    await tab.shows('M1', 'A1', 'M2', 'A2')

    const fork = await session.fork()
    await tab.open(fork)
    await tab.shows('M1', 'A1', 'M2', 'A2')
    assert.equal(await tab.result.count(), 0, "the parent's recall is not the fork's")
    await tab.drafts('')

    await tab.page.goto('about:blank')
    await rig.dsh.restart({ signal: 'SIGKILL' })
    await tab.open(session)
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.preview('M2')
    await tab.confirm('Recall')
    await tab.shows('M1', 'A1')
  })

  it('never shows a recalled row while the host is yet to answer, and says so if it cannot', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/rewind 1')
    const held = Promise.withResolvers<void>()
    await tab.page.route('**/dsh-rewind/page', (route) => held.promise.then(() => route.abort()))
    await tab.open(session)
    await tab.page.locator('[data-chat-flow-kind="user"]').nth(1).waitFor({ state: 'attached' })
    assert.equal(await tab.rows().count(), 0)

    held.resolve()
    await tab.result.getByText('This page may be showing messages that were recalled.').waitFor()
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.page.unrouteAll()
    await tab.result.getByRole('button', { name: 'Try again' }).click()
    await tab.shows('M1', 'A1')
  })

  it('loads earlier history when a long recall hides all of the latest page', async () => {
    const session = await rig.session()
    await chat(session, 1)
    const steps = Array.from({ length: 110 }, (_, index) =>
      together(say(`step ${index}`), call('glob', { pattern: `*.${index}` })),
    )
    await session.turn('M2', ...steps, say('A2'))
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.shows('M1', 'A1')

    const later = [3, 4, 5, 6, 7, 8, 9, 10]
    const said = later.flatMap((number) => [`M${number}`, `A${number}`])
    await chat(session, ...later)
    await tab.page.reload()
    await tab.shows(...said)
    await tab.page.getByRole('button', { name: 'Load earlier' }).click()
    await tab.shows('M1', 'A1', ...said)
  })

  it('goes on following the session after DSH restarts under the open page', async () => {
    const session = await rig.session()
    await chat(session, 1, 2, 3)
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await rig.dsh.restart()
    await session.run('/rewind 1')
    await tab.shows('M1', 'A1')
    await tab.drafts('M2')
  })

  it('recalls a message that was sent in the middle of a turn', async () => {
    const session = await rig.session({ 'a.txt': 'a' })
    const steer = async () => {
      await session.send('Steer', 'steer')
      return together(say('Before'), read('a.txt'))
    }
    await session.turn('M1', steer, say('After'))
    await tab.open(session)
    await tab.shows('M1', 'Before', 'Steer', 'After')
    await tab.preview('Steer')
    await tab.confirm('Recall')
    await tab.shows('M1', 'Before')
  })

  it("shows the model's fold as one row that opens its report as text, and unfolds from there", async () => {
    const session = await rig.session({ 'notes.txt': LONG })
    await session.turn(
      'M1',
      call('checkpoint', { objective: 'find the port' }),
      together(say('Exploring'), read('notes.txt')),
      call('rewind'),
      say(`Findings: the port is 8421.\n${HOSTILE}`),
      say('A1'),
    )
    await tab.open(session)
    await tab.shows('M1', 'Folded', 'A1')
    assert.doesNotMatch(await tab.transcriptText(), /notes\.txt|8421/)
    const fold = tab.rows('dsh-rewind-fold')
    await fold.getByRole('button').click()
    await says(fold, `Findings: the port is 8421.\n${HOSTILE}`)
    await screenshot(tab.page, 'web-fold')

    await fold.getByRole('button', { name: 'Unfold' }).click()
    await tab.confirm('Unfold')
    await tab.shows('M1', 'Exploring', 'A1')
    await eventually(() => tab.rows('tool-call').count(), 3)
    await tab.page.reload()
    await tab.shows('M1', 'Exploring', 'A1')
  })

  it("follows the user's fold live, a recall into it, and the undo of that", async () => {
    const session = await rig.session({ 'notes.txt': LONG })
    await chat(session, 1)
    await session.turn('M2', read('notes.txt'), say('A2'))
    await chat(session, 3)
    await tab.open(session)
    rig.model.script(say('The report'))
    await session.run('/rewind fold 2')
    await tab.shows('M1', 'A1', 'Folded')
    await session.run('/rewind 1')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await session.run('/rewind undo')
    await tab.shows('M1', 'A1', 'Folded')
    await chat(session, 4)
    await tab.shows('M1', 'A1', 'Folded', 'M4', 'A4')
  })

  it("shows a subagent's session without what its parent recalled, and with no recall button", async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/rewind 1')
    const task = { description: 'Helper', prompt: 'Task', run_in_background: false }
    await session.turn('M3', call('subagent_fork', task), say('Result'), say('A3'))
    await tab.open(session)
    await tab.page
      .locator('header')
      .getByRole('button', { name: /subagent/i })
      .click()
    await tab.page.getByRole('treeitem', { name: /Helper/ }).click()
    await tab.shows('M1', 'A1', 'Task', 'Result')
    assert.equal(await tab.page.getByRole('button', { name: 'Recall this message' }).count(), 0)
  })

  it('keeps compacted messages as DSH does, and drops the compaction with a recall into it', async () => {
    const session = await rig.session({ 'notes.txt': LONG })
    await session.turn('M1', read('notes.txt'), say('A1'))
    await chat(session, 2)
    await session.run('/compact')
    await chat(session, 3)
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await eventually(() => tab.rows('manual-compaction').count(), 1)
    await session.run('/rewind 1')
    await tab.shows('M1', 'A1')
    await eventually(() => tab.rows('manual-compaction').count(), 0)
  })
})
