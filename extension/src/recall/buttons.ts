import { type Disposable, l10n, window } from 'vscode'
import { Problem } from '../errors.ts'
import { type PlanOptions, Scope, withTicks } from '../protocol.ts'
import { onRow, registerCommands } from '../ui/commands.ts'
import { plain } from '../ui/text.ts'
import { confirm, type RecallServices } from './confirm.ts'
import type { PreviewNode } from './rows.ts'

/** The buttons of the open preview. */
export function registerPreviewButtons(services: RecallServices): Disposable {
  const { preview, editors, merges } = services
  const set = (change: PlanOptions) => preview.setOptions((options) => ({ ...options, ...change }))
  let confirming = false

  /** A double click must not run the plan twice. */
  async function confirmOnce(stop: boolean): Promise<void> {
    if (confirming) return
    confirming = true
    try {
      await confirm(services, stop)
    } finally {
      confirming = false
    }
  }

  async function resolve(node?: PreviewNode): Promise<void> {
    const plan = preview.shown?.plan
    const conflicts = (plan?.rows ?? []).filter(({ sides, path }) => sides && path === (node?.file?.path ?? path))
    if (!plan || conflicts.length === 0) throw new Problem(l10n.t('The preview has no conflict that can be merged.'))
    const items = conflicts.map((file) => ({ label: plain(file.label), file }))
    const placeHolder = l10n.t('Select the file to resolve')
    const picked = items.length === 1 ? items[0] : await window.showQuickPick(items, { placeHolder })
    if (picked) await merges.open(plan.sessionId, picked.file)
  }

  return registerCommands({
    confirm: () => confirmOnce(false),
    stopAndConfirm: () => confirmOnce(true),
    cancel: () => preview.close(),
    async setScope(scope: Scope) {
      const hadFiles = preview.shown?.plan.rows.length
      await set({ scope: Scope.parse(scope) })
      if (!hadFiles) await editors.openFirst()
    },
    setTicks: (keys: string[], ticked: boolean) => preview.setOptions((options) => withTicks(options, keys, ticked)),
    restoreExactly: () => set({ exact: true }),
    keepMyEdits: () => set({ exact: false }),
    openPreviewChange: (path: string) => editors.open(path),
    openPreviewChanges: () => editors.open(),
    resolve,
    acceptMerge: async () => editors.open(await merges.accept()),
    typeCommand: onRow(({ command }: PreviewNode) => {
      const terminal = window.createTerminal({ cwd: command?.cwd })
      terminal.show()
      terminal.sendText(command?.text ?? '', false)
    }),
  })
}
