import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { layoutOf } from '../../host-plugin/src/platform/layout.ts'
import { journals, recall, summary } from '../host/files/support.ts'
import { announcements, call, edit, read, scratch, type Tree, useDsh, write, writeTree } from '../rig/index.ts'
import { holdOpen } from './holder.ts'

const UNDER_WINE = process.env.REWIND_WINE === '1'
const preload = (name: string): string => `--import=${new URL(name, import.meta.url)}`
const script = (code: string) => call('node_script', { code })

describe('the packaged plugin on Windows, under a Chinese user name', function () {
  this.timeout(400_000)
  const user = join(scratch('users'), '张 三')
  const home = join(user, '.dsh')
  mkdirSync(home, { recursive: true })
  const rig = useDsh({
    home,
    rows: [{ id: 'script', name: new URL('script-plugin.mjs', import.meta.url).href }],
    env: {
      NODE_OPTIONS: [...(UNDER_WINE ? ['wine-preload.mjs'] : []), 'crash-preload.mjs'].map(preload).join(' '),
    },
  })

  let projects = 0
  function project(tree: Tree) {
    const folder = join(user, `项目 ${++projects}`)
    writeTree(folder, tree)
    return rig.dsh.createSession(folder)
  }

  it('recalls edits and what a program wrote, byte for byte, and undoes that', async () => {
    const gbk = Buffer.of(0xd6, 0xd0, 0xce, 0xc4)
    const session = await project({ '说明.txt': '\ufeffone\r\ntwo\r\n', 'gbk.txt': gbk, '旧/深/a.txt': 'a0' })
    const before = session.tree()
    const first = await session.turn(
      'M1',
      read('说明.txt'),
      edit('说明.txt', 'two', '二'),
      write('src\\新.ts', 'new'),
      script("fs.appendFileSync('gbk.txt', '!'); fs.unlinkSync('旧/深/a.txt'); fs.rmdirSync('旧/深')"),
    )
    const after = session.tree()
    assert.deepEqual(Object.keys(session.texts()), ['gbk.txt', 'src/新.ts', '说明.txt'])
    assert.match(await session.run('/rewind 1'), /src\/新\.ts.*Coverage: full$/s)
    assert.deepEqual(session.tree(), before)
    await session.run('/rewind undo')
    assert.deepEqual(session.tree(), after)
    await session.run('/rewind 1')
    assert.equal((await session.turn('M1')).raw, first.raw)
    assert.deepEqual(journals(rig.dsh), [])
  })

  it("serves the editor over a named pipe, and keeps the user's edit in the same file", async () => {
    const lines = 'a\r\nb\r\nc\r\nd\r\ne\r\n'
    const session = await project({ 'a.txt': lines })
    await session.turn('M1', read('a.txt'), edit('a.txt', 'a', 'agent'))
    session.write({ 'a.txt': lines.replace('e', 'mine').replace('a', 'agent') })
    const client = await rig.dsh.connect()
    assert.match(client.announcement.socket, /^\\\\\.\\pipe\\dsh-rewind-/)
    assert.deepEqual(summary(await recall(session)), ['a.txt merge', 'full'])
    assert.deepEqual(session.texts(), { 'a.txt': lines.replace('e', 'mine') })
  })

  it('restores, replaces and removes read-only files', async () => {
    const session = await project({ 'locked.txt': { bytes: 'old', mode: 0o444 }, 'plain.txt': 'plain' })
    const before = session.tree()
    await session.turn(
      'M1',
      script(`fs.chmodSync('locked.txt', 0o666); fs.writeFileSync('locked.txt', 'new'); fs.writeFileSync('made.txt', 'made')
        for (const name of fs.readdirSync('.')) fs.chmodSync(name, 0o444)`),
    )
    const after = session.tree()
    assert.deepEqual(after['made.txt'], { bytes: Buffer.from('made'), mode: 0o444 })
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
    assert.deepEqual(session.tree(), before)
    await session.run('/rewind undo')
    assert.deepEqual(session.tree(), after)
  })

  it('replaces and removes files that another program has open', async () => {
    const session = await project({ 'a.txt': 'a0' })
    await session.turn('M1', read('a.txt'), write('a.txt', 'a1'), write('b.txt', 'b1'))
    const holders = await Promise.all(['a.txt', 'b.txt'].map((name) => holdOpen(session.path(name))))
    const answer = await session.run('/rewind 1').finally(() => Promise.all(holders.map((holder) => holder.stop())))
    assert.match(answer, /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
    await session.run('/rewind undo')
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b1' })
  })

  it('names a file that another program has locked, and recalls it once that has ended', async () => {
    const session = await project({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M1', read('a.txt'), write('a.txt', 'a1'), read('b.txt'), write('b.txt', 'b1'))
    const holder = await holdOpen(session.path('b.txt'), { exclusive: true })
    assert.match(await session.run('/rewind 1').finally(() => holder.stop()), /Coverage: partial.*b\.txt/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'b1' })
    await session.run('/rewind undo')
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })
  })

  it('rolls back a recall that a crash cut short, although another process has the dead pid', async () => {
    const earlier = await project({ 'c.txt': 'c0' })
    await earlier.turn('M1', script("fs.writeFileSync('c.txt', 'c1')"))
    await earlier.run('/rewind 1')
    const session = await project({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M1', script("fs.writeFileSync('a.txt', 'a1'); fs.writeFileSync('b.txt', 'b1')"))

    // DSH dies with a.txt restored, and with b.txt, which is open, renamed away and not yet replaced.
    const holder = await holdOpen(session.path('b.txt'))
    writeFileSync(join(home, 'crash'), session.path('b.txt'))
    const { pid } = rig.dsh.child
    await assert.rejects(session.run('/rewind 1'), /fetch failed/)
    await Promise.all([rig.dsh.child.exited, holder.stop()])
    assert.deepEqual([session.texts()['a.txt'], existsSync(session.path('b.txt'))], ['a0', false])

    const { holders, journals: journalFolder, locks } = layoutOf(home)
    for (const folder of [holders, journalFolder, locks]) {
      const names = readdirSync(folder).filter((name) => name.includes(`.${pid}-`))
      assert.notDeepEqual(names, [], folder)
      for (const name of names)
        renameSync(join(folder, name), join(folder, name.replace(`.${pid}-`, `.${process.pid}-`)))
    }
    await rig.dsh.restart()
    await session.turn('M2')
    assert.deepEqual([session.texts(), journals(rig.dsh)], [{ 'a.txt': 'a1', 'b.txt': 'b1' }, []])
    await rig.dsh.connect()
    assert.equal(announcements(home).length, 1)
    assert.match(await session.run('/rewind 2'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'b0' })

    // A recall from before the restart can still be undone.
    await earlier.run('/rewind undo')
    assert.deepEqual(earlier.texts(), { 'c.txt': 'c1' })
  })

  it('refuses to write a session that a second DSH has open, until that one ends', async () => {
    const session = await project({ 'a.txt': 'a0' })
    await session.turn('M1', read('a.txt'), write('a.txt', 'a1'))
    const second = await rig.dsh.sibling()
    try {
      const client = await second.connect()
      const { messages } = await client.call('view', { sessionId: session.id })
      const request = { sessionId: session.id, target: { kind: 'recall' as const, messageId: messages[0].id } }
      const confirm = async () => client.call('apply', { ...request, planId: (await client.call('plan', request)).id })
      await assert.rejects(confirm(), { code: 'SESSION_HELD' })
      await rig.dsh.stop('SIGKILL')
      await confirm()
      assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
    } finally {
      await second.stop()
    }
  })

  // Wine has no junctions.
  if (!UNDER_WINE) {
    it('restores a junction', async () => {
      const session = await project({ 'ui/a.txt': 'a0' })
      symlinkSync(session.path('ui'), session.path('link'), 'junction')
      const target = readlinkSync(session.path('link'))
      await session.turn('M1', script("fs.unlinkSync('link')"))
      assert.match(await session.run('/rewind 1'), /Coverage: full$/)
      assert.deepEqual([readlinkSync(session.path('link')), readdirSync(session.path('link'))], [target, ['a.txt']])
    })
  }
})
