import { l10n, type QuickPickItem, QuickPickItemKind, window } from 'vscode'
import { Problem } from '../errors.ts'
import type { MessageRef, SessionRef, Sessions } from '../host/sessions.ts'
import type { SessionSummary } from '../protocol.ts'
import { ago, fileCount, messageCount, messageTitle, sessionTitle } from '../ui/format.ts'
import { dotted, excerpt, plain } from '../ui/text.ts'
import { branchTitle, sessionDescription } from './items.ts'
import { type Loaded, load } from './search.ts'

/** The picker loads this many logs unasked. */
const RECENT_SESSIONS = 5
const LABEL_LENGTH = 80

interface MessageItem extends QuickPickItem {
  ref?: MessageRef
}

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
  if (branches.length === 0) throw new Problem(l10n.t('This session has no branch. A recall leaves one behind.'))
  const items = branches.map((branch) => ({
    label: plain(branchTitle(branch)),
    description: dotted(messageCount(branch.messages.length), ago(branch.leftAt)),
    id: branch.id,
  }))
  return (await window.showQuickPick(items, { placeHolder: l10n.t('Select the branch to switch to') }))?.id
}

/** Searches the text of messages and the paths that they changed, across the sessions in `list`. */
export async function pickMessage(
  sessions: Sessions,
  list: SessionSummary[],
  title: string,
): Promise<MessageRef | undefined> {
  const picker = window.createQuickPick<MessageItem>()
  picker.title = title
  picker.placeholder = l10n.t('Search messages and the files that they changed')
  picker.matchOnDescription = true
  picker.matchOnDetail = true
  picker.keepScrollPosition = true
  const older = list.slice(RECENT_SESSIONS)
  const more: MessageItem = {
    label: `$(search) ${l10n.t('Search older sessions')}`,
    description: String(older.length),
    alwaysShow: true,
  }
  const found: MessageItem[] = []
  let open = true

  async function add(batch: SessionSummary[], last: MessageItem[]): Promise<void> {
    picker.busy = true
    picker.items = [...found]
    for await (const loaded of load(sessions, batch)) {
      if (!open) return
      found.push(...messageItems(loaded, list.length > 1))
      show(found)
    }
    if (found.length + last.length === 0) throw new Problem(l10n.t('There is no message to recall.'))
    show([...found, ...last])
    picker.busy = false
  }

  /** New items would move the highlight back to the first, under the user's hands. */
  function show(items: MessageItem[]): void {
    const active = picker.activeItems
    picker.items = [...items]
    if (active[0]?.ref) picker.activeItems = active
  }

  try {
    return await new Promise<MessageRef | undefined>((resolve, reject) => {
      picker.onDidHide(() => resolve(undefined))
      picker.onDidAccept(() => {
        const [item] = picker.selectedItems
        if (item?.ref) resolve(item.ref)
        else if (item === more) add(older, []).catch(reject)
      })
      picker.show()
      add(list.slice(0, RECENT_SESSIONS), older.length > 0 ? [more] : []).catch(reject)
    })
  } finally {
    open = false
    picker.dispose()
  }
}

function messageItems({ session, view }: Loaded, named: boolean): MessageItem[] {
  const items = view.messages.map((message): MessageItem => {
    const { id, text, time, files } = message
    const label = messageTitle(message, LABEL_LENGTH)
    const whole = excerpt(text, text.length)
    const paths = files.slice(0, 100).map((file) => file.label)
    return {
      label: plain(label),
      description: plain(
        dotted(ago(time), files.length > 0 && fileCount(files.length), named && sessionTitle(session)),
      ),
      detail: plain(dotted(paths.join(', '), whole !== label && whole)) || undefined,
      ref: { sessionId: session.id, messageId: id },
    }
  })
  return named && items.length > 0 ? [{ label: '', kind: QuickPickItemKind.Separator }, ...items] : items
}
