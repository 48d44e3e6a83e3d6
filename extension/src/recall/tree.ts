import { commands, Disposable, EventEmitter, l10n, TreeItemCheckboxState, window } from 'vscode'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import type { Sessions } from '../host/sessions.ts'
import { dotted, moveText, type PlanRequest } from '../protocol.ts'
import { setContext } from '../ui/commands.ts'
import { locale, sessionTitle } from '../ui/format.ts'
import { plain } from '../ui/text.ts'
import type { Preview } from './preview.ts'
import { type PreviewNode, previewNodes, scopeId } from './rows.ts'

/** The Recall Preview view, which is there only while a plan is open. */
export function registerPreviewTree(preview: Preview, sessions: Sessions, unsaved: UnsavedFiles): Disposable {
  const changed = new EventEmitter<undefined>()
  /** The editor keeps a row's selection and expansion by its id. Each preview has ids of its own, and so starts afresh. */
  const opened: { target?: PlanRequest['target']; count: number } = { count: 0 }
  const view = window.createTreeView<PreviewNode>('dshRewind.preview', {
    // The host decides what is ticked, and a group's box stands for rows that the editor may not have loaded.
    manageCheckboxStateManually: true,
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getTreeItem: ({ id, item }) => Object.assign(item, { id: `${opened.count}/${id}` }),
      getChildren: (node) => (node ? node.children : roots()),
      // Only a scope is ever revealed, and it has no parent.
      getParent: () => undefined,
    },
  })

  function roots(): PreviewNode[] {
    return preview.shown ? previewNodes(preview.shown, unsaved) : []
  }

  async function update(): Promise<void> {
    const { plan, request } = preview.shown ?? {}
    const isNew = request?.target !== opened.target
    if (isNew) Object.assign(opened, { target: request?.target, count: opened.count + 1 })
    if (plan) {
      view.title = moveText(locale, plan.target.kind, 'view')
      const exact = request?.options.exact && l10n.t('exact')
      view.description = plain(dotted(exact, sessionTitle(sessions.get(plan.sessionId))))
    }
    view.message = preview.notice && plain(preview.notice)
    changed.fire(undefined)
    await Promise.all([
      setContext('previewing', plan !== undefined),
      setContext('previewBusy', plan?.busy !== undefined),
      setContext('previewExact', request?.options.exact === true),
    ])
    const scope = isNew && plan && roots().find(({ id }) => id === scopeId(plan.scope))
    // The preview may have closed meanwhile, and then there is nothing to highlight.
    if (scope) await view.reveal(scope, { select: true }).then(undefined, () => undefined)
  }

  return Disposable.from(
    changed,
    view,
    preview.onDidChange(update),
    unsaved.onDidChange(() => preview.shown && changed.fire(undefined)),
    view.onDidChangeCheckboxState(({ items }) => {
      for (const [{ keys = [] }, state] of items) {
        void commands.executeCommand('dshRewind.setTicks', keys, state === TreeItemCheckboxState.Checked)
      }
    }),
  )
}
