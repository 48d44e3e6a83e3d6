import assert from 'node:assert/strict'
import { planAgain, stopAndPlan, withTicks } from '../../../host-plugin/src/protocol/index.ts'
import { conflict, holding, leaving, plan, row } from './plans.ts'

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

  const agreedAfterStop = async (next) => {
    let stopped = false
    const busy = plan({ busy: 'a turn', rows: [conflict('seen')], coverage: leaving('conflict', 'seen') })
    const host = {
      stop: async () => {
        stopped = true
      },
      plan: async () => (stopped ? plan(next) : busy),
    }
    return (await stopAndPlan(host, { request: asking({}), plan: busy })).agreed
  }

  it('cover what the agent did until it stopped', async () => {
    assert.equal(
      await agreedAfterStop({ rows: [conflict('seen'), row('more')], coverage: leaving('conflict', 'seen') }),
      true,
    )
  })

  it('do not cover a new conflict, a new message or work that goes on', async () => {
    assert.equal(await agreedAfterStop({ coverage: leaving('conflict', 'seen', 'new') }), false)
    assert.equal(await agreedAfterStop({ messages: { removed: 2, restored: 0 } }), false)
    assert.equal(await agreedAfterStop({ busy: 'a turn' }), false)
  })
})
