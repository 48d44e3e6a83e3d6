import { join } from 'node:path'
import type { Config } from './config.ts'
import { EngineClient } from './engine/api.ts'
import { lastWorkspace } from './platform/last-workspace.ts'
import { fileNameOf, layoutOf, openStore } from './platform/layout.ts'
import { watchActivity } from './plugin/dsh/activity.ts'
import { onJobEnd } from './plugin/dsh/api/jobs.ts'
import { webUrl } from './plugin/dsh/api/web-app.ts'
import { followBeliefs } from './plugin/dsh/beliefs.ts'
import { ControlTurns } from './plugin/dsh/control-turn.ts'
import { Blockers, Families } from './plugin/dsh/family.ts'
import { announceLostFeatures, lostFeatures } from './plugin/dsh/features.ts'
import { afterStartup, dshHome, watchAgents } from './plugin/dsh/lifecycle.ts'
import { Sessions } from './plugin/dsh/sessions.ts'
import { noticeBeforeStep } from './plugin/dsh/step-notice.ts'
import { hostRefusal } from './plugin/dsh/support.ts'
import type { Agent, Context } from './plugin/dsh/types.ts'
import { servePage } from './plugin/dsh/web-channel.ts'
import { filterRequests } from './plugin/dsh/wire-filter.ts'
import type { RewindService } from './plugin/entry/api.ts'
import { rewindCommand } from './plugin/entry/command.ts'
import { diagnose } from './plugin/entry/doctor.ts'
import { FaultLog } from './plugin/entry/faults.ts'
import { claimNames } from './plugin/entry/names.ts'
import { OpenSessions } from './plugin/entry/open-sessions.ts'
import { pageServer } from './plugin/entry/page-server.ts'
import { PageState } from './plugin/entry/page-state.ts'
import { createService } from './plugin/entry/service.ts'
import { SessionList } from './plugin/entry/session-list.ts'
import { startSocketServer } from './plugin/entry/socket-server.ts'
import { Folds } from './plugin/fold/folds.ts'
import { Moves } from './plugin/rewind/moves.ts'
import { Outcomes } from './plugin/rewind/outcomes.ts'
import { Recovery } from './plugin/rewind/recovery.ts'
import { UnsavedEditors } from './plugin/rewind/unsaved-editors.ts'
import { ToolKinds } from './plugin/tracking/tool-kinds.ts'
import { Tracker } from './plugin/tracking/tracker.ts'
import { PACKAGE_NAME, type PageInfo } from './protocol/index.ts'

export { Config } from './config.ts'
export type { CallOptions, RewindService } from './plugin/entry/api.ts'
export type { ErrorCode, FoldResult, Outcome, Plan, PlanOptions, Target } from './protocol/index.ts'
export { RewindError } from './protocol/index.ts'

declare module '@deepseek-ai/cordis' {
  interface Context {
    rewind: RewindService
  }
}

export const name: string = PACKAGE_NAME
export const inject: string[] = ['agents', 'sessions', 'tools', 'llm', 'systemPrompt']

export function apply(ctx: Context, config: Config): void {
  const faults = new FaultLog()
  const { warn } = faults
  /** A fault of ours costs a feature, and never DSH's start. */
  const attempt = <T>(task: () => T): T | undefined => {
    try {
      return task()
    } catch (error) {
      warn(error)
      return undefined
    }
  }
  const layout = layoutOf(dshHome())
  const store = attempt(() => openStore(layout))
  faults.folder = store?.root
  const quarantineFolder = (sessionId: string): string => join(layout.quarantine, fileNameOf(sessionId))
  const onChange = (agent: Agent): void => list.changed(agent)

  const files = new EngineClient({ ...config, dshHome: dshHome() }, warn)
  const kinds = new ToolKinds()
  const tracker = new Tracker(files, warn)
  const families = new Families(ctx)
  const blockers = new Blockers(families, tracker)
  const sessions = new Sessions(ctx, () => (kinds.own.size > 0 ? config.checkpointToolName : ''), onChange)
  const outcomes = new Outcomes(join(layout.root, 'outcomes'))
  const recovery = new Recovery({ ctx, sessions, files, outcomes, journalFolder: layout.journals })
  const turns = new ControlTurns(ctx, (agent) => recovery.overdue(agent), warn)
  const editors = new UnsavedEditors()
  const parts = { ctx, config, sessions, families, turns, files, editors, outcomes, onChange, onError: warn }
  const moves = new Moves({ ...parts, blockers, kinds, quarantineFolder })
  const folds = new Folds(parts)
  const stateOf = (agent: Agent) =>
    moves.isMoving(agent) ? 'rewinding' : folds.isFolding(agent) ? 'folding' : undefined
  const open = new OpenSessions({ ...parts, layout: store, recovery, tracker, stateOf })
  const list: SessionList = new SessionList({ ...parts, stateOf })
  const page = new PageState()
  const doctor = () =>
    diagnose(layout, files, faults, { missing: lostFeatures(ctx), missingInPage: page.report?.missing ?? [] })
  const service = createService({ ...parts, open, list, moves, folds, faults, doctor })
  const command = rewindCommand(config.commandName, { service, open, page, quarantineFolder })

  // On a DSH that Rewind does not know, it stays out of the agents' way and serves the quarantine alone.
  if (hostRefusal) warn(hostRefusal)
  else {
    filterRequests(ctx)
    followBeliefs(ctx, sessions)
    watchActivity(ctx, { sessions, families, tracker, kinds })
    // After `followBeliefs`, whose own news of ended jobs then sees this notice and does not repeat it.
    noticeBeforeStep(ctx, 'news', async (agent) => moves.endedNotice(agent))
    onJobEnd(ctx, onChange)
  }
  attempt(() => ctx.provide('rewind', service))
  if (store && recovery.anyJournal) files.call('recover', undefined).catch(warn)
  const last = store && !hostRefusal ? attempt(() => lastWorkspace(store)) : undefined
  if (last) files.call('scanAhead', last.root, last.identity).catch(warn)

  const pageInfo = Promise.withResolvers<PageInfo>()
  servePage(ctx, pageServer(service, page, pageInfo.promise))

  let server: Promise<(() => void) | undefined> | undefined
  afterStartup(ctx, () => {
    announceLostFeatures(ctx, warn)
    const hasCommand = claimNames(ctx, { config, service, sessions, command, kinds, warn })
    pageInfo.resolve({ commandName: hasCommand ? config.commandName : undefined, quarantineFolder: layout.quarantine })
    if (!hostRefusal) {
      watchAgents(ctx, open, warn)
      watchAgents(ctx, { opened: onChange, closed: onChange, statusChanged: onChange }, warn)
    }
    const info = () => ({ canResume: sessions.canResume, webUrl: webUrl(ctx) })
    if (store)
      server = startSocketServer(layout.hosts, { service, pushes: list.pushes, info }).catch(
        (error) => void warn(error),
      )
  })
  ctx.effect(() => async () => {
    attempt((await server) ?? (() => {}))
    await moves.settled()
    await files.dispose()
    list.dispose()
    attempt(() => open.dispose())
  })
}
