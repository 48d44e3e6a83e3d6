import { existsSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { condaInstall } from './bootstrap.mjs'
import { inRoot } from './paths.ts'

const CODE_SERVER = 'code-server=4.114.0'
/** The release of VS Code that this code-server is built from. */
const DESKTOP_VERSION = '1.114.0'

function under(folders: (string | undefined)[], names: string[]): string[] {
  return names.flatMap((name) => folders.flatMap((folder) => (folder ? [join(folder, name)] : [])))
}

export function findChromium(): string {
  const { CHROMIUM, PATH = '', ProgramFiles, LOCALAPPDATA } = process.env
  const candidates = [
    ...under(PATH.split(delimiter), ['chromium', 'google-chrome', 'chromium-browser', 'microsoft-edge']),
    ...['Google Chrome', 'Chromium', 'Microsoft Edge'].map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`),
    ...under(
      [ProgramFiles, process.env['ProgramFiles(x86)'], LOCALAPPDATA],
      ['Google/Chrome/Application/chrome.exe', 'Microsoft/Edge/Application/msedge.exe'],
    ),
  ]
  const found = (CHROMIUM ? [CHROMIUM] : candidates).find(existsSync)
  if (found) return found
  if (CHROMIUM) throw new Error(`CHROMIUM names ${CHROMIUM}, which does not exist.`)
  throw new Error(
    'No browser was found. Install Chrome, Edge or Chromium (Debian: apt install chromium), or set CHROMIUM to its executable.',
  )
}

export interface CodeServer {
  kind: 'code-server'
  node: string
  entry: string
}

export interface Desktop {
  kind: 'desktop'
  executable: string
}

/** conda's own launcher splits arguments on spaces and takes any Node on PATH, so the server is run directly. */
function codeServerIn(prefix: string): CodeServer | undefined {
  const entry = join(prefix, 'share/code-server/out/node/entry.js')
  return existsSync(entry) ? { kind: 'code-server', node: join(prefix, 'bin/node'), entry } : undefined
}

async function downloadDesktop(version: string): Promise<Desktop> {
  const { downloadAndUnzipVSCode } = await import('@vscode/test-electron')
  try {
    return {
      kind: 'desktop',
      executable: await downloadAndUnzipVSCode({ version, cachePath: inRoot('.tools/vscode') }),
    }
  } catch (error) {
    const ways = 'Set VSCODE_BIN to the executable of an installed VS Code, or install micromamba to get code-server.'
    throw new Error(`VS Code ${version} could not be downloaded (${error}). ${ways}`)
  }
}

/** The editor that the environment names; else desktop VS Code where there is a display; else code-server. */
export async function findEditor(): Promise<CodeServer | Desktop> {
  const { VSCODE_BIN, VSCODE_VERSION, DISPLAY, WAYLAND_DISPLAY } = process.env
  if (VSCODE_BIN) {
    if (!existsSync(VSCODE_BIN)) throw new Error(`VSCODE_BIN names ${VSCODE_BIN}, which does not exist.`)
    return { kind: 'desktop', executable: resolve(VSCODE_BIN) }
  }
  if (VSCODE_VERSION) return downloadDesktop(VSCODE_VERSION)

  const prefix = inRoot('.tools/editor')
  const fetched = codeServerIn(prefix)
  if (fetched) return fetched
  let failure: unknown = new Error(
    'No editor was found, and there is no display for desktop VS Code. Install micromamba, which fetches code-server, or run under xvfb-run.',
  )
  if (process.platform !== 'linux' || DISPLAY || WAYLAND_DISPLAY) {
    try {
      return await downloadDesktop(DESKTOP_VERSION)
    } catch (error) {
      failure = error
    }
  }
  const installed = condaInstall('editor', CODE_SERVER) && codeServerIn(prefix)
  if (!installed) throw failure
  return installed
}
