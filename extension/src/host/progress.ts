import { type CancellationToken, l10n, ProgressLocation, window } from 'vscode'
import type { Progress } from '../protocol.ts'
import { plain } from '../ui/text.ts'
import type { Hosts } from './hosts.ts'

const PHASES: Record<Progress['phase'], (progress: Progress) => string> = {
  checking: () => l10n.t('checking the files'),
  quarantining: ({ done, total }) => l10n.t('keeping displaced files, {0} of {1}', done, total ?? done),
  restoring: ({ done, total }) => l10n.t('restoring files, {0} of {1}', done, total ?? done),
  conversation: () => l10n.t('moving the conversation'),
  reporting: ({ done }) => l10n.t('writing the report, {0} characters', done),
}

/** Shows what the host reports of a session's `apply` or `fold`, with a Cancel button. */
export async function withHostProgress<T>(
  hosts: Hosts,
  { sessionId, title }: { sessionId: string; title: string },
  work: (token: CancellationToken) => Promise<T>,
): Promise<T> {
  const options = { location: ProgressLocation.Notification, title: plain(title), cancellable: true }
  return window.withProgress(options, (display, token) => {
    const listening = hosts.onDidProgress((progress) => {
      if (progress.sessionId === sessionId) display.report({ message: PHASES[progress.phase](progress) })
    })
    return work(token).finally(() => listening.dispose())
  })
}
