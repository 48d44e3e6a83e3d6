import { cpSync, globSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { type BuildOptions, build, type Metafile } from 'esbuild'
import { runNode } from './exec.ts'
import { NOTICES_FILE, noticesFor } from './notices.ts'
import { inRoot, PNPM, ROOT } from './paths.ts'

export const TARBALL = 'dsh-rewind-host.tgz'

const PLUGIN = inRoot('host-plugin')
const manifest = JSON.parse(readFileSync(join(PLUGIN, 'package.json'), 'utf8'))

const HOST: BuildOptions = {
  platform: 'node',
  format: 'esm',
  target: 'node22.19',
  external: ['@deepseek-ai/*'],
  // Bundled CommonJS libraries call `require` for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'\nconst require = __createRequire(import.meta.url);",
  },
}

/** DSH's page loads a classic script that registers a CommonJS factory, and supplies React and its own packages. */
const BROWSER: BuildOptions = {
  platform: 'browser',
  format: 'cjs',
  target: 'es2022',
  minify: true,
  external: ['@deepseek-ai/*', 'react', 'react-dom'],
  loader: { '.css': 'text' },
  banner: {
    js: `window.__ModuleLoader__.load({ id: ${JSON.stringify(manifest.name)}, factory(require) {
const module = { exports: {} }, exports = module.exports;`,
  },
  footer: { js: 'return module.exports } })' },
}

const EXTENSION: BuildOptions = {
  platform: 'node',
  format: 'cjs',
  target: 'node18',
  minify: true,
  external: ['vscode'],
}

async function bundle(entry: string, outfile: string, options: BuildOptions): Promise<Metafile> {
  const common = { absWorkingDir: ROOT, bundle: true, logLevel: 'silent', legalComments: 'none' } as const
  return (await build({ ...common, ...options, entryPoints: [entry], outfile, metafile: true })).metafile
}

function copy(from: string, patterns: string[], to: string): void {
  for (const name of globSync(patterns, { cwd: from })) cpSync(join(from, name), join(to, name), { recursive: true })
}

/** Writes the plugin's code, and the licences that go with it, into the folder `lib`. */
export async function bundlePlugin(lib: string): Promise<void> {
  const bundles = await Promise.all([
    bundle('host-plugin/src/index.ts', join(lib, 'index.js'), HOST),
    bundle('host-plugin/src/engine/worker.ts', join(lib, 'worker.js'), HOST),
    bundle('host-plugin/src/web/client.tsx', join(lib, 'client.js'), BROWSER),
  ])
  copy(ROOT, ['LICENSE'], lib)
  writeFileSync(join(lib, NOTICES_FILE), noticesFor(bundles))
}

/** Makes `folder` the plugin's package as it is published, but for its types. */
export async function buildPlugin(folder: string): Promise<void> {
  await bundlePlugin(join(folder, 'lib'))
  copy(PLUGIN, ['cordis.patch.yml', 'README*.md'], folder)
  // What builds the plugin from a git URL has no place in a prebuilt package.
  const { scripts: _scripts, ...published } = manifest
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(published, null, 2)}\n`)
}

/** Makes `folder` a complete extension. `finishLib` may add to the plugin's `lib` before it is packed. */
export async function buildExtension(folder: string, finishLib?: (lib: string) => void): Promise<void> {
  const plugin = join(folder, 'dist/host-plugin')
  const [extension] = await Promise.all([
    bundle('extension/src/main.ts', join(folder, 'dist/extension.cjs'), EXTENSION),
    buildPlugin(plugin),
  ])
  finishLib?.(join(plugin, 'lib'))
  await runNode([PNPM, 'pack', '--out', join(folder, 'dist', TARBALL)], { cwd: plugin })
  copy(
    ROOT,
    ['package.json', 'package.nls*.json', 'l10n', 'media', 'README*.md', 'CHANGELOG.md', 'LICENSE', '.vscodeignore'],
    folder,
  )
  writeFileSync(join(folder, NOTICES_FILE), noticesFor([extension]))
}
