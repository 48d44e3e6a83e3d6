import { Disposable, EventEmitter, l10n, window } from 'vscode'
import type { Hosts } from '../host/hosts.ts'
import type { Sessions } from '../host/sessions.ts'
import { amountText, sizeText } from '../protocol.ts'
import { batch } from '../timing.ts'
import { registerCommands } from '../ui/commands.ts'
import { locale } from '../ui/format.ts'
import { explain } from '../ui/notify.ts'
import { row } from '../ui/rows.ts'
import { plain } from '../ui/text.ts'
import { type QuarantineNode, quarantineNodes } from './nodes.ts'

/** The Quarantine view, under a line on disk use. It asks the host only while it is visible. */
export function registerQuarantineTree(hosts: Hosts, sessions: Sessions): Disposable {
  const changed = new EventEmitter<undefined>()
  const view = window.createTreeView<QuarantineNode>('dshRewind.quarantine', {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: ({ item }) => item,
      getChildren: (node) => (node ? node.children : roots()),
    },
  })
  let latest = 0

  async function roots(): Promise<QuarantineNode[]> {
    if (hosts.connected.length === 0) return []
    try {
      return quarantineNodes(await hosts.primary().request('quarantine', {}))
    } catch (error) {
      return [{ sessionId: '', origin: '', files: [], item: row(explain(error), { icon: 'warning' }) }]
    }
  }

  async function usageLine(): Promise<string | undefined> {
    if (hosts.connected.length === 0) return undefined
    const host = hosts.primary()
    const [slots, { storeBytes, maxStoreBytes }] = await Promise.all([
      host.request('quarantine', {}),
      host.request('usage', {}),
    ])
    // The host's own figure counts the manifests too, and would not agree with the rows.
    const held = amountText(
      locale,
      slots.flatMap(({ files }) => files),
    )
    return l10n.t('Quarantine: {0}. History: {1} of {2}.', held, sizeText(storeBytes), sizeText(maxStoreBytes))
  }

  async function showUsage(): Promise<void> {
    const request = ++latest
    const message = await usageLine().catch(explain)
    if (request === latest) view.message = message && plain(message)
  }

  // Adding up the store is work for the host, and a running session changes many times a second.
  const usageChanged = batch(3000, () => view.visible && void showUsage())
  function refresh(): void {
    changed.fire(undefined)
    if (view.visible) void showUsage()
  }

  return Disposable.from(
    changed,
    view,
    usageChanged,
    hosts.onDidChange(refresh),
    hosts.onDidChangeQuarantine(refresh),
    sessions.onDidChange(usageChanged.schedule),
    view.onDidChangeVisibility(({ visible }) => visible && refresh()),
    registerCommands({ refreshQuarantine: refresh }),
  )
}
