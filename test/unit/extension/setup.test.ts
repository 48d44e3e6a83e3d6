import assert from 'node:assert/strict'
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { watchFolder } from '../../../extension/src/host/watch.ts'
import { type Launch, parseLaunch } from '../../../extension/src/setup/launch.ts'
import { installPlugin, isOlder, listProfiles, removePlugin } from '../../../extension/src/setup/profiles.ts'
import { diagnose, type Findings, type SetupState } from '../../../extension/src/setup/state.ts'
import { PROTOCOL_VERSION } from '../../../host-plugin/src/protocol/index.ts'
import { scratch } from '../../rig/lifetime.ts'
import { readTree, workspace } from '../../rig/tree.ts'
import { until } from '../../rig/wait.ts'

describe('the welcome view’s diagnosis', () => {
  const nothing: Findings = { connected: 0, incompatible: [], profiles: [], hasCommand: false, bundled: '0.10.0' }
  const current = [{ name: 'web', installed: '0.10.0' }]
  const cases: [string, Partial<Findings>, SetupState][] = [
    ['no command and no profile', {}, 'notFound'],
    ['a command alone', { hasCommand: true }, 'notInstalled'],
    ['a profile alone, as after npx', { profiles: [{ name: 'web' }] }, 'notInstalled'],
    ['the plugin installed', { profiles: current }, 'notRunning'],
    ['the plugin in the profile that starts', { profiles: current, profile: 'web' }, 'notRunning'],
    ['the plugin only in another profile', { profiles: current, profile: 'work' }, 'otherProfile'],
    [
      'the plugin in the desktop app',
      { profiles: [{ name: 'desktop', installed: '1' }], profile: 'web' },
      'notRunning',
    ],
    ['an older plugin installed', { profiles: [{ name: 'web', installed: '0.9.0' }] }, 'pluginOutdated'],
    ['an old process after an update', { profiles: current, incompatible: [{ protocol: 0 }] }, 'needsRestart'],
    ['a process of a newer protocol', { incompatible: [{ protocol: PROTOCOL_VERSION + 1 }] }, 'extensionOutdated'],
    ['one good process beside an old one', { connected: 1, incompatible: [{ protocol: 0 }] }, 'connected'],
  ]
  for (const [name, findings, state] of cases) {
    it(`is ${state} with ${name}`, () => assert.equal(diagnose({ ...nothing, ...findings }), state))
  }

  it('puts a pre-release before its release', () => {
    assert.deepEqual([isOlder('1.0.0-rc.2', '1.0.0'), isOlder('1.0.0', '1.0.0-rc.2')], [true, false])
  })
})

describe('the arguments of “Start DSH”', () => {
  const cases: [string, Launch][] = [
    ['web', { profile: 'web', address: { host: '127.0.0.1', port: 3080 } }],
    ['--profile=web --no-open --port 81 --host ::1', { profile: 'web', address: { host: '::1', port: 81 } }],
    ['web --port 0', { profile: 'web', address: undefined }],
    ['--profile "work"', { profile: 'work', address: undefined }],
    ['', { profile: undefined, address: undefined }],
  ]
  for (const [text, launch] of cases)
    it(`are understood in “${text}”`, () => assert.deepEqual(parseLaunch(text), launch))
})

describe('installing the plugin without pnpm', () => {
  const manifest = {
    name: 'web',
    dependencies: { other: '1.0.0' },
    dsh: { profile: { bundles: ['base', 'other'] }, x: 1 },
  }

  function bundle(version: string) {
    const root = workspace({ 'a.tgz': version, 'a/package.json': JSON.stringify({ version }), [`a/${version}.js`]: '' })
    return { tarball: join(root, 'a.tgz'), unpacked: join(root, 'a') }
  }

  function homeWith(json: string) {
    const home = workspace({ 'profiles/web/package.json': json, 'profiles/web/node_modules/other/index.js': '' })
    return { home, profile: join(home, 'profiles', 'web') }
  }

  it('updates in place of the old release, and a removal leaves the profile as it was', async () => {
    const { home, profile } = homeWith(`${JSON.stringify(manifest, undefined, 2)}\n`)
    const before = readTree(home)
    await installPlugin(profile, bundle('1.0.0'))
    await installPlugin(profile, bundle('2.0.0'))

    const { dependencies, dsh } = JSON.parse(readFileSync(join(profile, 'package.json'), 'utf8'))
    assert.deepEqual(dsh.profile.bundles, ['base', 'other', 'dsh-rewind-host'])
    assert.equal(readFileSync(join(profile, dependencies['dsh-rewind-host'].replace('file:', '')), 'utf8'), '2.0.0')
    assert.deepEqual(readdirSync(join(profile, 'node_modules', 'dsh-rewind-host')).sort(), ['2.0.0.js', 'package.json'])
    assert.deepEqual(await listProfiles(home), [{ name: 'web', folder: profile, installed: '2.0.0' }])
    await removePlugin(profile)
    assert.deepEqual(readTree(home), before)
  })

  it('does not write through a hard link into pnpm’s store', async () => {
    const { profile } = homeWith(`\uFEFF${JSON.stringify(manifest)}`)
    await installPlugin(profile, bundle('1.0.0'))
    const stored = join(scratch(), 'stored')
    linkSync(join(profile, 'node_modules', 'dsh-rewind-host', 'package.json'), stored)
    await installPlugin(profile, bundle('2.0.0'))
    assert.match(readFileSync(stored, 'utf8'), /1\.0\.0/)
  })

  it('names a damaged manifest and changes nothing', async () => {
    const { home, profile } = homeWith('{"dependencies":')
    const before = readTree(home)
    await assert.rejects(installPlugin(profile, bundle('1.0.0')), /web.package\.json/)
    assert.deepEqual(readTree(home), before)
  })
})

describe('watching for announcements', () => {
  it('follows a folder that is made later, removed and made again', async () => {
    const home = join(scratch(), 'home')
    const folder = join(home, 'storages', 'hosts')
    let seen: string[] = []
    const look = () => {
      seen = Object.keys(readTree(join(home, '..')))
    }
    const watcher = watchFolder(folder, look, assert.ifError)
    try {
      for (const name of ['first.json', 'second.json']) {
        mkdirSync(folder, { recursive: true })
        await until('the folder', () => seen.includes('home/storages/hosts'))
        writeFileSync(join(folder, name), '')
        await until(name, () => seen.includes(`home/storages/hosts/${name}`))
        rmSync(home, { recursive: true })
        await until('the removal', () => seen.length === 0)
      }
    } finally {
      watcher.dispose()
    }
  })
})
