import { setTimeout as sleep } from 'node:timers/promises'
import { l10n, type Terminal, window, workspace } from 'vscode'
import { Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import { dshHome, installedCommand, startArguments } from '../host/settings.ts'
import { type Action, notify } from '../ui/notify.ts'
import { type Launch, parseLaunch, portIsTaken } from './launch.ts'

/** How long DSH may take to open its port, or to let go of it. */
const START_MS = 20_000

export const launch = (): Launch => parseLaunch(startArguments())

/** Runs DSH in a terminal of the editor, and never a second one on the same port. */
export class DshTerminal {
  private readonly hosts: Hosts
  private started: { terminal: Terminal; time: number } | undefined

  constructor(hosts: Hosts) {
    this.hosts = hosts
  }

  async start(): Promise<void> {
    const own = this.own()
    if (own && Date.now() - own.time < START_MS) own.terminal.show(true)
    else if (await portIsTaken(launch())) this.explainTakenPort()
    else await this.open()
  }

  /** Ends only a DSH that runs in the terminal that `start` opened. */
  async restart(): Promise<void> {
    const own = this.own()
    this.started = undefined
    own?.terminal.dispose()
    const deadline = Date.now() + START_MS
    while (own && Date.now() < deadline && (await portIsTaken(launch()))) await sleep(100)
    if (await portIsTaken(launch())) throw new Problem(restartByHand())
    await this.open()
  }

  /** The button that makes DSH load its profile anew. */
  async reloadAction(): Promise<Action> {
    return this.own() || (await portIsTaken(launch()))
      ? { title: l10n.t('Restart DSH'), command: 'dshRewind.restartDsh' }
      : { title: l10n.t('Start DSH'), command: 'dshRewind.startDsh' }
  }

  private own(): DshTerminal['started'] {
    return this.started && window.terminals.includes(this.started.terminal) ? this.started : undefined
  }

  private explainTakenPort(): void {
    const port = String(launch().address?.port)
    const connected = this.hosts.connected.some(({ info }) => info.webUrl && new URL(info.webUrl).port === port)
    const restart = { title: l10n.t('Restart DSH'), command: 'dshRewind.restartDsh' }
    if (connected) notify('info', l10n.t('DSH is already running.'))
    else if (this.own())
      notify('warning', l10n.t('DSH is running without the plugin. Restart DSH to load it.'), restart)
    else notify('warning', restartByHand())
  }

  private async open(): Promise<void> {
    // DSH reads the folder's .env and instructions.
    if (!workspace.isTrusted) throw new Problem(l10n.t('Trust this workspace before starting DSH in it.'))
    const folders = workspace.workspaceFolders ?? []
    const folder =
      folders.length > 1
        ? await window.showWorkspaceFolderPick({ placeHolder: l10n.t('Select the folder to start DSH in') })
        : folders[0]
    if (!folder && folders.length > 1) return
    const terminal = window.createTerminal({ name: 'DSH', cwd: folder?.uri, env: { DSH_HOME: dshHome() } })
    this.started = { terminal, time: Date.now() }
    terminal.show(true)
    // Without an installed DSH, this is the command of DSH's own README; npx asks before it downloads.
    terminal.sendText(`${(await installedCommand()) ?? 'npx @deepseek-ai/dsh'} ${startArguments()}`)
  }
}

function restartByHand(): string {
  return l10n.t(
    'Restart DSH: stop it where you started it, then start it again. Its port, {0}, is still in use.',
    String(launch().address?.port),
  )
}
