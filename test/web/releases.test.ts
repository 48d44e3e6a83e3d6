import assert from 'node:assert/strict'
import { type Connection, mountChannel } from '../../host-plugin/src/plugin/dsh/web-channel.ts'
import { PAGE_METHODS } from '../../host-plugin/src/protocol/index.ts'
import { PNG, type Session, say, useDsh } from '../rig/index.ts'
import { disguise } from './disguise.ts'
import { chat, eventually, Tab } from './page.ts'

describe("DSH's page: other releases and compositions", () => {
  const rig = useDsh()
  const tab = Tab.use()
  const recallButtons = () => tab.page.getByRole('button', { name: 'Recall this message' })

  /** M1, a fold of M2, and M3 recalled. */
  async function played(): Promise<Session> {
    const session = await rig.session()
    await chat(session, 1)
    await session.turn('M2', say('A2 '.repeat(500)))
    rig.model.script(say('The report'))
    await session.run('/rewind fold 1')
    await session.turn({ text: 'M3', images: [PNG] }, say('A3'))
    await session.run('/rewind 1')
    return session
  }

  /** Waits until the doctor names these features of the page, and no other. */
  function lacks(session: Session, ...features: string[]): Promise<void> {
    return eventually(async () => {
      const lines = (await session.run('/rewind doctor')).match(/^Missing: in DSH's page.*/gm) ?? []
      return lines.map((line) => features.find((feature) => line.includes(feature)) ?? line).sort()
    }, features.sort())
  }

  it('loses only the features whose services or slots are missing', async () => {
    const session = await played()
    const missing = ['commandUi', 'conversationEvents', 'conversation', 'locale', 'sessions', 'settings.section']
    await disguise(tab.page, { missing })
    await tab.open(session)
    await tab.shows('M1', 'A1')
    await tab.drafts('M3')
    await tab.result.getByText('The images of the recalled message could not be attached.').waitFor()
    await tab.preview('M1')
    await tab.confirm('Recall')
    await tab.shows()
    await lacks(session, 'recalled images', 'rows of folds', 'picker', 'quarantine in Settings', 'links to a session')
  })

  it('loses only the features whose services, slots or primitives fail', async () => {
    const session = await played()
    const broken = ['commandUi', 'conversationEvents', 'shell.overlay']
    await disguise(tab.page, { broken, missing: ['Tooltip'] })
    await tab.open(session)
    await tab.drafts('M3')
    await tab.shows('M1', 'A1')
    assert.equal(await recallButtons().count(), 0)
    const unreported = () => broken.filter((name) => !tab.warnings.join().includes(`${name} is broken`))
    await eventually(unreported, [])
    await lacks(session, 'recall button', 'the preview', 'rows of folds', 'picker')
    await chat(session, 4)
    await tab.shows('M1', 'A1', 'M4', 'A4')
    tab.warnings.length = 0
  })

  it('leaves the page as it was without a connection to the host', async () => {
    const session = await rig.session()
    await chat(session, 1)
    await disguise(tab.page, { missing: ['connection'] })
    await tab.open(session)
    await tab.shows('M1', 'A1')
    assert.equal(await recallButtons().count(), 0)
  })

  it('works through the names, the routes and the grouped rows of later releases', async () => {
    const session = await played()
    const routes = new Map<string, (request: Request) => Promise<Response>>()
    const connection: Connection = {
      rpc: { handle: () => assert.fail('It throws on those releases.'), intercept: () => assert.fail() },
      fetch: { register: ({ path, fetch }) => routes.set(path, fetch) },
    }
    mountChannel(connection, {
      methods: ['hello', 'report', ...PAGE_METHODS],
      answer: (method, params) => rig.dsh.api(method, params as object, '/dsh-rewind'),
    })
    await tab.page.route('**/dsh-rewind/*', async (route) => {
      const sent = route.request()
      const serve = routes.get(new URL(sent.url()).pathname)
      const response = await serve?.(
        new Request(sent.url(), { method: 'POST', headers: sent.headers(), body: sent.postData() }),
      )
      await route.fulfill(response ? { status: response.status, json: await response.json() } : { status: 405 })
    })
    await disguise(tab.page, { later: true })
    await tab.page.goto(`${rig.dsh.url}#session=${session.id}`)
    await tab.shows('M1', 'A1', 'Folded')
    await tab.drafts('M3')
    await tab.images(1)
    await eventually(() => recallButtons().count(), 1)
    await lacks(session)

    const headings = await tab.page.locator('[data-chat-flow]').evaluate((flow) => {
      const [kept, , recalled] = [...flow.querySelectorAll<HTMLElement>('[data-chat-flow-kind="user"]')].map(
        (row) => row.dataset.chatFlowKey,
      )
      const groups = { kept: [kept], mixed: [kept, recalled], recalled: [recalled] }
      return Object.entries(groups).flatMap(([name, keys]) => {
        const group = flow.appendChild(document.createElement('div'))
        group.dataset.chatGroupKey = name
        for (const key of keys) group.appendChild(document.createElement('div')).dataset.chatNodeKey = key
        return group.checkVisibility()
          ? `${name}: ${[...group.children].filter((row) => row.checkVisibility()).length}`
          : []
      })
    })
    assert.deepEqual(headings, ['kept: 1', 'mixed: 1'])

    await tab.result.getByRole('button', { name: 'Undo' }).click()
    await tab.confirm('Undo')
    await tab.shows('M1', 'A1', 'Folded', 'M3', 'A3')
    await tab.images(0)

    const post = (type: string, body: string) =>
      routes.get('/api/dsh-rewind/hello')?.(
        new Request(rig.dsh.url, { method: 'POST', headers: { 'content-type': type }, body }),
      )
    assert.deepEqual(
      [(await post('text/plain', '{}'))?.status, (await post('application/json', '{'))?.status],
      [415, 400],
    )
  })
})
