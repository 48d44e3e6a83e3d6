import assert from 'node:assert/strict'
import { runSuites } from '../../../scripts/check.ts'
import { Unavailable } from '../../../scripts/suites/child.ts'

async function outcome(error: Error, mustRun: boolean) {
  const { log, error: logError } = console
  let printed = ''
  console.log = console.error = (text) => {
    printed += `${text}\n`
  }
  try {
    const good = async () => ({ passed: 2, failures: [] })
    const passed = await runSuites(
      [
        ['windows', () => Promise.reject(error)],
        ['unit', good],
      ],
      mustRun,
    )
    return { passed, printed }
  } finally {
    Object.assign(console, { log, error: logError })
  }
}

describe('a suite that cannot run', () => {
  it('is named, and passes, where the machine lacks what it needs', async () => {
    const { passed, printed } = await outcome(new Unavailable('Wine is missing.'), false)
    assert.equal(passed, true)
    assert.match(printed, /Not run: windows\. Wine is missing\.\s+2 passed, 0 failed/)
  })

  it('fails where every suite must run, and for any other cause', async () => {
    assert.equal((await outcome(new Unavailable('Wine is missing.'), true)).passed, false)
    const { passed, printed } = await outcome(new Error('Broken.'), false)
    assert.equal(passed, false)
    assert.match(printed, /== unit\s+Failed in windows: Error: Broken\..*2 passed, 1 failed/s)
  })
})
