import assert from 'node:assert/strict'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DSH_BIN, NODE } from '../../scripts/paths.ts'
import { screenshot } from '../rig/browser.ts'
import { announcements, Client, callApi, Model, scratch, until, workspace, writeTree } from '../rig/index.ts'
import { dshEnv } from '../rig/profile.ts'
import { Workbench } from './workbench.ts'

describe('the first run', () => {
  let model: Model
  let ui: Workbench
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
    ui = await Workbench.start({ env, theme: 'light' })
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

    const address = '--no-open --host 127.0.0.1 --port 0'
    const dsh = `"${NODE}" "${DSH_BIN}"`
    writeTree(bin, {
      dsh: { bytes: `#!/bin/sh\n[ "$1" = web ] && set -- web ${address}\nexec ${dsh} "$@"\n`, mode: 0o755 },
      'dsh.cmd': `@if "%1"=="web" (${dsh} web ${address}) else (${dsh} %*)\r\n`,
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

    await click('Start DSH')
    await welcome('DSH has no session in this workspace yet')
    await screenshot(ui.page, 'ui-started')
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
    await ui.toast('Removed the plugin').waitFor()
    await ui.run('Terminal: Kill All Terminals')
    await welcome('plugin is not installed')
    assert.doesNotMatch(readFileSync(join(profile, 'package.json'), 'utf8'), /rewind/)
  })
})
