import assert from 'node:assert/strict'
import { join } from 'node:path'
import { CHATS, outline, ROOT, TREES, unpack } from '../fixtures/format-1.ts'
import { PNG, Session, scratch, until, useDsh } from '../rig/index.ts'
import { journals } from './files/support.ts'

// The store was written on Linux, and its paths and modes mean nothing on Windows. The tests build on each other.
if (process.platform !== 'win32')
  describe('a store of format 1, as the first release wrote it', () => {
    const root = scratch('format')
    before(() => unpack(root))
    const rig = useDsh({ home: join(root, 'home'), config: { retentionDays: 1e6 } })
    const open = (name: string) => new Session(rig.dsh, `session-${name}`, join(root, name))

    async function move(session: Session, line: string, tree: string): Promise<void> {
      assert.match(await session.run(`/rewind ${line}`), /Coverage: full$/)
      assert.deepEqual(outline(session.cwd), TREES[tree])
    }

    async function assertResent(session: Session, text: string): Promise<void> {
      const { chat } = await session.turn(text)
      const [earlier, now] = [CHATS[text], chat.replaceAll(root, ROOT)].map((json) => JSON.parse(json))
      // DSH goes on to tell the model that the folder has moved.
      assert.deepEqual(now.slice(0, earlier.length), earlier)
    }

    it('lists its messages, fold, branch, draft and quarantine', async () => {
      const client = await rig.dsh.connect()
      const sessionId = 'session-history'
      const { messages, branches, canUndo } = await client.call('view', { sessionId })
      assert.deepEqual(
        messages.map(({ text, files, landmarks }) => [
          text,
          files.map(({ label }) => label).sort(),
          landmarks.map(({ kind, state }) => `${kind} ${state}`),
        ]),
        [
          ['M3', ['notes.txt', 'try.txt'], []],
          ['M2', ['src/new.js'], ['mark folded', 'fold standing']],
          ['M1', ['big.dat', 'crlf.txt', 'link', 'notes.txt', 'run.sh', '说明.txt'], []],
        ],
      )
      assert.deepEqual([branches.map((branch) => branch.messages[0].text), canUndo], [['M4'], true])
      assert.deepEqual(await client.call('draft', { sessionId, messageId: messages[0].id }), {
        text: 'M3',
        images: [PNG],
      })
      const slots = (await client.call('quarantine', {})).filter((slot) => slot.sessionId === sessionId)
      assert.deepEqual(
        slots.map(({ operation, files }) => `${operation} ${files.map(({ label }) => label)}`),
        ['switch notes.txt,try.txt', 'recall notes.txt,try.txt', 'undo notes.txt', 'recall notes.txt,try.txt'],
      )
    })

    it('rolls back the recall that was not committed', async () => {
      const session = open('open')
      await until('the roll-back', () => !journals(rig.dsh).some((name) => name.endsWith('.open')))
      assert.deepEqual(outline(session.cwd), TREES['after open'])
      await move(session, '1', 'before open')
    })

    it('completes the recall that was committed', async () => {
      const session = open('committed')
      assert.doesNotMatch((await session.turn('next')).chat, /quokka/)
      assert.deepEqual(outline(session.cwd), TREES['before committed'])
      await move(session, 'undo', 'after committed')
      await until('the journals to be closed', () => journals(rig.dsh).length === 0)
    })

    it('undoes its switch and its recall, switches to its branch, and recalls each message', async () => {
      const session = open('history')
      await move(session, 'undo', 'after M4')
      await move(session, 'undo', 'after M3')
      await move(session, 'switch 1', 'after M4')
      for (const text of ['M4', 'M2', 'M1']) {
        await move(session, '1', `before ${text}`)
        await assertResent(session, text)
        await move(session, '1', `before ${text}`)
      }
    })

    it('puts a file back from its quarantine', async () => {
      const session = open('history')
      const client = await rig.dsh.connect()
      const { slot } = (await client.call('quarantine', {})).findLast(({ sessionId }) => sessionId === session.id)
      await client.call('quarantinePutBack', { sessionId: session.id, slot, name: 'files/try.txt' })
      assert.equal(outline(session.cwd)['try.txt'], TREES['after M3']['try.txt'])
    })
  })
