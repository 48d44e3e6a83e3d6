import { Disposable, EventEmitter, l10n, TreeItemCheckboxState, window } from 'vscode'
import type { Sessions } from '../host/sessions.ts'
import { setContext } from '../ui/commands.ts'
import { sessionTitle } from '../ui/format.ts'
import { report } from '../ui/notify.ts'
import { dotted, plain } from '../ui/text.ts'
import type { Preview } from './preview.ts'
import { type PreviewNode, previewRows } from './rows.ts'
import { WORDING } from './wording.ts'

/** The Recall Preview view, which is there only while a plan is open. */
export function registerPreviewTree(preview: Preview, sessions: Sessions): Disposable {
  const changed = new EventEmitter<undefined>()
  const view = window.createTreeView<PreviewNode>('dshRewind.preview', {
    // The host decides what is ticked, and a group's box stands for rows that the editor may not have loaded.
    manageCheckboxStateManually: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: ({ item }) => item,
      getChildren(node) {
        if (node) return node.children
        return preview.shown ? previewRows(preview.shown.plan, (file) => preview.isUnsaved(file)) : []
      },
    },
  })

  function update(): void {
    const { plan, request, notice } = preview.shown ?? {}
    void setContext('previewing', plan !== undefined)
    void setContext('previewBusy', plan?.busy !== undefined)
    void setContext('previewExact', request?.options.exact === true)
    if (plan) {
      view.title = WORDING[plan.target.kind].view()
      view.description = plain(
        dotted(request?.options.exact && l10n.t('exact'), sessionTitle(sessions.get(plan.sessionId))),
      )
    }
    view.message = notice && plain(notice)
    changed.fire(undefined)
  }

  return Disposable.from(
    changed,
    view,
    preview.onDidChange(update),
    view.onDidChangeCheckboxState(({ items }) => {
      const ticks = items.flatMap(([{ paths = [] }, state]) =>
        paths.map((path) => [path, state === TreeItemCheckboxState.Checked] as const),
      )
      preview.setTicks(new Map(ticks)).catch(report)
    }),
  )
}
