import { basename } from 'node:path'
import { commands, type Disposable, l10n, ProgressLocation, Uri, window } from 'vscode'
import { Problem } from '../errors.ts'
import type { MessageRef, SessionRef } from '../host/sessions.ts'
import { Scope, type Target } from '../protocol.ts'
import type { BranchNode, LandmarkNode } from '../sessions/nodes.ts'
import { pickBranch, pickMessage, pickSession } from '../sessions/pickers.ts'
import { lastMessage, lastMessageChanging, requireSessions } from '../sessions/search.ts'
import { onRow, registerCommands, setContext } from '../ui/commands.ts'
import { plain } from '../ui/text.ts'
import { confirm, type Recall, stopSession } from './confirm.ts'

/** Every way into the preview, and its buttons. */
export function registerRecallCommands(recall: Recall): Disposable {
  const { hosts, sessions, preview, editors } = recall
  let confirming = false

  /** The session of the row that a command came from, else all of them. */
  async function candidates(ref?: SessionRef) {
    const list = await requireSessions(hosts, sessions)
    return ref?.sessionId ? list.filter(({ id }) => id === ref.sessionId) : list
  }

  async function open(sessionId: string, target: Target): Promise<void> {
    if (preview.applying) throw new Problem(l10n.t('Wait until the running recall has ended.'))
    await window.withProgress({ location: { viewId: 'dshRewind.sessions' } }, () => preview.open(sessionId, target))
    if (!preview.shown) return
    await setContext('previewing', true)
    await commands.executeCommand('dshRewind.preview.focus')
    await editors.openFirst()
  }

  async function openRecall(ref: MessageRef | undefined): Promise<void> {
    if (ref) await open(ref.sessionId, { kind: 'recall', messageId: ref.messageId })
  }

  async function openIn(ref: SessionRef | undefined, targetOf: (sessionId: string) => Promise<Target | undefined>) {
    const sessionId = ref?.sessionId ?? (await pickSession(await candidates()))?.sessionId
    const target = sessionId && (await targetOf(sessionId))
    if (sessionId && target) await open(sessionId, target)
  }

  /** A double click must not run the plan twice. */
  async function confirmOnce(stop: boolean): Promise<void> {
    if (confirming) return
    confirming = true
    try {
      await confirm(recall, { stop })
    } finally {
      confirming = false
    }
  }

  async function rewindFile(resource?: unknown): Promise<void> {
    const uri = resource instanceof Uri ? resource : window.activeTextEditor?.document.uri
    if (uri?.scheme !== 'file') throw new Problem(l10n.t('Open a file of the workspace first.'))
    await candidates()
    const name = basename(uri.fsPath)
    const title = plain(l10n.t('Looking for the message that changed {0}…', name))
    const found = await window.withProgress(
      { location: ProgressLocation.Notification, title, cancellable: true },
      async (_, token) => {
        const ref = await lastMessageChanging(sessions, uri.fsPath, token)
        if (token.isCancellationRequested) return undefined
        if (!ref) throw new Problem(l10n.t('No message in this workspace’s sessions changed {0}.', name))
        return ref
      },
    )
    await openRecall(found)
  }

  return registerCommands({
    recall: onRow(openRecall),
    rewindFile,
    rewindToMessage: async () =>
      openRecall(await pickMessage(sessions, await candidates(), l10n.t('Rewind to message'))),
    rewindSession: async (ref: SessionRef) =>
      openRecall(await pickMessage(sessions, await candidates(ref), l10n.t('Rewind to message'))),
    recallLast: async (ref?: SessionRef) => openRecall(await lastMessage(sessions, await candidates(ref))),
    async stopAndRecall(ref?: SessionRef) {
      const running = (await candidates(ref)).filter(({ state }) => ref?.sessionId || state === 'running')
      if (running.length === 0) throw new Problem(l10n.t('No session is running.'))
      const session = await pickSession(running)
      if (!session) return
      await stopSession(sessions, session.sessionId)
      const { messages } = await sessions.request('view', { sessionId: session.sessionId })
      await openRecall(messages[0] && { sessionId: session.sessionId, messageId: messages[0].id })
    },
    undo: (ref?: SessionRef) => openIn(ref, async () => ({ kind: 'undo' })),
    unfold: (ref?: SessionRef & Partial<LandmarkNode>) =>
      openIn(ref, async () => ({ kind: 'unfold', foldId: ref?.landmark?.id })),
    switchBranch: (ref?: SessionRef) =>
      openIn(ref, async (sessionId) => {
        const branchId = await pickBranch(sessions, sessionId)
        return branchId ? { kind: 'switch', branchId } : undefined
      }),
    switchHere: onRow(({ sessionId, branch }: BranchNode) => open(sessionId, { kind: 'switch', branchId: branch.id })),
    confirm: () => confirmOnce(false),
    stopAndConfirm: () => confirmOnce(true),
    cancel: () => preview.close(),
    async setScope(scope: Scope) {
      const hadFiles = preview.shown?.plan.rows.length
      await preview.setOptions({ scope: Scope.parse(scope) })
      if (!hadFiles) await editors.openFirst()
    },
    restoreExactly: () => preview.setOptions({ exact: true }),
    keepMyEdits: () => preview.setOptions({ exact: false }),
    openPreviewChange: (path: string) => editors.open(path),
    openPreviewChanges: () => editors.open(),
  })
}
