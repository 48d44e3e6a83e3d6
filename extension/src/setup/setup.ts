import { join } from 'node:path'
import { commands, Disposable, type ExtensionContext, env, l10n, window, workspace } from 'vscode'
import { Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import type { Sessions } from '../host/sessions.ts'
import { dshHome, installedCommand, startCommand } from '../host/settings.ts'
import { watchFolder } from '../host/watch.ts'
import { messageOf, PACKAGE_NAME } from '../protocol.ts'
import { registerCommands, setContext } from '../ui/commands.ts'
import { log } from '../ui/log.ts'
import { notify } from '../ui/notify.ts'
import { install, uninstall } from './install.ts'
import { type Bundle, isOlder, listProfiles, packageVersion, profilesFolder } from './profiles.ts'
import { diagnose } from './state.ts'

/** Starts looking for DSH, keeps the welcome views true, and registers the commands that their buttons run. */
export function registerSetup(context: ExtensionContext, hosts: Hosts, sessions: Sessions): Disposable {
  const bundle: Bundle = {
    tarball: context.asAbsolutePath(join('dist', `${PACKAGE_NAME}.tgz`)),
    unpacked: context.asAbsolutePath(join('dist', 'host-plugin')),
  }
  let latest = 0
  let offeredUpdate = false

  async function examine(): Promise<void> {
    const request = ++latest
    const [profiles, command, bundled = '0'] = await Promise.all([
      listProfiles(dshHome()).catch((error) => {
        log.warn(`Cannot list DSH's profiles: ${messageOf(error)}`)
        return []
      }),
      installedCommand(),
      packageVersion(bundle.unpacked),
      // Until the sessions are listed, the view must not say that there is none.
      sessions.ready(),
    ])
    if (request !== latest) return
    const { connected, incompatible } = hosts
    const findings = { connected: connected.length, incompatible, profiles, hasCommand: !!command, bundled }
    await setContext('setup', diagnose(findings))

    // An older plugin of the same protocol works, so no welcome view is there to say so.
    const old = connected.find(({ announcement }) => isOlder(announcement.version, bundled))
    if (!old || offeredUpdate) return
    offeredUpdate = true
    notify(
      'info',
      l10n.t('DSH runs the Rewind plugin {0}. This extension carries {1}.', old.announcement.version, bundled),
      { title: l10n.t('Update Host Plugin'), command: 'dshRewind.installPlugin' },
    )
  }

  const check = () => void examine().catch((error) => log.error(`Cannot examine the setup: ${messageOf(error)}`))
  let watcher: Disposable | undefined

  function lookAgain(): Promise<void> {
    // A first start of DSH in the editor's own terminal makes a profile, and nothing else tells of that.
    watcher?.dispose()
    watcher = watchFolder(profilesFolder(dshHome()), check, (error) => log.warn(messageOf(error)))
    return hosts.refresh().then(check)
  }
  void lookAgain()

  return Disposable.from(
    new Disposable(() => watcher?.dispose()),
    hosts.onDidChange(check),
    // DSH and its plugins are often installed in another window.
    window.onDidChangeWindowState(({ focused }) => focused && hosts.connected.length === 0 && lookAgain()),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('dshRewind') && lookAgain()),
    registerCommands({
      checkSetup: lookAgain,
      installPlugin: () => install(bundle).finally(check),
      removePlugin: () => uninstall().finally(check),
      startDsh,
      openSettings,
      showLog: () => log.show(),
    }),
  )
}

/** A remote window ignores the user's own machine settings. */
async function openSettings(): Promise<void> {
  const page = env.remoteName === undefined ? 'openSettings' : 'openRemoteSettings'
  await commands.executeCommand(`workbench.action.${page}`, { query: 'dshRewind' })
}

async function startDsh(): Promise<void> {
  // DSH reads the folder's .env and instructions.
  if (!workspace.isTrusted) throw new Problem(l10n.t('Trust this workspace before starting DSH in it.'))
  const folders = workspace.workspaceFolders ?? []
  const folder =
    folders.length > 1
      ? await window.showWorkspaceFolderPick({ placeHolder: l10n.t('Select the folder to start DSH in') })
      : folders[0]
  if (!folder && folders.length > 1) return
  const terminal = window.createTerminal({ name: 'DSH', cwd: folder?.uri, env: { DSH_HOME: dshHome() } })
  terminal.show(true)
  terminal.sendText(await startCommand())
}
