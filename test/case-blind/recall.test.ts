import assert from 'node:assert/strict'
import { existsSync, mkdtempSync, renameSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { layoutOf } from '../../host-plugin/src/platform/layout.ts'
import { recall, scanned, summary } from '../host/files/support.ts'
import { bash, edit, type Reply, read, type Session, say, type Tree, useDsh, writeTree } from '../rig/index.ts'
import { assertNothingLost } from '../unit/engine/desk.ts'

const DISK = process.env.REWIND_DISK ?? assert.fail('Run this suite with `npm test -- case-blind`.')
const TREE = { 'button.ts': 'button', 'ui/a.ts': 'a\n', 'ui/deep/b.ts': 'b\n', 'ä.txt': 'umlaut' }

/**
 * exfat-fuse ignores the mount options that turn off the kernel's cache. For a second after a change under one spelling,
 * the kernel still answers for another from memory, so each actor here lets that second pass.
 */
const CACHE_SECONDS = 1.1
const cacheExpired = () => sleep(CACHE_SECONDS * 1000)
const run = (command: string) => bash(`sleep ${CACHE_SECONDS}; ${command}; sleep ${CACHE_SECONDS}`)

/** What the agent runs on `TREE`. Some disks ignore a rename that changes only case, so each goes by way of `x`. */
const COMMANDS = {
  'a file renamed in case alone': 'mv button.ts x; mv x Button.ts',
  'a file renamed in case and changed': 'mv button.ts x; mv x Button.ts; echo more >> Button.ts',
  'a file replaced by another spelling': 'rm button.ts; echo other > BUTTON.TS',
  'a file replaced by a folder of another spelling': 'rm button.ts; mkdir Button.ts; echo i > Button.ts/index.ts',
  'a file written under another spelling': 'echo more >> BUTTON.TS; echo more >> UI/A.ts',
  'a letter outside ASCII renamed in case': 'mv ä.txt x; mv x Ä.txt',
  'a folder renamed in case alone': 'mv ui x; mv x UI',
  'a folder renamed in case, with a file changed': 'mv ui x; mv x UI; echo b >> UI/a.ts',
  'a folder and a file in it renamed in case': 'mv ui x; mv x UI; mv UI/a.ts x; mv x UI/A.ts',
  'a folder replaced by another spelling': 'rm -r ui; mkdir UI; echo other > UI/a.ts; echo c > UI/c.ts',
  'a folder replaced by a file of another spelling': 'rm -r ui; echo flat > UI',
  'new, changed, moved and deleted files':
    'mkdir new; echo n > new/n; echo b >> ui/a.ts; mv ui/deep deep; rm button.ts',
}

describe('a recall on a disk that ignores case', () => {
  const rig = useDsh()

  function project(tree: Tree = TREE): Promise<Session> {
    const folder = mkdtempSync(join(DISK, 'work-'))
    writeTree(folder, tree)
    assert.ok(existsSync(folder.replace('work-', 'WORK-')), 'This disk minds case.')
    return rig.dsh.createSession(folder)
  }

  /** Recalls and undoes, and gives what the recall said and left. */
  async function recallAndUndo(session: Session) {
    const present = session.tree()
    const plan = await recall(session)
    await cacheExpired()
    const result = { said: summary(plan), verdict: plan.coverage.verdict, texts: session.texts() }
    assertNothingLost(present, session.cwd, layoutOf(rig.dsh.home).quarantine)
    await session.run('/rewind undo')
    await cacheExpired()
    assert.deepEqual(session.tree(), present, 'after the undo')
    await cacheExpired()
    return result
  }

  describe('takes back, and then undoes,', () => {
    const results = new Map<string, ReturnType<typeof play>>()
    const replies = new Map<string | undefined, Reply[]>()

    async function play(command: string) {
      const session = await project()
      replies.set(session.id, [run(command), say('Done.')])
      await session.turn('M1')
      assert.notDeepEqual(session.texts(), TREE)
      return recallAndUndo(session)
    }

    // The sessions run side by side, since most of their time is waiting.
    before(async () => {
      rig.model.route = ({ kind, sessionId }) => (kind === 'agent' ? replies.get(sessionId)?.shift() : undefined)
      for (const [title, command] of Object.entries(COMMANDS)) results.set(title, play(command))
      await Promise.allSettled(results.values())
    })

    for (const title of Object.keys(COMMANDS)) {
      it(title, async () => {
        const { said, verdict, texts } = await results.get(title)
        assert.deepEqual([verdict, texts], ['full', TREE], `${said.join('\n')}\n${JSON.stringify(texts)}`)
      })
    }
  })

  it('takes back an edit that names the file in another spelling', async () => {
    const session = await project()
    await session.turn('M1', read('UI/A.TS'), edit('UI/A.TS', 'a', 'agent'))
    await cacheExpired()
    assert.ok(Object.values(session.texts()).includes('agent\n'))
    const { said, verdict, texts } = await recallAndUndo(session)
    assert.deepEqual([verdict, texts], ['full', TREE], `${said.join('\n')}\n${JSON.stringify(texts)}`)
  })

  it('works in a folder that was opened under another spelling', async () => {
    const session = await rig.dsh.createSession((await project()).cwd.replace('work-', 'WORK-'))
    await session.turn('M1', run('echo b >> ui/a.ts'))
    const { verdict, texts } = await recallAndUndo(session)
    assert.deepEqual([verdict, texts], ['full', TREE])
  })

  it('leaves, and names, a file that the user made under the other spelling of one that the agent deleted', async () => {
    const session = await project({ 'button.ts': 'button' })
    await session.turn('M1', run('rm button.ts'))
    await scanned(session)
    session.write({ 'Button.ts': 'mine' })
    await cacheExpired()
    const { said, verdict, texts } = await recallAndUndo(session)
    assert.deepEqual([verdict, texts], ['none', { 'Button.ts': 'mine' }])
    assert.match(said.join('\n'), /button\.ts/i)
  })

  it('leaves a file that the user made under the other spelling of one that the agent made', async () => {
    const session = await project({ 'a.txt': 'a' })
    await session.turn('M1', run('echo agent > button.ts'))
    await scanned(session)
    await cacheExpired()
    unlinkSync(session.path('button.ts'))
    await cacheExpired()
    session.write({ 'Button.ts': 'mine' })
    await cacheExpired()
    assert.deepEqual((await recallAndUndo(session)).texts, { 'Button.ts': 'mine', 'a.txt': 'a' })
  })

  it("keeps the user's file in a folder that the agent renamed in case", async () => {
    const session = await project()
    await session.turn('M1', run('mv ui x; mv x UI'))
    await scanned(session)
    await cacheExpired()
    session.write({ 'UI/mine.ts': 'mine' })
    assert.deepEqual((await recallAndUndo(session)).texts, { ...TREE, 'ui/mine.ts': 'mine' })
  })

  it('does not say "full" while the agent\'s change stays in a file that the user renamed in case', async () => {
    const session = await project({ 'button.ts': 'button' })
    await session.turn('M1', run('printf agent > button.ts'))
    await scanned(session)
    await cacheExpired()
    renameSync(session.path('button.ts'), session.path('x'))
    renameSync(session.path('x'), session.path('Button.ts'))
    await cacheExpired()
    const { verdict, texts } = await recallAndUndo(session)
    assert.deepEqual(texts, { 'Button.ts': verdict === 'full' ? 'button' : 'agent' })
  })
})
