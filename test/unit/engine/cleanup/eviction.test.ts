import assert from 'node:assert/strict'
import { afterEach, describe, it } from 'mocha'
import { Cleaner } from '../../../../host-plugin/src/engine/cleanup/cleaner.ts'
import { Ledgers } from '../../../../host-plugin/src/engine/ledger/ledgers.ts'
import { folderBytes } from '../../../../host-plugin/src/platform/io.ts'
import { workspace } from '../../../rig/tree.ts'
import { closeAll, open } from '../open.ts'
import { noise, type RigRecord } from '../store-rig.ts'

const MB = 1 << 20
const DAY = 86_400_000
const BUDGET = 20 * MB

type Entry = Partial<RigRecord> & { days?: number; sizes: number[] }

/** Cleans up a store with these entries, and gives for each how many of its blobs are left. */
async function leftOf(entries: Entry[], heldSessions: string[] = []): Promise<number[]> {
  const writer = open(workspace(), { maxStoreBytes: BUDGET })
  const records = entries.map(({ days = 0, sizes, ...rest }, n) => ({
    time: Date.now() - days * DAY,
    hashes: sizes.map((size, i) => writer.content.put(noise(`${n} ${i}`, size))),
    ...rest,
  }))
  writer.close()
  const rig = Object.assign(open(writer.root, { maxStoreBytes: BUDGET }, writer.home), { records, heldSessions })
  await rig.cleanUp()
  assert.equal(rig.records.length, entries.length)
  return records.map(({ hashes }) => hashes.filter((hash) => rig.content.has(hash)).length)
}

const many = (count: number, size: number): number[] => Array(count).fill(size)

describe('a full store', () => {
  afterEach(closeAll)

  it('gives up what is large and old, and keeps what is small or recent', async () => {
    const entries = [
      { days: 20, sizes: [3] },
      { days: 10, sizes: [6 * MB] },
      { days: 5, sizes: [6 * MB] },
      { sizes: [6 * MB] },
    ]
    assert.deepEqual(await leftOf(entries), [1, 0, 1, 1])
  })

  it('keeps the newest operation whole, even past the budget, and the source history of all sessions', async () => {
    const entries = [
      { session: 'other', days: 20, sizes: many(10, 50_000) },
      { session: 'other', days: 19, sizes: [3, 2 * MB], isOperation: true },
      { session: 'bulk', sizes: [3] },
      { session: 'bulk', sizes: many(12, 2 * MB), isOperation: true },
    ]
    assert.deepEqual(await leftOf(entries), [10, 1, 1, 12])
  })

  for (const heldSessions of [[], ['bulk']]) {
    it(`charges many small files to the session that made them${heldSessions[0] ? ' in another process' : ''}`, async () => {
      const entries = [
        { session: 'source', days: 20, sizes: many(40, 100_000) },
        { session: 'bulk', days: 9, sizes: [3] },
        ...[3, 2, 1].map((days) => ({ session: 'bulk', days, sizes: many(60, 100_000) })),
      ]
      assert.deepEqual(await leftOf(entries, heldSessions), [40, 1, 0, 0, 60])
    })
  }

  it('counts ledgers, and trims the start of the largest', async () => {
    const { layout, content, root } = open(workspace(), { maxStoreBytes: 2 * MB })
    const onError = (error: unknown) => assert.ifError(error)
    const ledgers = new Ledgers(layout, content, onError)
    const record = (id: string, step: number, files: number) => {
      const changes = many(files, 0).map((_, n) => ({
        path: `${root}/${n}`,
        before: { kind: 'absent' as const },
        after: { kind: 'link' as const, target: 'x' },
      }))
      const entry = { id: `${id} ${step}`, time: Date.now(), anchor: 'a', tool: 'bash', changes }
      ledgers.add({ id, cwd: root }, { type: 'record', ...entry })
    }
    for (let step = 0; step < 3; step++) record('source', step, 1)
    for (let step = 0; step < 40; step++) record('build', step, 500)
    ledgers.flush()
    assert.equal(content.overBudget, true)
    const cleaner = new Cleaner({
      content,
      ledgers,
      onError,
      retentionDays: 30,
      baselines: () => [],
      journalHashes: () => [],
    })
    await cleaner.run()
    await cleaner.close()
    const files = new Map(
      Array.from(ledgers.usage(), ({ name, entries }) => [name, [...entries].flatMap((entry) => entry.writes).length]),
    )
    assert.ok(folderBytes(layout.ledgers) <= 0.75 * 2 * MB)
    assert.equal(files.get('source.log'), 3)
    assert.ok((files.get('build.log') ?? 0) >= 5000)
  })
})
