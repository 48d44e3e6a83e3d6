import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { runTests } from '@vscode/test-electron'
import { build } from 'esbuild'
import { inRoot, NODE } from '../../scripts/paths.ts'
import { type CodeServer, findEditor } from '../../scripts/tools.ts'
import { builtExtension } from './artefacts.ts'
import { startBrowser } from './browser.ts'
import { desktopArgs, prepareEditor, serveEditor } from './editor.ts'
import type { EditorOptions, EditorProfile } from './editor-profile.ts'
import type { Tally } from './in-host.ts'
import { scratch } from './lifetime.ts'

const SUITE_LIMIT_MS = 20 * 60_000
const WORKBENCH_NOISE =
  /^(Resolv\w+ connection token|Creating a socket|\[reconnection-grace-time|\[Service Worker\]|Ignoring fetching additional|Updating additional builtin)/

/**
 * Runs the `run()` of `entry` in a real extension host, beside a private build of the extension.
 * The extension and the suite share a new `DSH_HOME`, and the suite may use the rig.
 */
export async function runEditorSuite(
  entry = inRoot('test/editor/index.ts'),
  options: EditorOptions = {},
): Promise<Tally> {
  const [editor, extension, { tests, result }] = await Promise.all([findEditor(), builtExtension(), bundleSuite(entry)])
  const { DSH_BIN, REWIND_GREP } = process.env
  const env = { DSH_HOME: scratch('home'), REWIND_NODE: NODE, DSH_BIN, REWIND_GREP, ...options.env }
  const profile = await prepareEditor(editor, { ...options, env })
  if (editor.kind === 'code-server') await runInCodeServer(editor, profile, extension, tests)
  else {
    await runTests({
      vscodeExecutablePath: editor.executable,
      extensionDevelopmentPath: extension,
      extensionTestsPath: tests,
      extensionTestsEnv: profile.env,
      launchArgs: desktopArgs(profile),
    })
  }
  // The editor reports success also when its extension host dies, so only the result file counts.
  if (!existsSync(result)) throw new Error('The extension host ended before the suite did.')
  return JSON.parse(readFileSync(result, 'utf8'))
}

/** An extension host loads only CommonJS, and gives `vscode` only to `require`. */
async function bundleSuite(entry: string): Promise<{ tests: string; result: string }> {
  const folder = scratch('suite')
  const [tests, result] = [join(folder, 'index.js'), join(folder, 'result.json')]
  symlinkSync(inRoot('node_modules'), join(folder, 'node_modules'), 'junction')
  await build({
    entryPoints: [entry],
    outfile: join(folder, 'suite.cjs'),
    bundle: true,
    platform: 'node',
    packages: 'external',
    // Only `scripts/paths.ts` asks where it is.
    define: { 'import.meta.dirname': JSON.stringify(inRoot('scripts')) },
  })
  const write = `require('node:fs').writeFileSync(${JSON.stringify(result)}, JSON.stringify(tally))`
  writeFileSync(tests, `exports.run = () => require('./suite.cjs').run().then((tally) => ${write})`)
  return { tests, result }
}

async function runInCodeServer(editor: CodeServer, profile: EditorProfile, extension: string, tests: string) {
  const [{ child, url }, { page, stop }] = await Promise.all([serveEditor(editor, profile), startBrowser()])
  const ended = Promise.withResolvers<unknown>()
  const timer = setTimeout(() => ended.reject(new Error('The editor suite did not end.')), SUITE_LIMIT_MS)
  try {
    page.once('crash', () => ended.reject(new Error('The browser crashed.')))
    await page.exposeFunction('codeAutomationExit', ended.resolve)
    await page.exposeFunction('codeAutomationLog', (_level: string, args: unknown[]) => {
      if (!WORKBENCH_NOISE.test(String(args[0]))) console.log(...args)
    })
    const remote = (path: string) => `vscode-remote://remote${pathToFileURL(path).pathname}`
    const payload = {
      extensionDevelopmentPath: remote(extension),
      extensionTestsPath: remote(tests),
      skipWelcome: 'true',
    }
    url.searchParams.set('payload', JSON.stringify(Object.entries(payload)))
    await Promise.all([page.goto(url.href), ended.promise])
  } finally {
    clearTimeout(timer)
    await stop()
    await child.stop()
  }
}
