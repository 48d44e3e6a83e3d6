import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { join } from 'node:path'
import { DSH_BIN, NODE } from '../../scripts/paths.ts'
import { screenshot } from '../rig/browser.ts'
import { announcements, Client, callApi, Model, scratch, serveWeb, until, workspace, writeTree } from '../rig/index.ts'
import { dshEnv } from '../rig/profile.ts'
import { RETRY_MS, succeeds } from '../rig/wait.ts'
import { Workbench } from './workbench.ts'

describe('the first run', () => {
  let model: Model
  let ui: Workbench
  let port: number
  const home = join(scratch('home'), 'not made yet')
  /** The editor's whole PATH, so that it finds neither pnpm nor the checkout's own DSH. */
  const bin = scratch('bin')
  const profile = join(home, 'profiles', 'web')
  const pluginManifest = join(profile, 'node_modules', 'dsh-rewind-host', 'package.json')
  const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'))
  const welcome = (text: string) => ui.sessions.getByText(text).waitFor()
  const click = (name: string) => ui.sessions.getByRole('button', { name }).click()

  before(async () => {
    model = await Model.start()
    // The editor takes its PATH from a login shell.
    const user = workspace({ '.profile': `PATH='${bin}'\n` })
    const env = { ...dshEnv(home, model), HOME: user, USERPROFILE: user, PATH: bin, SHELL: '/bin/sh' }
    const server = createServer().listen(0, '127.0.0.1')
    await once(server, 'listening')
    port = (server.address() as AddressInfo).port
    await once(server.close(), 'close')
    const settings = { 'dshRewind.startArguments': `web --no-open --host 127.0.0.1 --port ${port}` }
    ui = await Workbench.start({ env, settings, theme: 'light' })
  })

  afterEach(async function () {
    if (this.currentTest?.state === 'failed') await screenshot(ui.page, 'failed-first-run')
  })

  after(async () => {
    await ui?.stop()
    await model?.stop()
  })

  it('leads from no DSH at all to a session in the view, and removes the plugin again', async () => {
    await welcome('DSH was not found')
    await screenshot(ui.page, 'ui-not-found')
    assert.equal(existsSync(home), false)

    const dsh = `"${NODE}" "${DSH_BIN}"`
    writeTree(bin, {
      dsh: { bytes: `#!/bin/sh\nexec ${dsh} "$@"\n`, mode: 0o755 },
      'dsh.cmd': `@${dsh} %*\r\n`,
    })
    await ui.sessions.getByText('check again').click()
    await welcome('plugin is not installed')
    await click('Install Host Plugin')
    await ui.pick('DSH desktop app').click()
    await screenshot(ui.page, 'ui-desktop-steps')
    await ui.answer('Copy Path')
    const copied = await until('the path', () => ui.page.evaluate(() => navigator.clipboard.readText()))
    assert.ok(copied.endsWith('dsh-rewind-host.tgz') && existsSync(copied))
    await click('Install Host Plugin')
    await ui.pick(/^headless/).click()
    await welcome('installed in the profile “headless”, but not in “web”')
    await screenshot(ui.page, 'ui-other-profile')
    await ui.click(ui.row(ui.sessions, 'Install Host Plugin'), ui.pick(/^web/))
    await ui.pick(/^web/).click()
    await welcome('DSH is not running')

    const { version } = readJson(pluginManifest)
    writeFileSync(pluginManifest, JSON.stringify({ ...readJson(pluginManifest), version: '0.0.1' }))
    await ui.run('DSH: Refresh sessions')
    await welcome('out of date')
    await click('Update Host Plugin')
    await ui.pick(/web.*0\.0\.1 installed/).click()
    await welcome('DSH is not running')
    assert.equal(readJson(pluginManifest).version, version)

    // A DSH that was started before the install has the port, and no plugin.
    const stock = scratch('home')
    const elsewhere = await serveWeb(['web'], port, { cwd: stock, env: dshEnv(stock, model) })
    await ui.click(ui.sessions.getByRole('button', { name: 'Start DSH' }), ui.toast('Restart DSH: stop it where'))
    const terminals = ui.page.locator('.xterm')
    assert.equal(await terminals.count(), 0)
    await elsewhere.child.stop()

    await until('a terminal', async () => {
      await ui.sessions.getByRole('button', { name: 'Start DSH' }).dblclick()
      return succeeds(terminals.first().waitFor({ timeout: RETRY_MS }))
    })
    await welcome('DSH has no session in this workspace yet')
    await screenshot(ui.page, 'ui-started')
    assert.equal(await ui.page.locator('.terminal-tabs-entry').count(), 0, 'There is a second terminal.')
    const { pid } = await until('the announcement', () => announcements(home)[0])
    const url = await until('the address of the page', async () => {
      const client = await Client.connect(home, pid)
      client.close()
      return client.info?.webUrl
    })
    const { sessionId } = await callApi<{ sessionId: string }>(url, 'session.create', { cwd: ui.folder })
    await callApi(url, 'session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text: 'hello there' }] })
    await ui.row(ui.sessions, 'hello there').waitFor()

    await ui.run('DSH: Remove host plugin')
    await ui.pick(/^web/).click()
    assert.match(await ui.dialog.innerText(), /restart.*Recalled messages will then show again/)
    await ui.answer('Remove')
    await (await ui.notification('Removed the plugin')).getByRole('button', { name: 'Restart DSH' }).click()
    await welcome('but not in “web”')
    await until('DSH to be back', () => succeeds(callApi<void>(url, 'session.list', {})))
    await ui.run('Terminal: Kill All Terminals')
    assert.doesNotMatch(readFileSync(join(profile, 'package.json'), 'utf8'), /rewind/)
  })
})
