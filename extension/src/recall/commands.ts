import { commands, Disposable, l10n, window } from 'vscode'
import { fromDocumentUri } from '../documents/uri.ts'
import { Problem } from '../errors.ts'
import type { MessageRef, SessionRef } from '../host/sessions.ts'
import { pathKey } from '../paths.ts'
import type { Target } from '../protocol.ts'
import { isWorking } from '../sessions/items.ts'
import type { BranchNode, ChangeNode, LandmarkNode } from '../sessions/nodes.ts'
import { pickBranch, pickChange, pickMessage, pickSession, pickStep } from '../sessions/pickers.ts'
import { lastMessage, requireSessions } from '../sessions/search.ts'
import { onRow, registerCommands, setContext } from '../ui/commands.ts'
import { withSlowNotice } from '../ui/notify.ts'
import type { RecallServices } from './confirm.ts'
import { lastChangeOf, type Move, revertInDiff } from './targets.ts'

/** Every way into the preview. */
export function registerRecallCommands({ hosts, sessions, preview, editors }: RecallServices): Disposable {
  /** The session of the row that a command came from, else all of them. */
  async function candidates(ref?: SessionRef) {
    const list = await requireSessions(hosts, sessions)
    return ref?.sessionId ? list.filter(({ id }) => id === ref.sessionId) : list
  }

  /** `path` is the file whose diff shows first. */
  async function open(move: (Move & { path?: string }) | undefined): Promise<void> {
    if (!move) return
    if (preview.applying) throw new Problem(l10n.t('Wait until the running recall has ended.'))
    await withSlowNotice(l10n.t('Preparing the preview…'), preview.open(move.sessionId, move.target))
    if (!preview.shown) return
    await setContext('previewing', true)
    await commands.executeCommand('dshRewind.preview.focus')
    await editors.openFirst(({ path }) => pathKey(path) === pathKey(move.path ?? ''))
  }

  function recallOf({ sessionId, messageId, step }: MessageRef): Move {
    return { sessionId, target: { kind: 'recall', messageId, step } }
  }

  async function recall(ref: MessageRef | undefined): Promise<void> {
    await open(ref && recallOf(ref))
  }

  async function revert(ref: (MessageRef & Pick<ChangeNode, 'paths' | 'line'>) | undefined): Promise<void> {
    if (!ref) return
    const { sessionId, messageId, step, paths, line } = ref
    await open({ sessionId, target: { kind: 'revert', messageId, step, paths, line } })
  }

  async function openIn(ref: SessionRef | undefined, targetOf: (sessionId: string) => Promise<Target | undefined>) {
    const sessionId = ref?.sessionId ?? (await pickSession(await candidates()))?.sessionId
    const target = sessionId && (await targetOf(sessionId))
    if (sessionId && target) await open({ sessionId, target })
  }

  /** Stops at once, since the agent may be doing harm, and leaves the rest to the preview. */
  async function stopAndRecall(ref?: SessionRef): Promise<void> {
    const working = (await candidates(ref)).filter((session) => ref?.sessionId || isWorking(session))
    if (working.length === 0) throw new Problem(l10n.t('No session is running.'))
    const sessionId = (await pickSession(working))?.sessionId
    if (!sessionId) return
    const [last] = (await sessions.request('view', { sessionId })).messages
    if (!last) throw new Problem(l10n.t('There is no message to recall.'))
    const move = recallOf({ sessionId, messageId: last.id })
    await withSlowNotice(l10n.t('Stopping the agent…'), sessions.request('stop', move))
    await open(move)
  }

  const message = async (title: string, ref?: SessionRef) => pickMessage(sessions, await candidates(ref), title)

  return Disposable.from(
    window.onDidChangeActiveTextEditor((editor) => {
      const source = editor && fromDocumentUri(editor.document.uri)
      void setContext('inAgentDiff', source?.kind === 'content' && source.change !== undefined)
    }),
    registerCommands({
      recall: onRow(recall),
      recallStep: onRow(recall),
      rewindToMessage: async () => recall(await message(l10n.t('Rewind to message'))),
      rewindSession: async (ref: SessionRef) => recall(await message(l10n.t('Rewind to message'), ref)),
      async rewindToStep() {
        const ref = await message(l10n.t('Rewind to a step of a message'))
        await recall(ref && (await pickStep(sessions, ref)))
      },
      recallLast: async (ref?: SessionRef) => recall(await lastMessage(sessions, await candidates(ref))),
      async rewindFile(resource?: unknown) {
        await candidates()
        await open(await lastChangeOf(sessions, resource))
      },
      stopAndRecall,
      revert: onRow(revert),
      async revertChanges() {
        const ref = await message(l10n.t('Revert changes of a message'))
        await revert(ref && (await pickChange(sessions, ref)))
      },
      revertHunk: async () => open(await revertInDiff(sessions, { hunk: true })),
      revertFile: async () => open(await revertInDiff(sessions, { hunk: false })),
      undo: (ref?: SessionRef & { operationId?: string }) =>
        openIn(ref, async () => ({ kind: 'undo', operationId: ref?.operationId })),
      unfold: (ref?: SessionRef & Partial<LandmarkNode>) =>
        openIn(ref, async () => ({ kind: 'unfold', foldId: ref?.landmark?.id })),
      switchBranch: (ref?: SessionRef) =>
        openIn(ref, async (sessionId) => {
          const branchId = await pickBranch(sessions, sessionId)
          return branchId ? { kind: 'switch', branchId } : undefined
        }),
      switchHere: onRow(({ sessionId, branch }: BranchNode) =>
        open({ sessionId, target: { kind: 'switch', branchId: branch.id } }),
      ),
    }),
  )
}
