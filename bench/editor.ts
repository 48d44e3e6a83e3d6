import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { scratch, workspace } from '../test/rig/index.ts'
import { Host } from './host.ts'
import { count, heading, interleaved, median, ms, row, timed } from './report.ts'
import type { Settings } from './settings.ts'

const SESSIONS = 500
const SETTLE_MS = 2000

export async function sidebar({ tarball, rounds }: Settings): Promise<void> {
  heading(`The sidebar, with ${SESSIONS} sessions`)
  const host = await Host.start(tarball)
  const { dsh, probe } = host
  const folder = workspace()
  let sessionId = ''
  for (let made = 0; made < SESSIONS; made++) {
    sessionId = (await dsh.api<{ sessionId: string }>('session.create', { cwd: folder })).sessionId
    await probe.writeLog(sessionId, { turns: 1, steps: 1, chunks: 1, tool: 'read' })
  }
  const list = async (): Promise<void> => {
    const client = await dsh.connect()
    assert.equal((await client.call('sessions', { folders: [folder] })).length, SESSIONS)
  }
  const afterStart = (wait: number) => async (): Promise<number> => {
    await dsh.restart()
    await dsh.connect()
    await sleep(wait)
    return timed(list)
  }
  const time = await interleaved(Math.ceil(rounds / 2), {
    'has just started': afterStart(0),
    runs: afterStart(SETTLE_MS),
  })
  for (const [when, wait] of Object.entries(time))
    row(`From the first connection to the rows, in a DSH that ${when}`, ms(wait))
  const loaded = await probe.logsLoaded()
  await (await dsh.connect()).call('view', { sessionId })
  row('Logs loaded', count(loaded), `${await probe.logsLoaded()} once a row is expanded`)
  await host.stop()
}

/** As the editor itself reports it: loading the code, and the call of `activate`. */
export async function activation({ vsix, rounds }: Settings): Promise<void> {
  heading('The extension')
  const { runCommand, startEditor } = await import('../test/rig/editor.ts')
  const { page, stop } = await startEditor({ vsix, env: { DSH_HOME: scratch('home') } })
  const samples: number[] = []
  for (let round = 0; round < Math.ceil(rounds / 2); round++) {
    // Each load of the page has a new extension host.
    if (round > 0) await page.reload()
    await page.locator('.activitybar .action-label[aria-label^="Rewind"]').waitFor()
    await runCommand(page, 'Developer: Show Running Extensions')
    const entry = page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Rewind for DSH' })
    samples.push(Number(/(\d+)ms/.exec(await entry.getByText(/Activation: \d+ms/).innerText())?.[1]))
  }
  await stop()
  row('Activation', ms(median(samples)))
  const { size } = statSync(join(dirname(vsix), 'extension.cjs'))
  row('Bundle', `${count(size / 1000)} kB`)
}
