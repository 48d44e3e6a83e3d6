import assert from 'node:assert/strict'
import { PNG, say, until, useDsh } from '../rig/index.ts'
import { chat, eventually, Tab } from './page.ts'

describe("DSH's page: the composer", () => {
  const rig = useDsh()
  const tab = Tab.use()
  const images = (count: number) => eventually(() => tab.page.locator('[data-composer-seat] img').count(), count)

  it('gets back the text and images of a recall made elsewhere, after its own draft, ready to send', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn({ text: 'M2\n第二行', images: [PNG] }, say('A2'))
    await tab.open(session)
    await tab.composer.fill('unsent')
    await session.run('/rewind 1')
    await tab.drafts('unsent\n\nM2\n第二行')
    await images(1)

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
    await tab.result.getByText('Message recalled.').waitFor()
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
    await images(1)
    await session.run('/rewind undo')
    await tab.drafts('unsent')
    await images(0)

    await session.run('/rewind 1')
    await tab.drafts('unsent\n\nM2')
    await tab.composer.fill('M2, better')
    await session.run('/rewind undo')
    await tab.shows('M1', 'A1', 'M2', 'A2')
    assert.equal(await tab.composer.inputValue(), 'M2, better')
    await images(1)
  })
})
