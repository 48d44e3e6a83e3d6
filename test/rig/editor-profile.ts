import { join } from 'node:path'
import { cleanEnv } from './child.ts'
import { scratch } from './lifetime.ts'
import { writeTree } from './tree.ts'

const THEMES = {
  dark: 'Default Dark Modern',
  light: 'Default Light Modern',
  'high-contrast': 'Default High Contrast',
}

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.enableExperiments': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.disableAIFeatures': true,
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'typescript.disableAutomaticTypeAcquisition': true,
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
  // These three make the browser build and the desktop build behave alike.
  'files.autoSave': 'off',
  'window.dialogStyle': 'custom',
  'window.titleBarStyle': 'custom',
}

export interface EditorOptions {
  /** The workspace: a folder, by default a new one, or a `.code-workspace` file. */
  folder?: string
  /** Opens it in Restricted Mode. */
  restricted?: boolean
  /** Installed before the editor starts. */
  vsix?: string
  /** Reaches the extension host. Give `DSH_HOME` here. */
  env?: NodeJS.ProcessEnv
  settings?: Record<string, unknown>
  theme?: keyof typeof THEMES
  /** Such as `zh-cn`. Extensions change language; the workbench stays English. */
  locale?: string
}

export interface EditorProfile {
  root: string
  folder: string
  /** Name the profile's folders, to the editor and to its command line alike. */
  storageArgs: string[]
  launchArgs: string[]
  env: Record<string, string>
}

/** A throwaway editor profile that shares nothing with the user's. */
export function editorProfile(options: EditorOptions): EditorProfile {
  const { folder, restricted, env, settings, theme = 'dark', locale } = options
  const root = scratch('e')
  const at = (name: string) => join(root, name)
  writeTree(root, {
    home: { folder: true },
    tmp: { folder: true },
    'data/User/settings.json': JSON.stringify({ ...SETTINGS, 'workbench.colorTheme': THEMES[theme], ...settings }),
    // code-server reads the settings of machine scope only from here.
    'data/Machine/settings.json': JSON.stringify(settings ?? {}),
  })
  return {
    root,
    folder: folder ?? scratch('work'),
    storageArgs: ['--user-data-dir', at('data'), '--extensions-dir', at('extensions')],
    launchArgs: [
      '--disable-telemetry',
      ...(restricted ? [] : ['--disable-workspace-trust']),
      ...(locale ? ['--locale', locale] : []),
    ],
    env: { ...cleanEnv(at('home')), TMPDIR: at('tmp'), EXTENSIONS_GALLERY: '{}', ...env },
  }
}

/** The editor ignores `--locale` without a language pack. Installing an extension rewrites the list, so do that first. */
export function addEmptyLanguagePack({ root }: EditorProfile, locale: string): void {
  const extensions = [{ extensionIdentifier: { id: 'empty.pack' }, version: '1.0.0' }]
  const pack = { hash: 'empty', label: locale, translations: { vscode: join(root, 'pack.json') }, extensions }
  writeTree(root, { 'pack.json': '{"contents":{}}', 'data/languagepacks.json': JSON.stringify({ [locale]: pack }) })
}
