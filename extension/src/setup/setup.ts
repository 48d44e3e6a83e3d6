import { join } from 'node:path'
import { commands, Disposable, type ExtensionContext, env, l10n, window, workspace } from 'vscode'
import type { Hosts } from '../host/hosts.ts'
import type { Sessions } from '../host/sessions.ts'
import { dshHome, installedCommand } from '../host/settings.ts'
import { watchFolder } from '../host/watch.ts'
import { messageOf, PACKAGE_NAME } from '../protocol.ts'
import { ignoringDoubleClick, registerCommands, setContext } from '../ui/commands.ts'
import { log } from '../ui/log.ts'
import { notify } from '../ui/notify.ts'
import { copyDiagnostics } from './diagnostics.ts'
import { install, uninstall } from './install.ts'
import { type Bundle, isOlder, listProfiles, packageVersion, profilesFolder } from './profiles.ts'
import { diagnose } from './state.ts'
import { DshTerminal, launch } from './terminal.ts'

/** A welcome view's text is fixed, so what names a profile is shown by the Sessions view itself. */
interface SetupView {
  showSetupNotice(text: string | undefined): void
}

/** Starts looking for DSH, keeps the welcome views true, and registers the commands that their buttons run. */
export function registerSetup(
  context: ExtensionContext,
  hosts: Hosts,
  sessions: Sessions,
  view: SetupView,
): Disposable {
  const bundle: Bundle = {
    tarball: context.asAbsolutePath(join('dist', `${PACKAGE_NAME}.tgz`)),
    unpacked: context.asAbsolutePath(join('dist', 'host-plugin')),
  }
  const terminal = new DshTerminal(hosts)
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
    const { profile } = launch()
    const state = diagnose({ ...findings, profile })
    const installed = profiles.filter((each) => each.installed).map(({ name }) => name)
    view.showSetupNotice(
      state === 'otherProfile'
        ? l10n.t(
            'The Rewind plugin is installed in the profile “{0}”, but not in “{1}”.',
            installed.join(', '),
            `${profile}`,
          )
        : undefined,
    )
    await setContext('setup', state)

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
      installPlugin: () => install(bundle, terminal).finally(check),
      removePlugin: () => uninstall(terminal).finally(check),
      startDsh: ignoringDoubleClick(() => terminal.start()),
      restartDsh: ignoringDoubleClick(() => terminal.restart()),
      openSettings,
      copyDiagnostics: () => copyDiagnostics(hosts, context.extension.packageJSON.version),
      showLog: () => log.show(),
    }),
  )
}

/** A remote window ignores the user's own machine settings. */
async function openSettings(): Promise<void> {
  const page = env.remoteName === undefined ? 'openSettings' : 'openRemoteSettings'
  await commands.executeCommand(`workbench.action.${page}`, { query: 'dshRewind' })
}
