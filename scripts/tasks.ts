import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { builtExtension, packaged } from '../test/rig/artefacts.ts'
import { bundlePlugin } from './build.ts'
import { BIOME, lint, runAttached, test } from './check.ts'
import { inRoot } from './paths.ts'

function replaceDist(built: string): void {
  rmSync(inRoot('dist'), { recursive: true, force: true })
  cpSync(built, inRoot('dist'), { recursive: true })
}

async function writeArtefacts(): Promise<boolean> {
  replaceDist(join((await packaged()).vsix, '..'))
  console.log('Wrote dist/dsh-rewind.vsix and dist/dsh-rewind-host.tgz')
  return true
}

/** Each answers whether it succeeded. */
const TASKS: Record<string, (args: string[]) => Promise<boolean>> = {
  start: async (args) => (await import('./start.ts')).start(args),
  test,
  lint: async () => (await lint()).failures.length === 0,
  format: () => runAttached([BIOME, 'check', '--write']),
  async build() {
    replaceDist(join(await builtExtension(), 'dist'))
    return true
  },
  package: writeArtefacts,
  bench: async (args) => (await writeArtefacts()) && runAttached([inRoot('bench/main.ts'), ...args]),
  /** What a package manager runs when it installs the plugin from a git URL. */
  async prepare() {
    const lib = inRoot('host-plugin/lib')
    await bundlePlugin(lib)
    const { writeTypes } = await import('./types.ts')
    writeTypes(lib)
    return true
  },
}

try {
  const [name = '', ...args] = process.argv.slice(2)
  const task = TASKS[name]
  if (!task) throw new Error(`There is no task "${name}". The tasks are: ${Object.keys(TASKS).join(', ')}.`)
  process.exitCode = (await task(args)) ? 0 : 1
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
// A failed test may leave a handle open. Exit once the output, which a pipe takes in pieces, is written.
process.stdout.write('', () => process.exit())
