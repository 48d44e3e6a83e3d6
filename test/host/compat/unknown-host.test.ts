import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { PACKAGE_NAME } from '../../../host-plugin/src/protocol/index.ts'
import { DSH_BIN } from '../../../scripts/paths.ts'
import { bash, call, read, type Session, say, useDsh, writeTree } from '../../rig/index.ts'

const REAL_SESSION = JSON.stringify(pathToFileURL(createRequire(DSH_BIN).resolve('@deepseek-ai/dsh-session')))

/** Has the calls of DSH's own catalog, and refuses a log with a copy or a report in it. */
const STRICT_CATALOG = `export const sessionFormatCatalog = {
  encodeCurrentHeader: (header) => header,
  encodeCurrentEvent: (event) => JSON.stringify(event),
  createRestore: (header, options, rows = []) => ({
    decodeRow: (row) => rows.push(row),
    finish() { if (rows.some((row) => /__rw|dsh-rewind:fold/.test(row))) throw new Error('no such messages here') },
  }),
}`

describe('a DSH that differs from those that Rewind knows', () => {
  const rig = useDsh()
  const folder = () => join(rig.dsh.home, 'profiles/web/node_modules', PACKAGE_NAME, 'node_modules/@deepseek-ai')

  /** Restarts DSH. The plugin, and nothing else in it, then finds these packages in place of DSH's own. */
  async function pretend(packages: Record<string, string>): Promise<void> {
    const exports = { '.': './index.js', './package.json': './package.json' }
    for (const [name, code] of Object.entries(packages)) {
      const manifest = JSON.stringify({ version: '9.9.9', type: 'module', exports })
      writeTree(join(folder(), name), { 'package.json': manifest, 'index.js': code })
    }
    await rig.dsh.restart({ env: {} })
  }

  afterEach(() => rmSync(folder(), { recursive: true, force: true }))

  /** Without what DSH itself writes for a command, or as it resumes a session. */
  const written = async (session: Session) =>
    (await session.events()).filter(({ type }) => !/^command\/|^session\/end-seed/.test(type))

  async function assertRefused(session: Session, lines: string[], reason: RegExp): Promise<void> {
    const [events, tree] = [await written(session), session.tree()]
    for (const line of lines) {
      const { kind, text } = await session.command(line)
      assert.equal(kind, 'error', line)
      assert.match(text, /\(UNSUPPORTED_HOST\)$/)
      assert.match(text, reason)
    }
    assert.deepEqual(session.tree(), tree)
    assert.deepEqual(await written(session), events)
  }

  const HOSTS: [what: string, packages: Record<string, string>, reason: RegExp][] = [
    [
      'a later log format',
      { 'dsh-session': `export * from ${REAL_SESSION}; export const SESSION_FORMAT_VERSION = 5` },
      /DSH 9\.9\.9, log format 5, Rewind knows 0, 3, 4/,
    ],
    [
      'another way to read a session',
      { 'dsh-session': `export * from ${REAL_SESSION}; export class Session { append() {} get surface() {} }` },
      /DSH 9\.9\.9, log format 0, it has no Session\.events\|snapshotEvents/,
    ],
    [
      'packages that lack exports, or do not load',
      { 'dsh-llm': 'export {}', 'dsh-tools': "import 'a-package-that-is-gone'", 'dsh-home-paths': 'export {}' },
      /DSH \d\S+, log format 0, it has no BlockAssembler, boundContextSummary, defineTool/,
    ],
  ]

  for (const [what, packages, reason] of HOSTS) {
    it(`with ${what}, runs as if alone and still has its quarantine`, async () => {
      const session = await rig.session()
      await session.turn('M1', bash('printf one > a.txt'))
      await session.turn('M2', bash('printf displaced > b.txt'))
      await session.run('/rewind 1')
      await pretend(packages)

      const request = await session.turn('M3', bash('printf two > a.txt'))
      assert.deepEqual(session.texts(), { 'a.txt': 'two' })
      assert.doesNotMatch(JSON.stringify(request.body.tools), /"name":"(rewind|checkpoint)"/)
      await assertRefused(session, ['/rewind', '/rewind 1', '/rewind undo', '/rewind fold 1'], reason)
      assert.equal(rig.dsh.child.output.match(/UNSUPPORTED_HOST/g)?.length, 1)

      assert.match(await session.run('/rewind doctor'), /Missing: .*Only the quarantine works/)
      assert.match(await session.run('/rewind quarantine'), /b\.txt/)
      const client = await rig.dsh.connect()
      await assert.rejects(client.call('sessions', {}), { code: 'UNSUPPORTED_HOST' })
      await assert.rejects(client.call('plan', { sessionId: 'cold', target: { kind: 'undo' } }), {
        code: 'UNSUPPORTED_HOST',
      })
      const slot = (await client.call('quarantine', {})).find(({ sessionId }) => sessionId === session.id)
      const file = { sessionId: session.id, slot: slot?.slot ?? '', name: slot?.files[0]?.name ?? '' }
      assert.equal(atob((await client.call('quarantineRead', file)).base64), 'displaced')
      await client.call('quarantinePutBack', file)
      assert.deepEqual(session.texts(), { 'a.txt': 'two', 'b.txt': 'displaced' })
    })
  }

  it('refuses a move before any file changes, and a fold, where its own load checks would fail', async () => {
    await pretend({ 'dsh-session-format-catalog': STRICT_CATALOG })
    const session = await rig.session({ 'a.txt': 'alpha '.repeat(300) })
    await session.turn('M1', read('a.txt'))
    await session.turn('M2', bash('printf new > b.txt'))
    await session.run('/rewind 1')
    rig.model.script(say('Findings.'))
    await assertRefused(
      session,
      ['/rewind undo', '/rewind fold 1'],
      /would refuse what Rewind writes: no such messages/,
    )
    assert.equal(session.texts()['b.txt'], undefined)

    await session.turn('M3', call('checkpoint'), read('a.txt'), call('rewind'), say('Findings.'))
    assert.match(rig.model.last().raw, /Error: UNSUPPORTED_HOST/)
    assert.doesNotMatch(JSON.stringify(await session.events()), /dsh-rewind:fold/)
  })

  it('goes on where a load check fails the log as it stands, and says so once and in the diagnosis', async () => {
    await pretend({ 'dsh-session-format-catalog': 'export const sessionFormatCatalog = {}' })
    const session = await rig.session()
    await session.turn('M1', bash('printf new > b.txt'))
    assert.match(await session.run('/rewind doctor'), /Missing features: 0/)
    for (const line of ['1', 'undo', '1']) await session.run(`/rewind ${line}`)
    assert.deepEqual(session.texts(), {})
    assert.equal(rig.dsh.child.output.match(/On this DSH: .*load rules.*encodeCurrentHeader/g)?.length, 1)
    assert.match(await session.run('/rewind doctor'), /Missing features: 1.*\nMissing: .*load rules/s)
  })

  it('names, as DSH starts and in the diagnosis, a feature whose export is gone', async () => {
    await pretend({ 'dsh-session': `export * from ${REAL_SESSION}; export const foldSurface = undefined` })
    await rig.session()
    assert.deepEqual((await (await rig.dsh.connect()).call('doctor', {})).missing, ['write-check'])
    assert.match(rig.dsh.child.output, /On this DSH: .*load rules/)
  })

  it('refuses a move whose events its check of single events refuses', async () => {
    const check = `export function snapshotSessionEvent({ type }) { if (type === 'user/message') throw new Error('no id') }`
    await pretend({ 'dsh-session': `export * from ${REAL_SESSION}; ${check}` })
    const session = await rig.session()
    await session.turn('M1', bash('printf new > b.txt'))
    await assertRefused(session, ['/rewind 1'], /DSH 9\.9\.9, log format 0, it would refuse what Rewind writes: no id/)
  })
})
