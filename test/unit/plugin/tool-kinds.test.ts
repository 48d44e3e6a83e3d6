import assert from 'node:assert/strict'
import { outlivesItsCall, pathsOf, ToolKinds } from '../../../host-plugin/src/plugin/tracking/tool-kinds.ts'

const call = (name: string, args: object = {}) => ({ id: '1', name, arguments: JSON.stringify(args) })

describe('what a tool may write', () => {
  it('is the files that a patch names, and anything if it names none', () => {
    const input =
      '*** Begin Patch\r\n*** Update File: a b.ts\r\n*** Move to: c.ts\r\n+*** Add File: no\r\n*** Delete File: d.ts'
    const kinds = [call('apply_patch', { input }), call('apply_patch', { patch: '' })].map((each) =>
      new ToolKinds().of(each),
    )
    assert.deepEqual(kinds, ['edit', 'window'])
    assert.deepEqual(
      pathsOf(call('apply_patch', { input })).map(({ path }) => path),
      ['a b.ts', 'c.ts', 'd.ts'],
    )
  })

  it("outlives a script's call only where DSH keeps the process, and the script starts something", () => {
    const outlives = (code: string, keepsScripts: boolean) =>
      outlivesItsCall(call('run_code', { code }), { seesStrays: true, keepsScripts })
    const timer = 'setInterval(() => fs.appendFileSync("log", "x"), 100)'
    assert.deepEqual(
      [outlives(timer, true), outlives(timer, false), outlives('await tools.read({})', true)],
      [true, false, false],
    )
  })

  it('outlives a PowerShell command that starts a process, only where the system does not show those', () => {
    const start = call('pwsh', { command: 'Start-Process node server.js' })
    assert.deepEqual(
      [false, true].map((seesStrays) => outlivesItsCall(start, { seesStrays, keepsScripts: false })),
      [true, false],
    )
  })
})
