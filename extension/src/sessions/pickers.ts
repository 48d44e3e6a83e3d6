import { l10n, type QuickPickItem, QuickPickItemKind, window } from 'vscode'
import { Problem } from '../errors.ts'
import type { MessageRef, SessionRef, Sessions } from '../host/sessions.ts'
import {
  diffText,
  dotted,
  excerpt,
  nameSome,
  rankMessages,
  type Searchable,
  type SessionSummary,
  sourceFirst,
} from '../protocol.ts'
import { ago, counted, locale, messageTitle, sessionTitle } from '../ui/format.ts'
import { plain } from '../ui/text.ts'
import { branchLabel, sessionDescription, stepLabel } from './items.ts'
import { type LoadedSession, loadViews } from './search.ts'

/** The picker loads this many logs unasked. */
const RECENT_SESSIONS = 5
const LABEL_LENGTH = 80

type MessageItem = QuickPickItem & { ref: MessageRef; words: Searchable }

/** Asks only where there is a choice. */
export async function pickSession(list: SessionSummary[]): Promise<SessionRef | undefined> {
  const items = list.map((session) => ({
    label: plain(sessionTitle(session)),
    description: plain(sessionDescription(session)),
    sessionId: session.id,
  }))
  if (items.length === 1) return items[0]
  return window.showQuickPick(items, { placeHolder: l10n.t('Select a session'), matchOnDescription: true })
}

export async function pickBranch(sessions: Sessions, sessionId: string): Promise<string | undefined> {
  const { branches } = await sessions.view(sessionId)
  if (branches.length === 0) throw new Problem(l10n.t('This session has no other try. A recall leaves one behind.'))
  const items = branches.map((branch) => ({ ...plainItem(branchLabel(branch)), id: branch.id }))
  return (await window.showQuickPick(items, { placeHolder: l10n.t('Select the try to switch to') }))?.id
}

function plainItem({ label, description }: { label: string; description: string }): QuickPickItem {
  return { label: plain(label), description: plain(description) }
}

/** Newest first, as in the other pickers. */
export async function pickStep(
  sessions: Sessions,
  { sessionId, messageId }: MessageRef,
): Promise<MessageRef | undefined> {
  const steps = await sessions.request('steps', { sessionId, messageId })
  if (steps.length === 0) throw new Problem(l10n.t('The agent has not replied to this message.'))
  const items = steps.reverse().map((step) => ({
    ...plainItem(stepLabel(step)),
    detail:
      plain(
        nameSome(
          step.files.map(({ label }) => label),
          8,
          step.fileCount,
        ),
      ) || undefined,
    ref: { sessionId, messageId, step: step.number },
  }))
  const placeHolder = l10n.t('Select the first step to take back')
  return (await window.showQuickPick(items, { placeHolder, matchOnDetail: true }))?.ref
}

/** All that a message changed, one of its steps or one of its files. */
export async function pickChange(
  sessions: Sessions,
  { sessionId, messageId }: MessageRef,
): Promise<(MessageRef & { paths?: string[] }) | undefined> {
  const ref = { sessionId, messageId }
  const [steps, files] = await Promise.all([sessions.request('steps', ref), sessions.request('changes', ref)])
  if (files.length === 0) throw new Problem(l10n.t('This message changed no file.'))
  const heading = (label: string) => ({ label, kind: QuickPickItemKind.Separator, ref })
  const items = [
    { label: l10n.t('All its changes'), description: counted(files.length, 'file'), ref },
    heading(l10n.t('One step')),
    ...steps
      .filter((step) => step.fileCount > 0)
      .map((step) => ({ ...plainItem(stepLabel(step)), ref: { ...ref, step: step.number } })),
    heading(l10n.t('One file')),
    ...sourceFirst(files).map((file) => ({
      ...plainItem({ label: file.label, description: diffText(locale, file) }),
      ref: { ...ref, paths: [file.path] },
    })),
  ]
  return (await window.showQuickPick(items, { placeHolder: l10n.t('Select what to revert') }))?.ref
}

/** Searches the text of messages and the paths that they changed, across the sessions in `list`. */
export async function pickMessage(
  sessions: Sessions,
  list: SessionSummary[],
  title: string,
): Promise<MessageRef | undefined> {
  const picker = window.createQuickPick<QuickPickItem & { ref?: MessageRef }>()
  picker.title = title
  picker.placeholder = l10n.t('Search messages and the files that they changed')
  // The editor would sort by scattered letters of the label. Its typings lack this switch.
  Object.assign(picker, { sortByLabel: false })
  picker.keepScrollPosition = true
  const older = list.slice(RECENT_SESSIONS)
  const more: QuickPickItem = {
    label: `$(search) ${l10n.t('Search older sessions')}`,
    description: String(older.length),
    alwaysShow: true,
  }
  const found: MessageItem[] = []
  let offered = older.length > 0 ? [more] : []
  let open = true

  async function add(batch: SessionSummary[]): Promise<void> {
    picker.busy = true
    for await (const loaded of loadViews(sessions, batch)) {
      if (!open) return
      found.push(...messageItems(loaded, list.length > 1))
      // New items would move the highlight back to the first, under the user's hands.
      const active = picker.activeItems
      show()
      if (active[0]?.ref && picker.value === '') picker.activeItems = active
    }
    if (found.length + offered.length === 0) throw new Problem(l10n.t('There is no message to recall.'))
    picker.busy = false
  }

  function show(): void {
    picker.items = [...rankMessages(picker.value, found, ({ words }) => words), ...offered]
  }

  try {
    return await new Promise<MessageRef | undefined>((resolve, reject) => {
      picker.onDidHide(() => resolve(undefined))
      picker.onDidAccept(() => {
        const [item] = picker.selectedItems
        if (item?.ref) resolve(item.ref)
        else if (item === more) {
          offered = []
          show()
          add(older).catch(reject)
        }
      })
      picker.onDidChangeValue(show)
      picker.show()
      add(list.slice(0, RECENT_SESSIONS)).catch(reject)
    })
  } finally {
    open = false
    picker.dispose()
  }
}

function messageItems({ session, view }: LoadedSession, named: boolean): MessageItem[] {
  return view.messages.map((message): MessageItem => {
    const { id, text, time, files, fileCount } = message
    const label = messageTitle(message, LABEL_LENGTH)
    const whole = excerpt(text, text.length)
    const paths = files.filter(({ ignored }) => !ignored).map((file) => file.label)
    return {
      label: plain(label),
      description: plain(dotted(ago(time), counted(fileCount, 'file'), named && sessionTitle(session))),
      detail:
        plain(
          dotted(nameSome(paths, 8, paths.length < files.length ? paths.length : fileCount), whole !== label && whole),
        ) || undefined,
      alwaysShow: true,
      words: { text, more: named ? [...paths, session.title] : paths },
      ref: { sessionId: session.id, messageId: id },
    }
  })
}
