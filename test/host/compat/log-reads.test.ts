import assert from 'node:assert/strict'
import { join } from 'node:path'
import { useDsh } from '../../rig/index.ts'

describe("DSH's listeners during a move", () => {
  const rig = useDsh({
    invariants: false,
    rows: [{ id: 'reads', name: join(import.meta.dirname, 'log-reads-plugin.mjs') }],
  })

  it('go through the log no more often for ten messages that come back than for one', async () => {
    const session = await rig.session()
    for (let n = 0; n < 11; n++) await session.turn(`M${n}`)
    const reads = []
    for (const n of [1, 10]) {
      await session.run(`/rewind ${n}`)
      await session.run('/reads')
      await session.run('/rewind undo')
      reads.push(Number(await session.run('/reads')))
    }
    // The title service alone would add one for each prompt.
    assert.ok(reads[0] > 0 && reads[1] < reads[0] + 9, String(reads))
  })
})
