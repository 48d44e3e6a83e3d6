import { basename } from 'node:path'
import { type CancellationToken, l10n, ProgressLocation, Uri, window } from 'vscode'
import { fromDocumentUri } from '../documents/uri.ts'
import { Problem } from '../errors.ts'
import type { Sessions } from '../host/sessions.ts'
import { pathKey, resolveLinks } from '../paths.ts'
import type { Hunk, MessageSummary, PlanRequest, Target } from '../protocol.ts'
import { hunkLabel } from '../sessions/items.ts'
import { loadViews } from '../sessions/search.ts'
import { tabUri } from '../ui/tabs.ts'
import { plain } from '../ui/text.ts'

// Finds what to take back from the file or the diff that the user is looking at.

export type Move = Pick<PlanRequest, 'sessionId' | 'target'>

/** The move that takes back the latest change of `resource`, or of the active editor's file. Undefined if cancelled. */
export async function lastChangeOf(
  sessions: Sessions,
  resource: unknown,
): Promise<(Move & { path: string }) | undefined> {
  const { activeTab } = window.tabGroups.activeTabGroup
  const uri =
    resource instanceof Uri ? resource : ((activeTab && tabUri(activeTab)) ?? window.activeTextEditor?.document.uri)
  if (uri?.scheme !== 'file') throw new Problem(l10n.t('Open a file of the workspace first.'))
  const [path, name] = [await resolveLinks(uri.fsPath), basename(uri.fsPath)]
  const title = plain(l10n.t('Looking for the message that changed {0}…', name))
  return window.withProgress(
    { location: ProgressLocation.Notification, title, cancellable: true },
    async (_, token) => {
      const move = await searchSessions(sessions, path, token)
      if (token.isCancellationRequested) return undefined
      if (!move) throw new Problem(l10n.t('No message in this workspace’s sessions changed {0}.', name))
      return { ...move, path }
    },
  )
}

async function searchSessions(sessions: Sessions, path: string, token: CancellationToken): Promise<Move | undefined> {
  const isPath = (file: { path: string }) => pathKey(file.path) === pathKey(path)
  const hasChanged = async (sessionId: string, { id, files, fileCount }: MessageSummary): Promise<boolean> =>
    files.some(isPath) ||
    (fileCount > files.length && (await sessions.request('changes', { sessionId, messageId: id, path })).length > 0)
  let best: (Move & { time: number }) | undefined
  for await (const { session, view } of loadViews(sessions, sessions.list())) {
    if (token.isCancellationRequested || (best && session.updatedAt < best.time)) break
    const sessionId = session.id
    const candidates = [...view.messages, ...view.branches.flatMap(({ messages }) => messages)]
      .filter(({ time }) => time > (best?.time ?? 0))
      .sort((a, b) => b.time - a.time)
    for (const message of candidates) {
      if (!(await hasChanged(sessionId, message))) continue
      // A message that has left the conversation counts only if its change is still there, as after "Conversation only".
      const target: Target = { kind: view.messages.includes(message) ? 'recall' : 'revert', messageId: message.id }
      if (target.kind === 'revert' && !(await sessions.request('plan', { sessionId, target })).rows.some(isPath))
        continue
      best = { sessionId, target, time: message.time }
      break
    }
  }
  return best
}

/** The revert of the file in the active diff, or with `hunk` of the changed lines at its cursor. */
export async function revertInDiff(sessions: Sessions, { hunk }: { hunk: boolean }): Promise<Move | undefined> {
  const editor = window.activeTextEditor
  const source = editor && fromDocumentUri(editor.document.uri)
  if (!editor || source?.kind !== 'content' || !source.change) {
    throw new Problem(l10n.t('Open the diff of a message or a step first.'))
  }
  const { sessionId, hash, change } = source
  const { messageId, step, path, before, after } = change
  const target = { kind: 'revert', messageId, step, paths: [path] } satisfies Target
  // A file that was added or deleted is one hunk.
  if (!hunk || !before || !after) return { sessionId, target }
  const hunks = await sessions.request('hunks', { sessionId, before, after })
  if (hunks.length < 2) return { sessionId, target }
  const found = hunkAt(hunks, editor.selection.active.line + 1, hash === before) ?? (await pickHunk(hunks))
  return found && { sessionId, target: { ...target, line: found.line } }
}

/** `line` counts from 1, in the earlier text or else in the later one. */
function hunkAt(hunks: Hunk[], line: number, inEarlier: boolean): Hunk | undefined {
  let growth = 0
  return hunks.find((hunk) => {
    const [start, length] = inEarlier ? [hunk.line - growth, hunk.removed] : [hunk.line, hunk.added]
    growth += hunk.added - hunk.removed
    return line >= start && line < start + Math.max(length, 1)
  })
}

async function pickHunk(hunks: Hunk[]): Promise<Hunk | undefined> {
  const items = hunks.map((hunk) => ({ ...hunkLabel(hunk), hunk }))
  return (await window.showQuickPick(items, { placeHolder: l10n.t('Select the change to revert') }))?.hunk
}
