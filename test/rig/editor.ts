import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { resolveCliPathFromVSCodeExecutablePath } from '@vscode/test-electron'
import { _electron, type Page } from 'playwright-core'
import { type CodeServer, type Desktop, findEditor } from '../../scripts/tools.ts'
import { startBrowser } from './browser.ts'
import { Child } from './child.ts'
import { addEmptyLanguagePack, type EditorOptions, type EditorProfile, editorProfile } from './editor-profile.ts'
import { PATIENCE_MS, RETRY_MS, succeeds, until } from './wait.ts'

const run = promisify(execFile)

export interface Editor {
  page: Page
  folder: string
  stop(): Promise<void>
}

function serverArgs({ entry }: CodeServer, { root, storageArgs }: EditorProfile): string[] {
  return [entry, '--config', join(root, 'config.yaml'), ...storageArgs]
}

/** A new profile with the extension and the language of `options` in it. */
export async function prepareEditor(editor: CodeServer | Desktop, options: EditorOptions): Promise<EditorProfile> {
  const profile = editorProfile(options)
  const { env, storageArgs } = profile
  if (options.vsix) {
    const install = ['--install-extension', options.vsix]
    if (editor.kind === 'code-server') await run(editor.node, [...serverArgs(editor, profile), ...install], { env })
    else {
      // On Windows the command line is a batch file, which only a shell runs.
      const shell = process.platform === 'win32'
      const quote = (word: string) => (shell ? `"${word}"` : word)
      const cli = resolveCliPathFromVSCodeExecutablePath(editor.executable)
      await run(quote(cli), [...storageArgs, ...install].map(quote), { env, shell })
    }
  }
  if (options.locale) addEmptyLanguagePack(profile, options.locale)
  return profile
}

/** Starts code-server on loopback. `url` opens the profile's folder. */
export async function serveEditor(editor: CodeServer, profile: EditorProfile): Promise<{ child: Child; url: URL }> {
  const flags = [
    '--disable-update-check',
    '--disable-getting-started-override',
    '--disable-proxy',
    '--ignore-last-opened',
  ]
  const args = [...serverArgs(editor, profile), '--auth', 'none', '--bind-addr', '127.0.0.1:0', ...flags]
  const child = new Child(editor.node, [...args, ...profile.launchArgs], { env: profile.env, group: true })
  const url = new URL(await child.printed(/listening on (http:\/\/127\.0\.0\.1:\d+)\//))
  url.searchParams.set(profile.folder.endsWith('.code-workspace') ? 'workspace' : 'folder', profile.folder)
  return { child, url }
}

export function desktopArgs({ storageArgs, launchArgs, folder }: EditorProfile): string[] {
  return [...storageArgs, ...launchArgs, '--skip-welcome', '--skip-release-notes', '--disable-updates', folder]
}

async function openInBrowser(editor: CodeServer, profile: EditorProfile): Promise<Omit<Editor, 'folder'>> {
  const [{ child, url }, browser] = await Promise.all([serveEditor(editor, profile), startBrowser()])
  await browser.page.goto(url.href)
  return { page: browser.page, stop: () => browser.stop().finally(() => child.stop()) }
}

async function openOnDesktop({ executable }: Desktop, profile: EditorProfile): Promise<Omit<Editor, 'folder'>> {
  const args = ['--no-sandbox', ...desktopArgs(profile)]
  const app = await _electron.launch({ executablePath: executable, args, env: profile.env })
  const page = await app.firstWindow()
  page.setDefaultTimeout(PATIENCE_MS)
  return { page, stop: () => app.close() }
}

/** A clean editor under Playwright. It answers once the workbench shows; extensions start some seconds later. */
export async function startEditor(options: EditorOptions = {}): Promise<Editor> {
  const editor = await findEditor()
  const profile = await prepareEditor(editor, options)
  const opened = await (editor.kind === 'desktop' ? openOnDesktop(editor, profile) : openInBrowser(editor, profile))
  await opened.page.locator('.monaco-workbench .explorer-folders-view').waitFor()
  return { ...opened, folder: profile.folder }
}

/**
 * Runs a command by its whole label in the palette, such as "DSH: Confirm recall". An editor that opens late takes the
 * focus and closes the palette, which is then opened again.
 */
export async function runCommand(page: Page, label: string): Promise<void> {
  const input = page.locator('.quick-input-box input')
  const command = page.locator('.quick-input-list .monaco-list-row').getByText(label, { exact: true }).first()
  await until(`the command ${label}`, async () => {
    await page.keyboard.press('F1')
    const typed = input.fill(`>${label}`, { timeout: RETRY_MS })
    return (await succeeds(typed)) && succeeds(command.click({ timeout: RETRY_MS, noWaitAfter: true }))
  })
}
