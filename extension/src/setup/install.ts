import { exec } from 'node:child_process'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { env, l10n, ProgressLocation, type QuickPickItem, QuickPickItemKind, window } from 'vscode'
import { Problem } from '../errors.ts'
import { dshHome, installedCommand } from '../host/settings.ts'
import { messageOf } from '../protocol.ts'
import { log } from '../ui/log.ts'
import { ask, notify } from '../ui/notify.ts'
import { plain } from '../ui/text.ts'
import {
  type Bundle,
  DESKTOP_PROFILE,
  installPlugin,
  listProfiles,
  type Profile,
  packageVersion,
  profilesFolder,
  removePlugin,
} from './profiles.ts'
import type { DshTerminal } from './terminal.ts'

/** DSH makes these on first use. */
const SHIPPED_PROFILES = ['web', 'headless']

interface ProfileItem extends QuickPickItem {
  run?: () => Promise<void>
}

export async function install(bundle: Bundle, terminal: DshTerminal): Promise<void> {
  const home = dshHome()
  const existing = (await listProfiles(home)).filter(({ name }) => name !== DESKTOP_PROFILE)
  const shipped = SHIPPED_PROFILES.map(
    (name) => existing.find((profile) => profile.name === name) ?? { name, folder: join(profilesFolder(home), name) },
  )
  const items: ProfileItem[] = [...new Set([...shipped, ...existing])].map((profile) => ({
    ...profileItem(profile),
    run: () => installInto(profile, existing.includes(profile), bundle, terminal),
  }))
  items.push(
    { label: '', kind: QuickPickItemKind.Separator },
    { label: l10n.t('DSH desktop app'), description: l10n.t('show the steps'), run: () => showDesktopSteps(bundle) },
  )
  const placeHolder = l10n.t('Select the DSH profile to install the plugin in')
  await (await window.showQuickPick(items, { placeHolder }))?.run?.()
}

export async function uninstall(terminal: DshTerminal): Promise<void> {
  const profiles = (await listProfiles(dshHome())).filter(
    ({ name, installed }) => installed && name !== DESKTOP_PROFILE,
  )
  if (profiles.length === 0) {
    throw new Problem(l10n.t('No DSH profile has the plugin. In the desktop app, remove it on the Plugins page.'))
  }
  const items = profiles.map((profile) => ({ ...profileItem(profile), profile }))
  const placeHolder = l10n.t('Select the DSH profile to remove the plugin from')
  const profile = (await window.showQuickPick(items, { placeHolder }))?.profile
  if (!profile) return
  const question = l10n.t('Remove the Rewind plugin from the profile “{0}”?', profile.name)
  const detail = l10n.t(
    'DSH needs a restart afterwards. Recalled messages will then show again in its page, though the model still does not see them. History and quarantine are kept.',
  )
  if (!(await ask(question, detail, l10n.t('Remove')))) return
  await removePlugin(profile.folder)
  log.info(`Removed the plugin from ${profile.folder}`)
  notify(
    'info',
    l10n.t('Removed the plugin from the profile “{0}”. A running DSH keeps it until you restart it.', profile.name),
    await terminal.reloadAction(),
  )
}

function profileItem({ name, folder, installed }: Profile): QuickPickItem {
  const description = installed ? l10n.t('{0} installed', installed) : l10n.t('not installed')
  return { label: plain(name), description: plain(description), detail: plain(folder) }
}

async function installInto(
  { name, folder }: Profile,
  exists: boolean,
  bundle: Bundle,
  terminal: DshTerminal,
): Promise<void> {
  const title = l10n.t('Installing the Rewind plugin…')
  await window.withProgress({ location: ProgressLocation.Notification, title }, async () => {
    if (!exists) await createProfile(name)
    await installPlugin(folder, bundle)
  })
  const version = (await packageVersion(bundle.unpacked)) ?? ''
  log.info(`Installed the plugin ${version} in ${folder}`)
  notify(
    'info',
    l10n.t('Installed the plugin {0} in the profile “{1}”. DSH loads it when it starts.', version, name),
    await terminal.reloadAction(),
  )
}

/** What a new profile holds differs between releases, so DSH makes it: printing its configuration does that. */
async function createProfile(name: string): Promise<void> {
  const command = await installedCommand()
  if (!command) {
    throw new Problem(l10n.t('DSH has no profile “{0}” yet. Start DSH once, or set its command in the settings.', name))
  }
  const line = `${command} --profile ${name} --dump-default-config`
  try {
    await promisify(exec)(line, { cwd: homedir(), env: { ...process.env, DSH_HOME: dshHome() }, timeout: 120_000 })
  } catch (error) {
    throw new Problem(l10n.t('DSH could not create the profile “{0}”. {1}', name, messageOf(error)))
  }
}

async function showDesktopSteps({ tarball }: Bundle): Promise<void> {
  const detail = [
    l10n.t('1. In the app, open the Plugins page and choose to add a plugin.'),
    l10n.t('2. Give it this file: {0}', tarball),
    l10n.t('3. Quit the app and start it again.'),
    l10n.t('If the app keeps its data in a folder of its own, name that folder in the setting “dshRewind.home”.'),
  ].join('\n\n')
  const question = l10n.t('The DSH desktop app installs its plugins itself.')
  if (await window.showInformationMessage(question, { modal: true, detail }, l10n.t('Copy Path'))) {
    await env.clipboard.writeText(tarball)
  }
}
