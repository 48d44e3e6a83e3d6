import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { cpSync, existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { runNode } from '../../scripts/exec.ts'
import { DSH_BIN, inRoot, ROOT } from '../../scripts/paths.ts'
import { bash, Dsh, Model, packaged, scratch, workspace, write, writeTree } from '../rig/index.ts'

const CONSUMER = `import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import 'dsh-rewind-host'

export async function fold(ctx: Context, agent: Agent): Promise<number> {
  const result = await ctx.rewind.rewind(agent)
  // @ts-expect-error: a type that failed to resolve would allow this.
  result.noSuchField
  return result.foldedNodes
}
`

/** `dsh plugin --profile web ...`, as typed in a folder outside the checkout. It keeps the caller's npm settings. */
function dshPlugin(home: string, ...args: string[]): Promise<string> {
  const env = {
    ...process.env,
    PATH: [inRoot('node_modules/.bin'), process.env.PATH].join(delimiter),
    DSH_HOME: home,
    DSH_TELEMETRY_DISABLED: '1',
    npm_config_store_dir: join(home, 'pnpm-store'),
    npm_config_update_notifier: 'false',
    // `npm test` passes this on from the project's .npmrc, and a user's shell does not have it.
    npm_config_ignore_scripts: undefined,
  }
  // On Windows DSH passes these through cmd.exe as they are.
  const words = args.map((word) => (process.platform === 'win32' ? `"${word}"` : word))
  return runNode([DSH_BIN, 'plugin', '--profile', 'web', ...words], { cwd: scratch(), env })
}

/** A repository whose one commit holds the sources as they are now. */
function repositoryOfSources(): string {
  const folder = scratch('repo')
  const git = (cwd: string, ...args: string[]) => execFileSync('git', args, { cwd, encoding: 'utf8' })
  for (const name of git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')) {
    if (name && existsSync(inRoot(name))) cpSync(inRoot(name), join(folder, name))
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false']
  git(folder, 'init', '--quiet')
  git(folder, 'add', '.')
  git(folder, ...author, 'commit', '--quiet', '--message', 'Sources')
  return folder
}

describe('installing the plugin with "dsh plugin add"', () => {
  let model: Model
  let dsh: Dsh | undefined
  let home: string

  beforeEach(async () => {
    model = await Model.start()
    home = scratch('home')
  })

  afterEach(async () => {
    await dsh?.stop()
    await model.stop()
  })

  async function assertRecallWorks(): Promise<void> {
    dsh = await Dsh.start(model, { home, plugin: false })
    const session = await dsh.createSession(workspace({ 'a.txt': 'a0' }))
    await session.turn('M1', bash('printf a1 > a.txt'), write('b.txt', 'b1'))
    assert.deepEqual(session.texts(), { 'a.txt': 'a1', 'b.txt': 'b1' })
    assert.match(await session.run('/rewind 1'), /^Coverage: full/m)
    assert.deepEqual(session.texts(), { 'a.txt': 'a0' })
  }

  it('recalls after an offline install of the tarball', async () => {
    await dshPlugin(home, 'add', (await packaged()).tarball, '--offline')
    await assertRecallWorks()
  })

  it('takes its config from the home, and can be removed again', async () => {
    await dshPlugin(home, 'add', (await packaged()).tarball, '--offline')
    writeTree(home, { 'cordis.patch.yml': '- id: dsh-rewind-host\n  config:\n    commandName: back\n' })
    dsh = await Dsh.start(model, { home, plugin: false })
    const session = await dsh.createSession(workspace())
    await session.turn('M1')
    await session.run('/back 1')
    await dshPlugin(home, 'remove', 'dsh-rewind-host')
    await dsh.restart()
    assert.doesNotMatch((await session.turn('M2')).raw, /M1|"name":"checkpoint"/)
  })

  it('gives another plugin the types of ctx.rewind', async () => {
    await dshPlugin(home, 'add', (await packaged()).tarball, '--offline')
    // A boot links DSH's own packages into the profile.
    dsh = await Dsh.start(model, { home, plugin: false })
    const cwd = join(home, 'profiles/web')
    writeTree(cwd, { 'consumer.mts': CONSUMER })
    const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext']
    assert.equal(await runNode([inRoot('node_modules/typescript/bin/tsc'), ...flags, 'consumer.mts'], { cwd }), '')
  })

  it('recalls after an install from a git URL, once its build is allowed', async function () {
    // The build begins with `npm ci`.
    this.timeout(20 * 60_000)
    const add = ['add', `git+${pathToFileURL(repositoryOfSources())}#path:host-plugin`]
    const refusal = await dshPlugin(home, ...add).catch((error: Error) => error.message)
    const key = /"(dsh-rewind-host@git\+[^"]+)"/.exec(refusal)?.[1]
    assert.ok(key, refusal)
    await dshPlugin(home, ...add, `--allow-build=${key}`)
    await assertRecallWorks()
  })
})
