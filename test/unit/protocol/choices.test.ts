import assert from 'node:assert/strict'
import { planAgain, withTicks } from '../../../host-plugin/src/protocol/index.ts'
import { conflict, holding, plan } from './plans.ts'

const asking = (options) => ({ sessionId: 's', target: { kind: 'undo' }, options })

describe("the user's choices", () => {
  it('keep the latest click on each box', () => {
    const options = withTicks(withTicks({ exact: true }, ['a', 'b'], true), ['b', 'c'], false)
    assert.deepEqual(options, { exact: true, tick: ['a'], untick: ['b', 'c'] })
  })

  it('lose the tick of a file that changed after it was shown, and no other', async () => {
    const rowsWith = (b, tick) =>
      [conflict('a'), conflict('b', { before: holding(b) })].map((each) => ({
        ...each,
        ticked: tick.includes(each.path),
      }))
    const request = asking({ tick: ['/w/a', '/w/b'], untick: ['/w/c'] })
    const shown = { request, plan: plan({ rows: rowsWith('seen', request.options.tick) }) }
    const now = await planAgain(
      { plan: async ({ options }) => plan({ rows: rowsWith('edited', options.tick) }) },
      shown,
    )
    assert.deepEqual(now.request.options, { tick: ['/w/a'], untick: ['/w/c'] })
    assert.deepEqual(
      now.plan.rows.map(({ ticked }) => ticked),
      [true, false],
    )
  })
})
