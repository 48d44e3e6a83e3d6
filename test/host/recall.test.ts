import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { bash, edit, hang, read, readTree, say, together, until, useDsh, workspace, write } from '../rig/index.ts'

const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], { cwd }).toString()

function repository(cwd: string): void {
  git(cwd, 'init', '-q')
  git(cwd, 'add', '-A')
  git(cwd, 'commit', '-qm', 'first')
}

describe('recall', () => {
  const rig = useDsh()

  it('gives the same request when the message is sent again, also after a restart', async () => {
    const session = await rig.session({ 'a.txt': 'a0\n' })
    await session.turn('M1', together({ reasoning: 'Look first.' }, read('a.txt')), say('Read.'))
    const before = session.tree()
    const steps = () => [edit('a.txt', 'a0', 'a1'), write('new/deep/b.txt', 'b1\n'), say('Done.')]
    const first = await session.turn('M2', ...steps())
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n', 'new/deep/b.txt': 'b1\n' })

    const answer = await session.run('/rewind 1')
    assert.match(answer, /\nM2\n/)
    assert.match(answer, /^M a\.txt {2}\+1 -1 {2}restore$/m)
    assert.match(answer, /^D new\/deep\/b\.txt {2}\+0 -1 {2}to quarantine$/m)
    assert.match(answer, /\nCoverage: full$/)
    assert.deepEqual(session.tree(), before)
    assert.equal((await session.turn('M2', read('a.txt'), ...steps())).raw, first.raw)
    assert.deepEqual(session.texts(), { 'a.txt': 'a1\n', 'new/deep/b.txt': 'b1\n' })

    await rig.dsh.restart({ signal: 'SIGKILL' })
    await session.run('/rewind 1')
    assert.deepEqual(session.tree(), before)
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.equal((await session.turn('M2')).raw, first.raw)
  })

  it('lists the messages newest first, and previews without changing anything', async () => {
    const session = await rig.session({ '.env': 'KEY=secret-0\n' })
    assert.equal(await session.run('/rewind'), 'There is no message to recall.')
    await session.turn('first')
    await session.turn('second', bash('echo KEY=secret-1 > .env'))
    assert.match(await session.run('/rewind'), /^1\. "second" \(1 file\)\n2\. "first"\n/)
    const plan = await session.run('/rewind plan 2')
    assert.match(plan, /"first" · 2 messages out\nM \.env {2}\+1 -1 {2}restore\nCoverage: full$/)
    assert.deepEqual(session.texts(), { '.env': 'KEY=secret-1\n' })
    assert.match((await session.turn('third')).chat, /second/)
  })

  it('leaves what the user edited between turns', async () => {
    const session = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    session.write({ 'b.txt': 'mine', 'notes.md': 'notes' })
    await session.turn('M2', bash('true'))
    assert.match(await session.run('/rewind 2'), /Coverage: full$/)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0', 'b.txt': 'mine', 'notes.md': 'notes' })
  })

  it('leaves every repository as it was when killed during a scan', async () => {
    const files = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`src/${n % 50}/${n}.txt`, `${n}`]))
    const cwd = workspace({ ...files, 'lib/b.txt': 'b0' })
    repository(join(cwd, 'lib'))
    git(cwd, 'init', '-q')
    const before = readTree(cwd)
    const session = await rig.dsh.createSession(cwd)
    rig.model.script(hang())
    await session.send('M1')
    await rig.dsh.restart({ signal: 'SIGKILL' })
    assert.deepEqual(session.tree(), before)
    assert.equal(git(join(cwd, 'lib'), 'status', '--porcelain'), '')
  })

  it('keeps the records of one session through a recall in another and a restart', async () => {
    const a = await rig.session({ 'a.txt': 'a0', 'b.txt': 'b0' })
    const before = a.tree()
    const b = await rig.dsh.createSession(a.cwd)
    await a.turn('A', bash('printf a1 > a.txt'))
    await b.turn('B', bash('printf b1 > b.txt'))
    await a.run('/rewind 1')
    assert.deepEqual(a.texts(), { 'a.txt': 'a0', 'b.txt': 'b1' })
    await rig.dsh.restart()
    await b.run('/rewind 1')
    assert.deepEqual(a.tree(), before)
  })

  it('brings back the bytes, names and modes that the shell changed', async () => {
    const session = await rig.session({
      '.gitignore': '.env\ndist/\n',
      '.env': { bytes: 'KEY=1\r\n', mode: 0o600 },
      'a.txt': '\uFEFFa0\r\n',
      'b.txt': 'b0',
      'dist/out.js': 'built',
      '说明.txt': Uint8Array.of(0xc4, 0xe3, 0xba, 0xc3),
      'logo.png': Uint8Array.of(0x89, 0x50, 0, 1, 2),
      'run.sh': { bytes: '#!/bin/sh\n', mode: 0o755 },
      'tool.sh': { bytes: '#!/bin/sh\n', mode: 0o644 },
      latest: { link: 'a.txt' },
      empty: { folder: true, mode: 0o750 },
      'was-folder/inner.txt': 'inner',
      'was-file': 'plain',
    })
    const before = session.tree()
    const script = `echo a1 > a.txt; echo KEY=2 >> .env; mv b.txt c.txt; printf x > logo.png; rm run.sh; chmod +x tool.sh
      ln -sfn c.txt latest; rmdir empty; mkdir -p made/empty; rm -r dist; echo x >> 说明.txt; : > .gitignore
      rm -r was-folder was-file; echo now > was-folder; mkdir was-file; echo now > was-file/inner.txt`
    await session.turn('M1', bash(script))
    const after = session.tree()
    assert.notDeepEqual(after, before)
    assert.match(await session.run('/rewind 1'), /Coverage: full$/)
    assert.deepEqual(session.tree(), before)
    await session.run('/rewind undo')
    assert.deepEqual(session.tree(), after)
  })

  it('needs neither a repository nor git', async () => {
    await rig.dsh.restart({ env: { PATH: workspace() } })
    const session = await rig.session({ 'a.md': 'a0' })
    await session.turn('M1', read('a.md'), write('a.md', 'a1'))
    assert.deepEqual(session.texts(), { 'a.md': 'a1' })
    await session.run('/rewind 1')
    assert.deepEqual(session.texts(), { 'a.md': 'a0' })
  })

  it('reverts inside nested repositories, and leaves their .git alone', async () => {
    const cwd = workspace({ 'api/a.txt': 'a0', 'web/w.txt': 'w0', 'tmp/t.txt': 't0' })
    repository(join(cwd, 'api'))
    repository(join(cwd, 'web'))
    git(join(cwd, 'tmp'), 'init', '-q')
    const session = await rig.dsh.createSession(cwd)
    const before = session.tree()
    await session.turn('M1', bash('echo 1 | tee api/a.txt web/w.txt tmp/t.txt'))
    assert.notDeepEqual(session.tree(), before)
    await session.run('/rewind 1')
    assert.deepEqual(session.tree(), before)
  })

  it('drops messages and keeps the code, and reverts that code at a later recall', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1', bash('printf v1 > a.txt'))
    await session.turn('M2', bash('printf v2 > a.txt'))
    assert.match(await session.run('/rewind 1 --chat-only'), /Coverage: none - conversation only/)
    assert.deepEqual(session.texts(), { 'a.txt': 'v2' })
    const { chat } = await session.turn('M3')
    assert.doesNotMatch(chat, /M2/)
    assert.match(chat, /not as they were at this point: \\"a\.txt\\"/)
    await session.run('/rewind 2')
    assert.deepEqual(session.texts(), { 'a.txt': 'v0' })
  })

  it('reverts files and keeps the conversation, and tells the model', async () => {
    const session = await rig.session({ 'a.txt': 'v0' })
    await session.turn('M1', bash('printf v1 > a.txt'))
    await session.run('/rewind 1 --files-only')
    assert.deepEqual(session.texts(), { 'a.txt': 'v0' })
    assert.match(
      (await session.turn('M2')).chat,
      /M1.*reverted changes to these files and kept the conversation: \\"a\.txt\\".*M2/,
    )
  })

  it('sends a strict provider nothing empty, and nothing that was recalled', async () => {
    const session = await rig.session()
    await session.turn('M1')
    await session.turn('M2 quokka', say('quokka'))
    const client = await rig.dsh.connect()
    const [newest] = (await client.call('view', { sessionId: session.id })).messages
    const request = { sessionId: session.id, target: { kind: 'recall' as const, messageId: newest.id } }
    await client.call('apply', { ...request, planId: (await client.call('plan', request)).id })
    assert.doesNotMatch((await session.turn('M3')).chat, /quokka|rewound/)
    const { messages } = await client.call('view', { sessionId: session.id })
    assert.deepEqual(
      messages.map(({ text }) => text),
      ['M3', 'M1'],
    )
    await session.run('/rewind 2')
    assert.doesNotMatch((await session.turn('again')).chat, /M1|M3|rewound/)
  })

  it('leaves a session that stock DSH continues and compacts', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'), say('long '.repeat(500)))
    await session.run('/rewind 1')
    await session.run('/rewind undo')
    await session.turn('M2', say('long '.repeat(500)))
    await session.run('/rewind 1')
    await rig.dsh.restart({ plugin: false })
    assert.match((await session.turn('M3')).chat, /M1.*M3/)
    await session.run('/compact')
    assert.doesNotMatch((await session.turn('M4')).chat, /long long/)
  })

  it('tells the model what to do about dependencies that no longer match', async () => {
    const lock = { 'package.json': '{}', 'package-lock.json': '{}', 'node_modules/.package-lock.json': '{}' }
    const session = await rig.session(lock)
    const install =
      'mkdir node_modules/left-pad; echo 1 | tee package.json package-lock.json node_modules/.package-lock.json'
    await session.turn('M1', bash(install))
    assert.match(await session.run('/rewind 1'), /Coverage: partial/)
    assert.match((await session.turn('M2')).chat, /node_modules no longer matches.*Run `npm (install|ci)`.*M2/)
  })

  it('keeps displaced bytes as plain files with a manifest', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt; mkdir src; printf new > src/new.txt'))
    await session.run('/rewind 1')
    const folder = join(rig.dsh.home, 'storages/dsh-rewind/quarantine', session.id)
    const [slot, ...others] = readdirSync(folder)
    assert.deepEqual(others, [])
    const { files } = JSON.parse(readFileSync(join(folder, slot, 'manifest.json'), 'utf8'))
    const kept = files.map(({ name, path }: { name: string; path: string }) => [
      path,
      readFileSync(join(folder, slot, name), 'utf8'),
    ])
    assert.deepEqual(kept, [
      [session.path('a.txt'), 'a1'],
      [session.path('src/new.txt'), 'new'],
    ])
    assert.match(await session.run('/rewind quarantine'), /a\.txt {2}2 B.*\n {2}src\/new\.txt {2}3 B.*$/)
  })

  it('does not touch a file that is already as wanted', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    session.write({ 'a.txt': 'a0' })
    const { mtimeMs, ino } = statSync(session.path('a.txt'))
    assert.match(await session.run('/rewind 1'), /No file changes\.\n.*\nCoverage: full$/)
    const now = statSync(session.path('a.txt'))
    assert.deepEqual([now.mtimeMs, now.ino], [mtimeMs, ino])
  })

  it('refuses bad input and a busy agent, and changes nothing', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('printf a1 > a.txt'))
    const refusals = {
      '2': /^NO_SUCH_MESSAGE: .*2.*1 to 1/,
      '0': /^NO_SUCH_MESSAGE/,
      undo: /^NOTHING_TO_UNDO/,
      unfold: /^NOTHING_TO_UNFOLD/,
      'switch 1': /^NO_SUCH_BRANCH/,
    }
    for (const [input, expected] of Object.entries(refusals))
      assert.match(await session.refusal(`/rewind ${input}`), expected)
    rig.model.script(hang())
    await session.send('M2')
    await until('the model request', () => rig.model.last().chat.includes('M2'))
    assert.match(await session.refusal('/rewind 2'), /^AGENT_BUSY: .*a turn/)
    await session.cancel()
    assert.deepEqual(session.texts(), { 'a.txt': 'a1' })
    assert.match((await session.turn('M3')).chat, /M1.*M2.*M3/)
  })
})
