import assert from 'node:assert/strict'
import { screenshot } from '../rig/browser.ts'
import { bash, hang, say, together, useDsh } from '../rig/index.ts'
import { chat, eventually, says, Tab } from './page.ts'

describe("DSH's page: steps, reverts, tries and goals", () => {
  const rig = useDsh()
  const tab = Tab.use()
  const openSteps = (message: string) =>
    tab.rows('user').filter({ hasText: message }).getByRole('button', { name: 'Steps and changes' }).click()

  async function played() {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    const steps = [
      together(say('One'), bash('echo a1 > a.txt')),
      together(say('Two'), bash('echo b > b.txt; echo c > c.txt')),
    ]
    await session.turn('M1', ...steps, say('A1'))
    return session
  }

  it('goes back to before a step, and continues from there', async () => {
    const session = await played()
    const asked = rig.model.requests.filter(({ kind }) => kind === 'agent').at(-2)
    await tab.open(session)
    await openSteps('M1')
    await tab.lists('1.1 bash echo a1 > a.txt 1 file', '1.2 bash echo b > b.txt; echo c > c.txt 2 files', '1.3 “A1”')
    await tab.toggle('1.1')
    await tab.toggle('a.txt')
    await says(tab.dialog, '-a0', '+a1')
    await screenshot(tab.page, 'web-steps')
    await tab.resized(400, 700, () => screenshot(tab.page, 'web-steps-400'))
    await tab.button('Go back to before 1.2').click()
    await says(tab.dialog, 'Back to before step 2 of “M1”')
    await tab.confirm('Recall')
    await tab.shows('M1', 'One')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n' })
    await screenshot(tab.page, 'web-continue')

    rig.model.script(say('Better'))
    await tab.button('Continue').click()
    await tab.shows('M1', 'One', 'Better')
    assert.deepEqual(rig.model.last().body.messages, asked?.body.messages)
    await tab.result.waitFor({ state: 'detached' })
  })

  it('reverts a file, a step or a turn, keeps later work and the conversation, and undoes that', async () => {
    const session = await played()
    await session.turn('M2', bash('echo d > d.txt'), say('A2'))
    const all = session.texts()
    await tab.open(session)
    const { 'b.txt': _, ...withoutB } = all
    const cases = [
      ['Revert b.txt', withoutB],
      ['Revert 2.2', { 'a.txt': 'a1\n', 'd.txt': 'd\n' }],
      ['Revert all', { 'a.txt': 'a0\n', 'd.txt': 'd\n' }],
    ] as const
    for (const [button, expected] of cases) {
      await openSteps('M1')
      await tab.toggle('2.2')
      await tab.button(button).click()
      await tab.confirm('Revert')
      assert.deepEqual(session.texts(), expected, button)
      await says(tab.result, 'Reverted changes of ')
      await tab.shows('M1', 'One', 'Two', 'A1', 'M2', 'A2')
      await tab.result.getByRole('button', { name: 'Undo' }).click()
      await tab.confirm('Undo')
      assert.deepEqual(session.texts(), all)
    }
  })

  it('walks between the tries of a message with the arrows', async () => {
    const session = await rig.session()
    await chat(session, 1)
    for (const number of [1, 2, 3]) {
      if (number > 1) await session.run('/rewind 1')
      await session.turn('M2', say(`Try ${number}`))
    }
    await tab.open(session)
    const row = tab.rows('user').last()
    await says(row, '3/3')
    assert.ok(await tab.button('Next try').isDisabled())
    for (const [arrow, number] of [
      ['Previous', 2],
      ['Previous', 1],
      ['Next', 2],
    ] as const) {
      await tab.button(`${arrow} try`).click()
      await tab.confirm('Switch')
      await tab.shows('M1', 'A1', 'M2', `Try ${number}`)
      await says(row, `${number}/3`)
    }
    await screenshot(tab.page, 'web-tries')
  })

  it('reverts one hunk of a file', async () => {
    const session = await rig.session({ 'a.txt': 'one\ntwo\nthree\n' })
    await session.turn('M1', bash("printf 'ONE\\ntwo\\nTHREE\\n' > a.txt"), say('A1'))
    await tab.open(session)
    await openSteps('M1')
    await tab.toggle('1.1')
    await tab.toggle('a.txt')
    await tab.button('Revert a.txt:3').click()
    await tab.confirm('Revert')
    assert.deepEqual(session.texts(), { 'a.txt': 'ONE\ntwo\nthree\n' })
  })

  it('recalls a goal that was typed in the page', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await chat(session, 1)
    await tab.open(session)
    rig.model.script(bash('rm a.txt'), hang())
    await tab.type('/goal ship it')
    await tab.shows('M1', 'A1', 'Thinking')
    await tab.rows('command-input').getByRole('button', { name: 'Recall this message' }).click()
    await tab.confirm('Stop and recall')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0\n' })
    await tab.drafts('/goal ship it')
    await eventually(() => tab.rows('command-input').count(), 0)
  })
})
