import { isDeepStrictEqual } from 'node:util'
import { Disposable, EventEmitter, l10n, type TreeDataProvider, TreeItem, type TreeView, window } from 'vscode'
import type { Drafts } from '../drafts/store.ts'
import type { Sessions } from '../host/sessions.ts'
import type { SessionView } from '../protocol.ts'
import { explain } from '../ui/notify.ts'
import { plain } from '../ui/text.ts'
import { childrenOf } from './children.ts'
import { childItem, sessionDescription, sessionItem } from './items.ts'
import { child, conversation, inOneRow, type Node, type SessionNode } from './nodes.ts'

const AGE_REFRESH_MS = 60_000

/** What an expanded session shows. */
interface Expanded {
  view: SessionView
  /** By a row's id: the rows below it, and the row as it was when they were made. */
  loaded: Map<string, { of: Node; rows: Node[] }>
}

/**
 * The Sessions view. Only an expanded session's log is loaded. A click on a row that is being redrawn is lost, and a
 * running session changes all the time: so rows are redrawn only when they differ, and from data already at hand.
 */
export class SessionsTree implements TreeDataProvider<Node>, Disposable {
  private readonly changed = new EventEmitter<Node[] | undefined>()
  readonly onDidChangeTreeData = this.changed.event

  private readonly sessions: Sessions
  private readonly drafts: Drafts
  private readonly view: TreeView<Node>
  private readonly subscriptions: Disposable
  private readonly expanded = new Map<string, Expanded>()
  /** The title and state that each session's row was drawn with. */
  private readonly drawn = new Map<string, string>()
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
      this.view.onDidCollapseElement(({ element }) => this.expanded.delete(element.id)),
      this.view.onDidChangeVisibility(({ visible }) => visible && this.changed.fire(undefined)),
      sessions.onDidChange((ids) => this.refresh(ids)),
      drafts.onDidChange((sessionId) => this.redraw(sessionId)),
    )
  }

  /** Shows `text` above a row that installs the plugin. */
  showSetupNotice(text: string | undefined): void {
    if ((this.view.message || undefined) === (text && plain(text))) return
    this.view.message = text && plain(text)
    this.changed.fire(undefined)
  }

  private refresh(ids: ReadonlySet<string>): void {
    if (!this.view.visible) this.expanded.clear()
    const list = this.sessions.list()
    const sameOrder = list.length === this.roots.length && list.every(({ id }, index) => id === this.roots[index]?.id)
    const closed = [...ids].filter((id) => !this.expanded.has(id))
    if (!sameOrder || closed.length > 1) this.changed.fire(undefined)
    else if (closed[0] !== undefined) this.redraw(closed[0])
    for (const id of ids) void this.refreshExpanded(id)
  }

  private async refreshExpanded(sessionId: string): Promise<void> {
    const shown = this.expanded.get(sessionId)
    if (!shown) return
    const view = await this.sessions.view(sessionId).catch(() => undefined)
    if (isDeepStrictEqual(view, shown.view) && this.drawn.get(sessionId) === this.look(sessionId)) return
    if (view) shown.view = view
    else this.expanded.delete(sessionId)
    this.redraw(sessionId)
  }

  private redraw(sessionId: string): void {
    const root = this.roots.find(({ id }) => id === sessionId)
    if (root) this.changed.fire([root])
  }

  private look(sessionId: string): string {
    const session = this.sessions.get(sessionId)
    return session ? `${sessionDescription(session)} ${session.title}` : ''
  }

  getTreeItem(node: Node): TreeItem {
    const item = node.kind === 'session' ? this.sessionItem(node) : childItem(node)
    // The editor takes the expansion only from a row that is new to it. A message opens when its first change comes,
    // and closes when the next message does.
    item.id = node.kind === 'message' ? `${node.id}/${item.collapsibleState}` : node.id
    return item
  }

  private sessionItem(node: SessionNode): TreeItem {
    const session = this.sessions.get(node.sessionId)
    this.drawn.set(node.sessionId, this.look(node.sessionId))
    return session ? sessionItem(session, node === this.roots[0]) : new TreeItem('')
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    if (!parent) {
      if (this.sessions.list().length === 0) await this.sessions.ready()
      this.roots = this.sessions.list().map(({ id }) => ({ kind: 'session', id, sessionId: id }))
      if (!this.view.message) return this.roots
      const text = l10n.t('Install Host Plugin')
      return [
        { kind: 'notice', id: 'install', sessionId: '', text, icon: 'desktop-download', command: 'installPlugin' },
      ]
    }
    try {
      return await (parent.kind === 'session' ? this.sessionRows(parent) : this.rowsBelow(parent))
    } catch (error) {
      return [{ ...child(parent, 'notice', 'error'), text: explain(error), icon: 'warning' }]
    }
  }

  private async sessionRows(session: SessionNode): Promise<Node[]> {
    let shown = this.expanded.get(session.id)
    if (!shown) {
      shown = { view: await this.sessions.view(session.id), loaded: new Map() }
      this.expanded.set(session.id, shown)
      // The session may have changed while its log was loading.
      void this.refreshExpanded(session.id)
    }
    const drafts = (await this.drafts.list(session.id)).map(async (draft) => ({
      ...child(session, 'draft', draft.folder),
      draft,
      // It may be on its way out, and must not cost the session its other rows.
      text: await this.drafts.text(draft).catch(() => draft.original),
    }))
    // The row of a paused conversation opens a correction that is still empty.
    const written = (await Promise.all(drafts)).filter(({ draft, text }) => draft.step === undefined || text !== '')
    const rows = [...inOneRow(session, written), ...conversation(session, shown.view)]
    return rows.length > 0 ? rows : [{ ...child(session, 'notice', 'empty'), text: l10n.t('No messages yet') }]
  }

  /** Asks the host again only where the row itself differs, as it does when its message has changed. */
  private async rowsBelow(parent: Exclude<Node, SessionNode>): Promise<Node[]> {
    const loaded = this.expanded.get(parent.sessionId)?.loaded
    const kept = loaded?.get(parent.id)
    if (kept && isDeepStrictEqual(kept.of, parent)) return kept.rows
    const rows = await childrenOf(this.sessions, parent)
    loaded?.set(parent.id, { of: parent, rows })
    return rows
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
