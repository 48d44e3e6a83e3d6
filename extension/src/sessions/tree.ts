import { Disposable, EventEmitter, l10n, type TreeDataProvider, TreeItem, type TreeView, window } from 'vscode'
import type { Drafts } from '../drafts/store.ts'
import { explain } from '../ui/notify.ts'
import { childItem, sessionItem } from './items.ts'
import { child, conversation, type MessageNode, messageNode, type Node, type SessionNode } from './nodes.ts'
import type { Sessions } from './store.ts'

const AGE_REFRESH_MS = 60_000

/** The Sessions view. The editor asks only for the children of expanded rows, so no other session's log is loaded. */
export class SessionsTree implements TreeDataProvider<Node>, Disposable {
  private readonly changed = new EventEmitter<Node[] | undefined>()
  readonly onDidChangeTreeData = this.changed.event

  private readonly sessions: Sessions
  private readonly drafts: Drafts
  private readonly view: TreeView<Node>
  private readonly subscriptions: Disposable
  /** The editor knows a row by the identity of its node. */
  private roots: SessionNode[] = []

  constructor(sessions: Sessions, drafts: Drafts) {
    this.sessions = sessions
    this.drafts = drafts
    this.view = window.createTreeView('dshRewind.sessions', { treeDataProvider: this, showCollapseAll: true })
    const ageing = setInterval(() => this.view.visible && this.changed.fire(undefined), AGE_REFRESH_MS)
    this.subscriptions = Disposable.from(
      this.changed,
      this.view,
      new Disposable(() => clearInterval(ageing)),
      sessions.onDidChange((ids) => this.refresh(ids)),
      drafts.onDidChange((sessionId) => this.refresh(new Set([sessionId]))),
    )
  }

  private refresh(ids: ReadonlySet<string>): void {
    const list = this.sessions.list()
    const sameOrder = list.length === this.roots.length && list.every(({ id }, index) => id === this.roots[index]?.id)
    const rows = this.roots.filter(({ id }) => ids.has(id))
    if (!sameOrder || rows.length > 1) this.changed.fire(undefined)
    else if (rows.length > 0) this.changed.fire(rows)
  }

  getTreeItem(node: Node): TreeItem {
    const item = node.kind === 'session' ? this.sessionItem(node) : childItem(node)
    item.id = node.id
    return item
  }

  private sessionItem(node: SessionNode): TreeItem {
    const session = this.sessions.get(node.sessionId)
    return session ? sessionItem(session, node === this.roots[0]) : new TreeItem('')
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    if (!parent) {
      if (this.sessions.list().length === 0) await this.sessions.ready()
      this.roots = this.sessions.list().map(({ id }) => ({ kind: 'session', id, sessionId: id }))
      return this.roots
    }
    try {
      if (parent.kind === 'session') return await this.sessionRows(parent)
      if (parent.kind === 'message') return await this.messageRows(parent)
      return parent.kind === 'branch' ? parent.branch.messages.map((each) => messageNode(parent, each, 'branch')) : []
    } catch (error) {
      return [{ ...child(parent, 'notice', 'error'), text: explain(error), icon: 'warning' }]
    }
  }

  private async sessionRows(session: SessionNode): Promise<Node[]> {
    const [view, drafts] = await Promise.all([this.sessions.view(session.id), this.drafts.list(session.id)])
    const rows: Node[] = [
      ...drafts.map((draft) => ({ ...child(session, 'draft', draft.folder), draft })),
      ...conversation(session, view),
    ]
    return rows.length > 0 ? rows : [{ ...child(session, 'notice', 'empty'), text: l10n.t('No messages yet') }]
  }

  private async messageRows(node: MessageNode): Promise<Node[]> {
    const { sessionId, messageId, message } = node
    const files = message.files.length > 0 ? await this.sessions.request('changes', { sessionId, messageId }) : []
    return [
      ...message.landmarks.map((landmark) => ({ ...child(node, 'landmark', landmark.kind + landmark.id), landmark })),
      ...files.map((file) => ({ ...child(node, 'file', file.path), file, message })),
    ]
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
