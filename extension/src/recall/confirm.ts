import { isDeepStrictEqual } from 'node:util'
import { commands, l10n, ProgressLocation, window } from 'vscode'
import { rescueUnsaved, settleUnsaved } from '../documents/unsaved.ts'
import type { Drafts } from '../drafts/store.ts'
import { NotConnected, Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import { withHostProgress } from '../host/progress.ts'
import type { Sessions } from '../host/sessions.ts'
import { type Outcome, type Plan, verdictText, workText } from '../protocol.ts'
import { fileCount, locale } from '../ui/format.ts'
import { log } from '../ui/log.ts'
import { type Action, ask, isRefusal, notify } from '../ui/notify.ts'
import { dotted } from '../ui/text.ts'
import type { PreviewEditors } from './editors.ts'
import type { Preview, Shown } from './preview.ts'
import { WORDING } from './wording.ts'

export interface Recall {
  hosts: Hosts
  sessions: Sessions
  drafts: Drafts
  preview: Preview
  editors: PreviewEditors
}

const writtenPaths = ({ rows }: Plan) => rows.filter(({ ticked }) => ticked).map(({ path }) => path)

export async function stopSession(sessions: Sessions, sessionId: string): Promise<void> {
  await window.withProgress({ location: ProgressLocation.Notification, title: l10n.t('Stopping the agent…') }, () =>
    sessions.request('stop', { sessionId }),
  )
}

/** Runs the plan on screen and no other. Where anything changes on the way, the preview stays open for another look. */
export async function confirm(recall: Recall, { stop }: { stop: boolean }): Promise<void> {
  const { preview } = recall
  let shown = await preview.settled()
  if (!shown) throw new Problem(l10n.t('No preview is open. Run “DSH: Rewind to message…” first.'))
  if (shown.plan.busy !== undefined) shown = await stopFirst(recall, shown, stop)
  if (!shown) return

  const unsaved = await settleUnsaved(writtenPaths(shown.plan))
  if (unsaved === 'cancelled') return
  if (unsaved === 'saved') {
    await preview.refresh()
    notify('info', l10n.t('Saved. Check the preview, then confirm again.'))
    return
  }

  try {
    await finish(recall, await apply(recall, shown))
  } catch (error) {
    if (isRefusal(error, 'PLAN_STALE', 'AGENT_BUSY')) await preview.refresh()
    if (!isRefusal(error, 'PLAN_STALE')) throw error
    notify(
      'warning',
      l10n.t('{0} changed after the preview, so nothing was moved. Check it and confirm again.', error.subject),
    )
  }
}

/** Resolves to the plan to go on with: the one after the stop, if it does what the user saw. */
async function stopFirst({ sessions, preview }: Recall, { plan }: Shown, agreed: boolean): Promise<Shown | undefined> {
  const stop = plan.target.kind === 'recall' ? l10n.t('Stop and Recall') : l10n.t('Stop and Continue')
  if (!agreed && !(await ask(l10n.t('The session is still working.'), workText(locale, plan.busy ?? []), stop)))
    return undefined
  await stopSession(sessions, plan.sessionId)
  await preview.setOptions({})
  const now = await preview.settled()
  const effect = ({ target, rows, messages, coverage }: Plan) => ({ target, rows, messages, coverage })
  if (now && isDeepStrictEqual(effect(now.plan), effect(plan))) return now
  notify('info', l10n.t('Stopped. The agent had changed more: check the preview, then confirm again.'))
  return undefined
}

async function apply({ hosts, sessions, preview }: Recall, { request, plan }: Shown): Promise<Outcome> {
  preview.applying = true
  try {
    const title = WORDING[plan.target.kind].working()
    const outcome = await withHostProgress(hosts, { sessionId: plan.sessionId, title }, (token) =>
      sessions.request('apply', { ...request, planId: plan.id }, token),
    )
    preview.close()
    return outcome
  } catch (error) {
    if (!(error instanceof NotConnected && error.cause)) throw error
    throw new Problem(l10n.t('DSH ended meanwhile. Start it again: it then completes this or rolls it back.'))
  } finally {
    preview.applying = false
  }
}

async function finish({ sessions, drafts, editors }: Recall, outcome: Outcome): Promise<void> {
  const { plan, operationId } = outcome
  const { sessionId, target } = plan
  log.info(`${target.kind} ${operationId} in session ${sessionId}: coverage ${plan.coverage.verdict}`)
  announce(outcome)
  await editors.idle()
  await rescueUnsaved(writtenPaths(plan))
  if (target.kind === 'recall' && plan.scope !== 'files') {
    await commands.executeCommand('dshRewind.editMessage', { sessionId, messageId: target.messageId })
  } else if (plan.messages.restored > 0) {
    const { messages } = await sessions.request('view', { sessionId })
    await drafts.discardUntouched(sessionId, new Set(messages.map(({ id }) => id)))
  }
}

function announce({ plan, quarantined }: Outcome): void {
  const { sessionId, target, coverage, scope } = plan
  const written = writtenPaths(plan).length
  const facts = dotted(
    written > 0 && l10n.t('{0} changed', fileCount(written)),
    quarantined > 0 && l10n.t('{0} kept in the quarantine', quarantined),
    target.kind !== 'unfold' && scope !== 'chat' && verdictText(locale, coverage),
  )
  const actions: Action[] = []
  if (target.kind === 'recall' || target.kind === 'switch') {
    actions.push({ title: l10n.t('Undo'), command: 'dshRewind.undo', arguments: [{ sessionId }] })
  }
  if (quarantined > 0) actions.push({ title: l10n.t('Show Quarantine'), command: 'dshRewind.quarantine.focus' })
  const level = coverage.verdict === 'full' || scope === 'chat' ? 'info' : 'warning'
  notify(level, `${WORDING[target.kind].done(plan)} ${facts}`.trim(), ...actions)
}
