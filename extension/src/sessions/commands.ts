import { commands, type Disposable, env, l10n, Uri, window } from 'vscode'
import { toComparison } from '../documents/comparison.ts'
import { openChanges, openDiff } from '../documents/diffs.ts'
import { openTranscript } from '../documents/transcript.ts'
import { Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import { withHostProgress } from '../host/progress.ts'
import type { MessageRef, SessionRef, Sessions } from '../host/sessions.ts'
import { sourceFirst } from '../protocol.ts'
import { onRow, registerCommands } from '../ui/commands.ts'
import { messageTitle, savings, sessionTitle } from '../ui/format.ts'
import { ask, explain, isRefusal, notify } from '../ui/notify.ts'
import { branchLabel } from './items.ts'
import type { BranchNode, ChangeNode, FileNode, LandmarkNode } from './nodes.ts'
import { openPage } from './page.ts'
import { pickMessage, pickSession } from './pickers.ts'
import { requireSessions } from './search.ts'

/** Commands that look at a session, and the fold, which needs no preview. */
export function registerSessionCommands(hosts: Hosts, sessions: Sessions): Disposable {
  const chosen = async (ref?: SessionRef) => ref ?? pickSession(await requireSessions(hosts, sessions))
  const caption = ({ message, step }: ChangeNode) =>
    step === undefined ? `“${messageTitle(message, 30)}”` : l10n.t('step {0} of “{1}”', step, messageTitle(message, 20))
  const titleOf = (sessionId: string) => sessionTitle(sessions.get(sessionId))

  async function foldFrom(ref?: MessageRef): Promise<void> {
    const from =
      ref ?? (await pickMessage(sessions, await requireSessions(hosts, sessions), l10n.t('Fold from message')))
    if (!from) return
    const focus = await window.showInputBox({
      title: l10n.t('Fold from message'),
      prompt: l10n.t('The model replaces this message and all after it with a report. Files stay as they are.'),
      placeHolder: l10n.t('What must the report keep? (optional)'),
    })
    if (focus === undefined) return
    const { sessionId, messageId } = from
    const fold = (stop: boolean) =>
      withHostProgress(hosts, { sessionId, title: l10n.t('Folding') }, (token) =>
        sessions.request('fold', { sessionId, messageId, focus: focus.trim() || undefined, stop }, token),
      )
    const result = await fold(false).catch(async (error) => {
      if (!isRefusal(error, 'AGENT_BUSY')) throw error
      return (await ask(explain(error), '', l10n.t('Stop and Fold'))) ? fold(true) : undefined
    })
    if (!result) return
    notify('info', l10n.t('Folded: {0}.', savings(result)), {
      title: l10n.t('Unfold'),
      command: 'dshRewind.undo',
      arguments: [{ sessionId, operationId: result.operationId }],
    })
  }

  async function openInDsh(ref?: SessionRef): Promise<void> {
    await sessions.ready()
    const none = !ref && sessions.list().length === 0
    const sessionId = none ? '' : (await chosen(ref))?.sessionId
    if (sessionId === undefined) return
    // The page of any other process would open the session a second time, and two writers corrupt its log.
    const { webUrl } = (sessions.holder(sessionId) ?? hosts.primary()).info
    if (!webUrl) throw new Problem(l10n.t('The DSH process that has this session serves no web page.'))
    await openPage(Uri.parse(webUrl), none ? '' : `session=${sessionId}`)
  }

  /** Only a change of the conversation's own can be reverted from its diff. */
  const comparisonOf = (node: ChangeNode, file: FileNode['file']) =>
    toComparison(node.sessionId, file, node.place === 'branch' ? undefined : node)

  async function openTurnChanges(node: ChangeNode): Promise<void> {
    const { sessionId, messageId, step } = node
    const files = await sessions.request('changes', { sessionId, messageId, step })
    await openChanges(
      sourceFirst(files).map((file) => comparisonOf(node, file)),
      caption(node),
    )
  }

  async function compareBranch({ sessionId, branch }: BranchNode): Promise<void> {
    const target = { kind: 'switch', branchId: branch.id } as const
    const { rows } = await sessions.request('plan', { sessionId, target, options: { exact: true, all: true } })
    const comparisons = sourceFirst(rows).map((row) => toComparison(sessionId, row))
    await openChanges(comparisons, l10n.t('Now ↔ “{0}”', messageTitle({ text: branch.title }, 30)))
  }

  function openFold({ sessionId, landmark: { id } }: LandmarkNode, part: 'report' | 'steps'): Promise<void> {
    const session = titleOf(sessionId)
    const title = part === 'report' ? l10n.t('Report - {0}', session) : l10n.t('Replaced steps - {0}', session)
    return openTranscript(title, { sessionId, fold: { id, part } })
  }

  async function copyMessage({ sessionId, messageId }: MessageRef): Promise<void> {
    await env.clipboard.writeText((await sessions.request('draft', { sessionId, messageId })).text)
  }

  return registerCommands({
    foldFrom,
    foldFromMessage: () => foldFrom(),
    openInDsh,
    refresh: () => commands.executeCommand('dshRewind.checkSetup').then(() => sessions.refresh()),
    openChange: (node: FileNode) => openDiff(comparisonOf(node, node.file), caption(node), node.line),
    openFile: onRow(({ file }: FileNode) => commands.executeCommand('vscode.open', Uri.file(file.path))),
    openTurnChanges: onRow(openTurnChanges),
    compareBranch: onRow(compareBranch),
    readBranch: onRow(({ sessionId, branch }: BranchNode) =>
      openTranscript(branchLabel(branch).label, { sessionId, branchId: branch.id }),
    ),
    openReport: onRow((node: LandmarkNode) => openFold(node, 'report')),
    openSteps: onRow((node: LandmarkNode) => openFold(node, 'steps')),
    copyMessage: onRow(copyMessage),
    async openTranscript(ref?: SessionRef) {
      const sessionId = (await chosen(ref))?.sessionId
      if (sessionId) await openTranscript(l10n.t('Transcript - {0}', titleOf(sessionId)), { sessionId })
    },
  })
}
