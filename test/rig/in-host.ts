import Mocha from 'mocha'
import settings from '../../.mocharc.json' with { type: 'json' }

export interface Tally {
  passed: number
  /** What failed, each with its cause. */
  failures: string[]
}

/** Runs a mocha suite in this process, which may be an extension host. `load` imports the test files, once mocha's globals exist. */
export async function runSuite(load: () => Promise<unknown>): Promise<Tally> {
  const { timeout, slow } = settings
  const mocha = new Mocha({ timeout, slow, forbidOnly: true, forbidPending: true, grep: process.env.REWIND_GREP })
  mocha.suite.emit('pre-require', globalThis, 'editor', mocha)
  await load()
  const failures: string[] = []
  return new Promise((resolve) => {
    const runner = mocha.run(() => resolve({ passed: runner.stats?.passes ?? 0, failures }))
    runner.on('fail', (test, error) => failures.push(`${test.fullTitle()}\n${error.stack ?? error}`))
  })
}
