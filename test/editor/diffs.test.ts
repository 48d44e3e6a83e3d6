import assert from 'node:assert/strict'
import { TabInputTextDiff, workspace } from 'vscode'
import { bash, PNG, type Session, say, until } from '../rig/index.ts'
import { previewLast, run, shownDiff, tabs, useEditor } from './editor.ts'

const POSIX = process.platform !== 'win32'

describe('a preview’s diff', () => {
  const { session: newSession } = useEditor()
  let session: Session

  /** Each file before the turn, the agent's command, and what the title, the left side and the right side show. */
  const cases: [
    name: string,
    before: string | Uint8Array,
    command: string,
    title: RegExp,
    now: RegExp,
    after: RegExp,
  ][] = [
    ['说明 #1 100%.txt', '旧\n', 'echo 新 > "$f"', /recall\)$/, /^新\n$/, /^旧\n$/],
    [
      'utf16.txt',
      Buffer.from('\uFEFF旧\n', 'utf16le'),
      String.raw`printf '\xff\xfe\xb0\x65' > "$f"`,
      /recall\)$/,
      /^新$/,
      /^旧\n$/,
    ],
    [
      'gbk.txt',
      Buffer.from('bec90a', 'hex'),
      String.raw`printf '\xd0\xc2\n' > "$f"`,
      /as bytes/,
      /^\\xD0\\xC2/,
      /^\\xBE\\xC9/,
    ],
    ['crlf.txt', 'a\r\nb\r\n', String.raw`printf 'a\nb\n' > "$f"`, /line endings/, /4 bytes/, /6 bytes/],
    ['data.bin', Buffer.from([0, 1, 2]), String.raw`printf '\0\1\2\3' > "$f"`, /binary/, /4 bytes/, /3 bytes/],
    ['large.txt', 'small\n', 'yes | head -c 9437184 > "$f"', /too large/, /9 MiB/, /6 bytes/],
    ['removed.txt', 'was here\n', 'rm "$f"', /recall\)$/, /^$/, /^was here\n$/],
    ['empty.txt', '', 'rm "$f"', /empty file/, /Does not exist/, /0 bytes/],
  ]
  if (POSIX) {
    cases.push(
      ['run.sh', 'true\n', 'chmod 700 "$f"', /only the mode/, /Mode: 700/, /Mode: 6\d\d/],
      ['link', 'a file\n', 'ln -sf elsewhere "$f"', /summary/, /link to elsewhere/, /7 bytes/],
    )
  }
  const image = Buffer.from(PNG.data, 'base64')

  before(async () => {
    session = await newSession({
      ...Object.fromEntries(cases.map(([name, before]) => [name, before])),
      'logo.png': image,
    })
    const script = cases.map(([name, , command]) => `f='${name}'; ${command}`).join('\n')
    await session.turn('change all', bash(`${script}\necho >> logo.png`), say('Done.'))
  })

  for (const [name, , , ...expected] of cases) {
    it(`shows what differs in ${name}`, async () => {
      await previewLast(session)
      await run('openPreviewChange', session.path(name))
      const { title, left, right } = await shownDiff(name)
      for (const [index, text] of [title, left, right].entries()) assert.match(text, expected[index] as RegExp)
    })
  }

  it('gives an image to the image viewer, and closes it with the preview', async () => {
    await previewLast(session)
    await run('openPreviewChange', session.path('logo.png'))
    const tab = await until('the image', () => tabs().find(({ label }) => label.startsWith('logo.png')))
    assert.ok(!(tab.input instanceof TabInputTextDiff))
    await run('cancel')
    await until('the tabs to close', () => tabs().length === 0)
  })

  it('leaves no file out of the multi-file diff', async () => {
    await previewLast(session)
    await run('openPreviewChanges')
    type MultiDiff = { textDiffs?: TabInputTextDiff[] } | undefined
    const entries = await until('the multi-file diff', () =>
      tabs().find(({ input }) => (input as MultiDiff)?.textDiffs?.length),
    )
    assert.match(entries.label, new RegExp(`\\(${cases.length + 1} files\\)`))
    // The editor drops an entry that it cannot open as text.
    for (const { original, modified } of (entries.input as MultiDiff)?.textDiffs ?? []) {
      await Promise.all([workspace.openTextDocument(original), workspace.openTextDocument(modified)])
    }
  })

  it('is read-only', async () => {
    await previewLast(session)
    const { input } = await until('a diff', () => tabs()[0])
    assert.ok(input instanceof TabInputTextDiff)
    await assert.rejects(async () => workspace.fs.writeFile(input.modified, Buffer.from('x')))
  })
})
