import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { bash, edit, read, readTree, useDsh } from '../../rig/index.ts'
import { nth } from '../../unit/engine/desk.ts'
import { planOf, recall, recallOf, summary } from './support.ts'

const LINES = Array.from({ length: 40 }, (_, n) => `line ${n + 1}.\n`).join('')

describe("a recall and the user's work", () => {
  const rig = useDsh({ config: { maxFileBytes: 10_000 } })

  async function agentEditedLine3() {
    const session = await rig.session({ 'a.txt': LINES })
    await session.turn('M1', read('a.txt'), edit('a.txt', 'line 3.', 'agent'))
    return session
  }

  it('keeps a hand edit elsewhere in the same file, and previews the merged result', async () => {
    const session = await agentEditedLine3()
    session.write({ 'a.txt': LINES.replace('line 3.', 'agent').replace('line 35.', 'mine') })
    const { client, request } = await recallOf(session)
    const { after } = nth((await client.call('plan', request)).rows)
    assert.ok(after.kind === 'file')
    const { base64 } = await client.call('content', { sessionId: session.id, hash: after.hash })
    assert.equal(atob(base64), LINES.replace('line 35.', 'mine'))
    assert.deepEqual(summary(await recall(session)), ['a.txt merge', 'full'])
    assert.deepEqual(session.texts(), { 'a.txt': atob(base64) })
  })

  it('leaves a conflict alone and names it; --exact restores it, and undo returns the hand edit', async () => {
    const session = await agentEditedLine3()
    const mine = { 'a.txt': LINES.replace('line 3.', 'mine') }
    session.write(mine)
    assert.match(
      await session.run('/rewind 1'),
      /^! a\.txt.*\nCoverage: partial - conflict with your edits in a\.txt \(edit\)$/ms,
    )
    assert.deepEqual(session.texts(), mine)
    assert.match((await session.turn('M2')).raw, /not as they were at this point: \\"a\.txt\\"/)
    await session.run('/rewind undo')
    assert.match(await session.run('/rewind 1 --exact'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': LINES })
    await session.run('/rewind undo')
    assert.deepEqual(session.texts(), mine)
  })

  it("serves both sides of a turn's diff that leaves out the line which the user saved in the middle", async () => {
    const session = await rig.session({ 'a.txt': LINES })
    const mine = (text: string) => text.replace('line 6.', 'mine')
    const save = () => {
      session.write({ 'a.txt': mine(LINES.replace('line 1.', 'agent')) })
      return read('a.txt')
    }
    await session.turn('M1', read('a.txt'), edit('a.txt', 'line 1.', 'agent'), save, edit('a.txt', 'line 12.', 'agent'))
    const { client, request } = await recallOf(session)
    const { before, lines } = nth(
      await client.call('changes', { sessionId: session.id, messageId: request.target.messageId }),
    )
    const { base64 } = await client.call('content', {
      sessionId: session.id,
      hash: 'hash' in before ? before.hash : '',
    })
    assert.deepEqual([lines, atob(base64)], [{ added: 2, removed: 2 }, mine(LINES)])
  })

  it('keeps untracked output, and leaves and reports a new file over the size limit', async () => {
    const session = await rig.session({ 'out/old.jsonl': 'old'.repeat(5000) })
    await session.turn('M1', bash('head -c 20000 /dev/zero > out/new.jsonl; printf s > out/small.jsonl'))
    const { 'out/small.jsonl': _, ...rest } = session.tree()
    assert.match(await session.run('/rewind plan 1'), /^\? out\/new\.jsonl {2}not covered: over the size limit$/m)
    assert.deepEqual(summary(await recall(session)), [
      'out/new.jsonl gap (left)',
      'out/small.jsonl remove',
      'partial gap',
    ])
    assert.deepEqual(session.tree(), rest)
  })

  it("leaves the user's commit, index and stash", async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid']
    const git = (line: string) => `${execFileSync('git', [...identity, ...line.split(' ')], { cwd: session.cwd })}`
    for (const line of ['init -q', 'add -A', 'commit -qm C0']) git(line)
    await session.turn('M1', bash('printf a1 > a.txt'))
    git('commit -qam C1')
    for (const line of ['stash -q', 'add b.txt']) {
      session.write({ 'b.txt': line })
      git(line)
    }
    const repository = readTree(session.path('.git'))
    assert.deepEqual(summary(await recall(session)), ['a.txt restore', 'full'])
    assert.deepEqual(readTree(session.path('.git')), repository)
    assert.equal(git('status --porcelain'), ' M a.txt\nM  b.txt\n')
  })

  it('lists 80 files with their diffs, refuses a stale preview, and follows the tick boxes', async () => {
    const names = Array.from({ length: 80 }, (_, n) => `${n + 10}.txt`)
    const session = await rig.session(Object.fromEntries(names.map((name) => [name, 'old\n'])))
    await session.turn('M1 quokka', bash('for f in *.txt; do echo new > $f; done'))
    const { client, request } = await recallOf(session)
    const plan = await client.call('plan', request)
    assert.deepEqual(
      plan.rows.map(({ label, ticked, lines }) => [label, ticked, lines]),
      names.map((name) => [name, true, { added: 1, removed: 1 }]),
    )
    session.write({ '42.txt': 'mine\n' })
    const present = session.tree()
    await assert.rejects(client.call('apply', { ...request, planId: plan.id }), {
      code: 'PLAN_STALE',
      subject: '42.txt',
    })
    assert.deepEqual(session.tree(), present)
    assert.equal((await planOf(session)).title, 'M1 quokka')

    const { coverage } = await recall(session, 1, { untick: [session.path('10.txt')] })
    assert.deepEqual(
      coverage.reasons.map(({ kind, subjects }) => `${kind} ${subjects}`),
      ['unticked 10.txt', 'conflict 42.txt'],
    )
    const old = Object.fromEntries(names.map((name) => [name, 'old\n']))
    assert.deepEqual(session.texts(), { ...old, '10.txt': 'new\n', '42.txt': 'mine\n' })
  })

  it('reads a file in the quarantine, puts it back in place of a newer one, and discards it', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn(
      'M1',
      bash('printf a1 > a.txt; mkdir new; printf run > new/run.sh; chmod 755 new/run.sh; ln -s a.txt link'),
    )
    const agents = session.tree()
    await recall(session)
    session.write({ 'a.txt': 'mine' })
    const client = await rig.dsh.connect()
    const sessionId = session.id
    const slots = async () => (await client.call('quarantine', {})).filter((slot) => slot.sessionId === sessionId)
    const { slot, files } = nth(await slots())
    for (const { name } of files) await client.call('quarantinePutBack', { sessionId, slot, name })
    assert.deepEqual(session.tree(), agents)
    await client.notified('quarantineChanged')

    assert.deepEqual(
      (await slots()).map(({ operation }) => operation),
      ['put-back'],
    )
    const file = { sessionId, slot: nth(await slots()).slot, name: 'files/a.txt' }
    assert.equal(atob((await client.call('quarantineRead', file)).base64), 'mine')
    await client.call('quarantineDiscard', file)
    await assert.rejects(client.call('quarantineRead', file), { code: 'NO_SUCH_FILE' })
    assert.deepEqual(await slots(), [])
  })
})
