import { commands, l10n } from 'vscode'
import { afterOverwrite, beforeOverwrite } from '../documents/overwrite.ts'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import type { Drafts } from '../drafts/store.ts'
import { NotConnected, Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import { withHostProgress } from '../host/progress.ts'
import type { Sessions } from '../host/sessions.ts'
import {
  busyText,
  changesNothing,
  countText,
  moveText,
  type Outcome,
  outcomeOf,
  type Plan,
  type Shown,
  sentences,
} from '../protocol.ts'
import { locale } from '../ui/format.ts'
import { log } from '../ui/log.ts'
import { type Action, ask, explain, isRefusal, notify } from '../ui/notify.ts'
import type { PreviewEditors } from './editors.ts'
import type { Merges } from './merges.ts'
import type { Preview } from './preview.ts'

export interface RecallServices {
  hosts: Hosts
  sessions: Sessions
  drafts: Drafts
  unsaved: UnsavedFiles
  preview: Preview
  editors: PreviewEditors
  merges: Merges
}

const writtenPaths = ({ rows }: Plan) => rows.filter(({ ticked }) => ticked).map(({ path }) => path)

/**
 * Runs the plan on screen. Where anything changes on the way, the preview stays open for another look.
 * `stop` says that the user has agreed to stop what is still working.
 */
export async function confirm(services: RecallServices, stop: boolean): Promise<void> {
  const { preview, merges } = services
  await merges.flush()
  const shown = await preview.settled()
  if (!shown) throw new Problem(l10n.t('No preview is open. Run “DSH: Rewind to message…” first.'))
  const { busy, target } = shown.plan
  if (busy && !stop) {
    if (!(await ask(busyText(locale, busy), '', moveText(locale, target.kind, 'stop')))) return
  }

  const unsaved = await beforeOverwrite(services, writtenPaths(shown.plan))
  if (unsaved === 'cancelled') return
  if (unsaved === 'saved') {
    await preview.refresh()
    notify('info', l10n.t('Saved. Check the preview, then confirm again.'))
    return
  }

  try {
    await finish(services, await apply(services, shown))
  } catch (error) {
    if (isRefusal(error, 'PLAN_STALE', 'AGENT_BUSY')) await preview.refresh()
    if (!isRefusal(error, 'PLAN_STALE')) throw error
    notify('warning', explain(error))
  }
}

async function apply({ hosts, sessions, preview }: RecallServices, { request, plan }: Shown): Promise<Outcome> {
  preview.applying = true
  try {
    const title = moveText(locale, plan.target.kind, 'working')
    const outcome = await withHostProgress(hosts, { sessionId: plan.sessionId, title }, (token) =>
      sessions.request('apply', { ...request, planId: plan.id, stop: plan.busy !== undefined }, token),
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

async function finish({ sessions, drafts, editors }: RecallServices, outcome: Outcome): Promise<void> {
  const { plan, operationId, queued } = outcome
  const { sessionId, target } = plan
  log.info(`${target.kind} ${operationId} in session ${sessionId}: coverage ${plan.coverage.verdict}`)
  announce(outcome)
  // These are nowhere else now, so they are stored before anything can fail.
  const held = await Promise.all(
    queued.map((draft) => drafts.create({ sessionId, messageId: '', queued: true }, draft)),
  )
  await editors.idle()
  await afterOverwrite(writtenPaths(plan))
  for (const draft of held) await commands.executeCommand('dshRewind.openDraft', { draft })
  if (target.kind === 'recall' && plan.scope !== 'files') {
    const { messageId, step } = target
    await commands.executeCommand('dshRewind.editMessage', { sessionId, messageId, step })
  } else if (target.kind === 'undo' || target.kind === 'switch') {
    const { messages } = await sessions.request('view', { sessionId })
    await drafts.discardUnedited(sessionId, (draft) => messages.some(({ id }) => id === draft.messageId))
  }
}

function announce(outcome: Outcome): void {
  const { plan, operationId, quarantined, queued } = outcome
  const { sessionId, target, scope } = plan
  const actions: Action[] = plan.units.flatMap(({ command }) =>
    command
      ? { title: l10n.t('Type “{0}”', command.text), command: 'dshRewind.typeCommand', arguments: [{ command }] }
      : [],
  )
  if (target.kind === 'recall' && target.step !== undefined && scope !== 'files') {
    actions.push({ title: l10n.t('Continue'), command: 'dshRewind.continue', arguments: [{ sessionId }] })
  }
  if (target.kind !== 'undo' && target.kind !== 'unfold' && !changesNothing(plan)) {
    actions.push({ title: l10n.t('Undo'), command: 'dshRewind.undo', arguments: [{ sessionId, operationId }] })
  }
  if (quarantined > 0) actions.push({ title: l10n.t('Show Quarantine'), command: 'dshRewind.quarantine.focus' })
  const { tone, text, facts } = outcomeOf(locale, outcome)
  const held =
    queued.length > 0 &&
    l10n.t('Not sent, and kept as a draft: {0} from the queue.', countText(locale, queued.length, 'message'))
  notify(tone === 'good' || tone === 'neutral' ? 'info' : 'warning', sentences(locale, text, held, facts), ...actions)
}
