import assert from 'node:assert/strict'
import { readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { layoutOf } from '../../host-plugin/src/platform/layout.ts'
import { PROTOCOL_VERSION, type RewindError, refusalText } from '../../host-plugin/src/protocol/index.ts'
import { bash, until, useDsh } from '../rig/index.ts'
import { messageId } from './conversation/helpers.ts'
import { recall, recallOf } from './files/support.ts'

describe('the service', () => {
  const rig = useDsh()

  it('tells what became of an apply whose reply was lost, and what it left, also after a restart', async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M1', bash('printf a1 > a.txt; printf b1 > b.txt'))
    session.write({ 'b.txt': 'mine' })
    const { client, request } = await recallOf(session)
    const planId = (await client.call('plan', request)).id
    const outcome = async (which: object) =>
      (await rig.dsh.connect()).call('outcome', { sessionId: session.id, ...which })
    assert.equal(await outcome({ planId }), null)

    client.call('apply', { ...request, planId }).catch(() => {})
    await client.notified('progress')
    client.close()
    const done = (await outcome({ planId })) ?? assert.fail('No outcome.')
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'mine' })
    assert.deepEqual(done.plan.coverage.reasons[0].subjects, ['b.txt'])

    await session.run('/rewind undo')
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.deepEqual([await outcome({ planId }), await outcome({ operationId: done.operationId })], [done, done])
    assert.equal((await outcome({}))?.plan.target.kind, 'undo')
    for (const which of [{ planId: 'other.plan' }, { operationId: '../format' }])
      assert.equal(await outcome(which), null)
  })

  it("warns every route of another editor's unsaved file, for as long as that editor is there", async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    const editor = await rig.dsh.connect()
    const { client, request } = await recallOf(session)
    const clean = await client.call('plan', request)
    await assert.rejects(editor.call('unsaved', { paths: ['a.txt'] }), { code: 'BAD_REQUEST' })
    await editor.call('unsaved', { paths: [session.path('a.txt'), session.path('b.txt')] })
    await assert.rejects(client.call('apply', { ...request, planId: clean.id }), { code: 'UNSAVED_EDITORS' })
    const warned = await client.call('plan', request)
    assert.deepEqual([warned.id, warned.notes], [clean.id, [{ kind: 'unsaved-editors', subject: 'a.txt' }]])

    assert.match(await session.refusal('/rewind 1'), /^UNSAVED_EDITORS: .* in a\.txt\./)
    assert.equal(session.texts()['a.txt'], 'a1')
    await session.run('/rewind 1')
    assert.equal(session.texts()['a.txt'], 'a0')
    await session.refusal('/rewind undo')

    const undo = { sessionId: session.id, target: { kind: 'undo' as const } }
    await editor.call('apply', { ...undo, planId: (await client.call('plan', undo)).id })
    editor.close()
    await until('the note to go', async () => (await client.call('plan', request)).notes.length === 0)
  })

  it("refuses a user's fold in a sentence for the user, with nothing English in its subject", async () => {
    const session = await rig.session()
    for (const text of ['M1', 'M2']) await session.turn(text)
    const fold = (await rig.dsh.connect()).call('fold', { sessionId: session.id, messageId: await messageId(session) })
    const refusal: RewindError = await fold.then(assert.fail, (error) => error)
    assert.match(refusalText('en', refusal), /^That is too short to fold/)
    assert.doesNotMatch(refusalText('zh', refusal), /[a-z]/i)
  })

  it('names its message in the quarantine', async () => {
    const session = await rig.session()
    await session.turn('Make a file', bash('printf a > a.txt'))
    await recall(session)
    const [slot] = await (await rig.dsh.connect()).call('quarantine', {})
    assert.deepEqual([slot.sessionId, slot.subject], [session.id, 'Make a file'])
  })

  it('diagnoses itself, and keeps a fault with its cause and stack over a restart', async () => {
    const doctor = async () => (await rig.dsh.connect()).call('doctor', {})
    const { protocol, dsh, logFormat, storeFormat, missing, faults, usage } = await doctor()
    assert.deepEqual([protocol, logFormat, storeFormat, missing, faults], [PROTOCOL_VERSION, 0, '1', [], []])
    assert.match(dsh ?? '', /^0\.1\./)
    assert.ok(usage && usage.maxStoreBytes > 0)

    const session = await rig.session()
    await session.turn('M1', bash('printf top-secret > a.txt'))
    const { quarantine, root } = layoutOf(rig.dsh.home)
    if (readdirSync(root).includes('quarantine')) renameSync(quarantine, join(root, 'aside'))
    writeFileSync(quarantine, '')
    const { code }: RewindError = await recall(session).then(assert.fail, (error) => error)
    assert.equal(code, 'WRITE_FAILED')
    rmSync(quarantine)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    const { detail } = (await doctor()).faults.find(({ message }) => message.startsWith(code)) ?? assert.fail()
    assert.match(detail, /\ncaused by .*E(NOTDIR|EXIST|NOENT).*\n +at .*worker\.js/s)
    assert.doesNotMatch(JSON.stringify(await doctor()), /top-secret/)
  })
})
