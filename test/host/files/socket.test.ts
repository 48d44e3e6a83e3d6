import assert from 'node:assert/strict'
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import {
  MAX_CONTENT_BYTES,
  MAX_REQUEST_BYTES,
  METHODS,
  type MethodName,
} from '../../../host-plugin/src/protocol/index.ts'
import { Client } from '../../rig/client.ts'
import { bash, readTree, scratch, until, useDsh } from '../../rig/index.ts'
import { nth, sha256 } from '../../unit/engine/desk.ts'
import { recall, recallOf, subagent } from './support.ts'

const framed = (body: string): string => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`

describe('the socket', () => {
  const rig = useDsh()

  /** Sends these bytes on a connection of their own, and waits for the host to end it. */
  async function assertDropped(...chunks: (string | Buffer)[]): Promise<void> {
    const { socket: path, token } = (await rig.dsh.connect()).announcement
    const socket = connect(path).on('error', () => {})
    const send = (chunk: string | Buffer) => socket.write(chunk)
    // After `hello`, so that it is not the wait for one that ends the connection.
    send(framed(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'hello', params: { token } })))
    socket.once('data', () => chunks.forEach(send))
    await until(`the host to drop ${JSON.stringify(`${chunks[0]}`.slice(0, 60))}`, () => socket.destroyed)
    assert.ok((await (await rig.dsh.connect()).call('usage', {})).maxStoreBytes > 0)
  }

  it('serves nothing, and tells nothing, without the token', async () => {
    const stranger = await Client.open(rig.dsh.home, rig.dsh.child.pid)
    const { token } = stranger.announcement
    for (const wrong of ['', token.slice(1), `${token}0`, '0'.repeat(64)])
      await assert.rejects(stranger.call('hello', { token: wrong }), { code: 'UNAUTHORIZED' })
    const friend = await rig.dsh.connect()
    await (await rig.session()).turn('M1')
    await friend.notified('sessionChanged')
    for (const method of Object.keys(METHODS).filter((name) => name !== 'hello'))
      await assert.rejects(stranger.call(method as MethodName, {}), { code: 'UNAUTHORIZED' })
    assert.deepEqual(stranger.notifications('sessionChanged'), [])
    stranger.close()
  })

  it('drops a client that sends what is not a message, and goes on serving', async () => {
    const garbage = [
      'no header\r\n\r\n',
      'Content-Length: many\r\n\r\n',
      'Content-Length: -1\r\n\r\n{}',
      'Content-Length: -30\r\n\r\n{}',
      ...['{', '', 'null', '42', '[]', '{"id":1}', '{"method":"$/cancelRequest"}', '{"id":2,"result":0}'].map(framed),
    ]
    for (const bytes of garbage) await assertDropped(bytes)
  })

  it('drops a client that sends too much', () =>
    assertDropped(`Content-Length: ${MAX_REQUEST_BYTES * 2}\r\n\r\n`, Buffer.alloc(MAX_REQUEST_BYTES + 1, ' ')))

  it('drops a stranger who sends more than a hello needs, even with the token in it', async () => {
    const stranger = await Client.open(rig.dsh.home, rig.dsh.child.pid)
    stranger.socket.on('error', () => {})
    const params = { token: stranger.announcement.token }
    const hello = JSON.stringify({ jsonrpc: '2.0', id: 99, method: 'hello', params })
    stranger.socket.write(framed(hello + ' '.repeat(1e6)))
    await until('the host to drop it', () => stranger.socket.destroyed)
    assert.equal(stranger.socket.bytesRead, 0)
  })

  it('refuses an unknown method, and parameters that its schema does not allow', async () => {
    const client = await rig.dsh.connect()
    const requests: [string, unknown][] = [
      ...['nothing', 'constructor', '__proto__', 'move', 'rewind'].map((name): [string, unknown] => [name, {}]),
      ['view', {}],
      ['view', { sessionId: 7 }],
      ['view', { sessionId: 'x'.repeat(513) }],
      ['usage', { extra: true }],
      ['content', { sessionId: 'x', hash: '../format' }],
      ['plan', { sessionId: 'x', target: { kind: 'erase' } }],
      ['quarantineDiscard', { sessionId: '' }],
      ['quarantineDiscard', { sessionId: 'x', name: 'no slot' }],
    ]
    for (const [method, params] of requests)
      await assert.rejects(client.call(method as MethodName, params as never), { code: 'BAD_REQUEST' }, method)
  })

  it('serves no id, hash or path but those of the session that is named', async () => {
    const [session, other] = [await rig.session({ 'a.txt': 'a0', 'untouched.txt': 'private' }), await rig.session()]
    await other.turn('M1', bash('printf theirs > b.txt'))
    await session.turn('M0', subagent('the-task', false))
    const child = rig.model.requests.find(
      ({ sessionId }) => sessionId && ![session.id, other.id].includes(sessionId),
    )?.sessionId
    await session.turn('M1', bash('printf a1 > a.txt'))
    const { client, request } = await recallOf(session)
    const { sessionId } = request
    for (const id of [
      'nobody',
      '..',
      `../${sessionId}`,
      'a\0b',
      '文'.repeat(500),
      child ?? assert.fail('No subagent ran.'),
    ])
      await assert.rejects(client.call('view', { sessionId: id }), { code: 'NO_SUCH_SESSION' }, id)
    await assert.rejects(client.call('plan', { ...request, sessionId: other.id }), { code: 'NO_SUCH_MESSAGE' })
    await assert.rejects(client.call('apply', { ...request, planId: 'made.up' }), { code: 'PLAN_STALE' })
    assert.equal(atob((await client.call('content', { sessionId, hash: sha256('a0') })).base64), 'a0')
    for (const text of ['private', 'theirs', 'never stored'])
      await assert.rejects(client.call('content', { sessionId, hash: sha256(text) }), { code: 'NO_SUCH_FILE' }, text)
    for (const path of ['relative.txt', `${session.cwd}/a\0b`])
      await assert.rejects(client.call('willSave', { path }), { code: 'BAD_REQUEST' })
    await recall(session, 1, { tick: [session.path('untouched.txt'), other.path('b.txt')] })
    assert.deepEqual(
      [session.texts(), other.texts()],
      [{ 'a.txt': 'a0', 'untouched.txt': 'private' }, { 'b.txt': 'theirs' }],
    )
  })

  it('reads, puts back and discards nothing but what a manifest names inside its slot', async () => {
    const session = await rig.session()
    await session.turn('M1', bash('printf a > a.txt'))
    await recall(session)
    const client = await rig.dsh.connect()
    const { sessionId, slot, files } = nth(await client.call('quarantine', {}))
    const { root, quarantine } = layoutOf(rig.dsh.home)
    const manifest = join(quarantine, sessionId, slot, 'manifest.json')
    const edited = {
      ...JSON.parse(readFileSync(manifest, 'utf8')),
      files: [...files, { ...files[0], name: '../../../format' }],
    }
    writeFileSync(manifest, JSON.stringify(edited))
    const before = readTree(quarantine)
    const names = ['', '.', 'files', 'manifest.json', '../../../format', join(root, 'format'), 'files/../files/a.txt']
    const ids = ['.', '..', `${slot}/..`, '文'.repeat(500)].flatMap((id) => [
      { sessionId: id, slot },
      { sessionId, slot: id },
    ])
    const wrong = [
      ...names.map((name) => ({ sessionId, slot, name })),
      ...ids.map((id) => ({ ...id, name: 'files/a.txt' })),
    ]
    for (const params of wrong)
      for (const method of ['quarantineRead', 'quarantinePutBack', 'quarantineDiscard'] as const)
        await assert.rejects(client.call(method, params), { code: 'NO_SUCH_FILE' }, JSON.stringify(params))
    for (const params of [...ids, { sessionId: '..' }, { sessionId: '.' }])
      await assert.rejects(client.call('quarantineDiscard', params), { code: 'NO_SUCH_FILE' })
    assert.deepEqual([readTree(quarantine), session.texts()], [before, {}])
  })

  it('refuses to send a file that is too large for a message, and still puts it back', async () => {
    const session = await rig.session()
    await session.turn('M1', bash(`head -c ${MAX_CONTENT_BYTES + 1} /dev/zero > large.bin`))
    const { before } = nth((await recall(session)).rows)
    assert.ok(before.kind === 'file')
    const client = await rig.dsh.connect()
    const { sessionId, slot } = nth(await client.call('quarantine', {}))
    const file = { sessionId, slot, name: 'files/large.bin' }
    await assert.rejects(client.call('content', { sessionId, hash: before.hash }), { code: 'TOO_LARGE' })
    await assert.rejects(client.call('quarantineRead', file), { code: 'TOO_LARGE' })
    await client.call('quarantinePutBack', file)
    assert.equal(sha256(readFileSync(session.path('large.bin'))), before.hash)
  })
})

describe('the socket of a home whose path is too long for one', () => {
  const rig = useDsh({ home: scratch('long'.repeat(20)) })

  it('lies elsewhere, is for its owner only, and is swept after a crash', async () => {
    const { socket } = (await rig.dsh.connect()).announcement
    assert.ok(!socket.startsWith(rig.dsh.home))
    if (process.platform !== 'win32') assert.equal(statSync(socket).mode & 0o077, 0)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    await rig.dsh.connect()
    assert.equal(existsSync(socket), false)
  })
})
