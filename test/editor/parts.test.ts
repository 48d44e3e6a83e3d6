import assert from 'node:assert/strict'
import { commands, Selection, TabInputTextDiff, Uri, window, workspace } from 'vscode'
import { bash, PNG, type Session, say, until } from '../rig/index.ts'
import { lines } from '../rig/lines.ts'
import { activeDraft, newestMessage, previewLast, run, shownDiff, tabs, type, useEditor } from './editor.ts'

describe('taking back less than a message in the editor', () => {
  const { rig, session: newSession } = useEditor()
  const writeLines = (changes: Record<number, string>) => bash(`printf '${lines(changes)}' > a.txt`)

  /** Opens the diff of the newest message, as the button on its row does. */
  async function openChanges(session: Session) {
    await run('openTurnChanges', { ...(await newestMessage(session)), place: 'newest' })
    return shownDiff('a.txt')
  }

  it('shows only the agent’s lines in a turn’s diff, though the user saved in between', async () => {
    const session = await newSession({ 'a.txt': lines() })
    const userSaves = () => {
      session.write({ 'a.txt': lines({ 1: 'agent', 6: 'mine' }) })
      return bash("sed 's/line 12/agent/' a.txt > b.txt; mv b.txt a.txt")
    }
    await session.turn('two edits', writeLines({ 1: 'agent' }), userSaves, say('Done.'))
    const { left, right } = await openChanges(session)
    const differing = right.split('\n').flatMap((line, index) => (line === left.split('\n')[index] ? [] : index + 1))
    assert.deepEqual(differing, [1, 12])
  })

  for (const [side, line] of [
    ['modified', 12],
    ['original', 10],
  ] as const) {
    it(`reverts the hunk at the cursor in the ${side} side of a diff`, async () => {
      const session = await newSession({ 'a.txt': lines() })
      const grown = { 2: 'one\ntwo\nthree' }
      await session.turn('two hunks', writeLines({ ...grown, 10: 'debug' }), say('Done.'))
      await openChanges(session)
      const { input } = tabs()[0] ?? {}
      assert.ok(input instanceof TabInputTextDiff)
      const editor = await window.showTextDocument(input[side])
      editor.selection = new Selection(line - 1, 0, line - 1, 0)
      await run('revertHunk')
      await run('confirm')
      assert.deepEqual(session.texts(), { 'a.txt': lines(grown) })
      assert.match((await session.turn('next')).chat, /two hunks/)
    })
  }

  it('goes on from a recalled step with that step’s own request', async () => {
    const session = await newSession()
    await session.turn('three steps', bash('echo 1 > one'), bash('echo 2 > two'), say('Done.'))
    const second = rig.model.requests.filter(({ kind }) => kind === 'agent')[1]
    await run('recallStep', { ...(await newestMessage(session)), step: 2 })
    await run('confirm')
    assert.deepEqual(session.texts(), { one: '1\n' })
    assert.equal((await activeDraft()).getText(), '')
    const earlier = rig.model.requests.length
    await run('continue')
    assert.equal((await until('the request', () => rig.model.requests[earlier])).raw, second?.raw)
    assert.deepEqual(tabs(), [])
    await session.idle()
  })

  it('says of an unticked conflict that the file stays', async () => {
    const session = await newSession({ 'a.txt': 'a0\n' })
    await session.turn('edit', bash('echo a1 > a.txt'), say('Done.'))
    session.write({ 'a.txt': 'mine\n' })
    await previewLast(session)
    const { title, left, right } = await shownDiff('a.txt')
    assert.deepEqual({ title, left, right }, { title: 'a.txt (stays as it is)', left: 'mine\n', right: 'mine\n' })
  })

  it('drops the tick of a conflict whose file changed after the tick', async () => {
    const session = await newSession({ 'a.txt': 'a0\n', 'b.txt': 'b0\n' })
    await session.turn('edit', bash('echo a1 > a.txt; echo b1 > b.txt'), say('Done.'))
    session.write({ 'a.txt': 'mine\n' })
    await previewLast(session)
    await run('setTicks', [session.path('a.txt')], true)
    session.write({ 'a.txt': 'more of mine\n' })
    await run('confirm')
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'more of mine\n', 'b.txt': 'b0\n' })
  })

  it('finds a file’s last change after a conversation-only recall, and opens that file’s diff', async () => {
    const session = await newSession({ 'a.txt': 'a0\n', 'z.txt': 'z0\n' })
    await session.turn('edit both', bash('echo a1 > a.txt; echo z1 > z.txt'), say('Done.'))
    await session.run('/rewind 1 --chat-only')
    await run('refresh')
    await run('rewindFile', Uri.file(session.path('z.txt')))
    assert.equal((await shownDiff('z.txt (')).right, 'z0\n')
    await run('confirm')
    assert.equal(session.texts()['z.txt'], 'z0\n')
  })

  it('finds the last change of the image that is open', async () => {
    const session = await newSession({ 'a.txt': 'a0\n', 'logo.png': Buffer.from(PNG.data, 'base64') })
    await session.turn('edit both', bash('echo a1 > a.txt; echo >> logo.png'), say('Done.'))
    await run('refresh')
    await commands.executeCommand('vscode.open', Uri.file(session.path('logo.png')))
    await run('rewindFile')
    await until('its diff', () => tabs().some(({ label }) => label === 'logo.png (Now ↔ After recall)'))
  })

  it('keeps the lone CR line ends of a conflict that the user resolves', async () => {
    const session = await newSession({ 'a.txt': 'a\rb\rc\r' })
    await session.turn('edit', bash(String.raw`printf 'a\ragent\rc\r' > a.txt`), say('Done.'))
    session.write({ 'a.txt': 'a\rmine\rc\r' })
    await previewLast(session)
    await run('resolve')
    const { result } = (await until('the merge editor', () => tabs().find(({ input }) => 'result' in Object(input))))
      .input as { result: Uri }
    await workspace.openTextDocument(result)
    await type(result, 'resolved ')
    await run('confirm')
    assert.deepEqual(session.texts(), { 'a.txt': 'resolved a\rmine\rc\r' })
  })
})
