import assert from 'node:assert/strict'
import { bash, PNG, say, until, useDsh } from '../rig/index.ts'
import { chat, eventually, says, Tab } from './page.ts'

describe("DSH's page: the composer", () => {
  const rig = useDsh()
  const tab = Tab.use()

  it('gets back the text and images of a recall made elsewhere, after its own draft, ready to send', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn({ text: 'M2\n第二行', images: [PNG] }, say('A2'))
    await tab.open(session)
    await tab.composer.fill('unsent')
    await session.run('/rewind 1')
    await tab.drafts('unsent\n\nM2\n第二行')
    await tab.images(1)

    rig.model.script(say('A2b'))
    await tab.composer.press('Enter')
    await until('the answer', async () => (await tab.transcriptText()).includes('A2b'))
    assert.match(rig.model.last().raw, /unsent\\n\\nM2\\n第二行/)
    assert.ok(rig.model.last().raw.includes(PNG.data))
    await tab.result.waitFor({ state: 'detached' })
    await tab.drafts('')
  })

  it('gets the text once for each recall, also of one made while the page was closed', async () => {
    const session = await rig.session()
    await chat(session, 1, 2, 3)
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.drafts('M3')
    await tab.composer.fill('edited')
    await tab.page.reload()
    await tab.result.getByText('Recalled “M3”.').waitFor()
    await tab.drafts('edited')
    // A second return of M3 would come before this one.
    await session.run('/rewind 1')
    await tab.drafts('edited\n\nM2')
  })

  it('gets the text of a typed command, whose answer stays until the next message', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await tab.open(session)
    await tab.type('/rewind 1')
    await tab.shows('M1', 'A1')
    await tab.drafts('M2')
    await tab
      .rows('command')
      .getByText(/Done: /)
      .waitFor()
    await chat(session, 3)
    await tab.shows('M1', 'A1', 'M3', 'A3')
    await eventually(() => tab.rows('command').count(), 0)
  })

  it('says so when the message cannot be read, and returns it after a reload', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/rewind 1')
    await tab.page.route('**/dsh-rewind/draft', (route) => route.abort())
    await tab.open(session)
    await tab.result.getByText('The message could not be put back in the composer.').waitFor()
    await tab.page.unrouteAll()
    await tab.page.reload()
    await tab.drafts('M2')
  })

  it('gives the message up again on an undo, unless it was edited', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn({ text: 'M2', images: [PNG] }, say('A2'))
    await tab.open(session)
    await tab.composer.fill('unsent')
    await session.run('/rewind 1')
    await tab.drafts('unsent\n\nM2')
    await tab.images(1)
    await session.run('/rewind undo')
    await tab.drafts('unsent')
    await tab.images(0)

    await session.run('/rewind 1')
    await tab.drafts('unsent\n\nM2')
    await tab.composer.fill('M2, better')
    await session.run('/rewind undo')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    assert.equal(await tab.composer.inputValue(), 'M2, better')
    await tab.images(1)
    await session.run('/rewind 1')
    await tab.drafts('M2, better\n\nM2')
    await tab.images(1)
  })

  it('makes room for a command that is typed after the recalled text and its image', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn({ text: 'M2', images: [PNG] }, say('A2'))
    await tab.open(session)
    const requests = rig.model.requests.length
    await tab.type('/rewind 1')
    await tab.drafts('M2')
    await tab.images(1)

    await tab.type('/rewind list')
    await says(tab.rows('command').last(), '1. "M1"')
    await tab.drafts('M2')
    await tab.images(1)
    await tab.composer.pressSequentially('/rewind.ts')
    await tab.drafts('M2/rewind.ts')
    await tab.composer.fill('M2')

    await tab.type('/rewind undo')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    await tab.drafts('')
    await tab.images(0)
    await tab.type('/rewind 1')
    await tab.drafts('M2')
    await tab.images(1)
    assert.equal(rig.model.requests.length, requests, 'nothing went to the agent')
  })

  it('makes room for the command in a window that was opened later, too', async () => {
    const session = await rig.session()
    await chat(session, 1, 2)
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.drafts('M2')
    const other = await tab.beside()
    try {
      await other.drafts('M2')
      await other.type('/rewind undo')
      await other.shows('M1', 'A1', 'M2', 'A2')
      await other.drafts('')
    } finally {
      await other.page.close()
    }
  })

  it('keeps the text, the image and Undo when an earlier fold is opened', async () => {
    const session = await rig.session()
    await session.turn('M1', say('A1 '.repeat(500)))
    rig.model.script(say('The report'))
    await session.run('/rewind fold 1')
    await session.turn({ text: 'M2', images: [PNG] }, say('A2'))
    await session.run('/rewind 1')
    await tab.open(session)
    await tab.drafts('M2')
    await tab.rows('dsh-rewind-fold').getByRole('button').click()
    await tab.button('Unfold').click()
    await tab.confirm('Unfold')
    await tab.shows('M1', 'A1 '.repeat(500).trim())
    await says(tab.result, 'Recalled “M2”.', 'Undo')
    await tab.drafts('M2')
    await tab.images(1)
  })

  it('says after a reload what was left and that the images are gone, and attaches them again', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn({ text: 'M1', images: [PNG] }, bash('echo a1 > a.txt'), say('A1'))
    session.write({ 'a.txt': 'mine\n' })
    await tab.open(session)
    await tab.preview('M1')
    await tab.confirm('Recall')
    await tab.images(1)
    await tab.page.reload()
    await says(tab.result, 'Left as it is: a.txt.', 'images of the recalled message are gone')
    await tab.button('Attach again').click()
    await tab.images(1)
    await tab.drafts('M1')
    assert.doesNotMatch(await tab.result.innerText(), /are gone/)
  })

  it('gets the text only in the window that recalled, of two side by side', async () => {
    const session = await rig.session()
    await chat(session, 1, 2, 3, 4, 5)
    await tab.open(session)
    const other = await tab.beside()
    try {
      for (const [number, here, there] of [
        [5, tab, other],
        [4, other, tab],
        [3, other, tab],
        [2, tab, other],
      ] as const) {
        if (number > 3) {
          await here.preview(`M${number}`)
          await here.confirm('Recall')
        } else await here.type('/rewind 1')
        await says(there.result, `Recalled “M${number}”.`)
        await here.drafts(`M${number}`)
        assert.equal(await there.composer.inputValue(), '')
        await here.composer.fill('')
      }
    } finally {
      await other.page.close()
    }
  })
})
