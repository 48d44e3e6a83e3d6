import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { packaged } from '../../test/rig/artefacts.ts'
import { cleanEnv } from '../../test/rig/child.ts'
import type { Tally } from '../../test/rig/in-host.ts'
import { running, scratch } from '../../test/rig/lifetime.ts'
import { condaInstall, ensureWindowsDependencies } from '../bootstrap.mjs'
import { inRoot, NODE } from '../paths.ts'
import { runInChild, runToEnd, Unavailable } from './child.ts'

const WINDOWS_NODE = 'nodejs=22.22.2'

/** The plugin as users get it. esbuild does not start under Wine, so it is built out here. */
async function unpackPlugin(): Promise<string> {
  const folder = scratch('plugin')
  cpSync((await packaged()).tarball, join(folder, 'plugin.tgz'))
  execFileSync('tar', ['-xzf', 'plugin.tgz'], { cwd: folder })
  return join(folder, 'package')
}

function fetchNode(): string {
  const node = inRoot('.tools/windows/node/node.exe')
  if (existsSync(node) || condaInstall('windows/node', WINDOWS_NODE, 'win-64')) return node
  throw new Unavailable("Windows' Node could not be fetched from conda-forge. That takes micromamba.")
}

async function underWine(suite: string): Promise<Tally> {
  const home = scratch('wine')
  const env = {
    ...cleanEnv(home),
    DISPLAY: undefined,
    WAYLAND_DISPLAY: undefined,
    WINEPREFIX: join(home, 'prefix'),
    WINEDEBUG: '-all',
    // Wine would offer to download Mono and Gecko, write desktop menus, and wait in its debugger after a crash.
    WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe,winedbg.exe=',
    USER: '张三',
  }
  if (process.platform !== 'linux' || process.arch !== 'x64')
    throw new Unavailable('It needs Windows, or Wine on x64 Linux.')
  if (spawnSync('wine', ['--version'], { env }).status !== 0)
    throw new Unavailable('Wine is missing (Debian: apt install wine wine64).')
  const node = fetchNode()
  const modules = ensureWindowsDependencies()

  // Each run has a Wine prefix of its own, so this ends only its own processes.
  const kill = (): void => void spawnSync('wineserver', ['--kill'], { env })
  const wine = { kill, stop: async () => kill() }
  running.add(wine)
  try {
    mkdirSync(env.WINEPREFIX)
    // A server that stays up spares each command Wine's start, and cannot be caught shutting down.
    await runToEnd(['wineserver', '--persistent'], env)
    const [plugin, setUp] = await Promise.all([unpackPlugin(), runToEnd(['wine', 'winecfg', '-v', 'win10'], env)])
    if (!setUp.ok) throw new Error(`Wine could not be set up:\n${setUp.output}`)
    // DSH links its packages into its home with junctions, which Wine lacks. From the top of C: every home finds them.
    symlinkSync(modules, join(env.WINEPREFIX, 'drive_c/node_modules'))
    return await runInChild(suite, ['wine', node], {
      ...env,
      DSH_BIN: 'C:\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js',
      REWIND_GREP: process.env.REWIND_GREP,
      REWIND_PLUGIN: `Z:${plugin}`,
      REWIND_WINE: '1',
      NODE_OPTIONS: '--import=./test/windows/wine-preload.mjs',
    })
  } finally {
    kill()
    running.delete(wine)
  }
}

/** Runs a suite on Windows' Node, with the packaged plugin: natively on Windows, and under Wine on Linux. */
export async function onWindows(suite: string): Promise<Tally> {
  if (process.platform !== 'win32') return underWine(suite)
  return runInChild(suite, [NODE], { ...process.env, REWIND_PLUGIN: await unpackPlugin() })
}
